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

// Sums each edge's visits, and its measures, over the networks that a chain counts.
class EdgeCounter {
 public:
  explicit EdgeCounter(State& state) : state_(state), tallies_(state.evidence.genes) {}

  void count_network() {
    for (int gene = 0; gene < state_.evidence.genes; ++gene) {
      const std::optional<UnknownRegulator>& regulator = state_.unknown_regulators[gene];
      if (!regulator) {
        count_family(gene, gene, state_.mrna(gene), state_.graph.parents(gene));
        continue;
      }
      std::vector<int> parents = regulator->parents_of_stand_in;
      parents.push_back(gene);  // its row holds the unknown regulator's activity
      count_family(gene, gene, state_.mrna(gene), parents);
      count_family(gene, number_of_unknown(gene), gene, regulator->inputs);
    }
  }

  std::vector<Tally> all() const {
    std::vector<Tally> edges;
    for (const std::vector<Tally>& of_gene : tallies_)
      edges.insert(edges.end(), of_gene.begin(), of_gene.end());
    return edges;
  }

 private:
  int number_of_unknown(int stand_in) const {
    return state_.evidence.genes + state_.evidence.snps + stand_in;
  }

  // The target is the gene, or the unknown regulator that it stands in for. `row` has its values.
  void count_family(int gene, int target, int row, const std::vector<int>& parents) {
    state_.regress(row, parents, sweep_);
    const double samples = state_.evidence.samples;
    const int count = sweep_.size() - 1;
    const double noise = sweep_.rss(count) / std::max(samples - count, 1.0);
    for (int k = 0; k < count; ++k) {
      if (!sweep_.has(k)) continue;
      const int parent = parents[k];
      const bool is_gene = parent < state_.evidence.genes;
      const bool is_unknown = is_gene && state_.unknown_regulators[parent].has_value();
      const double unit = is_gene && !is_unknown ? state_.mrna_weights[parent] : 1;
      const double weight = sweep_.weight(count, k) * unit;
      const bool is_local = target == gene && parent == state_.evidence.local[gene];
      const int other_targets = std::max(state_.targets(parent) - 1, 0);
      const double price =
          is_local ? state_.price(parent, gene) : state_.price_with(parent, other_targets);

      Tally& tally = tally_of(gene, is_unknown ? number_of_unknown(parent) : parent, target);
      ++tally.visits;
      tally.weight += weight;
      tally.square += weight * weight + noise * sweep_.spread(k) * unit * unit;
      tally.gain +=
          samples / 2 * std::log(sweep_.rss_if_toggled(count, k) / sweep_.rss(count)) - price;
    }
  }

  Tally& tally_of(int gene, int source, int target) {
    for (Tally& tally : tallies_[gene]) {
      if (tally.source == source && tally.target == target) return tally;
    }
    return tallies_[gene].emplace_back(Tally{source, target, 0, 0, 0, 0});
  }

  State& state_;
  Sweep sweep_;
  std::vector<std::vector<Tally>> tallies_;  // by the gene that is, or stands in for, the target
};

}  // namespace

std::vector<Tally> run_chain(const Evidence& evidence, std::uint64_t seed, int rounds,
                             Control& control) {
  State state(evidence, seed);
  EdgeCounter counter(state);
  for (int round = 0; round < rounds; ++round) {
    control.stop_if_cancelled();
    const double warmed = static_cast<double>(round) / (rounds / 2);
    // The likelihood comes in as if the samples grew. Genes get first claim on their loci.
    state.heat = std::pow(std::min(kFirstSamples / evidence.samples, 1.0),
                          std::max(1 - warmed / kColdFrom, 0.0));
    state.distant_eqtls = !state.has_variants || warmed >= kDistantEqtlsFrom;
    const bool counted = warmed >= 1;
    if (!counted || round % 2) renew_candidates(state);
    for (int sweep = 0; sweep < kSweepsPerRound; ++sweep) {
      redraw_parents(state);
      if (!counted || sweep == 0) reverse_edges(state, counted);
      if (counted) counter.count_network();
      if (round + 1 == rounds && sweep + 1 == kSweepsPerRound) break;  // no more is counted
      if (state.has_variants && sweep == 1 && round % kRoundsPerHandover == 1) {
        hand_over_hubs(state);
      } else {
        redraw_activities(state, warmed >= kHubsFrom);
      }
    }
    control.advance();
  }
  return counter.all();
}

}  // namespace causeqtl
