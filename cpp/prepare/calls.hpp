// Hard genotype calls, one byte each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/matrix.hpp"

namespace causeqtl {

constexpr std::int8_t kMissingCall = 3;
using Calls = MatrixView<const std::int8_t>;  // 0, 1, 2 or kMissingCall

// How many samples of each SNP have 0, 1 and 2.
void count_calls(Calls calls, MatrixView<int> counts);

}  // namespace causeqtl
