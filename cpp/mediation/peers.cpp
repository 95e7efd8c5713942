#include "mediation/peers.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl::mediation {
namespace {

// The peers' effects are rounded to this, in residual SDs per SD of genotype.
constexpr double kPeerStep = 0.05;

}  // namespace

Peers::Peers(const Evidence& seen, const Priors& priors) : seen_(seen) {
  count_genes();
  lay_grid(priors);
}

void Peers::count_genes() {
  const Background& background = seen_.background;
  const std::size_t genes = background.a.size();
  Indices rounded_effects(genes);
  for (std::size_t i = 0; i < genes; ++i) {
    rounded_effects[i] = nearest_whole(background.a[i] / kPeerStep);
  }
  const Distinct occurring(rounded_effects);
  Indices both_signs = occurring.values;
  for (const std::ptrdiff_t step : occurring.values) both_signs.push_back(-step);
  both_signs.push_back(0);
  const Distinct symmetric(both_signs);
  steps_ = symmetric.values;

  columns_.resize(genes);
  Dense by_level(steps_.size(), background.levels.size());
  for (std::size_t i = 0; i < genes; ++i) {
    columns_[i] = symmetric.places[occurring.places[i]];
    ++by_level[columns_[i]][background.cells[i]];
  }

  const std::size_t count = background.levels.size();
  levels_ = background.levels;
  for (const double level : background.levels) levels_.push_back(-level);
  levels_.push_back(0);
  counts_ = Dense(steps_.size(), levels_.size());
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    std::copy_n(by_level[step], count, counts_[step]);
    std::copy_n(by_level[steps_.size() - 1 - step], count, counts_[step] + count);
  }
  counts_[steps_.size() / 2][2 * count] = 1;
}

void Peers::lay_grid(const Priors& priors) {
  const double noise = priors.peer_noise / seen_.gene_samples;
  const auto points_per_step = static_cast<std::ptrdiff_t>(
      std::ceil(kPeerStep * priors.points_per_error / std::sqrt(noise)));
  const double spacing = kPeerStep / points_per_step;

  Indices ends;
  for (std::size_t j = 0; j < seen_.a.rows(); ++j) {
    for (std::size_t i = 0; i < seen_.a.columns(); ++i) {
      const double place = seen_.a[j][i] / spacing, nearest = nearest_whole(place);
      const double below = nearest > place ? nearest - 1 : nearest;
      fractions_.push_back(place - below);
      ends.push_back(below);
      ends.push_back(below + 1);
    }
  }
  const Distinct points(ends);
  for (std::size_t i = 0; i < ends.size(); i += 2) below_.push_back(points.places[i]);

  const std::ptrdiff_t farthest = std::max(-points.values.front(), points.values.back());
  Values distances(farthest + points_per_step * steps_.back() + 1);
  for (std::size_t gap = 0; gap < distances.size(); ++gap) distances[gap] = spacing * gap;
  const Values of_noise = Mixture{{1}, {0}}.density(distances, noise);
  const Values of_local = seen_.eqtls.without_zero().density(distances, noise);
  kernels_ = Dense(2 * points.values.size(), steps_.size());
  for (std::size_t point = 0; point < points.values.size(); ++point) {
    double *alone = kernels_[2 * point], *with_local = kernels_[2 * point + 1];
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      const std::size_t gap = std::abs(points.values[point] - points_per_step * steps_[step]);
      alone[step] = of_noise[gap];
      with_local[step] = of_local[gap];
    }
  }
}

Dense Peers::frequencies(double spread) const {
  // Two z's differ by twice the noise, and Student's kernel has three times a normal's scale. It
  // has five degrees of freedom, so that even the most extreme z has peers.
  const double precision = 1 / (2.0 / std::max(seen_.shared_samples, 1) + 3 * spread);
  Dense weights(seen_.best_z.size(), levels_.size());
  for (std::size_t j = 0; j < weights.rows(); ++j) {
    double* row = weights[j];
    const double z = seen_.best_z[j];
    for (std::size_t i = 0; i < levels_.size(); ++i)
      row[i] = 1 + square(z - levels_[i]) * precision;
    kernels().inverse_cube(row, levels_.size());
  }

  const Background& background = seen_.background;
  Dense shares = products(weights, counts_);
  for (std::size_t j = 0; j < shares.rows(); ++j) {
    // A candidate without a position is among the genes elsewhere, but is not its own peer.
    const auto self =
        std::lower_bound(background.rows.begin(), background.rows.end(), seen_.rows[j]);
    if (self != background.rows.end() && *self == seen_.rows[j]) {
      const std::size_t i = self - background.rows.begin(), cell = background.cells[i];
      double &as_it_is = shares[j][columns_[i]],
             &mirrored = shares[j][steps_.size() - 1 - columns_[i]];
      as_it_is = std::max(as_it_is - weights[j][cell], 0.0);
      mirrored = std::max(mirrored - weights[j][background.levels.size() + cell], 0.0);
    }
    const double scale = 1 / sum(row_of(shares[j], steps_.size()));
    for (std::size_t step = 0; step < steps_.size(); ++step) shares[j][step] *= scale;
  }
  return shares;
}

Peers::Densities Peers::densities(std::size_t feature, const Dense& frequencies) const {
  const std::size_t acting = seen_.acting.size();
  // By acting variant: both kernels at the point below its effect, and both at the next point.
  Values at_points(4 * acting);
  for (std::size_t i = 0; i < acting; ++i) {
    kernels_.times(frequencies[feature], 2 * below_[feature * acting + i], 4, &at_points[4 * i]);
  }
  const Values log_at_points = logs(std::move(at_points));

  const auto interpolated = [&](std::size_t kernel) {
    Values log_densities(acting);
    for (std::size_t i = 0; i < acting; ++i) {
      const double below = log_at_points[4 * i + kernel], above = log_at_points[4 * i + 2 + kernel];
      // Far from every peer's effect c is 0, and there the other explanations decide.
      const bool is_zero = below == -kInfinity || above == -kInfinity;
      const double fraction = fractions_[feature * acting + i];
      log_densities[i] = is_zero ? -kInfinity : below + fraction * (above - below);
    }
    return exps(std::move(log_densities));
  };
  return {interpolated(0), interpolated(1)};
}

}  // namespace causeqtl::mediation
