#include "npars/select.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>

#include "npars/proxies.hpp"

namespace causeqtl {
namespace {

constexpr double kLowest = -std::numeric_limits<double>::infinity();

struct Context {
  const NparsData& data;
  const Ranking& ranking;
  const TripletScorer& scorer;
  const Control& control;

  // Falls back on the residuals where the joint fit leaves a node constant.
  Triplet joint(int snp, int gene, const Triplet& plain) const {
    if (!data.needs_joint_fit()) return plain;
    const auto columns = continuous_columns(data, {{snp}, {gene}}, Adjustment::kJoint);
    return scorer.score(data.calls[snp].data(), columns[0].data(), columns[1].data())
        .value_or(plain);
  }

  double key(int snp, int gene, const Triplet& plain) const {
    if (!ranking.by_phi) return plain.evidence();
    const Triplet scored = joint(snp, gene, plain);
    return rounded(phi(scored.score(), scored.null_score(), ranking.lambda, 3));
  }
};

bool ranks_before(const SelectedTriplet& a, const SelectedTriplet& b) {
  return std::tuple(-a.key, -rounded(a.plain.gain()), a.snp, a.gene) <
         std::tuple(-b.key, -rounded(b.plain.gain()), b.snp, b.gene);
}

// One gene's connected triplets, clumped only as far as the list requires.
class GeneClumps {
 public:
  struct Candidate {
    int snp;
    float key_ceiling;  // of this and all later candidates
    double key, snp_cut_cost;
  };

  explicit GeneClumps(int gene) : gene_(gene) {}

  void add(int snp, double key, double cut) { candidates_.push_back({snp, 0, key, cut}); }
  const std::vector<Candidate>& candidates() const { return candidates_; }
  const std::vector<SelectedTriplet>& leads() const { return leads_; }

  // Afterwards, every lead whose key reaches `threshold` is known.
  void clump_down_to(double threshold, const Context& context) {
    if (decided_ == 0) sort(context.ranking.clump);
    while (decided_ < candidates_.size() && candidates_[decided_].key_ceiling >= threshold) {
      const Candidate& next = candidates_[decided_++];
      if (context.ranking.clump && absorb(next, leads_.size(), context)) continue;
      const Measurements& residuals = context.data.residuals;
      const Triplet plain = *context.scorer.score(context.data.calls[next.snp].data(),
                                                  residuals.genes[gene_], residuals.trait);
      leads_.push_back({next.snp, gene_, next.key, plain, context.joint(next.snp, gene_, plain)});
    }
  }

  // Completes the proxy counts of the leads up to the last one that reaches `threshold`.
  void count_remaining_proxies(double threshold, const Context& context) {
    std::size_t needed = leads_.size();
    while (needed > 0 && leads_[needed - 1].key < threshold) --needed;
    while (needed && decided_ < candidates_.size())
      absorb(candidates_[decided_++], needed, context);
  }

 private:
  void sort(bool by_cut_cost) {
    const auto order = [&](const Candidate& c) {
      return std::pair(by_cut_cost ? -c.snp_cut_cost : -c.key, c.snp);
    };
    std::sort(candidates_.begin(), candidates_.end(),
              [&](const Candidate& a, const Candidate& b) { return order(a) < order(b); });
    float ceiling = -std::numeric_limits<float>::max();
    for (auto c = candidates_.rbegin(); c != candidates_.rend(); ++c) {
      c->key_ceiling = ceiling =
          std::max(ceiling, std::nextafter(static_cast<float>(c->key), 1e38f));
    }
  }

  // SNPs with the same calls have the same scores, so they come in a row, and share their fate.
  bool absorb(const Candidate& next, std::size_t lead_count, const Context& context) {
    context.control.stop_if_cancelled();
    const CallTable& calls = context.data.calls;
    const auto is_copy = [&](const Candidate& other) {
      if (other.key != next.key || other.snp_cut_cost != next.snp_cut_cost) return false;
      const CallBlock own = calls[next.snp];
      return std::equal(own.data(), own.data() + calls.columns, calls[other.snp].data());
    };
    const bool copy = last_ && is_copy(*last_), known = copy && last_absorbed_;
    std::size_t lead = copy ? last_lead_ : 0;
    while (!known && lead < lead_count &&
           !is_proxy(context.data, next.snp, leads_[lead].snp, gene_, context.ranking.proxy_r2,
                     context.control))
      ++lead;
    last_ = next, last_lead_ = lead, last_absorbed_ = lead < lead_count;
    if (last_absorbed_) ++leads_[lead].proxies;
    return last_absorbed_;
  }

