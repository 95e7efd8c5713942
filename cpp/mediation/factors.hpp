// What a layer's hidden factors take out of a trait, and out of the features.
#pragma once

#include <optional>

#include "mediation/evidence.hpp"

namespace causeqtl::mediation {

// A unit trait, less what some unit factors predict of it, of unit length. That places its variant
// better. A factor is removed as far as the trait follows it and the `lead` does not change it.
// One that the lead changes may carry its effect, and would draw the variant to the lead.
Dense denoised(Dense trait, const Dense& lead, const std::vector<Dense>& factors_by_layer,
               int degrees_of_freedom, const Priors& priors);

// Reads the features again, without the hidden factors that the trait does not follow. Those may
// be only noise in their measurement, as a batch is. It takes only the features that are much
// changed by that, and then have an eQTL.
std::optional<Reading> without_factors(const Reading& plain, const Values& log_likelihoods,
                                       const Priors& priors);

}  // namespace causeqtl::mediation
