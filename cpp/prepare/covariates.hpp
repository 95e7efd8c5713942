// Least-squares removal of covariates, on whichever samples a variable has.
#pragma once

#include <cstddef>
#include <vector>

#include "common/cholesky.hpp"
#include "common/control.hpp"
#include "common/matrix.hpp"

namespace causeqtl {

// Families get a mean each. They are no rows of the basis, whose cost grows as its size cubed.
struct Covariates {
  // Orthonormal rows over all samples. They span the intercept, unless there are families.
  MatrixView<const double> basis;
  const std::ptrdiff_t* families = nullptr;  // numbered from 0, for each sample

  bool beyond_intercept() const { return families || basis.rows > 1; }
};

class CovariateFit {
 public:
  // Fits on the samples not in `absent`. The `kept` regressors, zero at the absent samples, are
  // estimated together with the covariates, but their effects stay in the data. Where one cannot
  // be told from the covariates, the covariates take the effect.
  CovariateFit(Covariates covariates, const std::vector<std::size_t>& absent,
               std::vector<std::vector<double>> kept = {});

  // Subtracts the covariates' effects in place. Absent samples become NaN.
  void remove_from(double* values) const;

 private:
  // Leaves the absent samples zero.
  void remove_family_means(double* values) const;
  // Unless the earlier regressors explain it.
  bool add_regressor(const double* values, double square_before_centring);

  std::size_t samples_;
  const std::ptrdiff_t* families_;
  std::vector<std::size_t> absent_;
  std::vector<double> family_sizes_;
  std::vector<std::vector<double>> kept_, centred_;
  std::vector<const double*> regressors_;  // the independent ones, covariates first
  std::vector<const double*> uncentred_;   // of the kept ones among those
  Cholesky gram_;
};

// Replaces each row by its residuals, fitted on the samples where it is not NaN.
void remove_covariates(MatrixView<double> values, Covariates covariates, const Control& control);

}  // namespace causeqtl
