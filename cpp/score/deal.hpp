// The score of R's deal in closed form; docs/papers.md has the formulas.
//
// Everything rests on the score T(S) of a *set* of nodes, the log marginal likelihood of its
// standardised columns. A node v with parents P scores T(P + v) - T(P).
#pragma once

#include <cstdint>
#include <vector>

#include "common/control.hpp"
#include "score/table.hpp"

namespace causeqtl {

using NodeSet = std::uint64_t;  // bit i stands for node i
using ParentLists = std::vector<std::vector<int>>;

// A set cut into q cells gives each the weight size / q and the scale matrix (scale / q) I.
struct Prior {
  double size;
  double scale;
};

// deal's default for up to two SNPs. Beyond that deal's would grow until it drowned the data.
Prior npars_prior(double configurations);

// The part of a cell's score that does not depend on the values in it.
double cell_constant(double weight, double scale, double samples, int dimension);

double set_score(const MixedTable& table, const Prior& prior, std::vector<int> nodes);

// T of every set of nodes, indexed by NodeSet.
std::vector<double> all_set_scores(const MixedTable& table, const Prior& prior,
                                   const Control& control);
// The same from the cells of all discrete columns. Of the table, only their levels are read.
std::vector<double> all_set_scores(const MixedTable& table, const Cells& finest,
                                   std::size_t samples, const Prior& prior, const Control& control);

double network_score(const MixedTable& table, const Prior& prior, const ParentLists& parents);

}  // namespace causeqtl
