#include "kernels/products.hpp"

#include "kernels/doubles.hpp"

namespace causeqtl {
namespace {

// As many sums as the registers hold.
constexpr int kLeft = kDoubleLanes == 8 ? 4 : 2, kRight = 4;

template <int kRows, int kColumns>
void block(const double* left, const double* right, std::size_t length, double* out,
           std::size_t out_stride) {
  Doubles sums[kRows][kColumns] = {};
  for (std::size_t k = 0; k < length; k += kDoubleLanes) {
#pragma GCC unroll 4
    for (int j = 0; j < kColumns; ++j) {
      const Doubles y = vector_at(right + j * length + k);
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        sums[i][j] += vector_at(left + i * length + k) * y;
      }
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < kColumns; ++j) out[i * out_stride + j] = add_lanes(sums[i][j]);
  }
}

template <int kRows>
void strip(const double* left, const double* right, std::size_t right_rows, std::size_t length,
           double* out, std::size_t out_stride) {
  std::size_t j = 0;
  for (; j + kRight <= right_rows; j += kRight) {
    block<kRows, kRight>(left, right + j * length, length, out + j, out_stride);
  }
  for (; j < right_rows; ++j)
    block<kRows, 1>(left, right + j * length, length, out + j, out_stride);
}

}  // namespace

namespace CAUSEQTL_PATH {
void products(const double* left, std::size_t left_rows, const double* right,
              std::size_t right_rows, std::size_t length, double* out, std::size_t out_stride) {
  std::size_t i = 0;
  for (; i + kLeft <= left_rows; i += kLeft) {
    strip<kLeft>(left + i * length, right, right_rows, length, out + i * out_stride, out_stride);
  }
  for (; i < left_rows; ++i) {
    strip<1>(left + i * length, right, right_rows, length, out + i * out_stride, out_stride);
  }
}
}  // namespace CAUSEQTL_PATH

}  // namespace causeqtl
