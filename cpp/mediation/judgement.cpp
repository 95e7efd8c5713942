#include "mediation/judgement.hpp"

#include <algorithm>
#include <cmath>

#include "mediation/explanations.hpp"

namespace causeqtl::mediation {
namespace {

using FeaturesByGene = std::vector<std::vector<std::size_t>>;

FeaturesByGene features_by_gene(const Terms& terms) {
  FeaturesByGene features(terms.position.log_routes.columns());
  for (std::size_t j = 0; j < terms.feature_genes.size(); ++j) {
    features[terms.feature_genes[j]].push_back(j);
  }
  return features;
}

// log W and log W′ with the evidence of expression. Any one of a gene's features may be the one
// that measures what matters, so its Bayes factor is their mean. An unmeasured gene gets 1.
Dense log_weights(const Terms& terms, const FeaturesByGene& features) {
  Dense weights = terms.position.log_routes;
  for (std::size_t gene = 0; gene < features.size(); ++gene) {
    if (features[gene].empty()) continue;
    for (const Route route : kRoutes) {
      double log_total = -kInfinity;
      for (const std::size_t j : features[gene]) {
        log_total = log_add(log_total, terms.expression.log_factors[route][j]);
      }
      weights[route][gene] += log_total - std::log(features[gene].size());
    }
  }
  return weights;
}

// log T: the sum of the weights of all genes, listed or not.
double log_total(const Dense& log_routes, const Position& position) {
  return log_add(log_sum(log_genes(log_routes)), position.log_unlisted);
}

// For each gene, the sum of all other genes' weights and of one more. Subtracting the gene from the
// total would lose rivals that are far weaker.
Values log_rivals(const Values& genes, double log_further) {
  Values rivals(genes.size());
  double before = log_further, after = -kInfinity;
  for (std::size_t gene = 0; gene < genes.size(); ++gene) {
    rivals[gene] = before;
    before = log_add(before, genes[gene]);
  }
  for (std::size_t gene = genes.size(); gene-- > 0;) {
    rivals[gene] = log_add(rivals[gene], after);
    after = log_add(after, genes[gene]);
  }
  return rivals;
}

// The log `p_expression` of a gene if each of these were its only feature.
Values log_mediates_alone(const Terms& terms, const std::vector<std::size_t>& features,
                          std::size_t gene, double log_rivals) {
  Values alone;
  for (const std::size_t j : features) {
    const auto log_weight = [&](Route route) {
      return terms.position.log_routes[route][gene] + terms.expression.log_factors[route][j];
    };
    const double log_gene = log_add(log_weight(kExpression), log_weight(kProduct));
    alone.push_back(log_weight(kExpression) - log_add(log_gene, log_rivals));
  }
  return alone;
}

// Says which of a gene's features is nearest to the trait. Every link of a chain is a mediator when
// judged alone, but the last predicts the trait best.
Values nearest(const ExpressionEvidence& expression, const std::vector<std::size_t>& features,
               const Values& log_alone) {
  // Features are compared on as many samples as the one with the fewest has.
  double fewest = kInfinity;
  for (const std::size_t j : features) {
    if (expression.shared_samples[j] > 0) fewest = std::min(fewest, expression.shared_samples[j]);
  }
  // Where no feature of a gene can mediate, its prediction alone decides.
  const bool can_mediate = log_sum(log_alone) > -kInfinity;
  Values weights;
  for (std::size_t i = 0; i < features.size(); ++i) {
    const double samples = std::min(expression.shared_samples[features[i]], fewest);
    const double log_prediction = samples * std::log(std::cosh(expression.slopes[features[i]]));
    weights.push_back(log_prediction + (can_mediate ? log_alone[i] : 0));
  }
  const double log_all = log_sum(weights);
  for (double& weight : weights) weight = std::exp(weight - log_all);
  return weights;
}

}  // namespace

Causes causes_alone(const Terms& terms) {
  Causes causes{log_weights(terms, features_by_gene(terms)), terms.position.log_unlisted};
  const double log_all = log_total(causes.log_routes, terms.position);
  causes.log_unlisted -= log_all;
  for (const Route route : kRoutes) {
    double* weights = causes.log_routes[route];
    for (std::size_t gene = 0; gene < causes.log_routes.columns(); ++gene) weights[gene] -= log_all;
  }
  return causes;
}

Judgement judge(const Terms& terms, const Causes& causes, double p_locus) {
  const Position& position = terms.position;
  const ExpressionEvidence& expression = terms.expression;
  const FeaturesByGene features = features_by_gene(terms);
  const Dense weights = log_weights(terms, features);
  const double log_no_locus =
      log_total(position.log_routes, position) + std::log(1 - p_locus) - std::log(p_locus);
  const Values rivals =
      log_rivals(log_genes(weights), log_add(position.log_unlisted, log_no_locus));

  Judgement found;
  found.p_real = std::exp(-log_add(0, log_no_locus - log_total(weights, position)));
  found.p_mediates = found.p_nearest = Values(terms.feature_genes.size());
  for (std::size_t gene = 0; gene < features.size(); ++gene) {
    const double by_expression = found.p_real * std::exp(causes.log_routes[kExpression][gene]);
    const double p_product = found.p_real * std::exp(causes.log_routes[kProduct][gene]);
    const double p_expression = features[gene].empty() ? 0 : by_expression;

    const Values log_alone = log_mediates_alone(terms, features[gene], gene, rivals[gene]);
    const Values p_nearest = nearest(expression, features[gene], log_alone);
    double p_bystander = 0;
    std::ptrdiff_t signals = 0;
    for (std::size_t i = 0; i < p_nearest.size(); ++i) {
      const std::size_t j = features[gene][i];
      const bool is_nearest = p_nearest[i] == *std::max_element(p_nearest.begin(), p_nearest.end());
      found.p_nearest[j] = p_nearest[i];
      found.p_mediates[j] = (is_nearest ? 1 : std::exp(log_alone[i])) * p_expression;
      p_bystander = std::max(p_bystander, expression.innocence[j][kBystander]);
      signals = std::max(signals, expression.signals[j]);
    }
    const double p_shared = p_expression + (found.p_real - p_expression) * p_bystander;
    found.p_causal.push_back(by_expression + p_product);
    found.p_product.push_back(p_product);
    found.p_expression.push_back(p_expression);
    found.p_shared.push_back(p_shared);
    found.shared_signals.push_back(p_shared > 0.5 ? signals : 0);
  }
  return found;
}

}  // namespace causeqtl::mediation
