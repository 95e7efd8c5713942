#include "regression/lasso.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/cholesky.hpp"
#include "common/dense.hpp"

namespace causeqtl {
namespace {

constexpr double kTolerance = 1e-10;  // on the optimality conditions, relative to the largest c
constexpr int kSweepsPerNewtonStep = 3;
constexpr std::size_t kFewestAdmitted = 8;

}  // namespace

Lasso::Lasso(const Quadratic& problem, std::vector<double> weights, Control& control)
    : problem_(problem),
      weights_(std::move(weights)),
      control_(control),
      descent_(problem.size()),
      is_member_(problem.size()) {
  problem_.descent({}, descent_.data());
  for (const double c : descent_) tolerance_ = std::max(tolerance_, kTolerance * std::abs(c));
}

double Lasso::entry_penalty() {
  solve(std::numeric_limits<double>::max());  // fits the unpenalised variables
  last_penalty_ = 0;
  for (std::size_t j = 0; j < weights_.size(); ++j) {
    if (weights_[j] > 0)
      last_penalty_ = std::max(last_penalty_, std::abs(descent_[j]) / weights_[j]);
  }
  return last_penalty_;
}

void Lasso::set_weights(std::vector<double> weights) { weights_ = std::move(weights); }

double Lasso::threshold(std::size_t member, double penalty) const {
  const double weight = weights_[members_[member]];
  return weight == kExcluded ? kExcluded : penalty * weight;
}

void Lasso::solve(double penalty) {
  int sweeps_left = control_.most_sweeps();
  // The sequential strong rule guesses who will enter; the loop then checks everyone.
  admit(std::clamp(penalty - (last_penalty_ - penalty), penalty / 2, penalty));
  last_penalty_ = penalty;
  bool converged;
  do {
    converged = descend(penalty, sweeps_left);
    problem_.descent(coefficients(), descent_.data());
    for (std::size_t k = 0; k < members_.size(); ++k) member_descent_[k] = descent_[members_[k]];
  } while (converged && admit(penalty));
  if (!converged) control_.count_unconverged();
}

// Adds the worst violators, at most doubling the working set. Returns whether there were any.
bool Lasso::admit(double penalty) {
  std::vector<std::pair<float, int>> violators;  // in float, so that duplicates tie
  for (std::size_t j = 0; j < weights_.size(); ++j) {
    const double size = std::abs(descent_[j]);
    if (size > penalty * weights_[j] + tolerance_ && !is_member_[j]) {
      violators.emplace_back(static_cast<float>(-size / weights_[j]), static_cast<int>(j));
    }
  }
  const std::size_t count = std::min(violators.size(), std::max(kFewestAdmitted, members_.size()));
  std::partial_sort(violators.begin(), violators.begin() + count, violators.end());
  for (std::size_t v = 0; v < count; ++v) {
    const int variable = violators[v].second;
    std::vector<double> row;
    for (std::size_t k = 0; k < members_.size(); ++k) {
      gram_[k].push_back(row.emplace_back(problem_.entry(members_[k], variable)));
    }
    row.push_back(problem_.entry(variable, variable));
    gram_.push_back(std::move(row));
    members_.push_back(variable);
    is_member_[variable] = true;
    values_.push_back(0);
    member_descent_.push_back(descent_[variable]);
  }
  return count > 0;
}

void Lasso::move(std::size_t member, double value) {
  add_scaled(member_descent_.data(), values_[member] - value, gram_[member].data(), values_.size());
  values_[member] = value;
}

bool Lasso::descend(double penalty, int& sweeps_left) {
  for (int sweep = 1; sweeps_left-- > 0; ++sweep) {
    control_.stop_if_cancelled();
    bool moved = false;
    for (std::size_t k = 0; k < members_.size(); ++k) {
      const double curvature = gram_[k][k], limit = threshold(k, penalty);
      const double pull = member_descent_[k] + curvature * values_[k];
      const double excess = std::abs(pull) - limit;
      const double value = excess > tolerance_ ? std::copysign(excess, pull) / curvature : 0;
      if (value != 0 ? std::abs(value - values_[k]) * curvature <= tolerance_ : values_[k] == 0) {
        continue;
      }
      move(k, value);
      moved = true;
    }
    if (!moved) return true;
    if (sweep % kSweepsPerNewtonStep == 0) {
      while (newton_step(penalty)) control_.stop_if_cancelled();
    }
  }
  return false;
}

// Descent alone crawls when predictors are correlated. With the signs held, the objective is
// quadratic, so this goes straight to its minimum, or to where a coefficient reaches zero first.
// Returns whether it was stopped there.
bool Lasso::newton_step(double penalty) {
  std::vector<std::size_t> active;
  std::vector<double> step, products;
  double reach = 1;
  for (std::size_t k = 0; k < members_.size(); ++k) {
    if (values_[k] == 0) continue;
    const double slope = member_descent_[k] - std::copysign(threshold(k, penalty), values_[k]);
    bool independent = active.size() < factored_.size() && factored_[active.size()] == k;
    if (!independent) {
      factored_.resize(active.size());
      factor_.truncate(active.size());
      products.clear();
      for (const std::size_t other : active) products.push_back(gram_[k][other]);
      independent = factor_.append(products.data(), gram_[k][k], 1e-11 * gram_[k][k]);
      if (independent) factored_.push_back(k);
    }
    if (independent) {
      active.push_back(k);
      step.push_back(slope);
      continue;
    }
    // Trading k for the variables that determine it leaves the fit as it is, and the penalty
    // linear: follow that direction downhill until a coefficient vanishes.
    factor_.solve(products.data());
    const double gain = slope - dot(products.data(), step.data(), step.size());
    if (std::abs(gain) <= tolerance_) continue;
    for (std::size_t a = 0; a < active.size(); ++a) step[a] = -gain * products[a];
    active.push_back(k);
    step.push_back(gain);
    reach = kExcluded;
    break;
  }
  if (reach == 1) {
    factored_.resize(active.size());
    factor_.truncate(active.size());
    factor_.solve(step.data());
  }

  std::size_t blocking = active.size();
  for (std::size_t a = 0; a < active.size(); ++a) {
    const double to_zero = -values_[active[a]] / step[a];
    if (to_zero > 0 && to_zero < reach && weights_[members_[active[a]]] > 0) {
      reach = to_zero, blocking = a;
    }
  }
  if (reach == kExcluded) return false;
  for (std::size_t a = 0; a < active.size(); ++a) {
    move(active[a], a == blocking ? 0 : values_[active[a]] + reach * step[a]);
  }
  return blocking < active.size();
}

Terms Lasso::coefficients() const {
  Terms terms;
  for (std::size_t k = 0; k < members_.size(); ++k) {
    if (values_[k] != 0) terms.push_back({members_[k], values_[k]});
  }
  return terms;
}

}  // namespace causeqtl
