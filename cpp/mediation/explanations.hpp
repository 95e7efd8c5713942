// The ways in which a measured gene's expression can arise at a locus, and the Bayes factors that
// follow from them. docs/model.md has the equations, in these symbols.
#pragma once

#include <array>

#include "mediation/evidence.hpp"

namespace causeqtl::mediation {

// The ways to be innocent: no eQTL here, one at a linked variant, or one at the acting variant.
enum Innocence { kNoEqtl, kLinkedEqtl, kBystander, kWaysToBeInnocent };

// What one reading says of one feature.
struct Explained {
  std::array<double, 2> log_factors;                // by route: of a cause against an innocent gene
  std::array<double, kWaysToBeInnocent> innocence;  // each way's share, if it is no mediator
};

// What the candidates together make of each variant.
struct VariantPriors {
  VariantPriors(const Candidates& candidates, const Priors& priors);

  Values acting;  // its weight as the acting one, through any gene
  // How many genes could act through it without changing their expression. A variant that acts
  // although it lies in no gene is the likelier to be some gene's eQTL.
  Values holders;
};

std::vector<Explained> explain(const Evidence& seen, const Candidates& candidates,
                               const VariantPriors& variants, const Values& log_likelihoods,
                               const Priors& priors);

}  // namespace causeqtl::mediation
