#include "locus/conditioning.hpp"

#include <algorithm>

namespace causeqtl {
namespace {

double beyond_the_other(double explained, double of_the_other, double covariance,
                        double correlation) {
  const double together = explained + square(covariance) / std::max(1 - of_the_other, 1e-12);
  const double added_by_locus = std::max(together - square(correlation), 0.0);
  return added_by_locus / std::max(1 - square(correlation), 1e-12);
}

}  // namespace

Dense left_to_the_locus(const Dense& correlations, const Values& trait_with_locus) {
  const std::size_t features = correlations.columns(), rank = trait_with_locus.size();
  const double* with_trait = correlations[0];
  const double of_trait = inner(trait_with_locus.data(), trait_with_locus.data(), rank);
  Values of_features(features), covariances = row_of(with_trait, features);  // given the locus
  for (std::size_t k = 0; k < rank; ++k) {
    const double* with_column = correlations[k + 1];
    add_scaled(covariances.data(), -trait_with_locus[k], with_column, features);
    for (std::size_t j = 0; j < features; ++j) of_features[j] += square(with_column[j]);
  }
  Dense left(2, features);
  for (std::size_t j = 0; j < features; ++j) {
    left[0][j] = beyond_the_other(of_features[j], of_trait, covariances[j], with_trait[j]);
    left[1][j] = beyond_the_other(of_trait, of_features[j], covariances[j], with_trait[j]);
  }
  return left;
}

}  // namespace causeqtl
