#include "common/values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace causeqtl {

double to_nine_decimals(double x) { return std::nearbyint(x * 1e9) / 1e9; }

std::size_t first_highest(const Values& values) {
  const double highest = *std::max_element(values.begin(), values.end());
  const auto ties = [&](double value) { return value >= highest - 1e-9; };
  return std::find_if(values.begin(), values.end(), ties) - values.begin();
}

Values exps(Values logs) {
  kernels().exp(logs.data(), logs.size());
  return logs;
}

Values logs(Values values) {
  kernels().log(values.data(), values.size());
  return values;
}

Values row_of(const double* row, std::size_t count) { return Values(row, row + count); }

double sum(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double shift_of(const double* logs, std::size_t count) {
  double highest = -kInfinity;
  for (std::size_t i = 0; i < count; ++i) highest = std::max(highest, logs[i]);
  return highest == -kInfinity ? 0 : highest;
}

double log_add(double first, double second) {
  if (first == second) return first + std::log(2.0);  // which holds for infinities too
  return std::max(first, second) + std::log1p(std::exp(-std::abs(first - second)));
}

double log_sum(Values logs) {
  const double shift = shift_of(logs.data(), logs.size());
  for (double& value : logs) value -= shift;
  return std::log(sum(exps(std::move(logs)))) + shift;
}

double log_mixed(double first, double second, double share_of_first) {
  return log_add(std::log(share_of_first) + first, std::log(1 - share_of_first) + second);
}

Values log_mixed(const Values& first, const Values& second, double share_of_first) {
  const double log_share = std::log(share_of_first), log_rest = std::log(1 - share_of_first);
  Values higher(first.size()), ratios(first.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    const double one = log_share + first[i], other = log_rest + second[i];
    higher[i] = std::max(one, other);
    ratios[i] = one == other ? 0 : -std::abs(one - other);
  }
  ratios = exps(std::move(ratios));
  for (double& ratio : ratios) ratio += 1;
  Values mixed = logs(std::move(ratios));
  for (std::size_t i = 0; i < mixed.size(); ++i) mixed[i] += higher[i];
  return mixed;
}

}  // namespace causeqtl
