// Hill climbing over graphs: add, remove or reverse the edge that gains most, until none gains.
#pragma once

#include <cstdint>

#include "search/constraints.hpp"

namespace causeqtl {

constexpr int kMaxGreedyNodes = 64;

struct Climb {
  int restarts = 0;                      // each from the best graph so far, after some random moves
  int most_connected = kMaxGreedyNodes;  // a climb stops when this many nodes have an edge
  std::uint64_t seed = 0;
};

Graph hill_climb(const MixedTable& table, const Prior& prior, const Constraints& constraints,
                 const Climb& climb, Control& control);

}  // namespace causeqtl
