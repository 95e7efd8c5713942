#include "eqtl/associations.hpp"

#include <algorithm>
#include <cmath>

#include "common/cholesky.hpp"

namespace causeqtl {
namespace {

constexpr std::size_t kSnpsAtOnce = 32, kGenesAtOnce = 512;

struct Pair {
  std::size_t snp, gene;
  double square;
};

}  // namespace

GeneTable::GeneTable(MatrixView<const double> genes)
    : genes_(genes), panel_(FixedRows({genes}), 0, genes.rows) {}

Associations GeneTable::associate(const Stretch& stretch, const std::vector<double>& levels,
                                  const Control& control) const {
  const std::size_t genes = genes_.rows, snps = stretch.snps.rows, samples = genes_.columns;
  Associations found{std::vector<double>(2 * genes), std::vector<std::ptrdiff_t>(2 * genes),
                     std::vector<std::ptrdiff_t>(snps * levels.size())};
  // Rounded, so that SNPs that differ only in their counted allele are equal.
  const auto square = [&](std::size_t snp, std::size_t gene) {
    const double product = dot(stretch.snps[snp], genes_[gene], samples);
    return static_cast<double>(static_cast<std::int64_t>(product * product * 1e12 + 0.5)) / 1e12;
  };
  const auto offer = [&](std::size_t cell, std::size_t snp, double value) {
    if (value > found.best[cell]) found.best[cell] = value, found.snps[cell] = snp;
  };
  const auto scan_local = [&](std::size_t first) {
    const double *places = stretch.places, *end = places + snps;
    for (std::size_t gene = first; gene < std::min(first + kGenesAtOnce, genes); ++gene) {
      const double* place = std::lower_bound(places, end, stretch.starts[gene] - stretch.reach);
      for (; place < end && *place <= stretch.ends[gene] + stretch.reach; ++place)
        offer(gene, place - places, square(place - places, gene));
    }
  };

  // Fixed point moves each row by at most half a step in every sample.
  const double slack = 1.01 * std::sqrt(static_cast<double>(samples)) / kFixedOne;
  const double floor = std::max(std::sqrt(levels.at(0)) - slack, 0.0) * kFixedProduct;
  std::vector<std::vector<Pair>> distant((snps + kSnpsAtOnce - 1) / kSnpsAtOnce);
  const auto scan_distant = [&](std::size_t part) {
    const std::size_t first = part * kSnpsAtOnce, count = std::min(kSnpsAtOnce, snps - first);
    std::vector<std::int32_t> floors(count, static_cast<std::int32_t>(floor));
    const FixedRows probes({{stretch.snps[first], count, samples}});
    panel_.search(probes, 0, count, floors.data(), [&](std::size_t probe, std::size_t gene, auto) {
      const std::size_t snp = first + probe;
      const double place = stretch.places[snp];
      if (std::max(stretch.starts[gene] - place, place - stretch.ends[gene]) < stretch.far) return;
      const double value = square(snp, gene);
      if (value >= levels[0]) distant[part].push_back({snp, gene, value});
    });
  };
  const std::size_t parts = distant.size() + (genes + kGenesAtOnce - 1) / kGenesAtOnce;
  parallel_for(control, parts, [&](std::size_t part) {
    part < distant.size() ? scan_distant(part) : scan_local((part - distant.size()) * kGenesAtOnce);
  });

  for (const std::vector<Pair>& pairs : distant) {
    for (const auto& [snp, gene, value] : pairs) {
      offer(genes + gene, snp, value);
      for (std::size_t level = 0; level < levels.size(); ++level)
        found.counts[snp * levels.size() + level] += value >= levels[level];
    }
  }
  return found;
}

}  // namespace causeqtl
