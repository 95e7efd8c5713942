#include "likelihood/feedback.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

#include "likelihood/trials.hpp"

namespace causeqtl {
namespace {

// How small an effect is still followed, and for how many laps: to find changes worth trying, to
// check that one leaves the network stable, and to fit.
struct Reach {
  double least_effect;
  std::int64_t most_laps;
};
constexpr Reach kRough{1e-2, 20}, kStable{1e-5, 100}, kPrecise{1e-5, 200};
// A loop that returns more than this share of a change is too near to unstable.
constexpr double kStrongestLoop = 0.95;
constexpr double kLeastLoopGain = 1e-2;
constexpr double kStrongEdge = 0.05;  // a gain per sample: a tenth of the variance left
constexpr int kSparseSweeps = 3;
constexpr int kMostPasses = 6, kSettlingSweeps = 4, kMostFinalSweeps = 1000;
constexpr std::size_t kMostSettled = 6, kMostClosers = 3;
// In real data one edge can close long, weak loops through half the genes, which no fit could
// settle.
constexpr std::size_t kLargestLoop = 50;

struct Kick {
  bool reverse;  // the gene's own edge to its new parent goes
  bool sparse;   // for a while, only strong edges are allowed in the loop
};

class Loops {
 public:
  Loops(const Problem& problem, const Candidates& candidates, const std::vector<int>& ranks)
      : problem_(problem),
        pools_(candidates.pools),
        ranks_(ranks),
        rows_(problem.genes),
        children_(problem.genes),
        total_(problem.genes),
        pending_(problem.genes) {
    for (int gene = 0; gene < problem.genes; ++gene) {
      Selector selector(pools_[gene], problem.scoring);
      selector.reset(candidates.families[gene].parents);
      write(gene, {selector.family().parents, selector.estimates()});
    }
  }

  struct Row {
    std::vector<int> parents;
    std::vector<Estimate> estimates;
  };
  const Row& row(int gene) const { return rows_[gene]; }
  double gain() const { return gain_; }
  void set_reach(Reach reach) { reach_ = reach; }
  bool is_stable(int gene) { return trace(gene, false, kStable); }
  bool changed_an_edge() const {
    std::vector<int> seen;
    for (const auto& [gene, earlier] : log_) {
      if (std::find(seen.begin(), seen.end(), gene) != seen.end()) continue;
      seen.push_back(gene);
      const std::vector<int>& now = rows_[gene].parents;
      if (!std::is_permutation(now.begin(), now.end(), earlier.parents.begin(),
                               earlier.parents.end()))
        return true;
    }
    return false;
  }
  void keep() { log_.clear(), gain_ = 0; }
  void undo() {
    for (auto entry = log_.rbegin(); entry != log_.rend(); ++entry)
      write(entry->first, std::move(entry->second));
    keep();
  }

  // The gene and those that it both reaches and is reached from.
  std::vector<int> loop_of(int gene) const {
    std::vector<char> reached(problem_.genes);
    std::vector<int> list{gene};
    for (std::size_t i = 0; i < list.size(); ++i) {
      for (const auto& child : children_[list[i]]) {
        if (!std::exchange(reached[child.first], true)) list.push_back(child.first);
      }
    }
    list = {gene};
    reached[gene] = false;
    for (std::size_t i = 0; i < list.size(); ++i) {
      for (const int place : rows_[list[i]].parents) {
        const int source = pools_[list[i]].members[place];
        if (source < problem_.genes && std::exchange(reached[source], false))
          list.push_back(source);
      }
    }
    return list;
  }

  // The weights in a loop depend on each other, so they are fitted in turn. False if they never
  // settle.
  bool converge(const Control& control) {
    reach_ = kPrecise;
    outside_.assign(problem_.genes, true);
    for (int gene = 0; gene < problem_.genes; ++gene) {
      const auto points_back = [&](const auto& child) {
        return ranks_[child.first] < ranks_[gene];
      };
      if (!outside_[gene] ||
          std::none_of(children_[gene].begin(), children_[gene].end(), points_back))
        continue;
      for (const int member : loop_of(gene)) outside_[member] = false;
    }
    bool settled = false;
    for (int sweep = 0; sweep < kMostFinalSweeps && !settled; ++sweep) {
      control.stop_if_cancelled();
      for (int gene = 0; gene < problem_.genes; ++gene) {
        if (!sweep || !outside_[gene]) update(gene, false);
      }
      settled = gain_ < kLeastGain;
      keep();
    }
    outside_.clear();
    return settled;
  }

