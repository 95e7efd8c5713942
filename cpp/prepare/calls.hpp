// Hard genotype calls, one byte each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/matrix.hpp"

namespace causeqtl {

constexpr std::int8_t kMissingCall = 3;
using Calls = MatrixView<const std::int8_t>;  // 0, 1, 2 or kMissingCall

// How many samples of each SNP have 0, 1 and 2.
void count_calls(Calls calls, MatrixView<int> counts);

// The squared correlation of two SNPs over the samples that have both; 0 if either is constant.
double squared_correlation(Calls calls, std::size_t first, std::size_t second);

// For each SNP in turn, the first earlier lead SNP with which its r^2 reaches `r2`, or itself.
std::vector<int> assign_loci(Calls calls, const std::vector<int>& snps, double r2);

}  // namespace causeqtl
