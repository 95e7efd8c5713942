// How often a network's edges return when its graph is fitted again to resampled data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "npars/network.hpp"

namespace causeqtl {

struct Resampling {
  std::vector<std::vector<std::size_t>> units;  // drawn whole: single samples, or families
  std::size_t count;
  std::uint64_t seed;
};

struct EdgeCounts {
  int present = 0;   // in either direction, or none
  int directed = 0;  // and directed as in the network
};

// For the edges of all the networks, in order.
std::vector<EdgeCounts> bootstrap_edges(const NparsData& data, const std::vector<Network>& networks,
                                        bool snp_edges, const Resampling& resampling,
                                        Control& control);

}  // namespace causeqtl
