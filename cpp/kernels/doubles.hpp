// Vectors of doubles, under the same rules as those of floats in simd.hpp.
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace causeqtl {
namespace {

constexpr int kDoubleLanes = CAUSEQTL_LANES / 2;
typedef double Doubles __attribute__((vector_size(8 * kDoubleLanes), aligned(8), may_alias));

inline Doubles& vector_at(double* values) { return *reinterpret_cast<Doubles*>(values); }
inline Doubles vector_at(const double* values) { return *reinterpret_cast<const Doubles*>(values); }

inline double add_lanes(Doubles vector) {
  double lanes[kDoubleLanes];
  __builtin_memcpy(lanes, &vector, sizeof lanes);
#pragma GCC unroll 4
  for (int half = kDoubleLanes / 2; half > 0; half /= 2) {
#pragma GCC unroll 4
    for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

inline Doubles square_root(Doubles x) {
#if CAUSEQTL_LANES == 16
  return _mm512_maskz_sqrt_pd(0xff, x);
#elif CAUSEQTL_LANES == 8
  return _mm256_sqrt_pd(x);
#else
  return Doubles{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
#endif
}

// For x <= 0, to 14 digits; 0 where the result would be subnormal. It is 2^k times the Taylor
// series of what k log 2 leaves of x.
inline Doubles exponential(Doubles x) {
  typedef unsigned long long Bits __attribute__((vector_size(8 * kDoubleLanes)));
  constexpr double kRounds = 0x1.8p52;  // adding it leaves the nearest integer in the last bits
  const Doubles shifted = x * 0x1.71547652b82fep0 + kRounds, k = shifted - kRounds;
  const Doubles rest = x - k * 0x1.62e42feep-1 - k * 0x1.a39ef35793c76p-33;
  double factor = 1 / 39916800.0;
  Doubles series = Doubles{} + factor;
#pragma GCC unroll 11
  for (int power = 11; power > 0; --power) series = series * rest + (factor *= power);
  return x < -708 ? Doubles{} : series * (Doubles)(((Bits)shifted + 1023) << 52);
}

}  // namespace
}  // namespace causeqtl
