#include "mediation/crowd.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl::mediation {
namespace {

// Each target's count, times a power of Bhattacharyya's coefficient of its genes with the trait's.
// That is 1 for equal posteriors, and 0 for those with no gene in common.
Values agreeing_counts(const Causes& causes, const Crowd& crowd, const Priors& priors) {
  const Values of_trait = exps(log_genes(causes.log_routes));
  const double held_by_trait = sum(of_trait);
  Values agreeing = crowd.counts;
  for (std::size_t target = 0; target < agreeing.size(); ++target) {
    const double* of_expression = crowd.probabilities[2 * target + kExpression];
    const double* of_product = crowd.probabilities[2 * target + kProduct];
    double in_common = 0;
    for (std::size_t gene = 0; gene < of_trait.size(); ++gene) {
      in_common += std::sqrt((of_expression[gene] + of_product[gene]) * of_trait[gene]);
    }
    const double most = std::sqrt(crowd.held[target] * held_by_trait);
    agreeing[target] *= std::pow(most > 0 ? in_common / most : 0, priors.overlap_power);
  }
  return agreeing;
}

Causes mean_of(const Crowd& crowd, const Values& weights) {
  const std::size_t genes = crowd.probabilities.columns();
  const double total = sum(weights);
  Causes mean{Dense(2, genes), 0};
  double held = 0;
  for (const Route route : kRoutes) {
    Values probabilities(genes);
    for (std::size_t target = 0; target < weights.size(); ++target) {
      add_scaled(probabilities.data(), weights[target] / total,
                 crowd.probabilities[2 * target + route], genes);
    }
    held += sum(probabilities);
    std::copy_n(logs(std::move(probabilities)).data(), genes, mean.log_routes[route]);
  }
  mean.log_unlisted = std::log(std::max(1 - held, 0.0));
  return mean;
}

Causes mixed(const Causes& first, const Causes& second, double share_of_first) {
  const std::size_t genes = first.log_routes.columns();
  Causes mixture{Dense(2, genes),
                 log_mixed(first.log_unlisted, second.log_unlisted, share_of_first)};
  for (const Route route : kRoutes) {
    const Values of_route = log_mixed(row_of(first.log_routes[route], genes),
                                      row_of(second.log_routes[route], genes), share_of_first);
    std::copy_n(of_route.data(), genes, mixture.log_routes[route]);
  }
  return mixture;
}

}  // namespace

Pooled beside_a_trait(const Causes& alone, const Crowd& crowd, const Priors& priors) {
  Values weights = agreeing_counts(alone, crowd, priors);
  const double p_same_cause = sum(weights) / (1 + sum(weights));

  // Targets that only respond to the trait are weaker copies of it, and add nothing.
  for (std::size_t target = 0; target < weights.size(); ++target) {
    const double independence =
        std::min(crowd.beyond_trait[target] / priors.independent_share, 1.0);
    weights[target] *= std::pow(independence, priors.independence_power);
  }
  if (sum(weights) == 0) return {alone, p_same_cause};
  const double share_of_crowd = sum(weights) / (1 + sum(weights));
  const Causes if_same_cause =
      sharpened(mixed(mean_of(crowd, weights), alone, share_of_crowd), priors);
  return {mixed(if_same_cause, alone, share_of_crowd), p_same_cause};
}

Causes agreed_causes(const Crowd& crowd, const Priors& priors) {
  const Causes average_target = mean_of(crowd, crowd.counts);
  const Values agreeing = agreeing_counts(average_target, crowd, priors);
  const bool has_candidates = sum(agreeing) > 0;
  return has_candidates ? mean_of(crowd, agreeing) : average_target;
}

Causes sharpened(Causes causes, const Priors& priors) {
  const Values genes = log_genes(causes.log_routes);
  const double log_held = log_sum(genes);
  if (log_held == -kInfinity) return causes;
  Values powers = genes;
  for (double& value : powers) value *= priors.crowd_worth;
  const double log_scale = log_held - log_sum(powers);
  for (std::size_t gene = 0; gene < genes.size(); ++gene) {
    if (genes[gene] == -kInfinity) continue;
    for (const Route route : kRoutes) {
      causes.log_routes[route][gene] += powers[gene] - genes[gene] + log_scale;
    }
  }
  return causes;
}

}  // namespace causeqtl::mediation
