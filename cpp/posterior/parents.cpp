#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/dense.hpp"
#include "posterior/moves.hpp"
#include "posterior/quads.hpp"

namespace causeqtl {
namespace {

constexpr int kStepsPerVisit = 3;
constexpr float kLeastLeft = 1e-3f;  // rounding leaves a row's length this far from 1
constexpr float kNegligible = -12;   // a log weight, against the highest
constexpr float kRuledOut = 1e30f;   // a price

class Visit {
 public:
  explicit Visit(State& state) : state_(state) {}

  void to(int gene) {
    gene_ = gene;
    members_ = state_.candidates[gene];
    for (const int parent : state_.graph.parents(gene)) {
      if (place_of(parent) == members_.size()) members_.push_back(parent);
    }
    own_ = members_.size();
    members_.push_back(state_.mrna(gene));
    size_ = (members_.size() + 3) / 4 * 4;
    prices_.assign(size_, kRuledOut);
    for (std::size_t i = 0; i < own_; ++i) update_price(i);
    known_.assign(size_, false);
    gram_.resize(std::max(gram_.size(), size_ * size_));
    conditions_.clear();
    for (int step = 0; step < kStepsPerVisit; ++step) redraw();
  }

 private:
  std::size_t place_of(int variable) const {
    return std::find(members_.begin(), members_.end(), variable) - members_.begin();
  }

  void update_price(std::size_t place) {
    prices_[place] = static_cast<float>(state_.price(members_[place], gene_));
  }

  const double* products(std::size_t place) {
    double* row = &gram_[place * size_];
    if (!known_[place]) {
      state_.rows.products(state_.rows[members_[place]], members_.data(), members_.size(), row);
      std::fill(row + members_.size(), row + size_, 0);
    }
    known_[place] = true;
    return row;
  }

  // Given the first so many conditions: what is left of each member's variance, and of its
  // covariance with the gene. Then the last of those conditions' row of the Cholesky factor.
  double* variances(std::size_t level) { return &levels_[3 * level * size_]; }
  double* covariances(std::size_t level) { return variances(level) + size_; }
  double* factor(std::size_t level) { return variances(level) + 2 * size_; }

  // The levels of the last step are kept, as far as its parents were the same.
  void condition_on(const std::vector<int>& parents) {
    levels_.resize(std::max(levels_.size(), 3 * (parents.size() + 1) * size_));
    const auto kept =
        std::mismatch(conditions_.begin(), conditions_.end(), parents.begin(), parents.end());
    conditions_.erase(kept.first, conditions_.end());
    if (conditions_.empty()) {
      std::fill_n(variances(0), size_, 1);
      std::copy_n(products(own_), size_, covariances(0));
    }
    for (auto parent = kept.second; parent != parents.end(); ++parent) add_condition(*parent);
  }

  void add_condition(int parent) {
    const std::size_t place = place_of(parent), level = conditions_.size();
    conditions_.push_back(parent);
    double* __restrict row = factor(level + 1);
    std::copy_n(products(place), size_, row);
    for (std::size_t k = 1; k <= level; ++k) add_scaled(row, -factor(k)[place], factor(k), size_);
    const double scale = row[place] > kLeastVariance ? 1 / std::sqrt(row[place]) : 0;
    const double of_gene = row[own_] * scale;
    const double* __restrict before = variances(level);
    double* __restrict after = variances(level + 1);
    for (std::size_t i = 0; i < size_; ++i) {
      const double entry = row[i] *= scale;
      after[i] = before[i] - entry * entry;
      after[size_ + i] = before[size_ + i] - entry * of_gene;
    }
    after[place] = 0;
  }

  // Each candidate's gain in log posterior as a further parent.
  void score(std::size_t level) {
    moments_.assign(variances(level), variances(level) + 2 * size_);
    const Quad least = Quad{} + static_cast<float>(kLeastVariance);
    const Quad rss = Quad{} + std::max(moments_[size_ + own_], least[0]);
    const float power = static_cast<float>(state_.heat * state_.evidence.samples / 2);
    scores_.resize(size_ / 4);
    for (std::size_t i = 0; i < size_; i += 4) {
      const Quad variance = quad_at(&moments_[i]), covariance = quad_at(&moments_[size_ + i]);
      const QuadBits is_new = variance >= kLeastLeft;
      const Quad left = rss - covariance * covariance / (is_new ? variance : 1);
      const Quad gain = power * log_ratio(rss, left > least ? left : least);
      scores_[i / 4] = is_new ? gain - quad_at(&prices_[i]) : -kRuledOut;
    }
  }

  // A place, with a chance that is proportional to the exponential of its score.
  std::size_t draw() {
    Quad highests = scores_[0];
    for (const Quad score : scores_) highests = score > highests ? score : highests;
    const float highest = std::max({highests[0], highests[1], highests[2], highests[3]});
    sums_.resize(scores_.size());
    Quad sum{};
    for (std::size_t i = 0; i < scores_.size(); ++i) {
      const Quad below = scores_[i] - highest;
      const QuadBits matters = below > kNegligible;
      sums_[i] = sum += matters ? exponential(matters ? below : 0) : 0;
    }
    // First one of the four lanes is drawn, and then a place in it.
    double ends[] = {sum[0], sum[1], sum[2], sum[3]};
    std::partial_sum(ends, ends + 4, ends);
    const double point = state_.random.uniform() * ends[3];
    const int lane = (point > ends[0]) + (point > ends[1]) + (point > ends[2]);
    const double within = std::min<double>(point - (lane ? ends[lane - 1] : 0), sum[lane]);
    std::size_t quad = 0;
    for (const Quad& so_far : sums_) quad += so_far[lane] < within;
    return 4 * quad + lane;
  }

  void redraw() {
    const std::vector<int>& parents = state_.graph.parents(gene_);
    if (const std::size_t slot = state_.random.below(parents.size() + 1); slot < parents.size()) {
      const int parent = parents[slot];
      if (state_.is_given(parent, gene_)) return;
      state_.unlink(parent, gene_);
      update_price(place_of(parent));
    }
    const std::size_t count = parents.size();
    if (!state_.has_room(gene_, count + 1)) return;
    condition_on(parents);
    score(count);
    // The gene's own place stands for no further parent. The smaller family comes to this choice
    // more often than each larger one.
    scores_[own_ / 4][own_ % 4] = log_ratio(Quad{} + (count + 2.0f), Quad{} + (count + 1.0f))[0];
    for (;;) {
      const std::size_t drawn = draw();
      if (drawn == own_ || state_.link(members_[drawn], gene_)) return;
      prices_[drawn] = kRuledOut;  // it would close a loop
      scores_[drawn / 4][drawn % 4] = -kRuledOut;
    }
  }

  State& state_;
  int gene_ = 0;
  std::vector<int> members_;  // the candidates, then the gene's mRNA
  std::size_t own_ = 0;       // that mRNA's place
  std::size_t size_ = 0;      // of a row over the members, padded to whole quads
  std::vector<int> conditions_;
  std::vector<char> known_;
  std::vector<double> gram_, levels_;
  std::vector<float> prices_, moments_;
  std::vector<Quad> scores_, sums_;
};

}  // namespace

void redraw_parents(State& state) {
  Visit visit(state);
  for (const int gene : state.shuffled_genes()) visit.to(gene);
}

}  // namespace causeqtl
