#include "score/special.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>

namespace causeqtl {
namespace {

// The tail of Stirling's series, good to 1e-16 from x = 12 up.
double stirling_tail(double x) {
  const double y = 1 / (x * x);
  return (1.0 / 12 -
          y * (1.0 / 360 -
               y * (1.0 / 1260 - y * (1.0 / 1680 - y * (1.0 / 1188 - y * 691.0 / 360360))))) /
         x;
}

double compute(double a, double h) {
  double shifted = 1;
  for (; a < 12; a += 1) shifted *= a / (a + h);
  return std::log(shifted) + (a - 0.5) * std::log1p(h / a) + h * (std::log(a + h) - 1) +
         (stirling_tail(a + h) - stirling_tail(a));
}

}  // namespace

double log_rising(double a, double h) {
  // A run asks for the same few priors and cell sizes over and over.
  struct Entry {
    double a, h, value;
  };
  constexpr int kBits = 12;
  static thread_local Entry memo[1 << kBits];
  const double mixed = a * 1000003.0 + h;
  std::uint64_t key;
  std::memcpy(&key, &mixed, sizeof key);
  Entry& entry = memo[((key ^ (key >> 32)) * 0x9E3779B97F4A7C15ULL) >> (64 - kBits)];
  if (entry.a != a || entry.h != h) entry = {a, h, compute(a, h)};
  return entry.value;
}

}  // namespace causeqtl
