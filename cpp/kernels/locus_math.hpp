// The inner loops of examining a locus: orthonormal bases, densities, and functions of arrays.
#pragma once

#include <cstddef>

namespace causeqtl {

// All rows are `length` doubles apart, and padded with zeros to that multiple of 8.
struct LocusColumns {
  double* rows;
  std::size_t count, length;
};

struct LocusKernels {
  // Removes the orthonormal `held` rows from the columns. Then it makes the first of them
  // orthonormal by Gram-Schmidt, taking the longest that is left each time. It stops at `rank`, or
  // when no sum of squares exceeds `floor`, and returns how many it made.
  std::size_t (*orthonormalise)(LocusColumns columns, const double* held, std::size_t held_count,
                                std::size_t rank, double floor);

  // out[i] = sum over k of weights[k] * N(x[i]; 0, variances[k] + noise[i]). Without `noise`, it is
  // 0.
  void (*mixture_density)(const double* x, const double* noise, std::size_t count,
                          const double* weights, const double* variances, std::size_t components,
                          double* out);

  // Each replaces the values by a function of them.
  using InPlace = void(double* values, std::size_t count);
  InPlace *exp, *log, *atanh, *inverse_root, *inverse_cube;

  void (*multiply)(const double* x, const double* y, std::size_t count, double* out);
  double (*dot)(const double* x, const double* y, std::size_t count);

  // out[i] += sum over rows of factors[row] * rows[row][i]
  void (*combine)(const double* factors, const double* const* rows, std::size_t row_count,
                  std::size_t length, double* out);
};

namespace portable {
extern const LocusKernels locus_math;
}
namespace avx2 {
extern const LocusKernels locus_math;
}
namespace avx512 {
extern const LocusKernels locus_math;
}

}  // namespace causeqtl
