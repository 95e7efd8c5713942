// The best graph on every subset of the nodes, by dynamic programming.
#pragma once

#include <vector>

#include "search/constraints.hpp"

namespace causeqtl {

constexpr int kMaxExactNodes = 20;

class ExactSearch {
 public:
  // Among tied graphs the search takes the one with the fewest edges, and then with the most edges
  // into `target`.
  ExactSearch(std::vector<double> set_scores, Constraints constraints, int target,
              const Control& control);

  Graph best_graph() const;
  const Constraints& constraints() const { return constraints_; }

  // Without MixedTable::unit_term.
  double score(const Graph& parents) const;

  // For each node, the lowest cut cost among the splits that part it from the target: how much
  // score is lost when no edge may cross the split. Infinite for the target.
  std::vector<double> supports() const;

 private:
  Fixed family_score(int node, NodeSet parents) const;
  std::size_t slot(int node, NodeSet candidates) const;

  std::vector<double> set_scores_;
  Constraints constraints_;
  int nodes_, target_;
  std::vector<Fixed> best_family_;  // of a node, with parents among some candidates
  std::vector<Fixed> best_graph_;   // on a set of nodes
};

}  // namespace causeqtl
