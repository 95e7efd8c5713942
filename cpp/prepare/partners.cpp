#include "prepare/partners.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {
namespace {

constexpr std::size_t kStep = Panel::kProbesAtOnce;

}  // namespace

std::vector<Partner> best_partners(const FixedRows& probes, const FixedRows& rows,
                                   MatrixView<const std::ptrdiff_t> ranges,
                                   const Control& control) {
  const Panel panel(rows, 0, rows.rows());
  std::vector<Partner> best(probes.rows());
  std::vector<std::int32_t> floors(probes.rows());
  const auto offer = [&](std::ptrdiff_t probe, std::ptrdiff_t row, std::int32_t product) {
    if (std::abs(product) <= floors[probe] || row < ranges[probe][0] || row >= ranges[probe][1])
      return;
    floors[probe] = std::abs(product);
    best[probe] = {row, floors[probe] / kFixedProduct};
  };
  parallel_for(control, (probes.rows() + kStep - 1) / kStep, [&](std::size_t part) {
    const std::size_t first = part * kStep;
    panel.search(probes, first, std::min(kStep, probes.rows() - first), floors.data(), offer);
  });
  return best;
}

}  // namespace causeqtl
