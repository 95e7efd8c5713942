// Local search in parallel, with a result that does not depend on the threads.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"

namespace causeqtl {

// attempt(state, i) changes the state and says whether that gained; the state can undo() or keep()
// the change. All attempts are first tried on copies. Those that gained are then repeated, in
// order. Returns how many were kept.
template <class State, class Attempt>
std::size_t keep_gains(State& state, std::size_t count, const Attempt& attempt,
                       const Control& control) {
  const std::size_t parts = control.threads();
  std::vector<char> gained(count);
  parallel_for(control, parts, [&](std::size_t part) {
    State copy = state;
    for (std::size_t i = part; i < count; i += parts) {
      control.stop_if_cancelled();
      gained[i] = attempt(copy, i);
      copy.undo();
    }
  });
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (!gained[i]) continue;
    control.stop_if_cancelled();
    if (attempt(state, i)) {
      state.keep();
      ++kept;
    } else {
      state.undo();
    }
  }
  return kept;
}

}  // namespace causeqtl
