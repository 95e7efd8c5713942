// How much worse two genes fit when the edge between them is turned round.
#pragma once

#include <vector>

#include "common/control.hpp"
#include "common/fixed_rows.hpp"

namespace causeqtl {

// For each edge, in penalised log likelihood; infinite for one from a SNP. Either way round, both
// genes choose their parents anew from those of both. The rows are the genes and then the SNPs.
std::vector<double> reversal_losses(const FixedRows& rows, int genes,
                                    const std::vector<int>& sources,
                                    const std::vector<int>& targets, double samples, double penalty,
                                    const Control& control);

}  // namespace causeqtl
