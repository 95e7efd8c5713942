#include "npars/tiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/cholesky.hpp"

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
      trait_count_(measurements.trait_count),
      lanes_(genes.size()),
      places_(genes.size()),
      tiles_((genes.size() + width - 1) / width) {
  const std::size_t n = measurements.genes.columns;
  for (std::size_t t = 0; t < trait_count_; ++t) {
    const std::vector<double> trait = standardised(measurements.trait + t * n, n);
    traits_.insert(traits_.end(), trait.begin(), trait.end());
  }
  screen_traits_.assign(traits_.begin(), traits_.end());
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
    tile.storage.resize((6 * trait_count_ + n * (gaps ? 2 : 1)) * width / 16);
    float* totals = reinterpret_cast<float*>(tile.storage.data());
    float* values = totals + 6 * trait_count_ * width;
    float* present = gaps ? values + n * width : nullptr;
    tile.view = {values, present, totals};
    for (std::size_t lane = 0; lane < width && this->genes(index)[lane] >= 0; ++lane) {
      std::vector<double> gene =
                              standardised(measurements.genes[genes[this->genes(index)[lane]]], n),
                          seen(n, 1);
      for (std::size_t i = 0; i < n; ++i) {
        if (std::isnan(gene[i])) gene[i] = seen[i] = 0;
        values[i * width + lane] = static_cast<float>(gene[i]);
        if (present) present[i * width + lane] = static_cast<float>(seen[i]);
      }
      const double *e = gene.data(), sum = dot(e, seen.data(), n), square = dot(e, e, n);
      for (std::size_t t = 0; t < trait_count_; ++t) {
        const double* d = traits()[t];
        double sums[6] = {sum, square, dot(e, d, n)};
        for (std::size_t i = 0; present && i < n; ++i) {
          sums[3] += seen[i], sums[4] += seen[i] * d[i] * d[i], sums[5] += seen[i] * d[i];
        }
        for (int k = 0; k < 6; ++k)
          totals[(6 * t + k) * width + lane] = static_cast<float>(sums[k]);
      }
    }
  });
}

SnpBlock::SnpBlock(Calls calls, MatrixView<const double> traits, const TripletScorer& scorer,
                   const Control& control)
    : snps_(calls.rows), terms_(calls.rows * traits.rows) {
  constexpr std::size_t kGroup = 128;
  const std::size_t n = calls.columns;
  samples_.resize((calls.rows + kGroup - 1) / kGroup);
  parallel_for(control, samples_.size(), [&](std::size_t group) {
    const std::size_t begin = group * kGroup, end = std::min(begin + kGroup, calls.rows);
    std::vector<std::uint32_t>&listed = samples_[group], by_class(4 * n);
    listed.reserve((end - begin) * n);  // so that pointers into it stay valid
    for (std::size_t index = begin; index < end; ++index) {
      std::size_t sizes[4] = {};
      for (std::uint32_t i = 0; i < n; ++i) {
        const int call = calls[index][i];
        by_class[call * n + sizes[call]++] = i;
      }
      int order[4] = {0, 1, 2, kMissingCall};
      std::swap(order[0], order[std::max_element(sizes, sizes + 3) - sizes]);

      ScreenSnp& snp = snps_[index];
      const std::size_t start = listed.size();
      for (int c = 0; c < 3; ++c) {
        const std::uint32_t* members = by_class.data() + order[c + 1] * n;
        listed.insert(listed.end(), members, members + sizes[order[c + 1]]);
        snp.ends[c] = static_cast<std::uint32_t>(listed.size() - start);
      }
      snp.samples = listed.data() + start;
      snp.traits = terms_.data() + index * traits.rows;
      for (std::size_t t = 0; t < traits.rows; ++t) {
        // A standardised trait sums to 0, and its squares to n. The missing calls come last.
        double count[3], sum[4] = {}, square[4] = {static_cast<double>(n)};
        for (std::uint32_t c = 1, i = 0; c < 4; ++c) {
          double plain = 0, squared = 0;
          for (; i < snp.ends[c - 1]; ++i) {
            const double d = traits[t][snp.samples[i]];
            plain += d, squared += d * d;
          }
          sum[0] -= sum[c] = plain, square[0] -= square[c] = squared;
        }
        for (int c = 0; c < 3; ++c) count[c] = static_cast<double>(sizes[order[c]]);
        terms_[index * traits.rows + t] =
            scorer.screen_terms(count, {sum[0], sum[1], sum[2]}, {square[0], square[1], square[2]});
      }
    }
  });
}

}  // namespace causeqtl
