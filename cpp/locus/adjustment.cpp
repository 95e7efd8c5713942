#include "locus/adjustment.hpp"

#include <cmath>

namespace causeqtl {
namespace {

void fill_with_mean(double* row, std::size_t samples) {
  double total = 0, known = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    const bool is_known = !std::isnan(row[i]);
    total += is_known ? row[i] : 0;
    known += is_known;
  }
  const double mean = total / std::max(known, 1.0);
  for (std::size_t i = 0; i < samples; ++i) row[i] = std::isnan(row[i]) ? mean : row[i];
}

}  // namespace

Projection::Projection(Covariates covariates, const double* scales)
    : samples_(covariates.basis.columns),
      basis_(rows_of(covariates.basis)),
      families_(covariates.families),
      scales_(scales) {
  if (!families_) return;
  family_sizes_.resize(*std::max_element(families_, families_ + samples_) + 1);
  for (std::size_t i = 0; i < samples_; ++i) ++family_sizes_[families_[i]];
}

double Projection::apply(double* row) const {
  double squares = inner(row, row, samples_);
  if (std::isnan(squares)) {
    fill_with_mean(row, samples_);
    squares = inner(row, row, samples_);
  }
  if (scales_) kernels().multiply(row, scales_, samples_, row);
  if (families_) {
    Values sums(family_sizes_.size());
    for (std::size_t i = 0; i < samples_; ++i) sums[families_[i]] += row[i];
    for (std::size_t i = 0; i < samples_; ++i) {
      row[i] -= sums[families_[i]] / family_sizes_[families_[i]];
    }
  }
  constexpr std::size_t kAtOnce = 16;
  double slopes[kAtOnce];
  for (std::size_t first = 0; first < basis_.size(); first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, basis_.size() - first);
    for (std::size_t k = 0; k < count; ++k) slopes[k] = -inner(row, basis_[first + k], samples_);
    kernels().combine(slopes, &basis_[first], count, samples_, row);
  }
  return squares;
}

}  // namespace causeqtl
