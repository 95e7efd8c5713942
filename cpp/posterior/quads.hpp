// Logarithms and exponentials of four floats at once, within a millionth.
//
// They use plain arithmetic alone, so unlike the kernels' they are the same on every processor.
#pragma once

#include <cstring>
#include <initializer_list>

namespace causeqtl {

typedef float Quad __attribute__((vector_size(16)));
typedef int QuadBits __attribute__((vector_size(16)));

inline Quad quad_at(const float* from) {
  Quad quad;
  std::memcpy(&quad, from, sizeof quad);
  return quad;
}

// ln(a / b) for a >= b > 0. What a power of two leaves of the ratio goes to the series of atanh.
inline Quad log_ratio(Quad a, Quad b) {
  constexpr int kHalfOctave = 1 << 22;
  const QuadBits octaves = ((QuadBits)a - (QuadBits)b + kHalfOctave) >> 23;
  const Quad near = (Quad)((QuadBits)b + (octaves << 23));
  const Quad x = (a - near) / (a + near), square = x * x;
  const Quad series = 2 + square * (2 / 3.0f + square * (2 / 5.0f + square * (2 / 7.0f)));
  return __builtin_convertvector(octaves, Quad) * 0.693147181f + x * series;
}

// For -80 < x <= 0. What a power of two leaves of it goes to Taylor's series.
inline Quad exponential(Quad x) {
  const QuadBits octaves = __builtin_convertvector(x * 1.44269504f - 0.5f, QuadBits);
  const Quad rest = x - __builtin_convertvector(octaves, Quad) * 0.693147181f;
  Quad series = Quad{} + 1 / 720.0f;
  for (const float term : {1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 0.5f, 1.0f, 1.0f})
    series = series * rest + term;
  return (Quad)((QuadBits)series + ((octaves + 127) << 23) - (127 << 23));
}

}  // namespace causeqtl
