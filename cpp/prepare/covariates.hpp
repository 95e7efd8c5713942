// Least-squares removal of covariates, on whichever samples a variable has.
#pragma once

#include <cstddef>
#include <vector>

#include "common/cholesky.hpp"
#include "common/control.hpp"
#include "common/matrix.hpp"

namespace causeqtl {

// Orthonormal rows that span the intercept and the covariates, over all samples.
using CovariateBasis = MatrixView<const double>;

class CovariateFit {
 public:
  // Fits on the samples not in `absent`. The `kept` regressors, zero at the absent samples, are
  // estimated together with the covariates, but their effects stay in the data. Where one cannot
  // be told from the covariates, the covariates take the effect.
  CovariateFit(CovariateBasis basis, const std::vector<std::size_t>& absent,
               std::vector<std::vector<double>> kept = {});

  // Subtracts the covariates' effects in place. Absent samples become NaN.
  void remove_from(double* values) const;

 private:
  std::size_t samples_;
  std::vector<std::size_t> absent_;
  std::vector<std::vector<double>> kept_;
  std::vector<const double*> regressors_;  // the independent ones, covariates first
  std::size_t covariate_count_ = 0;
  Cholesky gram_;
};

// Replaces each row by its residuals, fitted on the samples where it is not NaN.
void remove_covariates(MatrixView<double> values, CovariateBasis basis, const Control& control);

}  // namespace causeqtl
