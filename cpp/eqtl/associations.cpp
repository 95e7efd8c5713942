#include "eqtl/associations.hpp"

#include <algorithm>
#include <cmath>

#include "common/cholesky.hpp"

namespace causeqtl {
namespace {

constexpr std::size_t kLociAtOnce = 32, kResponsesAtOnce = 512;

struct Pair {
  std::size_t locus, response;
  double size;
};

bool holds(Ranges ranges, std::size_t response, std::ptrdiff_t locus) {
  return ranges[response][0] <= locus && locus < ranges[response][1];
}

}  // namespace

ResponseTable::ResponseTable(MatrixView<const double> responses)
    : responses_(responses), fixed_({responses}), panel_(fixed_, 0, responses.rows) {}

// Rounded, so that SNPs that differ only in their counted allele are equal.
double ResponseTable::square(const double* locus, std::size_t response) const {
  const double product = dot(locus, responses_[response], responses_.columns);
  return static_cast<double>(static_cast<std::int64_t>(product * product * 1e12 + 0.5)) / 1e12;
}

// Of a product in fixed point, which moves each row by at most half a step in every sample.
double ResponseTable::slack() const {
  return 1.01 * std::sqrt(static_cast<double>(responses_.columns)) * kFixedOne;
}

Strongest ResponseTable::strongest(MatrixView<const double> loci, Ranges within,
                                   const Control& control) const {
  constexpr std::size_t kStep = Panel::kProbesAtOnce;
  const Panel panel(FixedRows({loci}), 0, loci.rows);
  const auto margin = static_cast<std::int32_t>(2 * slack());
  std::vector<std::int32_t> floors(responses_.rows);
  Strongest found(responses_.rows);
  parallel_for(control, (responses_.rows + kStep - 1) / kStep, [&](std::size_t part) {
    std::vector<Pair> contenders;
    const auto offer = [&](std::size_t response, std::size_t locus, std::int32_t product) {
      const std::int32_t size = std::abs(product);
      if (size <= floors[response] || !holds(within, response, locus)) return;
      floors[response] = std::max(floors[response], size - margin);
      contenders.push_back({locus, response, static_cast<double>(size)});
    };
    const std::size_t first = part * kStep;
    panel.search(fixed_, first, std::min(kStep, responses_.rows - first), floors.data(), offer);
    for (const auto& [locus, response, size] : contenders) {
      if (size > floors[response]) found.offer(response, locus, square(loci[locus], response));
    }
  });
  return found;
}

Associations ResponseTable::associate(MatrixView<const double> loci, Ranges local, Ranges linked,
                                      const std::vector<double>& levels,
                                      const Control& control) const {
  const std::size_t responses = responses_.rows;
  Associations found{Strongest(responses), Strongest(responses),
                     std::vector<std::ptrdiff_t>(loci.rows * levels.size())};
  const auto scan_local = [&](std::size_t first) {
    for (std::size_t own = first; own < std::min(first + kResponsesAtOnce, responses); ++own) {
      const std::ptrdiff_t end = std::min<std::ptrdiff_t>(local[own][1], loci.rows);
      for (auto locus = std::max<std::ptrdiff_t>(local[own][0], 0); locus < end; ++locus)
        found.local.offer(own, locus, square(loci[locus], own));
    }
  };

  const double floor = std::max(std::sqrt(levels.at(0)) * kFixedProduct - slack(), 0.0);
  std::vector<std::vector<Pair>> distant((loci.rows + kLociAtOnce - 1) / kLociAtOnce);
  const auto scan_distant = [&](std::size_t part) {
    const std::size_t first = part * kLociAtOnce, count = std::min(kLociAtOnce, loci.rows - first);
    std::vector<std::int32_t> floors(count, static_cast<std::int32_t>(floor));
    const FixedRows probes({{loci[first], count, loci.columns}});
    panel_.search(probes, 0, count, floors.data(), [&](std::size_t probe, std::size_t own, auto) {
      if (holds(linked, own, first + probe)) return;
      const double value = square(loci[first + probe], own);
      if (value >= levels[0]) distant[part].push_back({first + probe, own, value});
    });
  };
  const std::size_t parts = distant.size() + (responses + kResponsesAtOnce - 1) / kResponsesAtOnce;
  parallel_for(control, parts, [&](std::size_t part) {
    part < distant.size() ? scan_distant(part)
                          : scan_local((part - distant.size()) * kResponsesAtOnce);
  });

  for (const std::vector<Pair>& pairs : distant) {
    for (const auto& [locus, response, value] : pairs) {
      found.distant.offer(response, locus, value);
      for (std::size_t level = 0; level < levels.size(); ++level)
        found.counts[locus * levels.size() + level] += value >= levels[level];
    }
  }
  return found;
}

}  // namespace causeqtl
