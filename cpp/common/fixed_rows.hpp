// Rows of at most unit length in 16-bit fixed point, and the search for their largest products.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "common/matrix.hpp"
#include "common/vector_path.hpp"

namespace causeqtl {

// What stands for 1. It leaves room for the rounding of a million samples.
constexpr double kFixedOne = 32000, kFixedProduct = kFixedOne * kFixedOne;

class FixedRows {
 public:
  FixedRows(std::size_t rows, std::size_t columns)
      : rows_(rows),
        columns_(columns),
        stride_((columns + kFixedPadding - 1) / kFixedPadding * kFixedPadding),
        lines_(rows * stride_ / kFixedPadding) {}
  explicit FixedRows(const std::vector<MatrixView<const double>>& parts);  // stacked

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t stride() const { return stride_; }
  const std::int16_t* operator[](std::size_t row) const {
    return reinterpret_cast<const std::int16_t*>(lines_.data()) + row * stride_;
  }

  // Scales the values to unit length, or leaves zeros. Returns the length that they had.
  double set(std::size_t row, const double* values);
  void copy(std::size_t row, const std::int16_t* from) { std::copy_n(from, stride_, at(row)); }
  void add_to(double* values, double factor, std::size_t row) const;
  void products(const std::int16_t* probe, const int* chosen, std::size_t count, double* out) const;
  double product(const std::int16_t* probe, int row) const {
    double out;
    products(probe, &row, 1, &out);
    return out;
  }

 private:
  struct alignas(64) CacheLine {
    std::int16_t values[kFixedPadding];
  };
  std::int16_t* at(std::size_t row) {
    return reinterpret_cast<std::int16_t*>(lines_.data()) + row * stride_;
  }

  std::size_t rows_, columns_, stride_;
  std::vector<CacheLine> lines_;
};

// Some of the rows, laid out to be multiplied with many probes.
class Panel {
 public:
  // Each is multiplied by its weight in (0, 1], if there are weights.
  Panel(const FixedRows& rows, std::size_t first, std::size_t count,
        const std::vector<double>& weights = {});

  // Calls visit(probe, row, product) where the product's size exceeds floors[probe], which the
  // visit may raise. Each probe meets the rows in their order.
  template <class Visit>
  void search(const FixedRows& probes, std::size_t first, std::size_t count, std::int32_t* floors,
              const Visit& visit) const {
    StrongKernel* const strong = active_path().fixed_point->strong;
    std::vector<Hit> hits(kProbesAtOnce * kPanelWidth);
    for (std::size_t start = first; start < first + count; start += kProbesAtOnce) {
      const std::size_t some = std::min(kProbesAtOnce, first + count - start);
      for (std::size_t block = 0; block * kPanelWidth < count_; ++block) {
        const std::size_t found = strong(probes[start], some, probes.stride(), floors + start,
                                         lines_[block * pairs_].values, pairs_, hits.data());
        for (std::size_t i = 0; i < found; ++i)
          visit(start + hits[i].probe, first_ + block * kPanelWidth + hits[i].row, hits[i].product);
      }
    }
  }

  static constexpr std::size_t kProbesAtOnce = 64;

 private:
  struct alignas(64) Line {
    std::int16_t values[2 * kPanelWidth];
  };
  std::size_t first_, count_, pairs_;
  std::vector<Line> lines_;
};

}  // namespace causeqtl
