// Sums over a SNP's genotype classes, for a tile of genes at once.
#pragma once

#include "kernels/screen.hpp"
#include "kernels/simd.hpp"

namespace causeqtl {
namespace {

constexpr int kWidth = kVectorsPerTile * kLanes;

// Three sums fill the registers. The first two kinds follow the rows of ScreenTile::totals.
enum class Terms {
  kValues,    // e, e e, e d
  kPresence,  // 1, d d, d
  kTraits,    // e d for three traits
};

struct Sums {
  Floats of[3][kVectorsPerTile];
};

struct Operands {
  const float* tile;
  const float* traits[3];
};

// With kSigned, these samples change the sums `start`.
template <Terms kTerms, bool kSigned = false>
CAUSEQTL_INLINE void sum_run(const Operands& from, const std::uint32_t* samples,
                             std::uint32_t count, Sums& out, const float* signs = nullptr,
                             const Sums* start = nullptr) {
  Floats first[kVectorsPerTile] = {}, second[kVectorsPerTile] = {}, third[kVectorsPerTile] = {};
  if constexpr (kSigned) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectorsPerTile; ++v)
      first[v] = start->of[0][v], second[v] = start->of[1][v], third[v] = start->of[2][v];
  }
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::size_t sample = samples[i];
    const float* row = from.tile + sample * kWidth;
    const Floats d = splat(from.traits[2][sample]);
    Floats a{}, b{};
    if constexpr (kTerms == Terms::kTraits)
      a = splat(from.traits[0][sample]), b = splat(from.traits[1][sample]);
#pragma GCC unroll 4
    for (int v = 0; v < kVectorsPerTile; ++v) {
      const Floats plain = load(row + v * kLanes), value = kSigned ? plain * signs[i] : plain;
      first[v] += kTerms == Terms::kTraits ? value * a : value;
      second[v] += value * (kTerms == Terms::kTraits     ? b
                            : kTerms == Terms::kPresence ? d * d
                                                         : plain);
      third[v] += value * d;
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < kVectorsPerTile; ++v)
    out.of[0][v] = first[v], out.of[1][v] = second[v], out.of[2][v] = third[v];
}

template <Terms kTerms>
void sum_samples(const Operands& from, const std::uint32_t* samples, std::uint32_t count,
                 Sums& out) {
  if (count <= kLongestRun) return sum_run<kTerms>(from, samples, count, out);
  Sums rest;
  sum_samples<kTerms>(from, samples, count / 2, out);
  sum_samples<kTerms>(from, samples + count / 2, count - count / 2, rest);
#pragma GCC unroll 3
  for (int k = 0; k < 3; ++k) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectorsPerTile; ++v) out.of[k][v] += rest.of[k][v];
  }
}

struct ByClass {
  Floats of[3];
};

template <Terms kTerms, bool kMissingCalls>
class ClassSums {
 public:
  // `memory` has three Sums for each place.
  CAUSEQTL_INLINE ClassSums(const Operands& from, const ScreenSnp& snp, Sums* memory)
      : listed_(memory + 3 * snp.place) {
    std::uint32_t begin = 0;
    for (int c = 0; c < (kMissingCalls ? 3 : 2); begin = snp.ends[c++]) {
      const std::uint32_t count = snp.ends[c] - begin;
      if (c < 2 && snp.signs) {
        sum_run<kTerms, true>(from, snp.samples + begin, count, listed_[c], snp.signs + begin,
                              memory + 3 * snp.earlier + c);
      } else if (count <= kLongestRun) {
        sum_run<kTerms>(from, snp.samples + begin, count, listed_[c]);
      } else {
        sum_samples<kTerms>(from, snp.samples + begin, count, listed_[c]);
      }
    }
  }

  // Sum `k` of vector `v`. The first class is what the others leave of `totals`.
  CAUSEQTL_INLINE ByClass get(int k, int v, const float* totals) const {
    const Floats second = listed_[0].of[k][v], third = listed_[1].of[k][v];
    Floats first = load(totals + v * kLanes) - second - third;
    if constexpr (kMissingCalls) first -= listed_[2].of[k][v];
    return {{first, second, third}};
  }

 private:
  Sums* listed_;
};

}  // namespace
}  // namespace causeqtl
