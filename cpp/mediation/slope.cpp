#include "mediation/slope.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl::mediation {
namespace {

// Fisher's z of a higher correlation would turn on rounding.
constexpr double kStrongestPredicted = 0.95;
constexpr double kSmallestEffect = 1e-6;  // that is divided by

double away_from_zero(double effect) {
  return std::abs(effect) < kSmallestEffect ? kSmallestEffect : effect;
}

}  // namespace

Values slope_densities(const Evidence& seen, std::size_t feature, const Priors& priors) {
  const std::size_t acting = seen.acting.size(), cells = priors.kappas.size() * acting;
  Values predicted(cells), noise(cells);
  for (std::size_t i = 0; i < acting; ++i) {
    const double a = away_from_zero(seen.a[feature][i] / seen.direct_gene[feature][i]);
    const double b = std::max(seen.b[i] / seen.direct_trait[i], kSmallestEffect);
    const double unseen_odds = seen.unseen[i] / std::max(1 - seen.unseen[i], 1e-6);
    const double unseen_in_gene = std::min(square(a) * unseen_odds, 1.0);
    const double ratio = b / a;
    // The prediction is as uncertain as the two effects are.
    const double relative_variance =
        1 / (square(a) * seen.gene_samples) + 1 / (square(b) * seen.trait_samples);
    for (std::size_t k = 0; k < priors.kappas.size(); ++k) {
      const double kappa = priors.kappas[k] * seen.ceilings[feature];
      const double passed_on = unseen_in_gene + kappa * (1 - unseen_in_gene);
      const double rho = std::clamp(passed_on * ratio, -kStrongestPredicted, kStrongestPredicted);
      predicted[k * acting + i] = rho;
      noise[k * acting + i] = seen.background.noise + square(rho) * relative_variance;
    }
  }
  Values misses = std::move(predicted);
  kernels().atanh(misses.data(), cells);
  for (std::size_t first = 0; first < cells; first += acting) {
    add_scaled(&misses[first], -1, seen.z[feature], acting);
  }
  return seen.background.correlations.density(misses, noise);
}

Values component_support(const Evidence& seen, std::size_t feature, const Priors& priors) {
  const std::size_t acting = seen.acting.size(), components = seen.trait_loadings.size();
  // Each variant's whole slope, then each one's half, and last no slope at all.
  Values slopes(2 * acting + 1);
  for (std::size_t i = 0; i < acting; ++i) {
    slopes[i] = seen.ceilings[feature] * seen.b[i] / away_from_zero(seen.a[feature][i]);
    slopes[acting + i] = slopes[i] / 2;
  }
  Values left_to_confounding(components * slopes.size());
  for (std::size_t k = 0; k < components; ++k) {
    double* left = &left_to_confounding[k * slopes.size()];
    std::fill_n(left, slopes.size(), seen.trait_loadings[k]);
    add_scaled(left, -seen.gene_loadings[feature][k], slopes.data(), slopes.size());
  }
  const Mixture confounding{{1 - priors.confounding, priors.confounding},
                            {0, priors.loose_correlation}};
  const Values densities =
      confounding.density(left_to_confounding, 1.0 / std::max(seen.shared_samples, 1));
  Values likelihoods(slopes.size(), 1);
  for (std::size_t k = 0; k < components; ++k) {
    kernels().multiply(likelihoods.data(), &densities[k * slopes.size()], slopes.size(),
                       likelihoods.data());
  }

  // This often, an innocent gene's module would move the trait in the same way.
  const double* loadings = seen.trait_loadings.data();
  const double mimicked = std::min(inner(loadings, loadings, components), 1 - 1e-9);
  Values support(acting);
  for (std::size_t i = 0; i < acting; ++i) {
    const double with_slope = (likelihoods[i] + likelihoods[acting + i]) / 2;
    support[i] = with_slope / ((1 - mimicked) * likelihoods.back() + mimicked * with_slope);
  }
  return support;
}

}  // namespace causeqtl::mediation