  // Chooses the gene's parents anew, or only their weights.
  void update(int gene, bool choose) {
    change(gene, [&](Selector& selector) {
      const Allowed all(pools_[gene].size(), true);
      selector.reset(choose ? selector.select(rows_[gene].parents, all).parents
                            : rows_[gene].parents);
    });
  }

  // Those of the gene's candidates that would close a loop, and are worth a kick.
  std::vector<int> closers(int gene) {
    std::vector<int> places;
    if (!trace(gene)) return places;
    const Pool& pool = pools_[gene];
    Selector selector(pool, problem_.scoring, effects_.data());
    std::vector<std::pair<double, int>> gains;
    for (int place = 1; place < pool.size(); ++place) {
      if (effects_[place] == 0 || regulates(pool.members[place], gene)) continue;
      selector.reset(unshared_parents(gene, pool.members[place]));
      const double gain = selector.gain(place);
      if (gain > problem_.scoring.penalty)
        gains.emplace_back(-std::nearbyint(gain / kLeastGain), place);
    }
    std::sort(gains.begin(), gains.end());
    for (std::size_t i = 0; i < std::min(gains.size(), kMostClosers); ++i)
      places.push_back(gains[i].second);
    return places;
  }

  // Adds the edge from a descendant. An acyclic fit mimics it with edges from that one's parents,
  // so those go.
  void kick(int gene, int place, Kick kind) {
    const bool reverse = kind.reverse;
    const int source = pools_[gene].members[place];
    if (regulates(source, gene) || (reverse && !regulates(gene, source))) return;
    std::vector<int> parents = unshared_parents(gene, source);
    parents.push_back(place);
    if (reverse) {
      std::vector<int> rest = rows_[source].parents;
      rest.erase(std::find(rest.begin(), rest.end(), pools_[source].find(gene)));
      change(source, [&](Selector& selector) { selector.reset(rest); });
    }
    change(gene, [&](Selector& selector) { selector.reset(parents); });

    std::vector<int> loop{source};
    for (std::size_t i = 0; i < loop.size(); ++i) {
      for (const int parent : rows_[loop[i]].parents) {
        const int member = pools_[loop[i]].members[parent];
        if (member < problem_.genes && member != gene && total_[member] != 0 &&
            loop.size() < kMostSettled &&
            std::find(loop.begin(), loop.end(), member) == loop.end()) {
          loop.push_back(member);
        }
      }
    }
    loop.push_back(gene);
    Scoring strict = problem_.scoring;
    strict.promising_gain = strict.penalty =
        std::max(2 * strict.penalty, kStrongEdge * strict.samples);
    for (int sweep = 0; kind.sparse && sweep < kSparseSweeps; ++sweep) {
      for (const int member : loop) {
        change(member, [&](Selector& selector) {
          const Allowed all(pools_[member].size(), true);
          selector.reset(Selector(pools_[member], strict, effects_.data())
                             .select(rows_[member].parents, all)
                             .parents);
        });
      }
    }
    for (int sweep = 0; sweep < kSettlingSweeps; ++sweep) {
      const double before = gain_;
      for (const int member : loop) update(member, true);
      // At this rate the remaining sweeps could not make it a gain.
      if (gain_ + (kSettlingSweeps - 1 - sweep) * (gain_ - before) < 0 ||
          gain_ - before < kLeastLoopGain)
        break;
    }
  }

 private:
  bool regulates(int variable, int gene) const {
    const std::vector<int>& parents = rows_[gene].parents;
    return std::any_of(parents.begin(), parents.end(),
                       [&](int place) { return pools_[gene].members[place] == variable; });
  }

  std::vector<int> unshared_parents(int gene, int other) const {
    std::vector<int> parents;
    for (const int place : rows_[gene].parents) {
      if (!regulates(pools_[gene].members[place], other)) parents.push_back(place);
    }
    return parents;
  }

  template <class Choose>
  void change(int gene, const Choose& choose) {
    if (!trace(gene)) return;
    Selector selector(pools_[gene], problem_.scoring, effects_.data());
    choose(selector);
    const Family family = selector.family();
    Row next{family.parents, selector.estimates()};
    double returned = 0;
    for (std::size_t k = 0; k < next.parents.size(); ++k)
      returned += next.estimates[k].weight * effects_[next.parents[k]];
    if (!(std::abs(returned) < kStrongestLoop)) return;
    std::vector<double> weights;
    for (const Estimate& estimate : rows_[gene].estimates) weights.push_back(estimate.weight);
    gain_ += family.score - selector.score_of(rows_[gene].parents, weights);
    log_.emplace_back(gene, rows_[gene]);
    write(gene, std::move(next));
  }

