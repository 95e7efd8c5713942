#include "search/exact.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace causeqtl {
namespace {

// Of a graph that lacks a required edge.
constexpr Fixed kImpossible = -(Fixed{1} << 61);
// In units of 1 / kFixedUnit: far below any difference that matters, so they only break ties.
constexpr int kEdgeCost = 2, kEdgeIntoTargetCost = 1;

}  // namespace

ExactSearch::ExactSearch(std::vector<double> set_scores, Constraints constraints, int target,
                         const Control& control)
    : set_scores_(std::move(set_scores)),
      constraints_(std::move(constraints)),
      nodes_(static_cast<int>(constraints_.allowed.size())),
      target_(target),
      best_family_(nodes_ * set_scores_.size() / 2),
      best_graph_(set_scores_.size()) {
  for (NodeSet set = 1; set < set_scores_.size(); ++set) {
    if (set % 4096 == 0) control.stop_if_cancelled();
    Fixed best = kImpossible;
    for (NodeSet members = set; members; members &= members - 1) {
      const int last = __builtin_ctzll(members);
      const NodeSet earlier = set ^ only(last);
      const NodeSet candidates = earlier & constraints_.allowed[last];
      Fixed& family = best_family_[slot(last, candidates)];
      if (candidates == earlier) {
        family = family_score(last, candidates);
        for (NodeSet rest = candidates; rest; rest &= rest - 1) {
          family = std::max(family, best_family_[slot(last, candidates ^ (rest & -rest))]);
        }
      }
      if (std::min(family, best_graph_[earlier]) > kImpossible)
        best = std::max(best, best_graph_[earlier] + family);
    }
    best_graph_[set] = best;
  }
}

Fixed ExactSearch::family_score(int node, NodeSet parents) const {
  if (constraints_.required[node] & ~parents) return kImpossible;
  return to_fixed(set_scores_[parents | only(node)]) - to_fixed(set_scores_[parents]) -
         __builtin_popcountll(parents) * (node == target_ ? kEdgeIntoTargetCost : kEdgeCost);
}

std::size_t ExactSearch::slot(int node, NodeSet candidates) const {
  const NodeSet below = only(node) - 1;  // the node's own bit is squeezed out
  return (std::size_t{1} << (nodes_ - 1)) * node +
         ((candidates & below) | (candidates >> 1 & ~below));
}

Graph ExactSearch::best_graph() const {
  Graph parents(nodes_);
  for (NodeSet set = static_cast<NodeSet>(set_scores_.size() - 1); set;) {
    for (int last = nodes_ - 1;; --last) {
      if (!(set >> last & 1)) continue;
      const NodeSet earlier = set ^ only(last);
      NodeSet chosen = earlier & constraints_.allowed[last];
      const Fixed family = best_family_[slot(last, chosen)];
      if (best_graph_[earlier] + family != best_graph_[set]) continue;
      for (int node = nodes_ - 1; node >= 0; --node) {
        const NodeSet without = chosen & ~only(node);
        if (best_family_[slot(last, without)] == family) chosen = without;
      }
      parents[last] = chosen;
      set = earlier;
      break;
    }
  }
  return parents;
}

double ExactSearch::score(const Graph& parents) const {
  double sum = 0;
  for (int node = 0; node < nodes_; ++node) {
    sum += set_scores_[parents[node] | only(node)] - set_scores_[parents[node]];
  }
  return sum;
}

std::vector<double> ExactSearch::supports() const {
  const NodeSet all = static_cast<NodeSet>(set_scores_.size() - 1);
  std::vector<double> support(nodes_, std::numeric_limits<double>::infinity());
  for (NodeSet side = 1; side < all; ++side) {
    if (side >> target_ & 1) continue;
    const Fixed cost = best_graph_[all] - best_graph_[side] - best_graph_[all ^ side];
    for (NodeSet members = side; members; members &= members - 1) {
      double& lowest = support[__builtin_ctzll(members)];
      lowest = std::min(lowest, static_cast<double>(cost) / kFixedUnit);
    }
  }
  return support;
}

}  // namespace causeqtl
