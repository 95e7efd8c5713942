#include "mediation/position.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl::mediation {
namespace {

// The log probabilities of variants that get e times rarer with each `scale` of their distance.
Values log_falling(const double* distances, std::size_t count, double scale) {
  Values places(count);
  for (std::size_t v = 0; v < count; ++v) {
    places[v] = std::isnan(distances[v]) ? -kInfinity : -distances[v] / scale;
  }
  const double log_total = log_sum(places);
  for (double& place : places) place -= log_total;
  return places;
}

}  // namespace

double route_prior(Route route, const Priors& priors) {
  return route == kExpression ? priors.through_expression : 1 - priors.through_expression;
}

Dense log_places(const Dense& distances, Scales scales, const Priors& priors) {
  const std::size_t genes = distances.rows(), variants = distances.columns();
  Dense places(2 * genes, variants);
  for (std::size_t gene = 0; gene < genes; ++gene) {
    const auto falling = [&](double scale) {
      return log_falling(distances[gene], variants, scale);
    };
    const Values regulatory = log_mixed(falling(scales.far), falling(scales.near), priors.far);
    const Values inside = falling(scales.near / priors.steepness_within);
    const Values of_product = log_mixed(inside, regulatory, priors.within);
    std::copy_n(regulatory.data(), variants, places[kExpression * genes + gene]);
    std::copy_n(of_product.data(), variants, places[kProduct * genes + gene]);
  }
  return places;
}

Position by_position(const Candidates& candidates, const Values& log_likelihoods,
                     const Priors& priors) {
  Position position{Dense(2, candidates.size()), Dense(2, candidates.size()), 0};
  for (const Route route : kRoutes) {
    const double log_prior = std::log(route_prior(route, priors));
    for (std::size_t gene = 0; gene < candidates.size(); ++gene) {
      Values terms = log_likelihoods;
      add_scaled(terms.data(), 1, candidates.places(route, gene), terms.size());
      const double log_fit = log_sum(std::move(terms)) + log_prior;
      position.log_fits[route][gene] = log_fit;
      position.log_routes[route][gene] = log_fit + std::log(candidates.weights[gene]);
    }
  }

  // Of the genes that the annotation lacks, some lie anywhere, and some as well as those it has.
  position.log_unlisted =
      std::log(candidates.unlisted_per_variant(priors)) + log_sum(log_likelihoods);
  if (sum(candidates.weights) > 0) {
    const Values genes = log_genes(position.log_routes);
    Values squares = genes;
    for (double& value : squares) value *= 2;
    const double log_typical = log_sum(squares) - log_sum(genes);
    position.log_unlisted =
        log_add(position.log_unlisted, std::log(priors.unannotated) + log_typical);
  }
  return position;
}

Values log_genes(const Dense& log_routes) {
  const std::size_t genes = log_routes.columns();
  Values sums =
      log_mixed(row_of(log_routes[kExpression], genes), row_of(log_routes[kProduct], genes), 0.5);
  for (double& value : sums) value += std::log(2.0);
  return sums;
}

}  // namespace causeqtl::mediation
