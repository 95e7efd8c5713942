// Networks from the selected triplets.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "common/control.hpp"
#include "npars/network.hpp"
#include "npars/select.hpp"

namespace causeqtl {

struct Reassembly {
  Ranking ranking;
  bool snp_edges = false;
  std::size_t top = 20;
  std::size_t networks_per_gene = 3;
};

// `triplets` holds (SNP, gene) pairs, best first. Returns the best networks, best first.
std::vector<Network> reassemble(const NparsData& data,
                                const std::vector<std::pair<int, int>>& triplets,
                                const Reassembly& options, Control& control);

}  // namespace causeqtl
