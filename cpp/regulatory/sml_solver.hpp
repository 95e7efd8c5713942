// Minimises, over B with a zero diagonal and with each gene's eQTL effects profiled out,
//   -ln|det(I - B)| + sum_i (mean squared residual of gene i) / (2 variance_i)
//                   + penalty * sum_ij |B_ij| / |start_ij|
// one row at a time (Cai, Bazerque and Giannakis 2013).
#pragma once

#include <cstddef>
#include <vector>

#include "common/cholesky.hpp"
#include "regression/gene_regression.hpp"
#include "regression/tuning.hpp"

namespace causeqtl {

// What stays fixed along the path.
class SmlProblem {
 public:
  SmlProblem(const Split& split, const SnpLists& eqtls, const Dense& start,
             const std::vector<double>& variances, const Control& control);

  int genes() const { return static_cast<int>(variances_.size()); }
  double variance(int gene) const { return variances_[gene]; }
  double weight(int gene, int source) const;
  // The covariance of two genes given the eQTLs of `gene`, over its variance.
  double entry(int gene, int i, int j) const;
  // How steeply the squared-error part falls along each coefficient of the row.
  void descent(int gene, const Terms& row, double* out) const;
  // The row with the gene's least-squares eQTL effects, as terms of regression(gene).
  Terms with_eqtl_effects(int gene, const Terms& row) const;
  const GeneRegression& regression(int gene) const { return regressions_[gene]; }

 private:
  struct Eqtls {
    Cholesky gram;
    std::vector<int> variables;
    Dense whitened;  // covariances with all genes, a row for each independent eQTL
  };

  const Split& split_;
  const Dense& start_;
  const std::vector<double>& variances_;
  std::vector<GeneRegression> regressions_;
  std::vector<Eqtls> eqtls_;
};

class SmlSolver {
 public:
  // It has converged when no coefficient's step, squared and times its curvature, reaches
  // `tolerance`.
  SmlSolver(const SmlProblem& problem, double tolerance, Control& control);

  // The lowest penalty at which B = 0 is stationary.
  double entry_penalty() const;
  // Updates every row once; with `screen`, zero coefficients may enter. Returns the largest such
  // gain.
  double sweep(double penalty, bool screen);
  // Counts a failure to converge in the Control.
  void solve(double penalty);
  // The same edges without the penalty.
  SmlSolver refitted() const;

  const std::vector<Terms>& rows() const { return rows_; }
  double log_determinant() const { return log_determinant_; }

 private:
  bool settle(double penalty, int& sweeps_left);
  void admit(int gene, double penalty, Terms& row) const;
  double update_row(int gene, double penalty, bool screen);
  void update_inverse(int gene, const Terms& change, double determinant_ratio);

  const SmlProblem& problem_;
  double tolerance_;
  Control& control_;
  std::vector<Terms> rows_;
  Dense effects_;  // the transpose of (I - B)^-1: row i is gene i's total effect on each gene
  double log_determinant_ = 0;
};

}  // namespace causeqtl
