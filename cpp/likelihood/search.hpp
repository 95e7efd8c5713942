// The likelihood method: the network with the highest penalised likelihood that the search finds.
#pragma once

#include <vector>

#include "likelihood/screening.hpp"

namespace causeqtl {

enum class Effort {
  kRough,  // enough to estimate hidden factors from the residuals
  kAcyclic,
  kWithLoops,
};

struct FittedEdge {
  Regulation regulation;
  double standard_error, gain;
  bool directed;
};

// `start` is empty, or has each gene's parents in an acyclic network that was found on like data.
std::vector<FittedEdge> search_likelihood(const Problem& problem, Effort effort,
                                          const ParentLists& start, Control& control);

}  // namespace causeqtl
