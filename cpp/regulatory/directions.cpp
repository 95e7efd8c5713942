#include "regulatory/directions.hpp"

#include <algorithm>
#include <cmath>

#include "common/sweep.hpp"

namespace causeqtl {

std::vector<double> reversal_losses(const FixedRows& rows, int genes,
                                    const std::vector<int>& sources,
                                    const std::vector<int>& targets, double samples, double penalty,
                                    const Control& control) {
  std::vector<std::vector<int>> parents(genes);
  for (std::size_t edge = 0; edge < sources.size(); ++edge)
    parents[targets[edge]].push_back(sources[edge]);
  std::vector<double> losses(sources.size(), INFINITY);
  parallel_for(control, sources.size(), [&](std::size_t edge) {
    if (sources[edge] >= genes) return;
    std::vector<int> members{sources[edge], targets[edge]};
    for (const int gene : {sources[edge], targets[edge]}) {
      for (const int parent : parents[gene]) {
        if (!std::count(members.begin(), members.end(), parent)) members.push_back(parent);
      }
    }
    Sweep start;
    start.reset(rows, members);
    std::vector<double> prices(members.size(), penalty);
    prices[0] = prices[1] = INFINITY;
    // The best of starting from no parent, from the gene's own, and from all.
    const auto score = [&](int end, bool is_target) {
      const std::vector<int>& own = parents[members[end]];
      double best = -INFINITY;
      for (const int extent : {0, 1, 2}) {
        Sweep sweep = start;
        if (is_target && sweep.can_toggle(1 - end)) sweep.toggle(1 - end);
        for (int i = 2; extent && i < sweep.size(); ++i) {
          if (sweep.can_toggle(i) &&
              (extent == 2 || std::count(own.begin(), own.end(), members[i])))
            sweep.toggle(i);
        }
        best = std::max(best, sweep.select(end, samples, prices));
      }
      return best;
    };
    losses[edge] = score(0, false) + score(1, true) - score(0, true) - score(1, false);
  });
  return losses;
}

}  // namespace causeqtl
