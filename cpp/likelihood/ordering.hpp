// The search over orders of the genes. Each gene takes its parents from the earlier ones and the
// SNPs.
#pragma once

#include <vector>

#include "likelihood/screening.hpp"

namespace causeqtl {

// Moves one gene at a time to its best place until none gains. With `kicks`, it then forces each
// edge round and settles its surroundings, keeping what gains. `ranks` gives each gene's place.
void improve_order(const Problem& problem, Candidates& candidates, std::vector<int>& ranks,
                   bool kicks, const Control& control);

}  // namespace causeqtl
