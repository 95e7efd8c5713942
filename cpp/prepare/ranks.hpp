#pragma once

#include "common/control.hpp"
#include "common/matrix.hpp"

namespace causeqtl {

// Replaces each value by (rank - 1/2) / n within its row. Ties share their mean rank; NaN stays.
void rank_fractions(MatrixView<double> values, const Control& control);

}  // namespace causeqtl
