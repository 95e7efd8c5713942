// Which edges of an acyclic graph the data can direct.
#pragma once

#include <functional>
#include <vector>

namespace causeqtl {

struct Edge {
  int source;
  int target;
  bool directed = false;
};

// Sets `directed` on the edges that point the same way in every Markov-equivalent graph.
// `is_known(source, target)` says that an edge's direction is fixed beforehand, as a SNP's is.
void mark_directed(std::vector<Edge>& edges, int nodes,
                   const std::function<bool(int, int)>& is_known);

}  // namespace causeqtl
