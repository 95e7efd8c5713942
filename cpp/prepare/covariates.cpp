#include "prepare/covariates.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace causeqtl {
namespace {

constexpr double kDependent = 1e-9;

}  // namespace

CovariateFit::CovariateFit(Covariates covariates, const std::vector<std::size_t>& absent,
                           std::vector<std::vector<double>> kept)
    : samples_(covariates.basis.columns),
      families_(covariates.families),
      absent_(absent),
      kept_(std::move(kept)) {
  const MatrixView<const double> basis = covariates.basis;
  if (families_) {
    family_sizes_.resize(*std::max_element(families_, families_ + samples_) + 1);
    for (std::size_t i = 0; i < samples_; ++i) ++family_sizes_[families_[i]];
    for (const std::size_t i : absent_) --family_sizes_[families_[i]];
    for (std::size_t row = 0; row < basis.rows; ++row) add_regressor(basis[row], 1);
  } else {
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
  }
  for (const std::vector<double>& regressor : kept_) {
    const double* values = regressor.data();
    if (add_regressor(values, dot(values, values, samples_))) uncentred_.push_back(values);
  }
}

bool CovariateFit::add_regressor(const double* values, double square_before_centring) {
  if (families_) {
    double* centred = centred_.emplace_back(values, values + samples_).data();
    remove_family_means(centred);
    values = centred;
  }
  std::vector<double> products;
  for (const double* other : regressors_) products.push_back(dot(values, other, samples_));
  const double square = dot(values, values, samples_);
  if (!gram_.append(products.data(), square, kDependent * square_before_centring)) return false;
  regressors_.push_back(values);
  return true;
}

void CovariateFit::remove_family_means(double* values) const {
  for (const std::size_t i : absent_) values[i] = 0;
  if (!families_) return;
  std::vector<double> sums(family_sizes_.size());
  for (std::size_t i = 0; i < samples_; ++i) sums[families_[i]] += values[i];
  for (std::size_t i = 0; i < samples_; ++i)
    values[i] -= sums[families_[i]] / family_sizes_[families_[i]];
  for (const std::size_t i : absent_) values[i] = 0;
}

void CovariateFit::remove_from(double* values) const {
  remove_family_means(values);
  std::vector<double> effects;
  for (const double* regressor : regressors_) effects.push_back(dot(regressor, values, samples_));
  gram_.solve(effects.data());
  const std::size_t covariate_count = regressors_.size() - uncentred_.size();
  for (std::size_t k = 0; k < covariate_count; ++k) {
    const double effect = effects[k], *covariate = regressors_[k];
    for (std::size_t i = 0; i < samples_; ++i) values[i] -= effect * covariate[i];
  }
  // What the kept regressors add to the families' means goes back in.
  for (std::size_t k = covariate_count; families_ && k < regressors_.size(); ++k) {
    const double *whole = uncentred_[k - covariate_count], *centred = regressors_[k];
    for (std::size_t i = 0; i < samples_; ++i) values[i] += effects[k] * (whole[i] - centred[i]);
  }
  for (const std::size_t i : absent_) values[i] = std::numeric_limits<double>::quiet_NaN();
}

void remove_covariates(MatrixView<double> values, Covariates covariates, const Control& control) {
  const CovariateFit complete(covariates, {});
  parallel_for(control, values.rows, [&](std::size_t row) {
    std::vector<std::size_t> absent;
    for (std::size_t i = 0; i < values.columns; ++i) {
      if (std::isnan(values[row][i])) absent.push_back(i);
    }
    if (absent.empty()) {
      complete.remove_from(values[row]);
    } else {
      CovariateFit(covariates, absent).remove_from(values[row]);
    }
  });
}

}  // namespace causeqtl
