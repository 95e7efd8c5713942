#include "mediation/expression.hpp"

#include <algorithm>
#include <cmath>

#include "mediation/explanations.hpp"
#include "mediation/factors.hpp"

namespace causeqtl::mediation {
namespace {

// The place among the acting variants of the one that best fits a feature and the trait.
std::size_t best_fitting(const Evidence& seen, std::size_t feature, const Values& of_trait) {
  Values joint;
  for (const std::ptrdiff_t v : seen.acting)
    joint.push_back(of_trait[v] + seen.gene_fits[feature][v]);
  return first_highest(joint);
}

}  // namespace

std::vector<Evidence> measure(const std::vector<Reading>& readings, const Candidates& candidates,
                              const Values& log_likelihoods, const Priors& priors) {
  std::vector<Evidence> summaries;
  for (const Reading& reading : readings) {
    summaries.push_back(summarise(reading, candidates, log_likelihoods, priors));
    if (const auto cleaned = without_factors(reading, log_likelihoods, priors)) {
      summaries.push_back(summarise(*cleaned, candidates, log_likelihoods, priors));
    }
  }
  return summaries;
}

ExpressionEvidence expression_evidence(const MeasuredLocus& locus, const Priors& priors) {
  const std::size_t count = locus.candidates.feature_genes.size();
  ExpressionEvidence found{Dense(2, count), Dense(count, kWaysToBeInnocent),
                           Indices(count),  Indices(count, 1),
                           Values(count),   Values(count),
                           Values(count)};
  if (!count) return found;
  for (const Route route : kRoutes) std::fill_n(found.log_factors[route], count, -kInfinity);

  const VariantPriors variants(locus.candidates, priors);
  std::vector<int> reading_counts(count);
  for (const Evidence& seen : locus.readings) {
    const auto explained = explain(seen, locus.candidates, variants, locus.log_likelihoods, priors);
    for (std::size_t j = 0; j < explained.size(); ++j) {
      const std::size_t feature = seen.features[j];
      for (const Route route : kRoutes) {
        double& log_total = found.log_factors[route][feature];
        log_total = log_add(log_total, explained[j].log_factors[route]);
      }
      const std::size_t best = best_fitting(seen, j, locus.log_likelihoods);
      const double a = seen.a[j][best], z = seen.z[j][best];
      const double sign = (a > 0) - (a < 0);
      found.slopes[feature] = std::max(found.slopes[feature], sign * z);
      if (++reading_counts[feature] > 1) continue;
      std::copy_n(explained[j].innocence.data(), kWaysToBeInnocent, found.innocence[feature]);
      found.variants[feature] = seen.acting[best];
      found.z_scores[feature] = z / std::sqrt(seen.background.noise);
      found.shared_samples[feature] = seen.shared_samples;
    }
  }
  for (std::size_t feature = 0; feature < count; ++feature) {
    const double log_count = std::log(reading_counts[feature]);
    for (const Route route : kRoutes) found.log_factors[route][feature] -= log_count;
  }
  return found;
}

}  // namespace causeqtl::mediation
