#include "locus/effects.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace causeqtl {
namespace {

// Of a sum of squares: founders' dosages add up to 2 only in single precision.
constexpr double kNegligible = 1e-10;
constexpr Estimate kUnknown = {kNaN, kNaN, kNaN};

// The least-squares fit of some responses on terms that may depend on each other.
struct Regression {
  Regression(const Dense& terms, Dense responses);

  int rank = 0;
  Dense inverse;  // the pseudo-inverse of the terms' products
  Dense slopes;   // (responses, terms)
  Dense left;     // the residuals
};

Regression::Regression(const Dense& terms, Dense responses)
    : inverse(products(terms, terms)), left(std::move(responses)) {
  const std::size_t count = terms.rows();
  if (count == 1) {
    rank = inverse[0][0] > 0;
    inverse[0][0] = rank ? 1 / inverse[0][0] : 0;
  } else {
    const Eigenvectors found = eigenvectors(std::exchange(inverse, Dense(count, count)));
    for (std::size_t k = 0; k < count && found.values[k] > kNegligible * found.values[0]; ++k) {
      ++rank;
      const double* axis = found.vectors[k];
      for (std::size_t i = 0; i < count; ++i) {
        add_scaled(inverse[i], axis[i] / found.values[k], axis, count);
      }
    }
  }
  slopes = products(products(left, terms), inverse);
  for (std::size_t row = 0; row < left.rows(); ++row) {
    for (std::size_t k = 0; k < count; ++k) {
      add_scaled(left[row], -slopes[row][k], terms[k], terms.columns());
    }
  }
}

// The regressions of a gene and of the trait on a locus.
struct PairFit {
  double eqtl_effect, total_effect;                  // the slopes of the gene and of the trait
  double gene_variance, covariance, trait_variance;  // of the residuals
  double slope_weight;  // turns a variance of residuals into the variance of a slope
  int degrees_of_freedom;
};

std::optional<PairFit> fit_of(const AdjustedPair& pair, int rank) {
  Regression fit(pair.locus, pair.responses);
  if (pair.locus.rows() > 1) {
    // Several columns act through the one pattern that they give the gene.
    const Dense pattern =
        combinations(fit.slopes.take_rows({0}), rows_of(pair.locus), pair.locus.columns());
    fit = Regression(pattern, pair.responses);
  }
  const int left = pair.degrees_of_freedom - rank - 1;
  if (left <= 0 || !fit.rank) return {};
  const Dense squares = products(fit.left, fit.left);
  return PairFit{fit.slopes[0][0],
                 fit.slopes[1][0],
                 squares[0][0] / left,
                 squares[0][1] / left,
                 squares[1][1] / left,
                 fit.inverse[0][0],
                 left};
}

// The gene's effect on the trait, with the locus as the instrument.
Estimate instrumental_effect(const PairFit& fit, double quantile) {
  const double weight = fit.slope_weight;
  const RatioCovariances covariances{weight * fit.trait_variance, weight * fit.covariance,
                                     weight * fit.gene_variance};
  return ratio_interval(fit.total_effect, fit.eqtl_effect, covariances, quantile);
}

// The share of the locus's effect that passes through the gene.
Estimate mediated_share(const PairFit& fit, double quantile) {
  // The slope of the trait on the gene, with the locus held fixed. If the locus determines the
  // gene, nothing is known about that slope: it is taken as 0, with an infinite variance.
  double slope = 0, variance_ratio = fit.trait_variance > 0 ? kInfinity : 0;
  if (fit.gene_variance != 0) {
    slope = fit.covariance / fit.gene_variance;
    variance_ratio = fit.trait_variance / fit.gene_variance;
  }
  const double slope_variance =
      std::max(variance_ratio - square(slope), 0.0) / fit.degrees_of_freedom;

  // The indirect effect is a product, whose variance has a part from each factor (Sobel's).
  const double from_slope = fit.eqtl_effect != 0 ? square(fit.eqtl_effect) * slope_variance : 0;
  const double from_eqtl = square(slope) * fit.gene_variance * fit.slope_weight;
  const RatioCovariances covariances{from_slope + from_eqtl,
                                     slope * fit.covariance * fit.slope_weight,
                                     fit.trait_variance * fit.slope_weight};
  return ratio_interval(slope * fit.eqtl_effect, fit.total_effect, covariances, quantile);
}

}  // namespace

