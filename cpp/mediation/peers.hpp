// A candidate's peers are the genes elsewhere whose z is like its own.
//
// Their effects say how large an effect it could have without being the cause: as a target of the
// locus, or by responding to the trait. Each counts with both signs, and one imaginary peer has no
// effect and no correlation.
#pragma once

#include "mediation/evidence.hpp"

namespace causeqtl::mediation {

class Peers {
 public:
  Peers(const Evidence& seen, const Priors& priors);

  // By acting variant, the densities of a feature's effect.
  struct Densities {
    Values alone;       // c: as a peer's effect
    Values with_local;  // c₊: as that plus a local one
  };

  // The shares of (features, steps of effect) among the peers, if a cause's correlation with the
  // trait has the variance `spread`.
  Dense frequencies(double spread) const;
  Densities densities(std::size_t feature, const Dense& frequencies) const;

 private:
  void count_genes();
  void lay_grid(const Priors& priors);

  const Evidence& seen_;
  Indices steps_;    // the rounded effects that occur, with both signs
  Indices columns_;  // each gene's, among those
  Values levels_;    // of z, with both signs, and then the imaginary peer's
  Dense counts_;     // (steps, levels)

  // The densities are worked out on a grid that is fine beside the noise of an effect, and are
  // interpolated in logarithms.
  Indices below_;     // by feature and acting variant: the point just below its effect
  Values fractions_;  // and how far it lies towards the next
  Dense kernels_;     // (points × 2, steps): the density there of noise, and of a local effect
};

}  // namespace causeqtl::mediation
