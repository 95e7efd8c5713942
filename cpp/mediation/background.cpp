#include "mediation/background.hpp"

#include <algorithm>
#include <cmath>

#include "mediation/likelihoods.hpp"

namespace causeqtl::mediation {
namespace {

constexpr double kNothingLeft = 1e-9;  // of a row's squares
// A leading direction of which so little is left would only amplify rounding.
constexpr double kFaint = 1e-6;
// The z of the genes elsewhere is rounded to this part of its standard error.
constexpr double kStepsPerError = 10;
// The SDs of z double from what a few hundred samples can detect to what is hardly ever exceeded.
const Values kCorrelationSds = {0, 0.05, 0.1, 0.2, 0.4, 0.8};

// An orthonormal basis of what the held directions leave of the leading ones, by Gram and Schmidt.
// Each of its rows is written as a combination of the leading and then the held, whose products
// are the `overlaps`.
Dense recipes_of_basis(const Dense& overlaps) {
  const std::size_t leading = overlaps.rows(), held = overlaps.columns();
  const Dense in_common = products(overlaps, overlaps);
  Dense recipes(leading, leading + held);
  RowList made;
  Values slopes;
  for (std::size_t next = 0; next < leading; ++next) {
    double left = 1 - in_common[next][next];
    slopes.clear();
    for (const double* earlier : made) {
      slopes.push_back(inner(earlier, in_common[next], leading));
      left -= square(slopes.back());
    }
    if (left <= kFaint) continue;
    double* recipe = recipes[made.size()];
    recipe[next] = 1;
    for (std::size_t k = 0; k < held; ++k) recipe[leading + k] = -overlaps[next][k];
    kernels().combine(slopes.data(), made.data(), made.size(), recipes.columns(), recipe);
    const double scale = 1 / std::sqrt(left);
    for (std::size_t k = 0; k < recipes.columns(); ++k) recipe[k] *= scale;
    made.push_back(recipe);
  }
  return copy_of(made, recipes.columns());
}

// The products of some rows with each other, once each column is multiplied by its scale.
Dense scaled_squares(const RowList& rows, const Values& scales) {
  constexpr std::size_t kPiece = 384, kBand = 4;
  const std::size_t count = rows.size();
  Dense total(count, count), part(count, count), piece;
  for (std::size_t first = 0; first < scales.size(); first += kPiece) {
    const std::size_t length = std::min(kPiece, scales.size() - first);
    if (length != piece.columns()) piece = Dense(count, length);
    for (std::size_t row = 0; row < count; ++row) {
      kernels().multiply(rows[row] + first, &scales[first], length, piece[row]);
    }
    for (std::size_t top = 0; top < count; top += kBand) {
      const std::size_t height = std::min(kBand, count - top);
      active_path().products(piece[top], height, piece[0], top + height, piece.stride(), part[top],
                             part.stride());
    }
    add_scaled(total[0], 1, part[0], count * total.stride());
  }
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < i; ++j) total[j][i] = total[i][j];
  }
  return total;
}

}  // namespace

GenesElsewhere::GenesElsewhere(const Reference& reference, const Indices& among,
                               const Dense& variant, const Dense& trait, int degrees_of_freedom,
                               const Priors& priors)
    : reference_(reference),
      among_(among),
      rank_(variant.rows()),
      held_count_(reference.held.rows() + variant.rows()),
      scales_(reference.rows.rows),
      components_(0, variant.columns()) {
  const RowList held = joined(rows_of(reference.held), rows_of(variant));
  along_ = products(copy_of(joined(held, rows_of(trait)), variant.columns()), reference.rows);

  Values left(scales_.size(), 1);
  for (std::size_t k = 0; k < held_count_; ++k) {
    const double* along = along_[k];
    for (std::size_t row = 0; row < left.size(); ++row) left[row] -= square(along[row]);
  }
  for (double& share : left) share = share > kNothingLeft ? share : kInfinity;
  kernels().inverse_root(left.data(), left.size());
  for (const std::ptrdiff_t row : among) scales_[row] = left[row];

  const int most =
      std::min({priors.most_components, static_cast<int>(among.size()) / priors.genes_per_component,
                degrees_of_freedom / priors.samples_per_component});
  if (most > 0) find_components(copy_of(held, variant.columns()), degrees_of_freedom, most);
}

// The loadings of all reference features on the leading principal components that are above noise,
// as far as those lie within the span of the leading directions (Rayleigh and Ritz's method).
Dense GenesElsewhere::rough_loadings(const Dense& held, int degrees_of_freedom,
                                     std::size_t most) const {
  RowList along_spanning = joined(rows_of(reference_.along_leading), rows_of(along_));
  along_spanning.resize(reference_.leading.rows + held_count_);
  const Dense basis = recipes_of_basis(products(held, reference_.leading).transposed());
  const Dense squares = scaled_squares(along_spanning, scales_);
  const Eigenvectors found = eigenvectors(products(products(basis, squares), basis));

  // Marchenko and Pastur's (1967) edge: independent genes would give no larger sum of squares.
  const double edge = square(1 + std::sqrt(1.0 * among_.size() / degrees_of_freedom));
  RowList above_noise;
  for (std::size_t k = 0; k < std::min(most, found.values.size()) && found.values[k] > edge; ++k) {
    above_noise.push_back(found.vectors[k]);
  }
  const Dense recipes =
      combinations(copy_of(above_noise, basis.rows()), rows_of(basis), basis.columns());
  return combinations(recipes, along_spanning, scales_.size());
}

