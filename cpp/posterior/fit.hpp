// Weights drawn for a chain's present network, and the residuals that they leave.
#pragma once

#include <vector>

#include "common/dense.hpp"
#include "posterior/state.hpp"

namespace causeqtl {

class Fit {
 public:
  explicit Fit(State& state);

  double weight(int source, int target) const;
  double variance(int gene) const { return variances_[gene]; }  // of one sample's residual
  const double* residual(int gene) const { return residuals_[gene]; }

  // What a regulator's targets say of its activity, `except` one of them. Returns its precision.
  double estimate_activity(int gene, std::vector<double>& estimate, int except = kNone) const;
  // Keeps the weights, so that the targets' residuals change.
  void set_activity(int gene, const std::vector<double>& activity, double mrna_weight);

 private:
  std::size_t slot(int source, int target) const;

  State& state_;
  std::vector<std::vector<double>> weights_;  // in the order of the parents
  std::vector<double> variances_;
  Dense residuals_;
  std::vector<double> change_;
};

}  // namespace causeqtl
