#include "posterior/unknown.hpp"

#include <algorithm>
#include <cmath>

#include "posterior/signal.hpp"

namespace causeqtl {
namespace {

constexpr double kLogTwoPi = 1.8378770664093453;

// The log density of a further correlation like these, if they are normal: Student's t. They vary
// at least as much as estimates from so many samples do.
double log_predictive_density(const std::vector<double>& correlations, double next,
                              double samples) {
  const double count = static_cast<double>(correlations.size());
  const double freedom = count - 1;
  double mean = 0;
  for (const double correlation : correlations) mean += correlation / count;
  double variance = 0;
  for (const double correlation : correlations)
    variance += (correlation - mean) * (correlation - mean) / freedom;
  const double sampling_variance = (1 - mean * mean) * (1 - mean * mean) / samples;
  variance = std::max(variance, sampling_variance) * (1 + 1 / count);
  // A series gives the normalising constant, within 0.001 from four degrees of freedom up.
  const double log_constant = -(kLogTwoPi + std::log(variance)) / 2 - 1 / (4 * freedom);
  return log_constant - count / 2 * std::log1p((next - mean) * (next - mean) / variance / freedom);
}

// The two accounts of one hub. Their variables are the pool of the hub's parents, its mRNA, and
// its signal, which has unit length.
class Accounts {
 public:
  Accounts(State& state, Fit& fit, int hub, const std::vector<double>& estimate, double precision)
      : state_(state),
        fit_(fit),
        hub_(hub),
        samples_(state.evidence.samples),
        pool_(pool_of(state, {hub})),
        of_mrna_(static_cast<int>(pool_.size())),
        of_signal_(of_mrna_ + 1),
        signal_(1, estimate.size()) {
    length_ = signal_.set(0, estimate.data());
    noise_ = samples_ / precision / (length_ * length_);
    std::vector<int> members = pool_;
    members.push_back(state.mrna(hub));
    start_ = with_signal(state, members, signal_[0]);
  }

  // The mRNA follows its parents, and the signal follows the mRNA.
  double score_as_regulator() const {
    Sweep family = start_;
    const double family_score = choose_parents(family);
    return family_score + signal_score(state_, start_, family, pool_, hub_);
  }

  // An unknown regulator follows its inputs, and both the signal and the mRNA follow it.
  double score_as_target(double odds_of_unknown) {
    inputs_ = start_;
    const double inputs_score = choose_inputs();
    const double unexplained = std::max(inputs_.rss(of_signal_) - noise_, kLeastVariance);
    const double reliability = unexplained / (unexplained + noise_);
    uncertainty_ = unexplained * (1 - reliability);

    // The expected activity is the signal, shrunk towards what the inputs predict.
    std::vector<Combination> variables(start_.size(), Combination(start_.size()));
    for (int i = 0; i <= of_mrna_; ++i) {
      variables[i][i] = 1;
      if (inputs_.has(i))
        variables[of_signal_][i] = (1 - reliability) * inputs_.weight(of_signal_, i);
    }
    variables[of_signal_][of_signal_] = reliability;
    expected_ = variables[of_signal_];
    family_ = combined(start_, variables);
    activity_variance_ = family_(of_signal_, of_signal_) + uncertainty_;
    if (!family_.can_toggle(of_signal_)) return -INFINITY;  // the targets have nothing in common
    family_.toggle(of_signal_);
    const double family_score = choose_parents(family_);
    return inputs_score + family_score + log_prior_odds(odds_of_unknown);
  }

  // Takes the account of score_as_target, and draws the activity given the signal and the mRNA.
  void make_regulator_unknown() {
    const double slope = family_.weight(of_mrna_, of_signal_);
    const double of_residual = slope * uncertainty_ / family_.rss(of_mrna_);
    const double of_expected = 1 - of_residual * slope;
    const double spread = std::sqrt(uncertainty_ * std::max(of_expected, 0.0) / samples_);
    std::vector<double> activity(signal_.columns());
    for (double& value : activity) value = spread * state_.random.normal();
    signal_.add_to(activity.data(), of_expected * expected_[of_signal_], 0);
    state_.rows.add_to(activity.data(), of_residual, state_.mrna(hub_));

    UnknownRegulator regulator;
    for (int i = 0; i < of_mrna_; ++i) {
      if (inputs_.has(i)) {
        regulator.inputs.push_back(pool_[i]);
        state_.rows.add_to(activity.data(), of_expected * expected_[i], pool_[i]);
      }
      if (family_.has(i)) {
        regulator.parents_of_stand_in.push_back(pool_[i]);
        state_.rows.add_to(activity.data(), -of_residual * family_.weight(of_mrna_, i), pool_[i]);
      }
    }
    state_.unknown_regulators[hub_] = std::move(regulator);
    for (double& value : activity) value *= length_;
    fit_.set_activity(hub_, activity,
                      std::max(length_ * start_(of_mrna_, of_signal_), kLeastMrnaWeight));
  }

