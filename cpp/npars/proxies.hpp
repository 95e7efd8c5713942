// Whether a SNP adds anything to a triplet that another SNP leads.
#pragma once

#include <cstdint>

#include "common/control.hpp"
#include "npars/data.hpp"

namespace causeqtl {

// It does not if the two have this r^2, or if it has no support in the network of all four nodes.
// Clumping asks this of every connected triplet of the best genes, so it reads the samples once.
bool is_proxy(const NparsData& data, int snp, int lead, int gene, double r2,
              const Control& control);

}  // namespace causeqtl
