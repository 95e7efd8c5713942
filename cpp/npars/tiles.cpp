#include "npars/tiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace causeqtl {
namespace {

// Over the values that are not NaN; the others stay NaN.
std::vector<double> standardised(const double* values, std::size_t size) {
  double count = 0, sum = 0, square = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (!std::isnan(values[i])) count += 1, sum += values[i], square += values[i] * values[i];
  }
  const double mean = sum / count, variance = square / count - mean * mean;
  const double scale = variance > 0 ? 1 / std::sqrt(variance) : 0;
  std::vector<double> result(size);
  for (std::size_t i = 0; i < size; ++i) result[i] = (values[i] - mean) * scale;
  return result;
}

}  // namespace

GeneTiles::GeneTiles(Measurements measurements, const std::vector<int>& genes, std::size_t width,
                     const Control& control)
    : width_(width),
      trait_(standardised(measurements.trait, measurements.genes.columns)),
      screen_trait_(trait_.begin(), trait_.end()),
      lanes_(genes.size()),
      places_(genes.size()),
      tiles_((genes.size() + width - 1) / width) {
  const std::size_t n = trait_.size();
  std::iota(lanes_.begin(), lanes_.end(), 0);
  if (const auto windows = measurements.windows; windows.rows) {
    std::stable_sort(lanes_.begin(), lanes_.end(),
                     [&](int a, int b) { return windows[genes[a]][0] < windows[genes[b]][0]; });
  }
  // The slower tiles go first, which leaves the threads less to wait for at the end.
  const auto complete = std::stable_partition(lanes_.begin(), lanes_.end(), [&](int gene) {
    const double* values = measurements.genes[genes[gene]];
    return std::any_of(values, values + n, [](double value) { return std::isnan(value); });
  });
  const std::size_t incomplete = complete - lanes_.begin();
  for (std::size_t place = 0; place < genes.size(); ++place) places_[lanes_[place]] = place;
  lanes_.resize(tiles_.size() * width, -1);

  parallel_for(control, tiles_.size(), [&](std::size_t index) {
    Tile& tile = tiles_[index];
    const bool gaps = index * width < incomplete;
    tile.storage.resize((6 + n * (gaps ? 2 : 1)) * width / 16);
    float* totals = reinterpret_cast<float*>(tile.storage.data());
    float* values = totals + 6 * width;
    float* present = gaps ? values + n * width : nullptr;
    tile.view = {values, present, totals};
    for (std::size_t lane = 0; lane < width && this->genes(index)[lane] >= 0; ++lane) {
      const auto gene = standardised(measurements.genes[genes[this->genes(index)[lane]]], n);
      double sums[6] = {};
      for (std::size_t i = 0; i < n; ++i) {
        const double e = gene[i], d = trait_[i];
        if (std::isnan(e)) continue;
        values[i * width + lane] = static_cast<float>(e);
        if (present) present[i * width + lane] = 1;
        sums[0] += e, sums[1] += e * e, sums[2] += e * d;
        sums[3] += 1, sums[4] += d * d, sums[5] += d;
      }
      for (int k = 0; k < 6; ++k) totals[k * width + lane] = static_cast<float>(sums[k]);
    }
  });
}

SnpBlock::SnpBlock(Calls calls, const double* trait, const TripletScorer& scorer,
                   const Control& control)
    : snps_(calls.rows) {
  constexpr std::size_t kGroup = 128;
  const std::size_t n = calls.columns;
  samples_.resize((calls.rows + kGroup - 1) / kGroup);
  parallel_for(control, samples_.size(), [&](std::size_t group) {
    const std::size_t begin = group * kGroup, end = std::min(begin + kGroup, calls.rows);
    std::vector<std::uint32_t>&listed = samples_[group], by_class(4 * n);
    listed.reserve((end - begin) * n);  // so that pointers into it stay valid
    for (std::size_t index = begin; index < end; ++index) {
      std::size_t sizes[4] = {};
      double sums[4] = {}, squares[4] = {};
      for (std::uint32_t i = 0; i < n; ++i) {
        const int call = calls[index][i];
        by_class[call * n + sizes[call]++] = i;
        sums[call] += trait[i];
        squares[call] += trait[i] * trait[i];
      }
      int order[4] = {0, 1, 2, kMissingCall};
      std::swap(order[0], order[std::max_element(sizes, sizes + 3) - sizes]);

      ScreenSnp& snp = snps_[index];
      const std::size_t start = listed.size();
      double count[3], sum[3], square[3];
      for (int c = 0; c < 3; ++c) {
        const std::uint32_t* members = by_class.data() + order[c + 1] * n;
        listed.insert(listed.end(), members, members + sizes[order[c + 1]]);
        snp.ends[c] = static_cast<std::uint32_t>(listed.size() - start);
        count[c] = static_cast<double>(sizes[order[c]]);
        sum[c] = sums[order[c]];
        square[c] = squares[order[c]];
      }
      snp.samples = listed.data() + start;
      snp.trait = scorer.screen_terms(count, sum, square);
    }
  });
}

}  // namespace causeqtl
