// Weights drawn for a chain's present network, and the residuals that they leave.
#pragma once

#include <vector>

#include "common/dense.hpp"
#include "posterior/state.hpp"

namespace causeqtl {

class Fit {
 public:
  explicit Fit(State& state);

  struct Target {
    int gene;
    double weight;
  };
  struct Targets {
    const Target *first, *last;
    const Target* begin() const { return first; }
    const Target* end() const { return last; }
  };
  Targets targets(int gene) const {
    return {targets_.data() + first_targets_[gene], targets_.data() + first_targets_[gene + 1]};
  }
  double variance(int gene) const { return variances_[gene]; }  // of one sample's residual
  const double* residual(int gene) const { return residuals_[gene]; }

  // What a regulator's targets say of its activity, `except` one of them. Returns its precision.
  double estimate_activity(int gene, std::vector<double>& estimate, int except = kNone) const;
  // Keeps the weights, so that the targets' residuals change.
  void set_activity(int gene, const std::vector<double>& activity, double mrna_weight);

 private:
  State& state_;
  std::vector<std::size_t> first_targets_;  // where each gene's are in `targets_`, and then its end
  std::vector<Target> targets_;
  std::vector<double> variances_;
  Dense residuals_;
  std::vector<double> change_;
};

}  // namespace causeqtl
