// An owned matrix of doubles, and its products.
#pragma once

#include <cstddef>
#include <vector>

#include "common/control.hpp"
#include "common/matrix.hpp"

namespace causeqtl {

// Row-major. Rows start on cache lines and are padded with zeros, so kernels have no tails.
class Dense {
 public:
  Dense() = default;
  Dense(std::size_t rows, std::size_t columns)
      : rows_(rows),
        columns_(columns),
        stride_((columns + 7) / 8 * 8),
        lines_(rows * stride_ / 8) {}
  explicit Dense(MatrixView<const double> view);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t stride() const { return stride_; }
  double* operator[](std::size_t row) {
    return reinterpret_cast<double*>(lines_.data()) + row * stride_;
  }
  const double* operator[](std::size_t row) const {
    return reinterpret_cast<const double*>(lines_.data()) + row * stride_;
  }

  Dense transposed() const;
  Dense take_rows(const std::vector<int>& rows) const;
  Dense take_columns(const std::vector<std::size_t>& columns, double scale) const;

  // out[i] = (row `first` + i) . padded_row, where padded_row is a row of an equally wide Dense.
  void times(const double* padded_row, std::size_t first, std::size_t count, double* out) const;
  double row_times(std::size_t row, const double* padded_row) const;

 private:
  struct alignas(64) CacheLine {
    double values[8];
  };

  std::size_t rows_ = 0, columns_ = 0, stride_ = 0;
  std::vector<CacheLine> lines_;
};

// left times the transpose of right.
Dense row_products(const Dense& left, const Dense& right, const Control& control);

inline void add_scaled(double* to, double factor, const double* from, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) to[i] += factor * from[i];
}

}  // namespace causeqtl
