// The forward and backward passes of a hidden Markov model of genotypes along a chromosome.
#pragma once

#include <cstdint>

#include "common/rows.hpp"

namespace causeqtl {

// The chain must be reversible, and have the `prior` at every place.
struct GenotypeChain {
  Values prior;                          // by genotype
  MatrixView<const double> emissions;    // (genotypes, calls)
  MatrixView<const double> transitions;  // (gaps, genotype before × genotype after)
};

// Writes the probabilities of (places, genotypes, samples), from the calls of (places, samples).
void genotype_probabilities(const GenotypeChain& chain, MatrixView<const std::int8_t> calls,
                            double* probabilities);

}  // namespace causeqtl
