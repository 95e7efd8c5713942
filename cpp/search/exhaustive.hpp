// Every acyclic graph, one by one.
#pragma once

#include <cstddef>
#include <vector>

#include "search/constraints.hpp"

namespace causeqtl {

constexpr int kMaxExhaustiveNodes = 6;

struct Enumeration {
  std::vector<Graph> best;  // best first
  std::size_t count = 0;
};

Enumeration enumerate_graphs(const std::vector<double>& set_scores, const Constraints& constraints,
                             std::size_t top, const Control& control);

}  // namespace causeqtl
