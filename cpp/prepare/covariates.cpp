#include "prepare/covariates.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace causeqtl {
namespace {

constexpr double kDependent = 1e-9;

}  // namespace

CovariateFit::CovariateFit(CovariateBasis basis, const std::vector<std::size_t>& absent,
                           std::vector<std::vector<double>> kept)
    : samples_(basis.columns), absent_(absent), kept_(std::move(kept)) {
  // The basis is orthonormal, so its Gram matrix is the identity less the absent samples' part.
  const auto absent_part = [&](const double* x, const double* y) {
    double sum = 0;
    for (const std::size_t i : absent_) sum += x[i] * y[i];
    return sum;
  };
  std::vector<double> products;
  for (std::size_t row = 0; row < basis.rows; ++row) {
    products.clear();
    for (const double* other : regressors_) products.push_back(-absent_part(basis[row], other));
    if (gram_.append(products.data(), 1 - absent_part(basis[row], basis[row]), kDependent)) {
      regressors_.push_back(basis[row]);
    }
  }
  covariate_count_ = regressors_.size();
  for (const std::vector<double>& regressor : kept_) {
    products.clear();
    for (const double* other : regressors_) {
      products.push_back(dot(regressor.data(), other, samples_));
    }
    const double square = dot(regressor.data(), regressor.data(), samples_);
    if (gram_.append(products.data(), square, kDependent * square)) {
      regressors_.push_back(regressor.data());
    }
  }
}

void CovariateFit::remove_from(double* values) const {
  for (const std::size_t i : absent_) values[i] = 0;
  std::vector<double> effects;
  for (const double* regressor : regressors_) effects.push_back(dot(regressor, values, samples_));
  gram_.solve(effects.data());
  for (std::size_t k = 0; k < covariate_count_; ++k) {
    const double effect = effects[k], *covariate = regressors_[k];
    for (std::size_t i = 0; i < samples_; ++i) values[i] -= effect * covariate[i];
  }
  for (const std::size_t i : absent_) values[i] = std::numeric_limits<double>::quiet_NaN();
}

void remove_covariates(MatrixView<double> values, CovariateBasis basis, const Control& control) {
  const CovariateFit complete(basis, {});
  parallel_for(control, values.rows, [&](std::size_t row) {
    std::vector<std::size_t> absent;
    for (std::size_t i = 0; i < values.columns; ++i) {
      if (std::isnan(values[row][i])) absent.push_back(i);
    }
    if (absent.empty()) {
      complete.remove_from(values[row]);
    } else {
      CovariateFit(basis, absent).remove_from(values[row]);
    }
  });
}

}  // namespace causeqtl
