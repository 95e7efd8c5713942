#include "npars/select.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

#include "npars/proxies.hpp"

namespace causeqtl {
namespace {

constexpr double kLowest = -std::numeric_limits<double>::infinity();
constexpr std::size_t kCountedAtOnce = 256;
constexpr std::size_t kFewestInBatch = 128, kMostInBatch = 2048;  // genes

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
  bool reaches(double threshold) const {
    return std::any_of(leads_.begin(), leads_.end(),
                       [&](const auto& lead) { return lead.key >= threshold; });
  }

  // Afterwards, every lead whose key reaches `threshold` is known.
  void clump_down_to(double threshold, const Context& context) {
    if (decided_ == 0) sort(context.ranking.clump);
    while (decided_ < candidates_.size() && candidates_[decided_].key_ceiling >= threshold) {
      const Candidate& next = candidates_[decided_++];
      if (context.ranking.clump) {
        last_ = lead_of(decided_ - 1, leads_.size(), last_, context);
        if (last_.absorbs) {
          ++leads_[last_.lead].proxies;
          continue;
        }
      }
      const Measurements& residuals = context.data.residuals;
      const Triplet plain = *context.scorer.score(context.data.calls[next.snp].data(),
                                                  residuals.genes[gene_], residuals.trait);
      leads_.push_back({next.snp, gene_, next.key, plain, context.joint(next.snp, gene_, plain)});
    }
  }

  std::size_t undecided() const { return candidates_.size() - decided_; }

  // How many leads there are up to the last one that is among the `listed`.
  std::size_t leads_up_to(const std::set<std::pair<int, int>>& listed) const {
    std::size_t count = leads_.size();
    while (count > 0 && !listed.count({leads_[count - 1].snp, gene_})) --count;
    return count;
  }

  // Adds some undecided candidates to the proxy counts of the first `needed` leads. Several
  // threads may do so at once.
  void count_proxies(std::size_t first, std::size_t count, std::size_t needed,
                     const Context& context) {
    Fate fate;
    for (std::size_t i = first; i < std::min(first + count, undecided()); ++i) {
      fate = lead_of(decided_ + i, needed, fate, context);
      if (fate.absorbs) __atomic_fetch_add(&leads_[fate.lead].proxies, 1, __ATOMIC_RELAXED);
    }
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

  struct Fate {
    std::optional<Candidate> of;
    std::size_t lead = 0;  // the first that it was not cleared of
    bool absorbs = false;
  };

  // SNPs with the same calls have the same scores, so they come in a row, and share their fate.
  Fate lead_of(std::size_t candidate, std::size_t lead_count, const Fate& last,
               const Context& context) const {
    context.control.stop_if_cancelled();
    const Candidate& next = candidates_[candidate];
    const CallTable& calls = context.data.calls;
    const auto is_copy = [&](const Candidate& other) {
      if (other.key != next.key || other.snp_cut_cost != next.snp_cut_cost) return false;
      const CallBlock own = calls[next.snp];
      return std::equal(own.data(), own.data() + calls.columns, calls[other.snp].data());
    };
    const bool copy = last.of && is_copy(*last.of), known = copy && last.absorbs;
    std::size_t lead = copy ? last.lead : 0;
    while (!known && lead < lead_count &&
           !is_proxy(context.data, next.snp, leads_[lead].snp, gene_, context.ranking.proxy_r2,
                     context.control))
      ++lead;
    return {next, lead, lead < lead_count};
  }

  Fate last_;
  int gene_;
  std::vector<Candidate> candidates_;
  std::size_t decided_ = 0;
  std::vector<SelectedTriplet> leads_;
};

// The best `top` of these genes' leads.
struct Shortlist {
  std::size_t top;
  unsigned structures;
  std::vector<GeneClumps> genes = {};

  std::vector<SelectedTriplet> entries() const {
    std::vector<SelectedTriplet> best;
    for (const GeneClumps& gene : genes) {
      for (const SelectedTriplet& lead : gene.leads()) {
        if (structures >> lead.joint.best_connected() & 1) best.push_back(lead);
      }
    }
    std::sort(best.begin(), best.end(), ranks_before);
    best.resize(std::min(top, best.size()));
    return best;
  }

  double threshold() const {
    const auto best = entries();
    return best.size() < top ? kLowest : best.back().key;
  }

  // Clumps further genes ever deeper, until what is left undecided could not enter the list.
  void add(std::vector<GeneClumps> more, const Context& context) {
    std::vector<double> keys;
    const std::size_t first = genes.size();
    double needed = threshold();
    for (GeneClumps& gene : more) {
      for (const auto& candidate : gene.candidates()) keys.push_back(candidate.key);
      genes.push_back(std::move(gene));
    }
    for (std::size_t depth = top;; depth *= 2) {
      double level = needed;
      if (depth < keys.size()) {
        std::nth_element(keys.begin(), keys.begin() + depth, keys.end(), std::greater<>());
        level = std::max(level, keys[depth]);
      }
      parallel_for(context.control, more.size(),
                   [&](std::size_t i) { genes[first + i].clump_down_to(level, context); });
      needed = threshold();
      if (needed >= level) break;
    }
    const auto is_out = [&](const GeneClumps& gene) { return !gene.reaches(needed); };
    genes.erase(std::remove_if(genes.begin(), genes.end(), is_out), genes.end());
  }

  // Completes the proxy counts of the entries, and of no other leads.
  void count_proxies(const Context& context) {
    std::set<std::pair<int, int>> listed;
    for (const SelectedTriplet& entry : entries()) listed.emplace(entry.snp, entry.gene);
    struct Piece {
      GeneClumps& gene;
      std::size_t first, leads;
    };
    std::vector<Piece> pieces;
    for (GeneClumps& gene : genes) {
      const std::size_t leads = gene.leads_up_to(listed);
      for (std::size_t first = 0; leads && first < gene.undecided(); first += kCountedAtOnce)
        pieces.push_back({gene, first, leads});
    }
    parallel_for(context.control, pieces.size(), [&](std::size_t i) {
      pieces[i].gene.count_proxies(pieces[i].first, kCountedAtOnce, pieces[i].leads, context);
    });
  }
};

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

  Shortlist list{top, structures};
  const TripletScorer scorer(data.samples());
  const Context context{data, ranking, scorer, control};
  for (std::size_t next = 0;;) {
    // Each batch reads all SNPs, so it takes as many genes as all those before it.
    const std::size_t size = std::clamp(next, kFewestInBatch, kMostInBatch);
    std::vector<int> batch;
    for (const double needed = list.threshold(); next < order.size() && batch.size() < size;
         ++next) {
      const double best = best_of_gene[order[next]];
      if (best == kLowest || best < needed) break;
      batch.push_back(order[next]);
    }
    if (batch.empty()) break;

    std::vector<GeneClumps> genes(batch.begin(), batch.end());
    const auto collect = [&](int gene, int snp, const Triplet& triplet) {
      genes[gene].add(snp, context.key(snp, batch[gene], triplet), triplet.snp_cut_cost());
    };
    Scanner(data.residuals, batch, control).visit_above(data.calls, 0, collect, control);
    list.add(std::move(genes), context);
  }
  // Counting is the costliest step, so it waits until the list is final.
  if (ranking.clump) list.count_proxies(context);
  return list.entries();
}

}  // namespace causeqtl
