// Vectors of doubles, under the same rules as those of floats in simd.hpp.
#pragma once

#include <cstddef>

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace causeqtl {
namespace {

constexpr int kDoubleLanes = CAUSEQTL_LANES / 2;
typedef double Doubles __attribute__((vector_size(8 * kDoubleLanes), aligned(8), may_alias));
typedef unsigned long long Bits __attribute__((vector_size(8 * kDoubleLanes)));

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

// For x < 709, to 14 digits; 0 where the result would be subnormal. It is 2^k times the Taylor
// series of what k log 2 leaves of x.
inline Doubles exponential(Doubles x) {
  constexpr double kRounds = 0x1.8p52;  // adding it leaves the nearest integer in the last bits
  const Doubles shifted = x * 0x1.71547652b82fep0 + kRounds, k = shifted - kRounds;
  const Doubles rest = x - k * 0x1.62e42feep-1 - k * 0x1.a39ef35793c76p-33;
  double factor = 1 / 39916800.0;
  Doubles series = Doubles{} + factor;
#pragma GCC unroll 11
  for (int power = 11; power > 0; --power) series = series * rest + (factor *= power);
  return x < -708 ? Doubles{} : series * (Doubles)(((Bits)shifted + 1023) << 52);
}

// For finite x, to 15 digits; minus infinity where x is zero or subnormal. x is 2^k times a number
// between the roots of 1/2 and 2, whose logarithm is twice a quickly converging inverse tanh.
inline Doubles logarithm(Doubles x) {
  constexpr unsigned long long kOne = 0x3ff0000000000000, kRootOfHalf = 0x3fe6a09e667f3bcd;
  const Bits exponent = ((Bits)x + (kOne - kRootOfHalf)) >> 52;
  const Doubles k = (Doubles)(exponent | 0x4330000000000000) - (0x1p52 + 1023);
  const Doubles rest = (Doubles)((Bits)x - (exponent << 52) + kOne);
  const Doubles ratio = (rest - 1) / (rest + 1), square = ratio * ratio;
  Doubles series = Doubles{} + 1.0 / 19;
#pragma GCC unroll 9
  for (int power = 17; power > 0; power -= 2) series = series * square + 1.0 / power;
  const Doubles logs = k * 0x1.62e42fefa39efp-1 + 2 * ratio * series;
  return x < 0x1p-1022 ? Doubles{} - __builtin_inf() : logs;
}

// A vector of the first `count` values, which may be fewer than its lanes, and then zeros.
inline Doubles some_at(const double* values, std::size_t count) {
  if (count >= kDoubleLanes) return vector_at(values);
#if CAUSEQTL_LANES == 16
  return _mm512_maskz_loadu_pd((1 << count) - 1, values);
#else
  Doubles some{};
  for (std::size_t i = 0; i < count; ++i) some[i] = values[i];
  return some;
#endif
}

inline void store_some(double* values, std::size_t count, Doubles vector) {
  if (count >= kDoubleLanes) return void(vector_at(values) = vector);
#if CAUSEQTL_LANES == 16
  _mm512_mask_storeu_pd(values, (1 << count) - 1, vector);
#else
  for (std::size_t i = 0; i < count; ++i) values[i] = vector[i];
#endif
}

}  // namespace
}  // namespace causeqtl
