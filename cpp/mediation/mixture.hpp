// Mixtures of normal distributions around 0, whose weights are learnt (Stephens 2017).
#pragma once

#include "common/rows.hpp"

namespace causeqtl::mediation {

// The log density of a spherical normal distribution, at a distance from its mean.
double log_normal(double distance, double variance, int dimensions = 1);

// Its widest part always has some weight, so no density of a possible value underflows.
struct Mixture {
  Values weights, sds;

  // The densities at the values, once noise of this variance is added to each dimension.
  Values density(const Values& values, double noise, int dimensions = 1) const;
  // The same in one dimension, where each value has a noise of its own.
  Values density(const Values& values, const Values& noise) const;

  // Leaves out the first SD, which is 0. The weights then add up to less than 1.
  Mixture without_zero() const;
};

// Learns a mixture's weights by EM, with one imaginary gene for each SD. The `likelihoods` have a
// row for each SD, and each column stands for so many `genes`.
Values fitted_weights(const Dense& likelihoods, const Values& genes);

}  // namespace causeqtl::mediation
