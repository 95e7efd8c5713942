#include "search/exhaustive.hpp"

#include <algorithm>
#include <queue>
#include <utility>

namespace causeqtl {
namespace {

struct Enumerator {
  const std::vector<double>& set_scores;
  const Constraints& constraints;
  std::size_t top;
  const Control& control;
  Graph graph;
  std::size_t count = 0;
  std::priority_queue<std::pair<Fixed, Graph>> kept{};  // by loss, the worst on top

  void choose_parents(int node, Fixed loss) {
    if (node == static_cast<int>(graph.size())) {
      if (++count % 4096 == 0) control.stop_if_cancelled();
      if (kept.size() < top || loss < kept.top().first) kept.emplace(loss, graph);
      if (kept.size() > top) kept.pop();
      return;
    }
    const NodeSet required = constraints.required[node];
    const NodeSet optional = constraints.allowed[node] & ~required & ~only(node);
    NodeSet chosen = 0;
    do {
      const NodeSet parents = chosen | required;
      if (!(with_ancestors(graph, parents) & only(node))) {
        graph[node] = parents;
        choose_parents(node + 1, loss + to_fixed(set_scores[parents]) -
                                     to_fixed(set_scores[parents | only(node)]));
        graph[node] = 0;
      }
      chosen = (chosen - optional) & optional;  // the next subset
    } while (chosen);
  }
};

}  // namespace

Enumeration enumerate_graphs(const std::vector<double>& set_scores, const Constraints& constraints,
                             std::size_t top, const Control& control) {
  Enumerator enumerator{set_scores, constraints, top, control, Graph(constraints.allowed.size())};
  enumerator.choose_parents(0, 0);
  Enumeration result{{}, enumerator.count};
  for (; !enumerator.kept.empty(); enumerator.kept.pop()) {
    result.best.push_back(enumerator.kept.top().second);
  }
  std::reverse(result.best.begin(), result.best.end());
  return result;
}

}  // namespace causeqtl
