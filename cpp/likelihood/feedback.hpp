// From an acyclic network to one that may have loops, on the full likelihood.
#pragma once

#include <vector>

#include "likelihood/screening.hpp"

namespace causeqtl {

// Changes the families, if `search`, and returns the estimates of each one's parents.
std::vector<std::vector<Estimate>> fit_with_loops(const Problem& problem, Candidates& candidates,
                                                  const std::vector<int>& ranks, bool search,
                                                  Control& control);

}  // namespace causeqtl
