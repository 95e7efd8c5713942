// The slope within a genotype: a mediator moves the trait by as much as the two effects predict.
#pragma once

#include "mediation/evidence.hpp"

namespace causeqtl::mediation {

// g: the density of a feature's z if it shares the variant, for each κ and then each acting
// variant. The part of the variant that the dosages do not show links it to the trait just as
// mediation would.
Values slope_densities(const Evidence& seen, std::size_t feature, const Priors& priors);

// e, by acting variant: the Bayes factor that the trait follows a feature along its components too.
// They are measured without error, so the slope is b/a, or half of it for half of the effect.
Values component_support(const Evidence& seen, std::size_t feature, const Priors& priors);

}  // namespace causeqtl::mediation
