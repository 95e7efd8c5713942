#include "kernels/fixed_point.hpp"

#include "kernels/simd.hpp"

namespace causeqtl {
namespace {

typedef int Quad __attribute__((vector_size(16)));

// As many sums as the registers hold.
constexpr int kProbes = kLanes == 16 ? 8 : 4, kVectors = 2;

CAUSEQTL_INLINE Quad folded(Ints vector) {
  Quad parts[kLanes / 4];
  __builtin_memcpy(parts, &vector, sizeof vector);
#pragma GCC unroll 4
  for (int i = 1; i < kLanes / 4; ++i) parts[0] += parts[i];
  return parts[0];
}

template <int kRows>
CAUSEQTL_INLINE void gather_some(const std::int16_t* probe, const std::int16_t* rows,
                                 std::size_t stride, const int* chosen, std::int32_t* out) {
  Ints sums[kRows] = {};
  for (std::size_t k = 0; k < stride; k += 2 * kLanes) {
    const Ints own = load_pairs(probe + k);
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i)
      sums[i] += multiply_pairs(own, load_pairs(rows + chosen[i] * stride + k));
  }
  const Quad a = folded(sums[0]);
  if constexpr (kRows == 1) {
    *out = a[0] + a[1] + a[2] + a[3];
  } else {
    const Quad b = folded(sums[1]), c = folded(sums[2]), d = folded(sums[3]);
    const Quad ab = Quad{a[0], b[0], a[1], b[1]} + Quad{a[2], b[2], a[3], b[3]};
    const Quad cd = Quad{c[0], d[0], c[1], d[1]} + Quad{c[2], d[2], c[3], d[3]};
    const Quad all = Quad{ab[0], ab[1], cd[0], cd[1]} + Quad{ab[2], ab[3], cd[2], cd[3]};
    __builtin_memcpy(out, &all, sizeof all);
  }
}

void gather(const std::int16_t* probe, const std::int16_t* rows, std::size_t stride,
            const int* chosen, std::size_t count, std::int32_t* out) {
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) gather_some<4>(probe, rows, stride, chosen + i, out + i);
  for (; i < count; ++i) gather_some<1>(probe, rows, stride, chosen + i, out + i);
}

template <int kRows>
CAUSEQTL_INLINE Hit* strong_tile(const std::int16_t* probes, int first_probe, std::size_t stride,
                                 const std::int32_t* floors, const std::int16_t* block,
                                 int first_row, std::size_t pairs, Hit* hits) {
  Ints sums[kRows][kVectors] = {};
  probes += first_probe * stride;
  for (std::size_t k = 0; k < pairs; ++k) {
    const std::int16_t* rows = block + 2 * (k * kPanelWidth + first_row);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      int pair;
      __builtin_memcpy(&pair, probes + i * stride + 2 * k, sizeof pair);
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v)
        sums[i][v] += multiply_pairs(pair - Ints{}, load_pairs(rows + 2 * v * kLanes));
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 2
    for (int v = 0; v < kVectors; ++v) {
      const Ints sum = sums[i][v];
      unsigned lanes = lanes_above(sum < 0 ? -sum : sum, floors[first_probe + i] - Ints{});
      for (; lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        *hits++ = {first_probe + i, first_row + v * kLanes + lane, sum[lane]};
      }
    }
  }
  return hits;
}

std::size_t strong(const std::int16_t* probes, std::size_t count, std::size_t stride,
                   const std::int32_t* floors, const std::int16_t* block, std::size_t pairs,
                   Hit* hits) {
  Hit* end = hits;
  for (int row = 0; row < static_cast<int>(kPanelWidth); row += kVectors * kLanes) {
    int probe = 0;
    for (; probe + kProbes <= static_cast<int>(count); probe += kProbes)
      end = strong_tile<kProbes>(probes, probe, stride, floors, block, row, pairs, end);
    for (; probe < static_cast<int>(count); ++probe)
      end = strong_tile<1>(probes, probe, stride, floors, block, row, pairs, end);
  }
  return end - hits;
}

}  // namespace

namespace CAUSEQTL_PATH {
const FixedKernels fixed_point{gather, strong};
}

}  // namespace causeqtl
