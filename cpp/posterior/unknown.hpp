// A hub may only stand in for an unknown regulator, of which it is one more target.
#pragma once

#include <vector>

#include "posterior/fit.hpp"

namespace causeqtl {

// Draws whether the hub regulates its targets or stands in for an unknown regulator, and in that
// case draws the regulator's activity too. `estimate` and `precision` are those of
// Fit::estimate_activity. Returns whether the regulator is unknown.
bool draw_unknown_regulator(State& state, Fit& fit, int hub, const std::vector<double>& estimate,
                            double precision, double odds_of_unknown);

}  // namespace causeqtl
