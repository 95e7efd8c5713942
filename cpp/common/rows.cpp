#include "common/rows.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {
namespace {

// So many right rows stay in the fastest cache while the left ones pass.
std::size_t rows_at_once(std::size_t length) {
  return std::max<std::size_t>(2048 / std::max<std::size_t>(length, 1) / 4, 1) * 4;
}

}  // namespace

RowList rows_of(const Dense& matrix) {
  RowList rows(matrix.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = matrix[row];
  return rows;
}

RowList rows_of(MatrixView<const double> matrix) {
  RowList rows(matrix.rows);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = matrix[row];
  return rows;
}

RowList joined(RowList first, const RowList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Dense copy_of(const RowList& rows, std::size_t columns) {
  Dense copy(rows.size(), columns);
  for (std::size_t row = 0; row < rows.size(); ++row) std::copy_n(rows[row], columns, copy[row]);
  return copy;
}

Dense products(const Dense& left, const Dense& right) {
  Dense result(left.rows(), right.rows());
  if (!left.rows() || !left.columns()) return result;
  const std::size_t step = rows_at_once(right.stride());
  for (std::size_t first = 0; first < right.rows(); first += step) {
    active_path().products(left[0], left.rows(), right[first], std::min(step, right.rows() - first),
                           right.stride(), result[0] + first, result.stride());
  }
  return result;
}

Dense products(const Dense& few, MatrixView<const double> many) {
  const std::size_t length = many.columns, whole = length / 8 * 8;
  if (!whole) return products(few, Dense(many));
  Dense result(few.rows(), many.rows);
  if (!few.rows()) return result;
  // The many rows are not padded, so the kernel reads the end of each as its last whole eight.
  Dense aligned_at_end(few.rows(), length);
  for (std::size_t row = 0; row < few.rows(); ++row) {
    std::copy_n(few[row], whole, aligned_at_end[row]);
    std::copy_backward(few[row] + whole, few[row] + length, aligned_at_end[row] + few.stride());
  }
  const std::size_t step = rows_at_once(length);
  for (std::size_t first = 0; first < many.rows; first += step) {
    active_path().products(aligned_at_end[0], few.rows(), many[first],
                           std::min(step, many.rows - first), length, result[0] + first,
                           result.stride());
  }
  return result;
}

Dense combinations(const Dense& factors, const RowList& rows, std::size_t columns) {
  constexpr std::size_t kRows = 24, kColumns = 128;  // of a tile that stays in the fastest cache
  Dense result(factors.rows(), columns);
  const double* tile[kRows];
  for (std::size_t top = 0; top < rows.size(); top += kRows) {
    const std::size_t height = std::min(kRows, rows.size() - top);
    for (std::size_t first = 0; first < columns; first += kColumns) {
      for (std::size_t row = 0; row < height; ++row) tile[row] = rows[top + row] + first;
      for (std::size_t row = 0; row < factors.rows(); ++row) {
        kernels().combine(factors[row] + top, tile, height, std::min(kColumns, columns - first),
                          result[row] + first);
      }
    }
  }
  return result;
}

Dense unit_rows(Dense rows) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const double squares = inner(rows[row], rows[row], rows.stride());
    const double scale = squares > 0 ? 1 / std::sqrt(squares) : 1;
    for (std::size_t i = 0; i < rows.columns(); ++i) rows[row][i] *= scale;
  }
  return rows;
}

Dense residuals(Dense rows, const Dense& directions) {
  Dense slopes = products(rows, directions);
  const RowList list = rows_of(directions);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t k = 0; k < list.size(); ++k) slopes[row][k] = -slopes[row][k];
    kernels().combine(slopes[row], list.data(), list.size(), rows.stride(), rows[row]);
  }
  return rows;
}

Dense orthonormal(Dense rows, std::size_t width, std::size_t rank, const Dense& held,
                  double negligible) {
  const std::size_t runs = width ? rows.rows() / width : 0, stride = rows.stride();
  Dense bases(runs * rank, rows.columns());
  for (std::size_t run = 0; run < runs; ++run) {
    double* first = rows[run * width];
    const double floor = negligible * inner(first, first, width * stride);
    const std::size_t made =
        kernels().orthonormalise({first, width, stride}, held[0], held.rows(), rank, floor);
    std::copy_n(first, made * stride, bases[run * rank]);
  }
  return bases;
}

}  // namespace causeqtl
