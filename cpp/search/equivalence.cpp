#include "search/equivalence.hpp"

#include <algorithm>
#include <map>

namespace causeqtl {
namespace {

class PartlyDirectedGraph {
 public:
  PartlyDirectedGraph(const std::vector<Edge>& edges, int nodes) : incident_(nodes) {
    for (const Edge& edge : edges) {
      incident_[edge.source][edge.target] = &edge;
      incident_[edge.target][edge.source] = &edge;
    }
  }

  bool is_in_collider(const Edge& edge) const {
    return any_neighbour(edge.target, [&](int other) {
      return other != edge.source && find(other, edge.target)->source == other &&
             !find(other, edge.source);
    });
  }

  // Meek's four rules (1995), for the edge a - b.
  bool is_implied(int a, int b) const {
    return any_neighbour(a, [&](int c) {
      if (c == b) return false;
      if (points(c, a) && !find(c, b)) return true;
      if (!points(c, b)) return false;
      if (points(a, c)) return true;
      return any_neighbour(a, [&](int d) {
        if (d == b || d == c || !is_open(a, d)) return false;
        return (is_open(a, c) && points(d, b) && !find(c, d)) || (points(d, c) && !find(d, b));
      });
    });
  }

 private:
  const Edge* find(int a, int b) const {
    const auto found = incident_[a].find(b);
    return found == incident_[a].end() ? nullptr : found->second;
  }
  bool points(int a, int b) const {
    const Edge* edge = find(a, b);
    return edge && edge->directed && edge->source == a;
  }
  bool is_open(int a, int b) const { return !find(a, b)->directed; }

  template <class Test>
  bool any_neighbour(int node, const Test& test) const {
    return std::any_of(incident_[node].begin(), incident_[node].end(),
                       [&](const auto& entry) { return test(entry.first); });
  }

  std::vector<std::map<int, const Edge*>> incident_;
};

}  // namespace

void mark_directed(std::vector<Edge>& edges, int nodes,
                   const std::function<bool(int, int)>& is_known) {
  const PartlyDirectedGraph graph(edges, nodes);
  for (Edge& edge : edges) {
    edge.directed = is_known(edge.source, edge.target) || graph.is_in_collider(edge);
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (Edge& edge : edges) {
      if (!edge.directed && graph.is_implied(edge.source, edge.target)) {
        edge.directed = changed = true;
      }
    }
  }
}

}  // namespace causeqtl
