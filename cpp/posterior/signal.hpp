// A hub's signal is its activity as its targets show it. Accounts of a hub are scored on it.
#pragma once

#include <cstdint>
#include <vector>

#include "posterior/state.hpp"

namespace causeqtl {

// The least weight that an mRNA starts with, in an activity that was drawn without regard to it.
constexpr double kLeastMrnaWeight = 0.3;

// Weights of a sweep's variables, whose sum is a new variable.
using Combination = std::vector<double>;

// The parents and the local variants of these genes, without the genes themselves.
std::vector<int> pool_of(const State& state, const std::vector<int>& genes);

// Starts a sweep of the `members`, with the signal as its last variable.
Sweep with_signal(const State& state, const std::vector<int>& members, const std::int16_t* signal);

// Starts a sweep of combinations of the variables of `start`, which has no predictor yet.
Sweep combined(const Sweep& start, const std::vector<Combination>& combinations);

// Scores how well the owner's mRNA, local variant and parents' prediction explain the signal. The
// variables are the pool, then the owner's mRNA. `family` is that mRNA's regression on the pool.
double signal_score(const State& state, const Sweep& start, const Sweep& family,
                    const std::vector<int>& pool, int owner);

}  // namespace causeqtl
