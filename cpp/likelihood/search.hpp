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

std::vector<FittedEdge> search_likelihood(const Problem& problem, Effort effort, Control& control);

}  // namespace causeqtl
