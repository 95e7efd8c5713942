#pragma once

#include <vector>

#include "common/control.hpp"
#include "common/matrix.hpp"

namespace causeqtl {

// Replaces each value by (rank - 1/2) / n within its row. Ties share their mean rank; NaN stays.
// A complete row gets `scores`[2 n times that] instead.
// Returns the share of each row that its commonest value takes up.
std::vector<double> rank_fractions(MatrixView<double> values, const double* scores,
                                   const Control& control);

}  // namespace causeqtl
