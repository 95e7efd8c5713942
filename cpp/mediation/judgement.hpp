// The one judgement: the genes at a locus compete to be its cause, each by two routes.
//
// A gene's weight starts from its position, and its expression multiplies that by a Bayes factor.
// The locus's other targets are then heard.
#pragma once

#include "mediation/crowd.hpp"
#include "mediation/expression.hpp"

namespace causeqtl::mediation {

// A locus's own evidence.
struct Terms {
  Indices feature_genes;
  Position position;
  ExpressionEvidence expression;
};

// The probability of each cause of a real locus, without its other targets.
Causes causes_alone(const Terms& terms);

// The posterior probabilities at one locus.
struct Judgement {
  double p_real;           // that there is a locus
  Values p_causal;         // by candidate
  Values p_product;        // the part of that which runs through its product
  Values p_expression;     // the part of that which runs through its expression, as measured
  Values p_shared;         // that the acting variant is its eQTL, whether or not it mediates
  Indices shared_signals;  // how many of the trait's signals its eQTLs then fall on
  Values p_mediates;       // by feature: `p_expression`, as far as the feature shows that itself
  Values p_nearest;  // that it is the nearest to the trait of its gene's, if that gene mediates
};

// Gives each candidate its probability, from the `causes` that a real locus would have. The trait
// alone gives the locus `p_locus`, and expression that fits it adds to that.
Judgement judge(const Terms& terms, const Causes& causes, double p_locus);

}  // namespace causeqtl::mediation
