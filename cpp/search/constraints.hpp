// What a search for a graph may and must use.
#pragma once

#include <cstdint>
#include <vector>

#include "score/deal.hpp"
#include "search/equivalence.hpp"

namespace causeqtl {

// For each node: which nodes may be its parents, and which must.
struct Constraints {
  std::vector<NodeSet> allowed, required;
};

using Graph = std::vector<NodeSet>;  // each node's parents

inline NodeSet only(int node) { return NodeSet{1} << node; }

// Scores as integers: equivalent graphs then tie exactly, and rounding never picks among them.
using Fixed = std::int64_t;
constexpr double kFixedUnit = 0x1p34;
inline Fixed to_fixed(double score) { return static_cast<Fixed>(score * kFixedUnit); }

// The nodes from which a path leads to any of `nodes`, those included.
NodeSet with_ancestors(const Graph& graph, NodeSet nodes);

// An edge is directed if every equivalent graph within the constraints agrees on it.
std::vector<Edge> list_edges(const Graph& graph, const Constraints& constraints);

}  // namespace causeqtl
