// The strongest correlations between the rows of two tables, found in fixed point.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "common/fixed_rows.hpp"

namespace causeqtl {

struct Partner {
  std::ptrdiff_t row;
  double product;
};

// For each probe, the first of the rows in its range that correlate most with it. The product is
// a size, and 0 if there is no such row.
std::vector<Partner> best_partners(const FixedRows& probes, const FixedRows& rows,
                                   MatrixView<const std::ptrdiff_t> ranges, const Control& control);

}  // namespace causeqtl
