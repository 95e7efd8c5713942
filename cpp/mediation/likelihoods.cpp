#include "mediation/likelihoods.hpp"

#include <algorithm>
#include <cmath>

#include "mediation/mixture.hpp"

namespace causeqtl::mediation {
namespace {

constexpr double kStrongestCorrelation = 0.995;

// Sums some weighted likelihood ratios of effects of these sizes, as the log Bayes factor against
// no effect. It gives one for each SD of effects but 0.
Values log_factors(const Values& log_fits, const Values& sizes, const EffectModel& model) {
  const double noise = 1.0 / model.degrees_of_freedom;
  const double log_peak_width = -log_normal(0, noise, model.rank);
  Values factors, terms(sizes.size());
  for (std::size_t k = 1; k < model.sds.size(); ++k) {
    const double variance = noise + square(model.sds[k]) / model.rank;
    for (std::size_t v = 0; v < sizes.size(); ++v) {
      terms[v] = log_fits[v] - square(sizes[v]) / (2 * variance);
    }
    factors.push_back(log_sum(terms) + log_normal(0, variance, model.rank) + log_peak_width);
  }
  return factors;
}

}  // namespace

Values log_likelihoods_of(Values explained, int degrees_of_freedom) {
  for (double& share : explained) share = 1 - std::min(share, 1 - 1e-9);
  Values fits = logs(std::move(explained));
  for (double& fit : fits) fit *= -0.5 * degrees_of_freedom;
  return fits;
}

double effect_size(double explained) {
  return std::sqrt(explained / std::max(1 - explained, kLeastResidual));
}

Values fisher(Values correlations) {
  for (double& r : correlations) r = std::clamp(r, -kStrongestCorrelation, kStrongestCorrelation);
  kernels().atanh(correlations.data(), correlations.size());
  return correlations;
}

double log_locus_factor(const Values& explained, std::size_t variants, const EffectModel& model) {
  Values correlations = explained;
  for (double& value : correlations) value = std::sqrt(value);
  const Values fits = log_likelihoods_of(explained, model.degrees_of_freedom);
  const Values by_sd = log_factors(fits, correlations, model);
  return log_sum(by_sd) - std::log(static_cast<double>(variants * by_sd.size()));
}

Dense eqtl_likelihoods(const Dense& explained, const Dense& log_places, const EffectModel& model) {
  Dense likelihoods(explained.rows(), model.sds.size());
  for (std::size_t gene = 0; gene < explained.rows(); ++gene) {
    Values sizes = row_of(explained[gene], explained.columns());
    Values fits = log_likelihoods_of(sizes, model.degrees_of_freedom);
    for (std::size_t v = 0; v < fits.size(); ++v) {
      fits[v] += log_places[gene][v];
      sizes[v] = effect_size(sizes[v]);
    }
    Values by_sd = log_factors(fits, sizes, model);
    by_sd.insert(by_sd.begin(), 0);
    const double shift = shift_of(by_sd.data(), by_sd.size());
    for (std::size_t k = 0; k < by_sd.size(); ++k)
      likelihoods[gene][k] = std::exp(by_sd[k] - shift);
  }
  return likelihoods;
}

}  // namespace causeqtl::mediation
