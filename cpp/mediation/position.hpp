// The term of position: a gene weighs by the trait's likelihood where its variants would lie.
#pragma once

#include "common/rows.hpp"
#include "mediation/priors.hpp"

namespace causeqtl::mediation {

// The two routes by which a variant can act through a gene.
enum Route { kExpression, kProduct };
constexpr Route kRoutes[] = {kExpression, kProduct};

double route_prior(Route route, const Priors& priors);

// The genes that may be behind a locus, measured or not.
struct Candidates {
  Indices feature_genes;  // for each measured feature, its candidate
  Dense log_places;       // (routes × candidates, variants): log π, and then log π′
  Values weights;         // their plausibilities, times any weights of the user's
  Values plausibilities;
  double unlisted;  // the weight of the further genes that are taken to lie among these variants

  std::size_t size() const { return weights.size(); }
  std::size_t variants() const { return log_places.columns(); }
  const double* places(Route route, std::size_t gene) const {
    return log_places[route * size() + gene];
  }
  // A: the prior that a variant acts through a gene which is no candidate.
  double unlisted_per_variant(const Priors& priors) const {
    return (priors.unannotated + unlisted) / variants();
  }
};

// A gene's near and far regulatory variants are e times rarer at each such distance from it.
struct Scales {
  double near, far;
};

// Says where the variants of each route lie, from the distances of (genes, variants).
Dense log_places(const Dense& distances, Scales scales, const Priors& priors);

// The weights that position alone gives, in logarithms.
struct Position {
  Dense log_fits;       // (routes, candidates), without the genes' weights
  Dense log_routes;     // the same with them: log W and log W′
  double log_unlisted;  // log R, for the genes that are no candidates
};

Position by_position(const Candidates& candidates, const Values& log_likelihoods,
                     const Priors& priors);

// Adds up the routes of each gene, from (routes, candidates).
Values log_genes(const Dense& log_routes);

}  // namespace causeqtl::mediation
