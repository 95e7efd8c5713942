#include "common/dense.hpp"

#include <algorithm>

#include "common/vector_path.hpp"

namespace causeqtl {

Dense::Dense(MatrixView<const double> view) : Dense(view.rows, view.columns) {
  for (std::size_t row = 0; row < rows_; ++row) std::copy_n(view[row], columns_, (*this)[row]);
}

Dense Dense::transposed() const {
  constexpr std::size_t kBand = 8;
  Dense result(columns_, rows_);
  for (std::size_t first = 0; first < rows_; first += kBand) {
    const std::size_t end = std::min(first + kBand, rows_);
    for (std::size_t j = 0; j < columns_; ++j) {
      for (std::size_t i = first; i < end; ++i) result[j][i] = (*this)[i][j];
    }
  }
  return result;
}

Dense Dense::take_rows(const std::vector<int>& rows) const {
  Dense result(rows.size(), columns_);
  for (std::size_t i = 0; i < rows.size(); ++i) std::copy_n((*this)[rows[i]], columns_, result[i]);
  return result;
}

Dense Dense::take_columns(const std::vector<std::size_t>& columns, double scale) const {
  Dense result(rows_, columns.size());
  for (std::size_t i = 0; i < rows_; ++i) {
    for (std::size_t j = 0; j < columns.size(); ++j) result[i][j] = (*this)[i][columns[j]] * scale;
  }
  return result;
}

void Dense::times(const double* padded_row, std::size_t first, std::size_t count,
                  double* out) const {
  active_path().products(padded_row, 1, (*this)[first], count, stride_, out, 0);
}

double Dense::row_times(std::size_t row, const double* padded_row) const {
  double product;
  times(padded_row, row, 1, &product);
  return product;
}

Dense row_products(const Dense& left, const Dense& right, const Control& control) {
  constexpr std::size_t kBlock = 64;
  const bool symmetric = &left == &right;
  const std::size_t down = (left.rows() + kBlock - 1) / kBlock;
  const std::size_t across = (right.rows() + kBlock - 1) / kBlock;
  Dense result(left.rows(), right.rows());
  parallel_for(control, down * across, [&](std::size_t block) {
    const std::size_t top = block / across * kBlock, first = block % across * kBlock;
    if (symmetric && first < top) return;
    const std::size_t height = std::min(kBlock, left.rows() - top);
    const std::size_t width = std::min(kBlock, right.rows() - first);
    active_path().products(left[top], height, right[first], width, left.stride(),
                           result[top] + first, result.stride());
    if (!symmetric || first == top) return;
    for (std::size_t j = first; j < first + width; ++j) {
      for (std::size_t i = top; i < top + height; ++i) result[j][i] = result[i][j];
    }
  });
  return result;
}

}  // namespace causeqtl
