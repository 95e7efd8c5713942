#include "posterior/fit.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {

Fit::Fit(State& state)
    : state_(state),
      weights_(state.evidence.genes),
      variances_(state.evidence.genes),
      residuals_(state.evidence.genes, state.rows.columns()) {
  Sweep sweep;
  for (int gene = 0; gene < state.evidence.genes; ++gene) {
    const std::vector<int>& parents = state.graph.parents(gene);
    const int count = static_cast<int>(parents.size());
    state.regress(gene, sweep);
    variances_[gene] = sweep.rss(count) / std::max(state.evidence.samples - count, 1.0);
    // Each weight is drawn given those before it, which have left the regression by then.
    std::vector<double>& weights = weights_[gene];
    weights.assign(count, 0);
    state.rows.add_to(residuals_[gene], 1, state.mrna(gene));
    for (int k = 0; k < count; ++k) {
      if (!sweep.has(k)) continue;
      double mean = sweep.weight(count, k);
      for (int before = 0; before < k; ++before) mean -= weights[before] * sweep.weight(before, k);
      weights[k] = mean + state.random.normal() * std::sqrt(variances_[gene] * sweep.spread(k));
      sweep.toggle(k);
      state.rows.add_to(residuals_[gene], -weights[k], parents[k]);
    }
  }
}

std::size_t Fit::slot(int source, int target) const {
  const std::vector<int>& parents = state_.graph.parents(target);
  return std::find(parents.begin(), parents.end(), source) - parents.begin();
}

double Fit::weight(int source, int target) const { return weights_[target][slot(source, target)]; }

double Fit::estimate_activity(int gene, std::vector<double>& estimate, int except) const {
  estimate.assign(residuals_.columns(), 0);
  double precision = 1e-9;
  for (const int child : state_.graph.children(gene)) {
    if (child == except) continue;
    const double own = weight(gene, child), factor = own / variances_[child];
    add_scaled(estimate.data(), factor, residuals_[child], estimate.size());
    precision += own * factor;
  }
  for (double& value : estimate) value *= 1 / precision;
  state_.rows.add_to(estimate.data(), 1, gene);
  return precision;
}

void Fit::set_activity(int gene, const std::vector<double>& activity, double mrna_weight) {
  change_ = activity;
  state_.rows.add_to(change_.data(), -1, gene);
  const double length = std::max(state_.rows.set(gene, activity.data()), 1e-9);
  state_.mrna_weights[gene] = mrna_weight / length;
  for (const int child : state_.graph.children(gene)) {
    double& own = weights_[child][slot(gene, child)];
    add_scaled(residuals_[child], -own, change_.data(), change_.size());
    own *= length;
  }
}

}  // namespace causeqtl
