#include "posterior/chain.hpp"

#include <algorithm>
#include <cmath>

#include "posterior/moves.hpp"

namespace causeqtl {
namespace {

constexpr double kFirstSamples = 100;
constexpr int kRoundsPerHandover = 3;
// When each stage starts, as a share of the uncounted rounds.
constexpr double kHubsFrom = 0.2, kDistantEqtlsFrom = 0.4, kColdFrom = 0.7;

void count_edges(State& state, std::vector<std::vector<Tally>>& tallies) {
  Sweep sweep;
  const double samples = state.evidence.samples;
  for (int gene = 0; gene < state.evidence.genes; ++gene) {
    state.regress(gene, sweep);
    const int count = sweep.size() - 1;
    std::vector<Tally>& own = tallies[gene];
    for (int k = 0; k < count; ++k) {
      if (!sweep.has(k)) continue;
      const int source = state.graph.parents(gene)[k];
      auto tally = std::find_if(own.begin(), own.end(),
                                [&](const Tally& other) { return other.source == source; });
      if (tally == own.end()) tally = own.insert(tally, {source, gene, 0, 0, 0, 0});
      const double unit = source < state.evidence.genes ? state.mrna_weights[source] : 1;
      const double weight = sweep.weight(count, k) * unit;
      const double noise = sweep.rss(count) / std::max(samples - count, 1.0);
      state.count(source, gene, -1);
      ++tally->visits;
      tally->weight += weight;
      tally->square += weight * weight + noise * sweep.spread(k) * unit * unit;
      tally->gain += samples / 2 * std::log(sweep.rss_if_toggled(count, k) / sweep.rss(count)) -
                     state.price(source, gene);
      state.count(source, gene, 1);
    }
  }
}

}  // namespace

std::vector<Tally> run_chain(const Evidence& evidence, std::uint64_t seed, int rounds,
                             Control& control) {
  State state(evidence, seed);
  const bool has_variants = std::any_of(evidence.local.begin(), evidence.local.end(),
                                        [](int local) { return local != kNone; });
  std::vector<std::vector<Tally>> tallies(evidence.genes);
  for (int round = 0; round < rounds; ++round) {
    control.stop_if_cancelled();
    const double warmed = static_cast<double>(round) / (rounds / 2);
    // The likelihood comes in as if the samples grew. Genes get first claim on their loci.
    state.heat = std::pow(std::min(kFirstSamples / evidence.samples, 1.0),
                          std::max(1 - warmed / kColdFrom, 0.0));
    state.distant_eqtls = !has_variants || warmed >= kDistantEqtlsFrom;
    const bool counted = warmed >= 1;
    if (!counted || round % 2) renew_candidates(state);
    for (int sweep = 0; sweep < kSweepsPerRound; ++sweep) {
      redraw_parents(state);
      if (!counted || sweep == 0) reverse_edges(state, counted);
      if (counted) count_edges(state, tallies);
      // Without variants, nothing tells a regulator from its stand-in.
      if (has_variants && sweep == 1 && round % kRoundsPerHandover == 1) {
        hand_over_hubs(state);
      } else {
        redraw_activities(state, warmed >= kHubsFrom);
      }
    }
    control.advance();
  }
  std::vector<Tally> all;
  for (const std::vector<Tally>& own : tallies) all.insert(all.end(), own.begin(), own.end());
  return all;
}

}  // namespace causeqtl
