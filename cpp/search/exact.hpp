// The best graph on every subset of the nodes, by dynamic programming.
#pragma once

#include <cstdint>
#include <vector>

#include "score/deal.hpp"

namespace causeqtl {

constexpr int kMaxExactNodes = 20;

class ExactSearch {
 public:
  // `allowed[v]` holds the nodes that may be parents of v. Among tied graphs the search takes the
  // one with the fewest edges, and then with the most edges into `target`.
  ExactSearch(std::vector<double> set_scores, const std::vector<NodeSet>& allowed, int target,
              const Control& control);

  // The parents of each node in the best graph.
  std::vector<NodeSet> best_graph() const;

  // Without MixedTable::unit_term.
  double score(const std::vector<NodeSet>& parents) const;

  // For each node, the lowest cut cost among the splits that part it from the target: how much
  // score is lost when no edge may cross the split. Infinite for the target.
  std::vector<double> supports() const;

 private:
  // Scores as integers: equivalent graphs then tie exactly, and rounding never picks among them.
  using Fixed = std::int64_t;

  Fixed family_score(int node, NodeSet parents) const;
  std::size_t slot(int node, NodeSet candidates) const;

  std::vector<double> set_scores_;
  std::vector<NodeSet> allowed_;
  int nodes_, target_;
  std::vector<Fixed> best_family_;  // of a node, with parents among some candidates
  std::vector<Fixed> best_graph_;   // on a set of nodes
};

}  // namespace causeqtl
