// The two inner loops of examining a locus: orthonormal bases, and densities of mixtures.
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
  // 0. `count` is a multiple of 8.
  void (*mixture_density)(const double* x, const double* noise, std::size_t count,
                          const double* weights, const double* variances, std::size_t components,
                          double* out);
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
