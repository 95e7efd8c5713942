#include "prepare/ranks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace causeqtl {
namespace {

using Entry = std::pair<double, std::size_t>;

// Dealt into even buckets first, which leaves little to compare.
void sort_present(const double* row, std::size_t size, std::vector<Entry>& sorted) {
  static thread_local std::vector<std::size_t> ends;
  double lowest = INFINITY, highest = -INFINITY;
  for (std::size_t i = 0; i < size; ++i)
    lowest = std::min(lowest, row[i]), highest = std::max(highest, row[i]);  // these pass over NaN
  const double buckets = 2.0 * size, scale = buckets / (highest - lowest);
  const auto bucket = [&](double value) {
    return static_cast<std::size_t>(std::min(buckets, (value - lowest) * scale));
  };
  ends.assign(2 * size + 2, 0);
  for (std::size_t i = 0; i < size; ++i) {
    if (!std::isnan(row[i])) ++ends[bucket(row[i]) + 1];
  }
  const std::size_t fullest = *std::max_element(ends.begin(), ends.end());
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  sorted.resize(ends.back());
  for (std::size_t i = 0; i < size; ++i) {
    if (!std::isnan(row[i])) sorted[ends[bucket(row[i])]++] = {row[i], i};
  }
  if (fullest > 32) return std::sort(sorted.begin(), sorted.end());
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    for (std::size_t j = i; j && sorted[j].first < sorted[j - 1].first; --j)
      std::swap(sorted[j], sorted[j - 1]);
  }
}

}  // namespace

std::vector<double> rank_fractions(MatrixView<double> values, const double* scores,
                                   const Control& control) {
  std::vector<double> commonest(values.rows);
  parallel_for(control, values.rows, [&](std::size_t index) {
    double* row = values[index];
    static thread_local std::vector<Entry> sorted;
    sort_present(row, values.columns, sorted);
    const bool complete = sorted.size() == values.columns;
    std::size_t longest = 0;
    for (std::size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
      while (end < sorted.size() && sorted[end].first == sorted[begin].first) ++end;
      const double score = complete ? scores[begin + end] : (begin + end) / (2.0 * sorted.size());
      for (std::size_t i = begin; i < end; ++i) row[sorted[i].second] = score;
      longest = std::max(longest, end - begin);
    }
    commonest[index] = longest ? static_cast<double>(longest) / sorted.size() : 0;
  });
  return commonest;
}

}  // namespace causeqtl
