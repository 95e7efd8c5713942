// The term of expression: how much better each feature fits a cause than an innocent gene.
#pragma once

#include "mediation/evidence.hpp"

namespace causeqtl::mediation {

// A locus whose readings have been summarised. Each is as likely to be right as another.
struct MeasuredLocus {
  Candidates candidates;
  Values log_likelihoods;
  std::vector<Evidence> readings;  // the first that has a feature describes it
};

// Summarises each of a locus's readings, and any that follows from one without hidden factors.
std::vector<Evidence> measure(const std::vector<Reading>& readings, const Candidates& candidates,
                              const Values& log_likelihoods, const Priors& priors);

// It has an entry for each of the candidates' features.
struct ExpressionEvidence {
  Dense log_factors;  // (routes, features): the Bayes factor of a cause against an innocent gene
  Dense innocence;    // (features, ways): each explanation's share, if it is no mediator
  Indices variants;   // the one that best fits the feature and the trait
  Indices signals;    // how many of the trait's signals its eQTLs fall on, if they fall on any
  Values z_scores;    // its z at that variant, in standard errors
  Values slopes;      // that z where it has the sign that a mediator's would, and else 0
  Values shared_samples;  // the degrees of freedom that z rests on
};

// Averages each feature's Bayes factors over its readings.
ExpressionEvidence expression_evidence(const MeasuredLocus& locus, const Priors& priors);

}  // namespace causeqtl::mediation
