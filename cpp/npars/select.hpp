// The best triplets, after clumping and the structure filter.
//
// The scan keeps one number a gene. Genes are then taken from the best down and scanned again,
// until no further gene can enter the list: the result is that of ranking every triplet.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "npars/data.hpp"
#include "npars/scan.hpp"

namespace causeqtl {

struct Ranking {
  bool by_phi = false;
  double lambda = 0.5;
  bool clump = true;
  double proxy_r2 = 0.5;
};

struct SelectedTriplet {
  int snp, gene;
  double key;     // what it is ranked by
  Triplet plain;  // on the residuals
  Triplet joint;  // with the covariates estimated together with the genotype classes
  int proxies = 0;
};

// Each gene's best key. Where that is the evidence, Scanner::best_evidence is far faster.
std::vector<double> best_keys(const NparsData& data, const Ranking& ranking, Control& control);

// Every triplet with more evidence than `lowest`, by SNP and then gene.
std::vector<SelectedTriplet> triplets_above(const NparsData& data, double lowest, Control& control);

// `structures` has a bit for each Structure that may be selected.
std::vector<SelectedTriplet> select_triplets(const NparsData& data,
                                             const std::vector<double>& best_of_gene,
                                             const Ranking& ranking, unsigned structures,
                                             std::size_t top, Control& control);

}  // namespace causeqtl
