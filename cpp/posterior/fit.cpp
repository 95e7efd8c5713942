#include "posterior/fit.hpp"

#include <algorithm>
#include <cmath>

namespace causeqtl {

Fit::Fit(State& state)
    : state_(state),
      first_targets_{0},
      variances_(state.evidence.genes),
      residuals_(state.evidence.genes, state.rows.columns()) {
  for (int gene = 0; gene < state.evidence.genes; ++gene)
    first_targets_.push_back(first_targets_.back() + state.graph.children(gene).size());
  targets_.resize(first_targets_.back());
  std::vector<std::size_t> next_targets = first_targets_;
  Sweep sweep;
  std::vector<double> weights;
  for (int gene = 0; gene < state.evidence.genes; ++gene) {
    const std::vector<int>& parents = state.graph.parents(gene);
    const int count = static_cast<int>(parents.size());
    state.regress(gene, sweep);
    variances_[gene] = sweep.rss(count) / std::max(state.evidence.samples - count, 1.0);
    // Each weight is drawn given those before it, which have left the regression by then.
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
    for (int k = 0; k < count; ++k) {
      if (parents[k] < state.evidence.genes)
        targets_[next_targets[parents[k]]++] = {gene, weights[k]};
    }
  }
}

double Fit::estimate_activity(int gene, std::vector<double>& estimate, int except) const {
  estimate.assign(residuals_.columns(), 0);
  double precision = 1e-9;
  for (const auto& [child, weight] : targets(gene)) {
    if (child == except) continue;
    const double factor = weight / variances_[child];
    add_scaled(estimate.data(), factor, residuals_[child], estimate.size());
    precision += weight * factor;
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
  for (std::size_t i = first_targets_[gene]; i < first_targets_[gene + 1]; ++i) {
    auto& [child, weight] = targets_[i];
    add_scaled(residuals_[child], -weight, change_.data(), change_.size());
    weight *= length;
  }
}

}  // namespace causeqtl
