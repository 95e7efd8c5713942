// The three steps of the iterative adaptive lasso (Kim et al. 2014).
#pragma once

#include <cstddef>
#include <vector>

#include "regression/gene_regression.hpp"
#include "regression/tuning.hpp"
#include "regulatory/edges.hpp"

namespace causeqtl {

// One of several parts of the genes. The others get no result.
struct Share {
  std::size_t part, parts;
  bool has(std::size_t gene) const { return gene % parts == part; }
};

// Step 1: the SNPs with the largest effects in each gene's elastic net.
SnpLists candidate_eqtls(const Splits& splits, const std::vector<SnpRange>& ranges,
                         std::size_t most, Share share, Control& control);

// Step 2: of each gene's candidates, the first to enter a lasso path with the other genes.
SnpLists first_to_enter(const Splits& splits, const SnpLists& candidates, Control& control);

// Step 3: adaptive lassos with weights |b|^-alpha and |f|^-beta, reweighted until nothing changes.
Regulations iterative_adaptive_lasso(const Splits& splits, const SnpLists& eqtls, double alpha,
                                     double beta, Share share, Control& control);

// The edges into a gene, from the coefficients of its GeneRegression on `snps`.
Regulations edges_into(int gene, const Terms& coefficients, const std::vector<int>& snps,
                       int genes);

}  // namespace causeqtl
