#include "prepare/calls.hpp"

namespace causeqtl {

void count_calls(Calls calls, MatrixView<int> counts) {
  for (std::size_t snp = 0; snp < calls.rows; ++snp) {
    const std::int8_t* row = calls[snp];
    int zeros = 0, ones = 0, twos = 0;
    for (std::size_t i = 0; i < calls.columns; ++i) {
      zeros += row[i] == 0, ones += row[i] == 1, twos += row[i] == 2;
    }
    counts[snp][0] = zeros, counts[snp][1] = ones, counts[snp][2] = twos;
  }
}

}  // namespace causeqtl
