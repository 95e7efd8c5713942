// Networks from the selected triplets.
#pragma once

#include <vector>

#include "npars/ranking.hpp"

namespace causeqtl {

constexpr int kMostNetworkNodes = 16;

// From every pair of triplets, then grown a triplet at a time. Best first.
std::vector<Network> reassemble(const Assembler& assembler, Control& control);

// The best network of two SNPs, two genes and the trait, among all of them: the paper's Exh.
std::optional<Network> best_of_all_fives(const Assembler& assembler, Control& control);

}  // namespace causeqtl
