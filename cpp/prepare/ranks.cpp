#include "prepare/ranks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace causeqtl {

std::vector<double> rank_fractions(MatrixView<double> values, const Control& control) {
  std::vector<double> commonest(values.rows);
  parallel_for(control, values.rows, [&](std::size_t index) {
    double* row = values[index];
    std::vector<std::pair<double, std::size_t>> sorted;
    sorted.reserve(values.columns);
    for (std::size_t i = 0; i < values.columns; ++i) {
      if (!std::isnan(row[i])) sorted.emplace_back(row[i], i);
    }
    std::sort(sorted.begin(), sorted.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    for (std::size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
      while (end < sorted.size() && sorted[end].first == sorted[begin].first) ++end;
      const double fraction = static_cast<double>(begin + end) / (2.0 * sorted.size());
      for (std::size_t i = begin; i < end; ++i) row[sorted[i].second] = fraction;
      commonest[index] =
          std::max(commonest[index], static_cast<double>(end - begin) / sorted.size());
    }
  });
  return commonest;
}

}  // namespace causeqtl
