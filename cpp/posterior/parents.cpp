#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/dense.hpp"
#include "posterior/moves.hpp"

namespace causeqtl {
namespace {

constexpr int kStepsPerVisit = 3;

// -ln(share). Most candidates explain so little that a series gives it within 1e-7.
double log_gain(double share) {
  const double x = 1 - share;
  if (x > 0.05) return -std::log(share);
  return x * (1 + x * (1.0 / 2 + x * (1.0 / 3 + x * (1.0 / 4))));
}

class Visit {
 public:
  explicit Visit(State& state) : state_(state) {}

  void to(int gene) {
    gene_ = gene;
    members_ = state_.candidates[gene];
    for (const int parent : state_.graph.parents(gene)) {
      if (place_of(parent) == members_.size()) members_.push_back(parent);
    }
    members_.push_back(state_.mrna(gene));
    size_ = members_.size();
    known_.assign(size_, false);
    closes_loop_.assign(size_, false);
    gram_.resize(size_ * size_);
    for (int step = 0; step < kStepsPerVisit; ++step) redraw();
  }

 private:
  std::size_t place_of(int variable) const {
    return std::find(members_.begin(), members_.end(), variable) - members_.begin();
  }

  const double* products(std::size_t place) {
    double* row = &gram_[place * size_];
    if (!known_[place])
      state_.rows.products(state_.rows[members_[place]], &members_[0], size_, row);
    known_[place] = true;
    return row;
  }

  // What is left of each member's variance, and of its covariance with the gene, given the parents.
  void condition_on(const std::vector<int>& parents) {
    const double* own = products(size_ - 1);
    covariances_.assign(own, own + size_);
    variances_.assign(size_, 1);
    basis_.resize(parents.size() * size_);
    std::size_t rank = 0;
    for (const int parent : parents) {
      const std::size_t place = place_of(parent);
      double* row = &basis_[rank * size_];
      std::copy_n(products(place), size_, row);
      for (std::size_t k = 0; k < rank; ++k)
        add_scaled(row, -basis_[k * size_ + place], &basis_[k * size_], size_);
      if (row[place] > kLeastVariance) {
        const double factor = 1 / std::sqrt(row[place]);
        for (std::size_t i = 0; i < size_; ++i) row[i] *= factor;
        add_scaled(covariances_.data(), -row[size_ - 1], row, size_);
        for (std::size_t i = 0; i < size_; ++i) variances_[i] -= row[i] * row[i];
        ++rank;
      }
      variances_[place] = 0;
    }
  }

  void redraw() {
    const std::vector<int>& parents = state_.graph.parents(gene_);
    if (const std::size_t slot = state_.random.below(parents.size() + 1); slot < parents.size()) {
      if (state_.is_given(parents[slot], gene_)) return;
      state_.unlink(parents[slot], gene_);
    }
    const std::size_t count = parents.size(), none = size_ - 1;
    if (!state_.has_room(gene_, count + 1)) return;
    condition_on(parents);
    const double rss = std::max(covariances_[none], kLeastVariance);
    const double power = state_.heat * state_.evidence.samples / 2;
    scores_.assign(size_, -INFINITY);
    // The smaller family comes to this choice more often than each larger one.
    scores_[none] = std::log((count + 2.0) / (count + 1));
    for (std::size_t i = 0; i < none; ++i) {
      if (variances_[i] < kLeastLeft || closes_loop_[i]) continue;
      const double left = rss - covariances_[i] * covariances_[i] / variances_[i];
      scores_[i] =
          power * log_gain(std::max(left, kLeastVariance) / rss) - state_.price(members_[i], gene_);
    }
    for (;;) {
      const std::size_t drawn = state_.random.by_log_weight(scores_);
      if (drawn == none || state_.link(members_[drawn], gene_)) return;
      closes_loop_[drawn] = true;
      scores_[drawn] = -INFINITY;
    }
  }

  static constexpr double kLeastLeft = 1e-3;  // rounding leaves a row's length this far from 1

  State& state_;
  int gene_ = 0;
  std::size_t size_ = 0;
  std::vector<int> members_;  // the candidates, then the gene's mRNA
  std::vector<char> known_, closes_loop_;
  std::vector<double> gram_, basis_, covariances_, variances_, scores_;
};

}  // namespace

void redraw_parents(State& state) {
  Visit visit(state);
  for (const int gene : state.shuffled_genes()) visit.to(gene);
}

}  // namespace causeqtl