// The leading directions were made of all genes, so they hold some of each candidate's own noise,
// which would then pass for a confounder. So the components are summed afresh from the genes
// elsewhere alone, which is one step of the power method.
void GenesElsewhere::find_components(const Dense& held, int degrees_of_freedom, std::size_t most) {
  Dense weights = rough_loadings(held, degrees_of_freedom, most);
  for (std::size_t k = 0; k < weights.rows(); ++k) {
    double* of_genes = weights[k];
    for (std::size_t row = 0; row < scales_.size(); ++row) of_genes[row] *= square(scales_[row]);
  }
  Dense sums = combinations(weights, rows_of(reference_.rows), held.columns());
  components_ = orthonormal(std::move(sums), weights.rows(), weights.rows(), held, 0);
}

Values GenesElsewhere::effects(const double* pattern) const {
  const RowList along = rows_of(along_);
  Values slopes(scales_.size()), a(among_.size());
  kernels().combine(pattern, &along[held_count_ - rank_], rank_, slopes.size(), slopes.data());
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = slopes[among_[i]] * scales_[among_[i]];
  return a;
}

Values GenesElsewhere::direct_correlations(const Values& trait_loadings,
                                           const Values& removed) const {
  const std::size_t features = scales_.size();
  std::vector<int> confounders;
  for (std::size_t k = 0; k < removed.size(); ++k) {
    if (removed[k] > 0) confounders.push_back(k);
  }
  const Dense loadings = products(components_.take_rows(confounders), reference_.rows);

  Values covariances = row_of(along_[held_count_], features), taken(features);
  double trait_variance = 1;
  for (std::size_t k = 0; k < confounders.size(); ++k) {
    const double share = removed[confounders[k]], of_trait = trait_loadings[confounders[k]];
    const double* of_genes = loadings[k];
    trait_variance -= share * square(of_trait);
    add_scaled(covariances.data(), -share * of_trait, of_genes, features);
    for (std::size_t row = 0; row < features; ++row) taken[row] += share * square(of_genes[row]);
  }

  Values correlations(among_.size());
  for (std::size_t i = 0; i < among_.size(); ++i) {
    const double gene_variance = 1 - taken[among_[i]] * square(scales_[among_[i]]);
    correlations[i] = std::max(gene_variance * trait_variance, 1e-24);
  }
  kernels().inverse_root(correlations.data(), correlations.size());
  for (std::size_t i = 0; i < among_.size(); ++i) {
    correlations[i] *= covariances[among_[i]] * scales_[among_[i]];
  }
  return fisher(std::move(correlations));
}

Values confounding_shares(const Values& trait_loadings, int degrees_of_freedom,
                          const Priors& priors) {
  Values shares;
  for (const double loading : trait_loadings) {
    const double times_chance = degrees_of_freedom * square(loading) / priors.chance_chi_square;
    shares.push_back(1 - 1 / std::max(times_chance, 1.0));
  }
  return shares;
}

Background::Background(Indices rows, Values effects, const Values& z, double noise)
    : rows(std::move(rows)), a(std::move(effects)), noise(noise) {
  for (double& effect : a) effect = std::clamp(effect, -kLargestEffect, kLargestEffect);

  const double step = std::sqrt(noise) / kStepsPerError;
  Indices steps(z.size());
  for (std::size_t i = 0; i < z.size(); ++i) steps[i] = nearest_whole(z[i] / step);
  Distinct distinct(steps);
  for (const std::ptrdiff_t value : distinct.values) levels.push_back(step * value);
  cells = std::move(distinct.places);

  Values genes(levels.size());
  for (const std::ptrdiff_t cell : cells) ++genes[cell];
  Dense likelihoods(kCorrelationSds.size(), levels.size());
  for (std::size_t k = 0; k < kCorrelationSds.size(); ++k) {
    const Values densities = Mixture{{1}, {kCorrelationSds[k]}}.density(levels, noise);
    std::copy(densities.begin(), densities.end(), likelihoods[k]);
  }
  correlations = {fitted_weights(likelihoods, genes), kCorrelationSds};
}

Distinct::Distinct(const Indices& numbers) : places(numbers.size()) {
  std::ptrdiff_t lowest = 0, highest = 0;
  for (const std::ptrdiff_t number : numbers) {
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
  }
  Indices place_of(highest - lowest + 1);
  for (const std::ptrdiff_t number : numbers) place_of[number - lowest] = 1;
  for (std::ptrdiff_t number = lowest; number <= highest; ++number) {
    if (!place_of[number - lowest]) continue;
    place_of[number - lowest] = values.size();
    values.push_back(number);
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) places[i] = place_of[numbers[i] - lowest];
}

}  // namespace causeqtl::mediation
