// Inner products of the rows of two matrices.
//
// Each is summed in the same order however the work is cut up, which a threaded BLAS does not
// promise. So no result depends on the thread count.
#pragma once

#include <cstddef>

namespace causeqtl {

// Rows are `length` doubles apart, and `length` is a multiple of 8.
// out[i * out_stride + j] = left[i] . right[j]
using ProductsKernel = void(const double* left, std::size_t left_rows, const double* right,
                            std::size_t right_rows, std::size_t length, double* out,
                            std::size_t out_stride);

namespace portable {
ProductsKernel products;
}
namespace avx2 {
ProductsKernel products;
}
namespace avx512 {
ProductsKernel products;
}

}  // namespace causeqtl
