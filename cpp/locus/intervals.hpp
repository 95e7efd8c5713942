// Where a locus's acting variant lies with probability 0.95.
#pragma once

#include <utility>

#include "common/values.hpp"

namespace causeqtl {

struct CredibleSet {
  Indices markers;       // the fewest that hold the probability, the likeliest first
  Values probabilities;  // that each is the acting variant, or the marker nearest to it
};

// From the LODs of some loci, each of which gives its likelihood to one of the `markers`.
CredibleSet credible_set(const Indices& markers, const Values& lods);

// The ends of the highest posterior density along ascending `places`, widened by one place on each
// side. Their LODs are first divided by the `flattening`.
std::pair<double, double> posterior_interval(const Values& places, const Values& lods,
                                             double flattening);

}  // namespace causeqtl
