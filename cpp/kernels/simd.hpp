// Vectors of floats for the instruction set that this file is being compiled for.
//
// Kernels call nothing from the standard library, and everything here has internal linkage. The
// linker could otherwise keep the AVX-512 copy of an inline function for every processor.
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace causeqtl {
namespace {

constexpr int kLanes = CAUSEQTL_LANES;
typedef float Floats __attribute__((vector_size(4 * kLanes)));
typedef int Ints __attribute__((vector_size(4 * kLanes)));

#define CAUSEQTL_INLINE inline __attribute__((always_inline))

CAUSEQTL_INLINE Floats load(const float* from) {
  Floats value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

CAUSEQTL_INLINE void store(float* to, Floats value) { __builtin_memcpy(to, &value, sizeof value); }

CAUSEQTL_INLINE Floats splat(float value) { return value - Floats{}; }

// Both give `b` where either is NaN.
CAUSEQTL_INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
CAUSEQTL_INLINE Floats smaller(Floats a, Floats b) { return a < b ? a : b; }

// One bit for each lane in which a > b.
CAUSEQTL_INLINE unsigned lanes_above(Floats a, Floats b) {
#if CAUSEQTL_LANES == 16
  return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#elif CAUSEQTL_LANES == 8
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ));
#else
  const Ints bits = (a > b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

CAUSEQTL_INLINE unsigned lanes_above(Ints a, Ints b) {
#if CAUSEQTL_LANES == 16
  return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
#elif CAUSEQTL_LANES == 8
  return _mm256_movemask_ps((__m256)(a > b));
#else
  const Ints bits = (a > b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

// Two 16-bit integers in each lane.
CAUSEQTL_INLINE Ints load_pairs(const short* from) {
  Ints value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

// In each lane, the sum of the two products.
CAUSEQTL_INLINE Ints multiply_pairs(Ints a, Ints b) {
#if CAUSEQTL_LANES == 16
  return (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif CAUSEQTL_LANES == 8
  return (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
  return (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
  typedef unsigned Bits __attribute__((vector_size(4 * kLanes)));
  return ((Ints)((Bits)a << 16) >> 16) * ((Ints)((Bits)b << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

CAUSEQTL_INLINE Floats look_up(const float* table, Floats position) {
  const Ints index = __builtin_convertvector(position, Ints);
#if CAUSEQTL_LANES == 16
  return _mm512_mask_i32gather_ps(Floats{}, 0xffff, (__m512i)index, table, 4);
#elif CAUSEQTL_LANES == 8
  return _mm256_i32gather_ps(table, (__m256i)index, 4);
#else
  return Floats{table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
#endif
}

// For positive x, within kLogarithmError. Read as an integer, a float is linear in its exponent and
// in its mantissa; a minimax polynomial in the mantissa bends that into the logarithm.
constexpr float kLogarithmError = 8e-5f;
CAUSEQTL_INLINE Floats logarithm(Floats x) {
  const Floats mantissa = (Floats)(((Ints)x & 0x007fffff) | 0x3f800000);
  Floats series = mantissa * -0.0565720541f + 0.447180526f;
  series = series * mantissa - 1.46994461f;
  series = series * mantissa + 2.12802954f;
  series = series * mantissa - 89.0783246f;
  return __builtin_convertvector((Ints)x, Floats) * (0.693147181f * 0x1p-23f) + series;
}

}  // namespace
}  // namespace causeqtl
