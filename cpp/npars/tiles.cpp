#include "npars/tiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/cholesky.hpp"

namespace causeqtl {
namespace {

// Over the values that are not NaN, whose number it returns. The others become 0.
std::size_t standardise(const double* values, std::size_t size, double* out) {
  std::size_t count = 0;
  double sums[4] = {};
  for (std::size_t i = 0; i < size; ++i) {
    const bool present = !std::isnan(values[i]);
    count += present, sums[i % 4] += out[i] = present ? values[i] : 0;
  }
  const double mean = (sums[0] + sums[1] + sums[2] + sums[3]) / count;
  const double variance = dot(out, out, size) / count - mean * mean;
  const double scale = variance > 0 ? 1 / std::sqrt(variance) : 0;
  for (std::size_t i = 0; i < size; ++i)
    out[i] = std::isnan(values[i]) ? 0 : (out[i] - mean) * scale;
  return count;
}

// For each lane, the sum over the samples of its value times the sample's weight.
void weighted_sums(const float* rows, std::size_t width, const std::vector<double>& weights,
                   float* out) {
  std::vector<double> sums(width);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    for (std::size_t lane = 0; lane < width; ++lane)
      sums[lane] += weights[i] * rows[i * width + lane];
  }
  std::copy(sums.begin(), sums.end(), out);
}

}  // namespace

StandardTraits::StandardTraits(MatrixView<const double> traits)
    : given(traits), exact(traits.rows * traits.columns) {
  for (std::size_t t = 0; t < traits.rows; ++t)
    standardise(traits[t], traits.columns, &exact[t * traits.columns]);
  rounded.assign(exact.begin(), exact.end());
}

GeneTiles::GeneTiles(Measurements measurements, const std::vector<int>& genes, std::size_t width,
                     const Control& control)
    : width_(width),
      lanes_(genes.size()),
      places_(genes.size()),
      tiles_((genes.size() + width - 1) / width) {
  const std::size_t n = measurements.genes.columns;
  std::iota(lanes_.begin(), lanes_.end(), 0);
  if (const auto windows = measurements.windows; windows.rows) {
    std::stable_sort(lanes_.begin(), lanes_.end(),
                     [&](int a, int b) { return windows[genes[a]][0] < windows[genes[b]][0]; });
  }
  // The slower tiles go first, which leaves the threads less to wait for at the end.
  const auto complete = std::stable_partition(lanes_.begin(), lanes_.end(), [&](int gene) {
    const double* values = measurements.genes[genes[gene]];
    return std::isnan(dot(values, values, n));
  });
  const std::size_t incomplete = complete - lanes_.begin();
  for (std::size_t place = 0; place < genes.size(); ++place) places_[lanes_[place]] = place;
  lanes_.resize(tiles_.size() * width, -1);

  parallel_for(control, tiles_.size(), [&](std::size_t index) {
    Tile& tile = tiles_[index];
    const bool gaps = index * width < incomplete;
    tile.storage.resize(n * (gaps ? 2 : 1) * width / 16);
    tile.own_totals.resize(3 * width);
    float* values = reinterpret_cast<float*>(tile.storage.data());
    float* present = gaps ? values + n * width : nullptr;
    tile.view = {values, present};
    std::vector<double> gene(n);
    for (std::size_t lane = 0; lane < width && this->genes(index)[lane] >= 0; ++lane) {
      const double* given = measurements.genes[genes[this->genes(index)[lane]]];
      tile.own_totals[2 * width + lane] = static_cast<float>(standardise(given, n, gene.data()));
      tile.own_totals[width + lane] = static_cast<float>(dot(gene.data(), gene.data(), n));
      for (std::size_t i = 0; i < n; ++i) values[i * width + lane] = static_cast<float>(gene[i]);
      for (std::size_t i = 0; present && i < n; ++i)
        present[i * width + lane] = !std::isnan(given[i]);
    }
  });
}

std::vector<float> GeneTiles::totals(std::size_t index, const StandardTraits& traits) const {
  const Tile& tile = tiles_[index];
  std::vector<float> all(6 * traits.given.rows * width_);
  for (std::size_t t = 0; t < traits.given.rows; ++t) {
    float* rows = &all[6 * t * width_];
    std::vector<double> weights(traits[t], traits[t] + traits.given.columns);
    std::copy_n(tile.own_totals.begin(), 2 * width_, rows);
    weighted_sums(tile.view.values, width_, weights, rows + 2 * width_);
    if (!tile.view.present) continue;
    std::copy_n(tile.own_totals.begin() + 2 * width_, width_, rows + 3 * width_);
    weighted_sums(tile.view.present, width_, weights, rows + 5 * width_);
    for (double& weight : weights) weight *= weight;
    weighted_sums(tile.view.present, width_, weights, rows + 4 * width_);
  }
  return all;
}

}  // namespace causeqtl
