// How well a variant fits a response, from the share of the response that it explains.
#pragma once

#include "common/rows.hpp"

namespace causeqtl::mediation {

// An effect counts as at most 100 residual SDs, which is far beyond any that is not an artefact.
constexpr double kLargestEffect = 100;
constexpr double kLeastResidual = 1 / (kLargestEffect * kLargestEffect);

// The log likelihood ratios of regressions that explain these shares of the variance.
Values log_likelihoods_of(Values explained, int degrees_of_freedom);

// An effect in residual SDs per SD of genotype, from the share that it explains.
double effect_size(double explained);

// Fisher's z, which is kept finite.
Values fisher(Values correlations);

// The regressions on a locus's variants, and the SDs of the effects that they may show.
struct EffectModel {
  int degrees_of_freedom, rank;
  Values sds;  // of which the first is 0
};

// The log Bayes factor that one of so many variants acts on a trait. Some of them explain these
// shares of it, and the others nothing.
double log_locus_factor(const Values& explained, std::size_t variants, const EffectModel& model);

// The likelihoods of (genes, SDs), up to a factor for each gene. The arguments are (genes, nearby
// variants): the share that each variant explains, and the log probability that the eQTL is there.
Dense eqtl_likelihoods(const Dense& explained, const Dense& log_places, const EffectModel& model);

}  // namespace causeqtl::mediation
