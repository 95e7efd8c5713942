// The best graph on a few SNPs, a few genes and the trait.
#pragma once

#include <optional>
#include <vector>

#include "common/control.hpp"
#include "npars/data.hpp"
#include "search/equivalence.hpp"
#include "search/exact.hpp"

namespace causeqtl {

// Nodes are numbered SNPs first, then genes, then the trait.
struct Network {
  NodeList nodes;
  int samples = 0;
  std::vector<Edge> edges;
  double score = 0, null_score = 0, empty_score = 0;
  std::vector<double> node_support;  // of each node but the trait
  std::vector<bool> upstream;        // whether some equivalent graph leads from it to the trait
  std::vector<int> triplets;         // positions, among the selected, of those it was built from

  int node_count() const { return static_cast<int>(node_support.size()) + 1; }
  double evidence() const;  // the weakest node's support
  double support() const;   // summed over the upstream nodes
  // Whether directed edges lead from a SNP to every gene, and from every gene to the trait.
  bool genes_are_intermediate() const;
};

// The nodes' complete samples as a table. Nothing if they are too few or a column is constant.
std::optional<MixedTable> complete_table(const NparsData& data, const NodeList& nodes,
                                         Adjustment adjustment);

// The same from continuous_columns, on the complete ones among `samples`, which may repeat.
std::optional<MixedTable> complete_table(const NparsData& data, const NodeList& nodes,
                                         const std::vector<std::vector<double>>& columns,
                                         std::vector<std::size_t> samples);

// Under the nPARS prior, with the last node as the trait.
ExactSearch search_table(const MixedTable& table, bool snp_edges, const Control& control);

// Supports come from the residuals, as a triplet's evidence does; the graph and its scores from
// the joint adjustment. A node that the graph leaves apart from the trait has no support.
std::optional<Network> fit_network(const NparsData& data, const NodeList& nodes, bool snp_edges,
                                   const Control& control);

}  // namespace causeqtl
