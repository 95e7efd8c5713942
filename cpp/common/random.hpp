#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace causeqtl {

// The standard fixes this engine's output but not its distributions', so those are not used.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  std::size_t below(std::size_t bound) { return engine_() % bound; }
  double uniform() { return ((engine_() >> 12) + 0.5) * 0x1p-52; }  // never 0 or 1

  // By Marsaglia's polar method, which gives two at a time.
  double normal() {
    if (has_spare_) return has_spare_ = false, spare_;
    for (;;) {
      const double x = 2 * uniform() - 1, y = 2 * uniform() - 1, square = x * x + y * y;
      if (square >= 1) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      has_spare_ = true, spare_ = y * factor;
      return x * factor;
    }
  }

  void shuffle(std::vector<int>& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  std::size_t by_log_weight(const std::vector<double>& scores) {
    constexpr double kNegligible = -12;
    const double highest = *std::max_element(scores.begin(), scores.end());
    double total = 0;
    sums_.clear();
    for (const double score : scores)
      sums_.push_back(total += score - highest > kNegligible ? std::exp(score - highest) : 0);
    return std::lower_bound(sums_.begin(), sums_.end() - 1, uniform() * total) - sums_.begin();
  }

 private:
  std::mt19937_64 engine_;
  bool has_spare_ = false;
  double spare_ = 0;
  std::vector<double> sums_;
};

}  // namespace causeqtl
