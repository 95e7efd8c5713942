#include "kernels/products.hpp"

#include "kernels/doubles.hpp"

namespace causeqtl {
namespace {

// As many sums as the registers hold.
constexpr int kLeft = kDoubleLanes == 8 ? 4 : 2, kRight = 4;

std::size_t padded(std::size_t length) { return (length + 7) / 8 * 8; }

template <int kRows, int kColumns>
void block(const double* left, const double* right, std::size_t length, double* out,
           std::size_t out_stride) {
  Doubles sums[kRows][kColumns] = {};
  const std::size_t whole = length / 8 * 8, stride = padded(length);
  for (std::size_t k = 0; k < stride; k += kDoubleLanes) {
    const std::size_t place = k < whole ? k : k - (stride - length);
#pragma GCC unroll 4
    for (int j = 0; j < kColumns; ++j) {
      const Doubles y = vector_at(right + j * length + place);
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        sums[i][j] += vector_at(left + i * stride + k) * y;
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
    strip<kLeft>(left + i * padded(length), right, right_rows, length, out + i * out_stride,
                 out_stride);
  }
  const auto rest = left_rows - i == 1 ? strip<1> : left_rows - i == 2 ? strip<2> : strip<3>;
  if (i < left_rows)
    rest(left + i * padded(length), right, right_rows, length, out + i * out_stride, out_stride);
}
}  // namespace CAUSEQTL_PATH

}  // namespace causeqtl
