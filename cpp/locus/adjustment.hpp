// The adjustment of genotypes and responses, in all but the rotation for a kinship.
#pragma once

#include <algorithm>

#include "common/rows.hpp"
#include "prepare/covariates.hpp"

namespace causeqtl {

// Weighs the samples of a row, and removes the covariates. A missing value counts as the mean.
class Projection {
 public:
  // The `scales` are the square roots of the samples' weights, if they have any.
  Projection(Covariates covariates, const double* scales);

  // Works in place, and gives the sum of squares that the row had.
  double apply(double* row) const;

 private:
  std::size_t samples_;
  RowList basis_;
  const std::ptrdiff_t* families_;
  const double* scales_;
  Values family_sizes_;
};

// Some loci that were projected, of which these are wanted.
template <class T>
struct ProjectedLoci {
  const T* matrices;     // (loci, width, samples)
  const double* floors;  // by locus: a direction with a smaller sum of squares is empty
  std::size_t width, samples;
  Indices wanted;
};

// What is left to do to projected loci.
struct Finish {
  const double* factors;  // by sample, which whiten rotated rows; or none
  Dense held;             // orthonormal rows, which are removed
  std::size_t rank;
};

// Calls visit(first, count, bases) for each few of the wanted loci, which stay in the cache. The
// bases have `rank` orthonormal rows for each. A direction that the adjustment explains is zero.
template <class T, class Visit>
void for_bases(const ProjectedLoci<T>& loci, const Finish& finish, const Visit& visit) {
  const std::size_t width = loci.width, samples = loci.samples, rank = finish.rank;
  const std::size_t at_once =
      std::min(std::max<std::size_t>(32 / std::max<std::size_t>(width, 1), 4), loci.wanted.size());
  // Each locus is worked on in place, where its spare columns may reach into the next one's rows.
  Dense bases(at_once * rank + width, samples);
  for (std::size_t first = 0; first < loci.wanted.size(); first += at_once) {
    const std::size_t count = std::min(at_once, loci.wanted.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t locus = loci.wanted[first + i];
      for (std::size_t c = 0; c < width; ++c) {
        double* column = bases[i * rank + c];
        std::copy_n(loci.matrices + (locus * width + c) * samples, samples, column);
        if (finish.factors) kernels().multiply(column, finish.factors, samples, column);
      }
      const std::size_t made =
          kernels().orthonormalise({bases[i * rank], width, bases.stride()}, finish.held[0],
                                   finish.held.rows(), rank, loci.floors[locus]);
      std::fill_n(bases[i * rank + made], (rank - made) * bases.stride(), 0.0);
    }
    visit(first, count, bases);
  }
}

}  // namespace causeqtl