  void write(int gene, Row row) {
    for (const int place : rows_[gene].parents) {
      if (const int source = pools_[gene].members[place]; source < problem_.genes) {
        children_[source].erase(child_slot(source, gene));
      }
    }
    for (std::size_t k = 0; k < row.parents.size(); ++k) {
      if (const int source = pools_[gene].members[row.parents[k]]; source < problem_.genes) {
        children_[source].emplace(child_slot(source, gene), gene, row.estimates[k].weight);
      }
    }
    rows_[gene] = std::move(row);
  }

  // Children are kept sorted, so that an undone change leaves the sums in the same order.
  std::vector<std::pair<int, double>>::iterator child_slot(int source, int gene) {
    return std::lower_bound(children_[source].begin(), children_[source].end(), gene,
                            [](const auto& child, int other) { return child.first < other; });
  }

  // The gene's total effect on each of its candidates, were its own parents cut. A change is passed
  // down the order, lap after lap. False if it does not die away.
  bool trace(int gene) { return trace(gene, true, reach_); }
  bool trace(int gene, bool cut, Reach reach) {
    for (const int reached : reached_) total_[reached] = pending_[reached] = 0;
    reached_ = {gene};
    pending_[gene] = 1;
    const int genes = problem_.genes;
    using Visit = std::pair<std::int64_t, int>;  // lap and rank; gene
    std::priority_queue<Visit, std::vector<Visit>, std::greater<>> queue;
    for (queue.emplace(ranks_[gene], gene); !queue.empty();) {
      const auto [time, node] = queue.top();
      queue.pop();
      const double change = std::exchange(pending_[node], 0);
      if (time > reach.most_laps * genes || std::abs(change) > 1e6) return false;
      total_[node] += change;
      for (const auto& [child, weight] : children_[node]) {
        if ((cut && child == gene) || std::abs(weight * change) < reach.least_effect) continue;
        if (!outside_.empty() && outside_[child]) continue;
        if (pending_[child] == 0) {
          queue.emplace(time + (ranks_[child] - ranks_[node] + genes) % genes, child);
          if (total_[child] == 0) reached_.push_back(child);
        }
        pending_[child] += weight * change;
      }
    }
    effects_.clear();
    for (const int member : pools_[gene].members)
      effects_.push_back(member < genes ? total_[member] : 0);
    return true;
  }

  const Problem& problem_;
  const std::vector<Pool>& pools_;
  const std::vector<int>& ranks_;
  std::vector<Row> rows_;
  std::vector<std::vector<std::pair<int, double>>> children_;
  std::vector<std::pair<int, Row>> log_;
  double gain_ = 0;
  Reach reach_ = kPrecise;
  std::vector<double> total_, pending_, effects_;
  std::vector<int> reached_;
  std::vector<char> outside_;  // while only weights change: the genes in no loop
};

}  // namespace

std::vector<std::vector<Estimate>> fit_with_loops(const Problem& problem, Candidates& candidates,
                                                  const std::vector<int>& ranks, bool search,
                                                  Control& control) {
  Loops loops(problem, candidates, ranks);
  // The margin keeps out loops that are only a slightly better way to mimic a hidden cause.
  const auto revise = [&](Loops& state, std::size_t index) {
    const int gene = static_cast<int>(index);
    // Most changes fail, so each is tried roughly first.
    const auto gains = [&](const auto& change) {
      for (const Reach reach : {kRough, kPrecise}) {
        state.undo();
        state.set_reach(reach);
        change();
        if (state.gain() <= problem.scoring.penalty / 2 || !state.changed_an_edge() ||
            state.loop_of(gene).size() > kLargestLoop)
          return false;
      }
      return state.is_stable(gene);
    };
    if (gains([&] { state.update(gene, true); })) return true;
    state.undo();
    state.set_reach(kRough);
    for (const int place : state.closers(gene)) {
      for (const Kick kind : {Kick{false, false}, {true, false}, {false, true}, {true, true}}) {
        if (gains([&] { state.kick(gene, place, kind); })) return true;
      }
    }
    return false;
  };
  bool settled = true;
  for (int pass = 0; search && pass < kMostPasses; ++pass) {
    const std::size_t kept = keep_gains(loops, problem.genes, revise, control);
    if (kept) settled = loops.converge(control);
    if (kept <= static_cast<std::size_t>(problem.genes / 200)) break;
  }
  if (!settled) control.count_unconverged();

  std::vector<std::vector<Estimate>> estimates;
  for (int gene = 0; gene < problem.genes; ++gene) {
    candidates.families[gene].parents = loops.row(gene).parents;
    estimates.push_back(loops.row(gene).estimates);
  }
  return estimates;
}

}  // namespace causeqtl
