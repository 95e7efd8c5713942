// One annealed Markov chain over networks, and the tally of the edges that it visits.
#pragma once

#include <cstdint>
#include <vector>

#include "common/control.hpp"
#include "posterior/state.hpp"

namespace causeqtl {

constexpr int kSweepsPerRound = 2;

// Sums over the visited networks that have the edge. The genes are numbered first, then the SNPs,
// and then the unknown regulators, each by the gene that stands in for it.
struct Tally {
  int source, target, visits;
  double weight, square;  // of the source's mRNA or the SNP; the square includes its variance
  double gain;            // in log posterior
};

// The first half of the rounds is not counted. Advances `control` once a round.
std::vector<Tally> run_chain(const Evidence& evidence, std::uint64_t seed, int rounds,
                             Control& control);

}  // namespace causeqtl
