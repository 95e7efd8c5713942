#include "mediation/mixture.hpp"

#include <cmath>

namespace causeqtl::mediation {
namespace {

constexpr double kTwoPi = 6.283185307179586;
constexpr int kEmRounds = 60;

}  // namespace

double log_normal(double distance, double variance, int dimensions) {
  return -0.5 * (square(distance) / variance + dimensions * std::log(kTwoPi * variance));
}

Values Mixture::density(const Values& values, double noise, int dimensions) const {
  Values variances(sds.size()), scaled_weights = weights, densities(values.size());
  for (std::size_t k = 0; k < sds.size(); ++k) {
    variances[k] = square(sds[k]) / dimensions + noise;
    if (dimensions > 1) scaled_weights[k] *= std::exp(log_normal(0, variances[k], dimensions - 1));
  }
  kernels().mixture_density(values.data(), nullptr, values.size(), scaled_weights.data(),
                            variances.data(), sds.size(), densities.data());
  return densities;
}

Values Mixture::density(const Values& values, const Values& noise) const {
  Values variances(sds.size()), densities(values.size());
  for (std::size_t k = 0; k < sds.size(); ++k) variances[k] = square(sds[k]);
  kernels().mixture_density(values.data(), noise.data(), values.size(), weights.data(),
                            variances.data(), sds.size(), densities.data());
  return densities;
}

Mixture Mixture::without_zero() const {
  return {Values(weights.begin() + 1, weights.end()), Values(sds.begin() + 1, sds.end())};
}

Values fitted_weights(const Dense& likelihoods, const Values& genes) {
  const RowList by_sd = rows_of(likelihoods);
  const double total = sum(genes) + by_sd.size();
  Values weights(by_sd.size(), 1.0 / by_sd.size()), ratios(genes.size());
  for (int round = 0; round < kEmRounds; ++round) {
    ratios.assign(genes.size(), 0);
    kernels().combine(weights.data(), by_sd.data(), by_sd.size(), ratios.size(), ratios.data());
    for (std::size_t i = 0; i < genes.size(); ++i) ratios[i] = genes[i] / ratios[i];
    for (std::size_t k = 0; k < by_sd.size(); ++k) {
      weights[k] = (weights[k] * inner(by_sd[k], ratios.data(), ratios.size()) + 1) / total;
    }
  }
  return weights;
}

}  // namespace causeqtl::mediation
