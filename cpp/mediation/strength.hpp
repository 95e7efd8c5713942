// How strong a mediator's eQTL must be to make the locus, and how reliably it is measured.
//
// A gene whose eQTL is weak would have to explain most of the trait's residual. That is seldom so,
// and it cannot explain more than all of it.
#pragma once

#include <map>

#include "mediation/evidence.hpp"

namespace causeqtl::mediation {

class Strength {
 public:
  Strength(const Evidence& seen, const Priors& priors);

  // h: a mediator's joint density of κ and a, given b, for each κ and then each acting variant.
  Values densities(std::size_t feature) const;

 private:
  // ω*(a) P(κ | a), for each κ and then each effect.
  Values joint_densities(const Values& effects) const;
  // The factors that make h add up to 1 at each acting variant.
  Values scales(double ceiling) const;

  const Evidence& seen_;
  const Priors& priors_;
  // (κ × 3, sizes): the sums of the joint density over 1, a² and a⁴, from each size upwards.
  Dense moments_;
  std::map<double, Values> scales_;  // by ceiling
};

}  // namespace causeqtl::mediation
