#include <algorithm>
#include <cmath>
#include <iterator>

#include "common/cholesky.hpp"
#include "posterior/fit.hpp"
#include "posterior/moves.hpp"
#include "posterior/unknown.hpp"

namespace causeqtl {
namespace {

// An activity is s (y + gamma g + kappa prediction + delta u). Gamma is 0 or standard normal, with
// equal chances. Delta is 0 or one of the others here, likewise. The scale s takes a step.
constexpr double kDeltas[] = {0, 0.15, 0.25, 0.35, 0.5, 0.7, 1};
constexpr double kScaleSteps[] = {1, 0.96, 1 / 0.96, 0.85, 1 / 0.85};

class Activities {
 public:
  explicit Activities(State& state) : state_(state), fit_(state), n_(state.rows.columns()) {
    for (int gene = 0; gene < state.evidence.genes; ++gene) {
      if (!has_many_targets(gene)) continue;
      ++hub_count_;
      unknown_count_ += state.unknown_regulators[gene].has_value();
    }
  }

  void redraw(int gene, bool hubs) {
    const bool is_hub = hubs && has_many_targets(gene);
    const int local = state_.evidence.local[gene];
    unknown_count_ -= has_many_targets(gene) && state_.unknown_regulators[gene];
    state_.unknown_regulators[gene].reset();
    if (local == kNone && !is_hub && state_.mrna_weights[gene] == 1) return;
    const double precision = fit_.estimate_activity(gene, estimate_);
    const bool may_stand_in = is_hub && state_.has_variants;
    if (may_stand_in &&
        draw_unknown_regulator(state_, fit_, gene, estimate_, precision, odds_of_unknown())) {
      ++unknown_count_;
      return;
    }
    expand(own_, state_.mrna(gene));
    expand(variant_, local);
    if (is_hub) lean_on_parents(gene);
    const Draw draw = draw_parts(gene, is_hub, precision);

    for (std::size_t i = 0; i < n_; ++i) own_[i] = draw.scale * own_[i] + draw.coding * variant_[i];
    if (draw.unmeasured > 0) {
      const double variance = 1 / (precision + 1 / draw.unmeasured), spread = std::sqrt(variance);
      for (std::size_t i = 0; i < n_; ++i)
        own_[i] +=
            variance * precision * (estimate_[i] - own_[i]) + spread * state_.random.normal();
    }
    fit_.set_activity(gene, own_, draw.scale);
  }

 private:
  struct Draw {
    double scale, coding, unmeasured;  // s, s gamma, and the variance of a sample's s delta u
  };

  bool has_many_targets(int gene) const {
    return state_.graph.children(gene).size() >= kHubTargets;
  }

  // The odds that a hub's regulator is unknown, as the other hubs have them. Their share has a
  // uniform prior, which gives Laplace's rule of succession.
  double odds_of_unknown() const {
    const int measured_count = hub_count_ - 1 - unknown_count_;
    return (unknown_count_ + 1.0) / (measured_count + 1.0);
  }

  void expand(std::vector<double>& values, int row) const {
    values.assign(n_, 0);
    if (row != kNone) state_.rows.add_to(values.data(), 1, row);
  }
  double times(const std::vector<double>& a, const std::vector<double>& b) const {
    return dot(a.data(), b.data(), n_);
  }

  // A noisy mRNA is shrunk towards its parents' prediction, as far as its targets support that.
  void lean_on_parents(int gene) {
    prediction_ = own_;
    add_scaled(prediction_.data(), -1, fit_.residual(gene), n_);
    const std::vector<double>* parts[] = {&own_, &variant_, &prediction_, &estimate_};
    std::vector<double> gram(16);
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j <= i; ++j) gram[4 * i + j] = gram[4 * j + i] = times(*parts[i], *parts[j]);
    }
    sweep_.reset(std::move(gram), 4);
    for (const int part : {0, 1, 2}) {
      if (sweep_.can_toggle(part)) sweep_.toggle(part);
    }
    if (!sweep_.has(2)) return;
    const double kappa = std::clamp(sweep_.weight(3, 2) / state_.mrna_weights[gene], 0.0, 1.0);
    add_scaled(own_.data(), kappa, prediction_.data(), n_);
  }

  Draw draw_parts(int gene, bool is_hub, double precision) {
    const double samples = state_.evidence.samples;
    const double zz = times(estimate_, estimate_), zy = times(estimate_, own_);
    const double yy = times(own_, own_), gg = times(variant_, variant_);
    const double zg = times(estimate_, variant_), yg = times(own_, variant_);
    const std::size_t deltas = is_hub ? std::size(kDeltas) : 1;
    draws_.clear(), scores_.clear(), spreads_.clear();
    for (std::size_t step = 0; step < (is_hub ? std::size(kScaleSteps) : 1); ++step) {
      const double scale = state_.mrna_weights[gene] * kScaleSteps[step];
      const double left = zz - 2 * scale * zy + scale * scale * yy, along = zg - scale * yg;
      for (std::size_t d = 0; d < deltas; ++d) {
        const double unmeasured = scale * scale * kDeltas[d] * kDeltas[d] / samples;
        const double variance = unmeasured + 1 / precision;
        const double without = -samples / 2 * std::log(variance * precision) -
                               (left - zz * (deltas == 1)) / variance / 2 +
                               (d ? 0 : std::log(std::size(kDeltas) - 1.0));
        draws_.push_back({scale, 0, unmeasured});
        scores_.push_back(without), spreads_.push_back(0);
        if (gg == 0) continue;
        const double sureness = gg / variance + 1 / (scale * scale);
        const double mean = along / variance / sureness;
        draws_.push_back({scale, mean, unmeasured});
        scores_.push_back(without +
                          (mean * mean * sureness - std::log(sureness * scale * scale)) / 2);
        spreads_.push_back(1 / std::sqrt(sureness));
      }
    }
    const std::size_t drawn = state_.random.by_log_weight(scores_);
    draws_[drawn].coding += spreads_[drawn] * state_.random.normal();
    return draws_[drawn];
  }

  State& state_;
  Fit fit_;
  std::size_t n_;
  int hub_count_ = 0, unknown_count_ = 0;  // the hubs, and those whose regulator is unknown
  Sweep sweep_;
  std::vector<double> estimate_, own_, variant_, prediction_, scores_, spreads_;
  std::vector<Draw> draws_;
};

}  // namespace

void redraw_activities(State& state, bool hubs) {
  Activities activities(state);
  for (const int gene : state.shuffled_genes()) activities.redraw(gene, hubs);
}

}  // namespace causeqtl
