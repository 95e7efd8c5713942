#include "mediation/strength.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl::mediation {
namespace {

// The grid of effects over which densities are integrated: three times the widest SD of eQTLs.
constexpr double kStep = 0.05;
constexpr std::size_t kSizes = 300;

}  // namespace

Strength::Strength(const Evidence& seen, const Priors& priors)
    : seen_(seen), priors_(priors), moments_(3 * priors.kappas.size(), kSizes + 1) {
  Values sizes(kSizes);
  for (std::size_t i = 0; i < kSizes; ++i) sizes[i] = (i + 0.5) * kStep;
  const Values joint = joint_densities(sizes);
  for (std::size_t i = kSizes; i-- > 0;) {
    const double inverse_square = 1 / square(sizes[i]);
    for (std::size_t k = 0; k < priors.kappas.size(); ++k) {
      double term = joint[k * kSizes + i];
      for (std::size_t row = 3 * k; row < 3 * k + 3; ++row, term *= inverse_square) {
        moments_[row][i] = moments_[row][i + 1] + term;
      }
    }
  }
  for (const double ceiling : seen.ceilings) {
    if (!scales_.count(ceiling)) scales_[ceiling] = scales(ceiling);
  }
}

Values Strength::joint_densities(const Values& effects) const {
  const std::size_t count = effects.size();
  const Values found = seen_.found_eqtls.density(effects, 1.0 / seen_.gene_samples);
  Values joint(priors_.kappas.size() * count);
  for (std::size_t i = 0; i < count; ++i) {
    // The more of a gene its eQTL explains, the likelier that the rest is only noise.
    const double explained = square(effects[i]) / (1 + square(effects[i]));
    joint[i] = found[i] * priors_.switched_off * square(explained);
  }
  for (std::size_t k = 1; k < priors_.kappas.size(); ++k) {
    const double share = priors_.kappa_shares[k - 1];
    for (std::size_t i = 0; i < count; ++i) joint[k * count + i] = share * (found[i] - joint[i]);
  }
  return joint;
}

// The weight (1 - l/a²)² is a quadratic in l, so three sums over the sizes above √l serve all.
Values Strength::scales(double ceiling) const {
  Values factors;
  for (const double b : seen_.b) {
    double one_sign = 0;
    for (std::size_t k = 0; k < priors_.kappas.size(); ++k) {
      const double least_square = priors_.needed_kappas[k] * ceiling * square(b);
      const auto first = static_cast<std::size_t>(
          std::clamp(std::ceil(std::sqrt(least_square) / kStep - 0.5), 0.0, 1.0 * kSizes));
      one_sign += moments_[3 * k][first] - 2 * least_square * moments_[3 * k + 1][first] +
                  square(least_square) * moments_[3 * k + 2][first];
    }
    // No eQTL on the grid is strong enough for a locus that leaves the trait no residual.
    factors.push_back(one_sign > 0 ? 1 / (2 * kStep * one_sign) : 0);
  }
  return factors;
}

Values Strength::densities(std::size_t feature) const {
  const std::size_t acting = seen_.acting.size();
  const double ceiling = seen_.ceilings[feature];
  const Values effects = row_of(seen_.a[feature], acting);
  const Values& scales = scales_.at(ceiling);
  Values squared_ratios(acting);
  for (std::size_t i = 0; i < acting; ++i) {
    squared_ratios[i] = ceiling * square(seen_.b[i]) / std::max(square(effects[i]), 1e-12);
  }
  Values h = joint_densities(effects);
  for (std::size_t k = 0; k < priors_.kappas.size(); ++k) {
    const double kappa = priors_.needed_kappas[k];
    for (std::size_t i = 0; i < acting; ++i) {
      const double left_to_noise = std::max(1 - kappa * squared_ratios[i], 0.0);
      h[k * acting + i] *= square(left_to_noise) * scales[i];
    }
  }
  return h;
}

}  // namespace causeqtl::mediation
