// Regressions among a few variables, as predictors enter and leave: Goodnight's sweep operator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "common/fixed_rows.hpp"

namespace causeqtl {

// With less of its variance left, a predictor is a copy of the others; and no fit leaves less.
constexpr double kLeastVariance = 1e-5;

class Sweep {
 public:
  // Starts from the Gram matrix of these rows, with no predictor.
  void reset(const FixedRows& rows, const std::vector<int>& members);
  void reset(std::vector<double> gram, int size);

  int size() const { return size_; }
  double operator()(int row, int column) const { return cells_[row * size_ + column]; }
  bool has(int predictor) const { return entered_[predictor]; }
  bool can_toggle(int predictor) const {
    return has(predictor) || (*this)(predictor, predictor) > kLeastVariance;
  }
  void toggle(int predictor);

  double rss(int response) const { return std::max((*this)(response, response), kLeastVariance); }
  double rss_if_toggled(int response, int predictor) const {
    const double shared = (*this)(predictor, response);
    return std::max((*this)(response, response) - shared * shared / (*this)(predictor, predictor),
                    kLeastVariance);
  }
  double weight(int response, int predictor) const { return (*this)(predictor, response); }
  // The variance of that weight, over the variance of one sample's noise.
  double spread(int predictor) const { return -(*this)(predictor, predictor); }

  // Toggles predictors while one gains. Each costs its price in log likelihood; one with an
  // infinite price is left as it is. Returns the log likelihood less the prices of those entered.
  double select(int response, double samples, const std::vector<double>& prices);

 private:
  int size_ = 0;
  std::vector<double> cells_;
  std::vector<char> entered_;
};

}  // namespace causeqtl
