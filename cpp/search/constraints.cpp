#include "search/constraints.hpp"

namespace causeqtl {

NodeSet with_ancestors(const Graph& graph, NodeSet nodes) {
  for (NodeSet pending = nodes; pending;) {
    const NodeSet parents = graph[__builtin_ctzll(pending)] & ~nodes;
    pending = (pending & (pending - 1)) | parents;
    nodes |= parents;
  }
  return nodes;
}

std::vector<Edge> list_edges(const Graph& graph, const Constraints& constraints) {
  const int nodes = static_cast<int>(graph.size());
  std::vector<Edge> edges;
  for (int source = 0; source < nodes; ++source) {
    for (int target = 0; target < nodes; ++target) {
      if (graph[target] & only(source)) edges.push_back({source, target});
    }
  }
  mark_directed(edges, nodes, [&](int source, int target) {
    return !(constraints.allowed[source] & only(target)) ||
           (constraints.required[target] & only(source));
  });
  return edges;
}

}  // namespace causeqtl
