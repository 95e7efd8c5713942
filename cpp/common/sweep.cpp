#include "common/sweep.hpp"

#include <cmath>
#include <utility>

namespace causeqtl {

void Sweep::reset(const FixedRows& rows, const std::vector<int>& members) {
  size_ = static_cast<int>(members.size());
  cells_.resize(size_ * size_);
  entered_.assign(size_, false);
  // The longest row comes first, so that all members are fetched from memory at once.
  for (int i = size_ - 1; i >= 0; --i) {
    rows.products(rows[members[i]], members.data(), i + 1, &cells_[i * size_]);
    for (int j = 0; j < i; ++j) cells_[j * size_ + i] = cells_[i * size_ + j];
  }
}

void Sweep::reset(std::vector<double> gram, int size) {
  size_ = size;
  cells_ = std::move(gram);
  entered_.assign(size, false);
}

void Sweep::toggle(int predictor) {
  const int size = size_;
  double* const pivot = &cells_[predictor * size];
  const double inverse = 1 / pivot[predictor], signed_inverse = has(predictor) ? -inverse : inverse;
  for (int i = 0; i < size; ++i) {
    if (i == predictor) continue;
    double* const row = &cells_[i * size];
    const double own = pivot[i], factor = own * inverse;
    for (int j = 0; j < size; ++j) row[j] -= factor * pivot[j];
    row[predictor] = own * signed_inverse;
  }
  for (int j = 0; j < size; ++j) pivot[j] *= signed_inverse;
  pivot[predictor] = -inverse;
  entered_[predictor] ^= 1;
}

double Sweep::select(int response, double samples, const std::vector<double>& prices) {
  for (int step = 0; step < 4 * size_; ++step) {
    int best = -1;
    double most = 1e-9;
    for (int i = 0; i < size_; ++i) {
      if (std::isinf(prices[i]) || !can_toggle(i)) continue;
      const double ratio = rss(response) / rss_if_toggled(response, i);
      const double price = has(i) ? -prices[i] : prices[i];
      if (samples / 2 * (ratio - 1) - price <= most) continue;  // the logarithm is no larger
      const double gain = samples / 2 * std::log(ratio) - price;
      if (gain > most) best = i, most = gain;
    }
    if (best < 0) break;
    toggle(best);
  }
  double score = -samples / 2 * std::log(rss(response));
  for (int i = 0; i < size_; ++i) score -= has(i) && !std::isinf(prices[i]) ? prices[i] : 0;
  return score;
}

}  // namespace causeqtl