  std::optional<Candidate> last_;
  std::size_t last_lead_ = 0;  // the first that it was not cleared of
  bool last_absorbed_ = false;
  int gene_;
  std::vector<Candidate> candidates_;
  std::size_t decided_ = 0;
  std::vector<SelectedTriplet> leads_;
};

// The best `top` triplets so far.
class Shortlist {
 public:
  Shortlist(std::size_t top, unsigned structures) : top_(top), structures_(structures) {}

  double threshold() const { return entries_.size() < top_ ? kLowest : entries_.back().key; }
  const std::vector<SelectedTriplet>& entries() const { return entries_; }

  Shortlist with(const std::vector<GeneClumps>& genes) const {
    Shortlist merged = *this;
    for (const GeneClumps& gene : genes) {
      for (const SelectedTriplet& lead : gene.leads()) {
        if (structures_ >> lead.joint.best_connected() & 1) merged.entries_.push_back(lead);
      }
    }
    std::sort(merged.entries_.begin(), merged.entries_.end(), ranks_before);
    merged.entries_.resize(std::min(top_, merged.entries_.size()));
    return merged;
  }

 private:
  std::size_t top_;
  unsigned structures_;
  std::vector<SelectedTriplet> entries_;
};

// Clumps ever deeper until what is left undecided could not enter the list.
Shortlist merge_genes(const Shortlist& list, std::vector<GeneClumps>& genes, std::size_t top,
                      const Context& context) {
  std::vector<double> keys;
  for (const GeneClumps& gene : genes) {
    for (const auto& candidate : gene.candidates()) keys.push_back(candidate.key);
  }
  double needed = list.threshold();
  for (std::size_t depth = top;; depth *= 2) {
    double level = needed;
    if (depth < keys.size()) {
      std::nth_element(keys.begin(), keys.begin() + depth, keys.end(), std::greater<>());
      level = std::max(level, keys[depth]);
    }
    parallel_for(context.control, genes.size(),
                 [&](std::size_t i) { genes[i].clump_down_to(level, context); });
    needed = list.with(genes).threshold();
    if (needed >= level) break;
  }
  if (context.ranking.clump) {
    parallel_for(context.control, genes.size(),
                 [&](std::size_t i) { genes[i].count_remaining_proxies(needed, context); });
  }
  return list.with(genes);
}

}  // namespace

std::vector<double> best_keys(const NparsData& data, const Ranking& ranking, Control& control) {
  const Scanner scanner(data.residuals, control);
  const Context context{data, ranking, scanner.scorer(), control};
  std::vector<double> best(data.residuals.genes.rows, kLowest);
  const auto visit = [&](int gene, int snp, const Triplet& triplet) {
    best[gene] = std::max(best[gene], context.key(snp, gene, triplet));
  };
  scanner.visit_above(data.calls, 0, visit, control);
  return best;
}

std::vector<SelectedTriplet> triplets_above(const NparsData& data, double lowest,
                                            Control& control) {
  const Scanner scanner(data.residuals, control);
  const Ranking ranking;
  const Context context{data, ranking, scanner.scorer(), control};
  std::vector<std::vector<SelectedTriplet>> of_gene(data.residuals.genes.rows);
  const auto collect = [&](int gene, int snp, const Triplet& plain) {
    of_gene[gene].push_back({snp, gene, plain.evidence(), plain, context.joint(snp, gene, plain)});
  };
  scanner.visit_above(data.calls, lowest, collect, control);
  std::vector<SelectedTriplet> all;
  for (const auto& triplets : of_gene) all.insert(all.end(), triplets.begin(), triplets.end());
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return std::pair(a.snp, a.gene) < std::pair(b.snp, b.gene);
  });
  return all;
}

std::vector<SelectedTriplet> select_triplets(const NparsData& data,
                                             const std::vector<double>& best_of_gene,
                                             const Ranking& ranking, unsigned structures,
                                             std::size_t top, Control& control) {
  std::vector<int> order(best_of_gene.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return best_of_gene[a] > best_of_gene[b]; });

  Shortlist list(top, structures);
  // Each batch reads all SNPs, so the batches grow.
  for (std::size_t next = 0, size = 128;; size = std::min<std::size_t>(4 * size, 2048)) {
    std::vector<int> batch;
    for (; next < order.size() && batch.size() < size; ++next) {
      const double best = best_of_gene[order[next]];
      if (best == kLowest || best < list.threshold()) break;
      batch.push_back(order[next]);
    }
    if (batch.empty()) return list.entries();

    const Scanner scanner(data.residuals, batch, control);
    const Context context{data, ranking, scanner.scorer(), control};
    std::vector<GeneClumps> genes(batch.begin(), batch.end());
    const auto collect = [&](int gene, int snp, const Triplet& triplet) {
      genes[gene].add(snp, context.key(snp, batch[gene], triplet), triplet.snp_cut_cost());
    };
    scanner.visit_above(data.calls, 0, collect, control);
    list = merge_genes(list, genes, top, context);
  }
}

}  // namespace causeqtl
