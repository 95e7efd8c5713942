#include "common/fixed_rows.hpp"

#include "common/cholesky.hpp"

namespace causeqtl {
namespace {

std::size_t total_rows(const std::vector<MatrixView<const double>>& parts) {
  std::size_t rows = 0;
  for (const auto& part : parts) rows += part.rows;
  return rows;
}

// To the nearest, by a sum that vectorises everywhere.
std::int16_t rounded(double value) {
  return static_cast<std::int16_t>(static_cast<int>(value + 32768.5) - 32768);
}

}  // namespace

FixedRows::FixedRows(const std::vector<MatrixView<const double>>& parts)
    : FixedRows(total_rows(parts), parts.at(0).columns) {
  std::size_t next = 0;
  for (const auto& part : parts) {
    for (std::size_t row = 0; row < part.rows; ++row) set(next++, part[row]);
  }
}

double FixedRows::set(std::size_t row, const double* values) {
  const double length = std::sqrt(dot(values, values, columns_));
  const double factor = length > 1e-12 ? kFixedOne / length : 0;
  std::int16_t* to = at(row);
  for (std::size_t i = 0; i < columns_; ++i) to[i] = rounded(values[i] * factor);
  return length;
}

void FixedRows::add_to(double* values, double factor, std::size_t row) const {
  const std::int16_t* from = (*this)[row];
  factor /= kFixedOne;
  for (std::size_t i = 0; i < columns_; ++i) values[i] += factor * from[i];
}

void FixedRows::products(const std::int16_t* probe, const int* chosen, std::size_t count,
                         double* out) const {
  constexpr std::size_t kAtOnce = 64;
  std::int32_t sums[kAtOnce];
  for (std::size_t first = 0; first < count; first += kAtOnce) {
    const std::size_t some = std::min(kAtOnce, count - first);
    active_path().fixed_point->gather(probe, (*this)[0], stride_, chosen + first, some, sums);
    for (std::size_t i = 0; i < some; ++i) out[first + i] = sums[i] * (1 / kFixedProduct);
  }
}

Panel::Panel(const FixedRows& rows, std::size_t first, std::size_t count,
             const std::vector<double>& weights)
    : first_(first),
      count_(count),
      pairs_((rows.columns() + 1) / 2),
      lines_((count + kPanelWidth - 1) / kPanelWidth * pairs_) {
  for (std::size_t row = 0; row < count; ++row) {
    const std::int16_t* from = rows[first + row];
    Line* lines = &lines_[row / kPanelWidth * pairs_];
    const double weight = weights.empty() ? 1 : weights[row];
    for (std::size_t i = 0; i < 2 * pairs_; ++i)
      lines[i / 2].values[row % kPanelWidth * 2 + i % 2] = rounded(from[i] * weight);
  }
}

}  // namespace causeqtl
