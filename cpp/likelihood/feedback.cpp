#include "likelihood/feedback.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

#include "likelihood/trials.hpp"

namespace causeqtl {
namespace {

constexpr double kNegligibleEffect = 1e-7;
// A loop that returns more than this share of a change is too near to unstable.
constexpr double kStrongestLoop = 0.95;
constexpr double kLeastLoopGain = 1e-2;
constexpr int kMostLaps = 400, kMostPasses = 6, kSettlingSweeps = 4, kMostFinalSweeps = 200;
constexpr std::size_t kMostSettled = 8;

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

  // Chooses the gene's parents anew, or only their weights. Returns whether it is in a loop.
  bool update(int gene, bool choose) {
    return change(gene, [&](Selector& selector) {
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
    for (int place = 1; place < pool.size(); ++place) {
      if (effects_[place] == 0 || regulates(pool.members[place], gene)) continue;
      selector.reset(unshared_parents(gene, pool.members[place]));
      if (selector.gain(place) > problem_.scoring.penalty) places.push_back(place);
    }
    return places;
  }

  // Adds the edge from a descendant. An acyclic fit mimics it with edges from that one's parents,
  // so those go. With `reverse`, so does the gene's own edge to it.
  void kick(int gene, int place, bool reverse) {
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
  bool change(int gene, const Choose& choose) {
    if (!trace(gene)) return true;
    Selector selector(pools_[gene], problem_.scoring, effects_.data());
    choose(selector);
    const Family family = selector.family();
    Row next{family.parents, selector.estimates()};
    double returned = 0;
    for (std::size_t k = 0; k < next.parents.size(); ++k)
      returned += next.estimates[k].weight * effects_[next.parents[k]];
    if (!(std::abs(returned) < kStrongestLoop)) return true;
    std::vector<double> weights;
    for (const Estimate& estimate : rows_[gene].estimates) weights.push_back(estimate.weight);
    gain_ += family.score - selector.score_of(rows_[gene].parents, weights);
    log_.emplace_back(gene, rows_[gene]);
    write(gene, std::move(next));
    return returned != 0;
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
  bool trace(int gene) {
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
      if (time > std::int64_t{kMostLaps} * genes || std::abs(change) > 1e6) return false;
      total_[node] += change;
      for (const auto& [child, weight] : children_[node]) {
        if (child == gene || std::abs(weight * change) < kNegligibleEffect) continue;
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
  std::vector<double> total_, pending_, effects_;
  std::vector<int> reached_;
};

// The weights in a loop depend on each other, so they are fitted in turn.
bool converge(Loops& loops, int genes, int most_sweeps, const Control& control) {
  std::vector<char> looped(genes, true);
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    for (int gene = 0; gene < genes; ++gene) {
      control.stop_if_cancelled();
      if (looped[gene]) looped[gene] = loops.update(gene, false);
    }
    const double gain = loops.gain();
    loops.keep();
    if (gain < kLeastGain * static_cast<double>(std::count(looped.begin(), looped.end(), true) + 1))
      return true;
  }
  return false;
}

}  // namespace

std::vector<std::vector<Estimate>> fit_with_loops(const Problem& problem, Candidates& candidates,
                                                  const std::vector<int>& ranks, bool search,
                                                  Control& control) {
  Loops loops(problem, candidates, ranks);
  const auto gained = [](const Loops& state) {
    return state.gain() > kLeastLoopGain && state.changed_an_edge();
  };
  const auto revise = [&](Loops& state, std::size_t index) {
    const int gene = static_cast<int>(index);
    state.update(gene, true);
    if (gained(state)) return true;
    state.undo();
    for (const int place : state.closers(gene)) {
      for (const bool reverse : {false, true}) {
        state.kick(gene, place, reverse);
        if (gained(state)) return true;
        state.undo();
      }
    }
    return false;
  };
  bool changed = false;
  for (int pass = 0; search && pass < kMostPasses; ++pass) {
    if (!keep_gains(loops, problem.genes, revise, control)) break;
    changed = true;
    converge(loops, problem.genes, kSettlingSweeps, control);
  }
  if (changed && !converge(loops, problem.genes, kMostFinalSweeps, control))
    control.count_unconverged();

  std::vector<std::vector<Estimate>> estimates;
  for (int gene = 0; gene < problem.genes; ++gene) {
    candidates.families[gene].parents = loops.row(gene).parents;
    estimates.push_back(loops.row(gene).estimates);
  }
  return estimates;
}

}  // namespace causeqtl
