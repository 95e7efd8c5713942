// The calls of an analysis: in memory or, when they are many, in a file at two bits each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "prepare/calls.hpp"

namespace causeqtl {

// Some consecutive SNPs, borrowed or read.
struct CallBlock {
  std::vector<std::int8_t> storage;
  Calls calls;

  const std::int8_t* data() const { return calls.data; }
  std::int8_t operator[](std::size_t sample) const { return calls.data[sample]; }
};

struct CallTable {
  std::size_t rows = 0, columns = 0;
  const std::int8_t* memory = nullptr;
  int file = -1;              // an open descriptor, if not in memory
  std::size_t first_row = 0;  // where this table starts in that memory or file

  CallBlock block(std::size_t first, std::size_t count) const;
  CallBlock operator[](std::size_t snp) const { return block(snp, 1); }
};

inline std::size_t packed_size(std::size_t samples) { return (samples + 3) / 4; }
void pack_calls(Calls calls, MatrixView<std::uint8_t> packed);

// The squared correlation of two SNPs over the samples that have both; 0 if either is constant.
double squared_correlation(const std::int8_t* first, const std::int8_t* second,
                           std::size_t samples);
double squared_correlation(const CallTable& calls, std::size_t first, std::size_t second);

// For each SNP in turn, the first earlier lead SNP with which its r^2 reaches `r2`, or itself.
std::vector<int> assign_loci(const CallTable& calls, const std::vector<int>& snps, double r2);

}  // namespace causeqtl