 private:
  double choose_parents(Sweep& family) const {
    std::vector<double> prices(family.size(), INFINITY);
    for (int i = 0; i < of_mrna_; ++i) {
      const bool is_given = state_.is_given(pool_[i], hub_);
      if (!is_given && !state_.may_regulate(pool_[i], hub_)) continue;
      if (family.can_toggle(i)) family.toggle(i);
      if (!is_given) prices[i] = state_.price(pool_[i], hub_);
    }
    return family.select(of_mrna_, samples_, prices);
  }

  // The hub's local variant is as distant as any other to an unknown regulator.
  double choose_inputs() {
    std::vector<double> prices(inputs_.size(), INFINITY);
    for (int i = 0; i < of_mrna_; ++i) {
      if (inputs_.can_toggle(i)) inputs_.toggle(i);
      prices[i] = state_.price_with(pool_[i], state_.targets(pool_[i]));
    }
    return inputs_.select(of_signal_, samples_, prices);
  }

  // The hub's correlation with the unknown regulator, beyond its other parents.
  double closeness() const {
    const double slope = family_.weight(of_mrna_, of_signal_);
    const double explained = slope * slope * activity_variance_;
    const double noise = std::max(family_.rss(of_mrna_) - slope * slope * uncertainty_, 0.0);
    return std::sqrt(explained / (explained + noise));
  }

  // As the regulator, the hub's mRNA is the whole activity, or else its squared closeness may be
  // anything from 0 to 1. The two are equally likely, as in the prior of an unmeasured part.
  double log_density_as_regulator(double of_hub) const {
    const double slope = family_.weight(of_mrna_, of_signal_);
    const double rss = family_.rss(of_mrna_);
    const double variance = rss + slope * slope * (activity_variance_ - uncertainty_);
    const double standard_error = rss / variance / std::sqrt(samples_);
    const double shortfall = (1 - of_hub) / standard_error;
    const double if_whole = 2 * std::exp(-(kLogTwoPi + shortfall * shortfall) / 2) / standard_error;
    return std::log((if_whole + 2 * of_hub) / 2);
  }

  // As a target, the hub should be about as close to the activity as the other targets are.
  double log_prior_odds(double odds_of_unknown) const {
    std::vector<double> of_targets;
    for (const auto& [target, weight] : fit_.targets(hub_)) {
      const double variance = weight * weight + samples_ * fit_.variance(target);
      of_targets.push_back(std::abs(weight) / std::sqrt(variance));
    }
    const double of_hub = closeness();
    // A measured regulator could be any member of the module, so the hub has only a share of it.
    const double members = static_cast<double>(of_targets.size()) + 1;
    return std::log(odds_of_unknown * members) +
           log_predictive_density(of_targets, of_hub, samples_) - log_density_as_regulator(of_hub);
  }

  State& state_;
  Fit& fit_;
  int hub_;
  double samples_;
  std::vector<int> pool_;
  int of_mrna_, of_signal_;  // their places among the variables
  FixedRows signal_;
  double length_;  // that the signal had
  double noise_;   // the share of the signal that is the targets' noise
  Sweep start_;

  // The account of the hub as a target.
  Sweep inputs_;                  // the signal's regression on the pool
  Combination expected_;          // the unknown activity, given the signal and the inputs
  double uncertainty_ = 0;        // its variance about that
  double activity_variance_ = 0;  // its whole variance
  Sweep family_;                  // the mRNA's regression on the pool and the expected activity
};

}  // namespace

bool draw_unknown_regulator(State& state, Fit& fit, int hub, const std::vector<double>& estimate,
                            double precision, double odds_of_unknown) {
  Accounts accounts(state, fit, hub, estimate, precision);
  const double as_regulator = accounts.score_as_regulator();
  const double as_target = accounts.score_as_target(odds_of_unknown);
  if (state.random.by_log_weight({as_regulator, as_target}) == 0) return false;
  accounts.make_regulator_unknown();
  return true;
}

}  // namespace causeqtl
