// Inner products of the rows of two matrices.
//
// Each is summed in the same order however the work is cut up, which a threaded BLAS does not
// promise. So no result depends on the thread count.
#pragma once

#include <cstddef>

namespace causeqtl {

// out[i * out_stride + j] = left[i] . right[j]
//
// The right rows are `length` doubles apart, which is at least 8. The left ones are padded to a
// multiple of 8, with zeros before their last incomplete 8: so the end of a right row can be read
// as its last whole 8.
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