std::size_t adjust_complete_cases(MatrixView<double> rows, Covariates covariates,
                                  const CovariateFit& on_all_samples, const double* scales) {
  std::vector<std::size_t> absent;
  if (std::isnan(inner(rows.data, rows.data, rows.rows * rows.columns))) {
    for (std::size_t i = 0; i < rows.columns; ++i) {
      double total = 0;
      for (std::size_t row = 0; row < rows.rows; ++row) total += rows[row][i];
      if (std::isnan(total)) absent.push_back(i);
    }
  }
  std::optional<CovariateFit> on_some;
  if (!absent.empty()) on_some.emplace(covariates, absent);
  for (std::size_t row = 0; row < rows.rows; ++row) {
    if (scales) kernels().multiply(rows[row], scales, rows.columns, rows[row]);
    (on_some ? *on_some : on_all_samples).remove_from(rows[row]);
    for (const std::size_t i : absent) rows[row][i] = 0;
  }
  return absent.size();
}

AdjustedPair::AdjustedPair(MatrixView<const double> rows, std::size_t held, std::size_t width,
                           int degrees_of_freedom)
    : locus({rows[held], width, rows.columns}),
      responses({rows[held + width], rows.rows - held - width, rows.columns}),
      degrees_of_freedom(degrees_of_freedom) {
  if (!held) return;
  const Regression on_held(Dense({rows[0], held, rows.columns}),
                           Dense({rows[held], rows.rows - held, rows.columns}));
  std::copy_n(on_held.left[0], width * locus.stride(), locus[0]);
  std::copy_n(on_held.left[width], responses.rows() * responses.stride(), responses[0]);
  this->degrees_of_freedom -= on_held.rank;
}

Values slopes_with_errors(const AdjustedPair& pair, int rank) {
  const std::size_t width = pair.locus.rows();
  const Regression fit(pair.locus, pair.responses);
  const int left = pair.degrees_of_freedom - rank;
  Values estimates(2 * width, kNaN);
  if (left <= 0 || !fit.rank) return estimates;
  const double noise = inner(fit.left[0], fit.left[0], fit.left.columns()) / left;
  for (std::size_t k = 0; k < width; ++k) {
    estimates[k] = fit.slopes[0][k];
    estimates[width + k] = std::sqrt(noise * fit.inverse[k][k]);
  }
  return estimates;
}

std::array<Estimate, 3> through_gene(const AdjustedPair& pair, int rank, const double* quantiles) {
  const std::optional<PairFit> fit = fit_of(pair, rank);
  if (!fit) return {kUnknown, kUnknown, kUnknown};
  const double quantile = quantiles[fit->degrees_of_freedom];
  const double margin = quantile * std::sqrt(fit->gene_variance * fit->slope_weight);
  const Estimate eqtl = {fit->eqtl_effect, fit->eqtl_effect - margin, fit->eqtl_effect + margin};
  return {instrumental_effect(*fit, quantile), mediated_share(*fit, quantile),
          pair.locus.rows() == 1 ? eqtl : kUnknown};
}

Estimate ratio_interval(double numerator, double denominator, RatioCovariances covariances,
                        double quantile) {
  // The ends are the roots r of: quadratic × r² − 2 × linear × r + constant = 0.
  const double constant = square(numerator) - square(quantile) * covariances.of_numerator;
  const double linear = numerator * denominator - square(quantile) * covariances.between;
  const double quadratic = square(denominator) - square(quantile) * covariances.of_denominator;
  const double ratio = denominator == 0 ? kNaN : numerator / denominator;
  if (quadratic <= 0) return {ratio, -kInfinity, kInfinity};
  const double spread = std::sqrt(std::max(square(linear) - quadratic * constant, 0.0));
  return {ratio, (linear - spread) / quadratic, (linear + spread) / quadratic};
}

}  // namespace causeqtl
