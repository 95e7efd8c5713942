// The model's constants. python/causeqtl/mediation/priors.py has their values and origins.
#pragma once

#include "common/values.hpp"

namespace causeqtl::mediation {

struct Priors {
  // Position.
  double through_expression, unannotated, within, steepness_within, far;
  // What is measured.
  int most_components, genes_per_component, samples_per_component;
  double chance_chi_square, faintest_eqtl;
  // The explanations.
  Values kappas, kappa_shares, needed_kappas;
  double bystanders, switched_off, loose_correlation, loose_products, loose_switched_off;
  double confounding, peer_noise, points_per_error;
  // The other targets.
  double crowd_worth, overlap_power, independent_share, independence_power;
};

}  // namespace causeqtl::mediation
