#include "search/exact.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace causeqtl {
namespace {

constexpr double kUnit = 0x1p34;
// In units of 1 / kUnit: far below any difference that matters, so they only break ties.
constexpr int kEdgeCost = 2, kEdgeIntoTargetCost = 1;

}  // namespace

ExactSearch::ExactSearch(std::vector<double> set_scores, const std::vector<NodeSet>& allowed,
                         int target, const Control& control)
    : set_scores_(std::move(set_scores)),
      allowed_(allowed),
      nodes_(static_cast<int>(allowed.size())),
      target_(target),
      best_family_(nodes_ * set_scores_.size() / 2),
      best_graph_(set_scores_.size()) {
  for (NodeSet set = 1; set < set_scores_.size(); ++set) {
    if (set % 4096 == 0) control.stop_if_cancelled();
    Fixed best = std::numeric_limits<Fixed>::min();
    for (NodeSet members = set; members; members &= members - 1) {
      const int last = __builtin_ctz(members);
      const NodeSet earlier = set ^ NodeSet{1} << last;
      const NodeSet candidates = earlier & allowed_[last];
      Fixed& family = best_family_[slot(last, candidates)];
      if (candidates == earlier) {
        family = family_score(last, candidates);
        for (NodeSet rest = candidates; rest; rest &= rest - 1) {
          family = std::max(family, best_family_[slot(last, candidates ^ (rest & -rest))]);
        }
      }
      best = std::max(best, best_graph_[earlier] + family);
    }
    best_graph_[set] = best;
  }
}

ExactSearch::Fixed ExactSearch::family_score(int node, NodeSet parents) const {
  const auto fixed = [&](NodeSet set) { return static_cast<Fixed>(set_scores_[set] * kUnit); };
  return fixed(parents | NodeSet{1} << node) - fixed(parents) -
         __builtin_popcount(parents) * (node == target_ ? kEdgeIntoTargetCost : kEdgeCost);
}

std::size_t ExactSearch::slot(int node, NodeSet candidates) const {
  const NodeSet below = (NodeSet{1} << node) - 1;  // the node's own bit is squeezed out
  return (std::size_t{1} << (nodes_ - 1)) * node +
         ((candidates & below) | (candidates >> 1 & ~below));
}

std::vector<NodeSet> ExactSearch::best_graph() const {
  std::vector<NodeSet> parents(nodes_);
  for (NodeSet set = static_cast<NodeSet>(set_scores_.size() - 1); set;) {
    for (int last = nodes_ - 1;; --last) {
      if (!(set >> last & 1)) continue;
      const NodeSet earlier = set ^ NodeSet{1} << last;
      NodeSet chosen = earlier & allowed_[last];
      const Fixed family = best_family_[slot(last, chosen)];
      if (best_graph_[earlier] + family != best_graph_[set]) continue;
      for (int node = nodes_ - 1; node >= 0; --node) {
        const NodeSet without = chosen & ~(NodeSet{1} << node);
        if (best_family_[slot(last, without)] == family) chosen = without;
      }
      parents[last] = chosen;
      set = earlier;
      break;
    }
  }
  return parents;
}

double ExactSearch::score(const std::vector<NodeSet>& parents) const {
  double sum = 0;
  for (int node = 0; node < nodes_; ++node) {
    sum += set_scores_[parents[node] | NodeSet{1} << node] - set_scores_[parents[node]];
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
      double& lowest = support[__builtin_ctz(members)];
      lowest = std::min(lowest, static_cast<double>(cost) / kUnit);
    }
  }
  return support;
}

}  // namespace causeqtl
