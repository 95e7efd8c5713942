// Sparsity-aware maximum likelihood: a path of SmlSolver fits, chosen by cross-validation.
#pragma once

#include <vector>

#include "regression/tuning.hpp"
#include "regulatory/edges.hpp"

namespace causeqtl {

// With `gene_scales` (each gene's deviation in its own units), all genes share one noise variance
// in those units and the held-out error is the squared residual, as published. Without, each gene
// has its own variance and the error is the negative log likelihood.
Regulations sparse_maximum_likelihood(const Splits& splits, const SnpLists& eqtls,
                                      const std::vector<double>& gene_scales, Control& control);

}  // namespace causeqtl
