// Inner products of rows of 16-bit integers. They are exact, and so the same on every processor.
//
// Rows are at most as long as the largest 16-bit integer, so that no partial sum overflows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace causeqtl {

constexpr std::size_t kFixedPadding = 32;  // a row's stride is a multiple of this
constexpr std::size_t kPanelWidth = 32;    // the rows in a block of a panel

// out[i] = probe . (row chosen[i] of rows)
using GatherKernel = void(const std::int16_t* probe, const std::int16_t* rows, std::size_t stride,
                          const int* chosen, std::size_t count, std::int32_t* out);

struct Hit {
  std::int32_t probe, row, product;
};

// Lists the products of `count` probes with a block's rows that exceed the probe's floor in size,
// and returns how many do. The block holds two samples of each of its rows, then the next two.
using StrongKernel = std::size_t(const std::int16_t* probes, std::size_t count, std::size_t stride,
                                 const std::int32_t* floors, const std::int16_t* block,
                                 std::size_t pairs, Hit* hits);

struct FixedKernels {
  GatherKernel* gather;
  StrongKernel* strong;
};

namespace portable {
extern const FixedKernels fixed_point;
}
namespace avx2 {
extern const FixedKernels fixed_point;
}
namespace avx512 {
extern const FixedKernels fixed_point;
}

}  // namespace causeqtl
