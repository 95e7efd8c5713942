#include "posterior/state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace causeqtl {
namespace {

constexpr double kLocalOdds = 1.0 / 3;

}  // namespace

State::State(const Evidence& evidence, std::uint64_t seed)
    : evidence(evidence),
      has_variants(std::any_of(evidence.local.begin(), evidence.local.end(),
                               [](int local) { return local != kNone; })),
      random(seed),
      graph(shuffled_genes()),
      rows(evidence.rows),
      mrna_weights(evidence.genes, 1.0),
      unknown_regulators(evidence.genes),
      candidates(evidence.genes),
      targets_(evidence.genes + evidence.snps) {
  // A source has d targets with a chance that falls as (1 + d)^-2, and any d are equally likely.
  const double share = weight_price();
  for (const int snp : {0, 1}) {
    const int room = evidence.genes - 1 + snp;
    for (int d = 0; d <= evidence.genes; ++d) {
      prices_[snp].push_back(share + 2 * std::log((d + 2.0) / (d + 1)) +
                             std::log(std::max(room - d, 1) / (d + 1.0)));
    }
  }
  // More SNPs are not more eQTLs.
  prices_[1][0] += std::log(std::max(evidence.searched_snps / evidence.genes, 1.0));
  local_price_ = share - std::log(kLocalOdds);
  for (int gene = 0; gene < evidence.genes; ++gene) {
    for (const int snp : evidence.given[gene]) link(snp, gene);
  }
}

bool State::may_regulate(int source, int target) const {
  if (source < evidence.genes) return source != target;
  const auto [first, end] = evidence.ranges[target];
  return first <= source - evidence.genes && source - evidence.genes < end &&
         (distant_eqtls || source == evidence.local[target]);
}

bool State::link(int source, int target) {
  if (!graph.add(source, target)) return false;
  count(source, target, 1);
  return true;
}

void State::unlink(int source, int target) {
  graph.remove(source, target);
  count(source, target, -1);
}

void State::regress(int row, const std::vector<int>& parents, Sweep& sweep) {
  members_ = parents;
  members_.push_back(row);
  sweep.reset(rows, members_);
  for (int parent = 0; parent + 1 < sweep.size(); ++parent) {
    if (sweep.can_toggle(parent)) sweep.toggle(parent);
  }
}

std::vector<int> State::shuffled_genes() {
  std::vector<int> genes(evidence.genes);
  std::iota(genes.begin(), genes.end(), 0);
  random.shuffle(genes);
  return genes;
}

}  // namespace causeqtl
