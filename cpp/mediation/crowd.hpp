// The term of the other targets: what the features that share a locus say of its cause.
//
// A thousand targets are not a thousand witnesses, since they share their noise. So their
// posteriors are averaged and not multiplied.
#pragma once

#include "mediation/position.hpp"

namespace causeqtl::mediation {

// Some judged targets of a locus, each of which stands for several.
struct Crowd {
  Dense probabilities;  // (targets × routes, candidates), each by its own evidence
  Values held;          // its probability for any named gene, a candidate here or not
  Values counts;        // how many it stands for
  Values beyond_trait;  // the share of the effect on its kind that is left once the trait is fixed
};

// The log probabilities of the causes of a real locus add up to 1.
struct Causes {
  Dense log_routes;  // (routes, candidates)
  double log_unlisted;
};

struct Pooled {
  Causes causes;
  double p_same_cause;  // that the trait has the cause of the targets
};

// Mixes the trait's having a cause of its own with its having the crowd's.
Pooled beside_a_trait(const Causes& alone, const Crowd& crowd, const Priors& priors);

// Averages the targets' posteriors. One that has a cause of its own counts for little.
Causes agreed_causes(const Crowd& crowd, const Priors& priors);

// Lets a mean count for a little more than one trait. It moves only the odds between genes.
Causes sharpened(Causes causes, const Priors& priors);

}  // namespace causeqtl::mediation
