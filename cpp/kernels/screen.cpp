#include "kernels/screen.hpp"

#include "kernels/simd.hpp"
// After simd.hpp, whose functions it uses.
#include "kernels/triplet_math.hpp"

namespace causeqtl {
namespace {

constexpr int kWidth = kVectorsPerTile * kLanes;

// Longer sums are split in halves, so that their rounding error grows with log(n) and not n.
constexpr std::uint32_t kLongestRun = 48;

// Three sums for each gene of a tile, in the order of ScreenTile::totals.
struct Sums {
  Floats plain[kVectorsPerTile], square[kVectorsPerTile], with_trait[kVectorsPerTile];
};

template <bool kPresence>
CAUSEQTL_INLINE void sum_run(const float* tile, const float* trait, const std::uint32_t* samples,
                             std::uint32_t count, Sums& out) {
  Floats plain[kVectorsPerTile] = {}, square[kVectorsPerTile] = {},
         with_trait[kVectorsPerTile] = {};
  for (std::uint32_t i = 0; i < count; ++i) {
    const float* row = tile + std::size_t{samples[i]} * kWidth;
    const Floats d = splat(trait[samples[i]]);
#pragma GCC unroll 4
    for (int v = 0; v < kVectorsPerTile; ++v) {
      const Floats value = load(row + v * kLanes);
      plain[v] += value;
      square[v] += value * (kPresence ? d * d : value);
      with_trait[v] += value * d;
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < kVectorsPerTile; ++v) {
    out.plain[v] = plain[v];
    out.square[v] = square[v];
    out.with_trait[v] = with_trait[v];
  }
}

template <bool kPresence>
void sum_samples(const float* tile, const float* trait, const std::uint32_t* samples,
                 std::uint32_t count, Sums& out) {
  if (count <= kLongestRun) return sum_run<kPresence>(tile, trait, samples, count, out);
  Sums second;
  sum_samples<kPresence>(tile, trait, samples, count / 2, out);
  sum_samples<kPresence>(tile, trait, samples + count / 2, count - count / 2, second);
#pragma GCC unroll 4
  for (int v = 0; v < kVectorsPerTile; ++v) {
    out.plain[v] += second.plain[v];
    out.square[v] += second.square[v];
    out.with_trait[v] += second.with_trait[v];
  }
}

template <bool kPresence, bool kMissingCalls>
class TileSums {
 public:
  CAUSEQTL_INLINE TileSums(const ScreenTask& task, const ScreenSnp& snp)
      : totals_(task.tile.totals + (kPresence ? 3 * kWidth : 0)) {
    std::uint32_t begin = 0;
    for (int c = 0; c < (kMissingCalls ? 3 : 2); begin = snp.ends[c++]) {
      sum_samples<kPresence>(kPresence ? task.tile.present : task.tile.values, task.trait,
                             snp.samples + begin, snp.ends[c] - begin, listed_[c]);
    }
  }

  CAUSEQTL_INLINE ClassSums<Floats> classes(int v) const {
    ClassSums<Floats> sums;
    complete(&Sums::plain, totals_, v, sums.plain);
    complete(&Sums::square, totals_ + kWidth, v, sums.square);
    complete(&Sums::with_trait, totals_ + 2 * kWidth, v, sums.with_trait);
    return sums;
  }

 private:
  CAUSEQTL_INLINE void complete(Floats (Sums::*sum)[kVectorsPerTile], const float* totals, int v,
                                Floats (&out)[3]) const {
    out[1] = (listed_[0].*sum)[v];
    out[2] = (listed_[1].*sum)[v];
    out[0] = load(totals + v * kLanes) - out[1] - out[2];
    if constexpr (kMissingCalls) out[0] -= (listed_[2].*sum)[v];
  }

  const float* totals_;
  Sums listed_[3];
};

// A bound on the screen's error, per unit of condition number.
//
// With g the relative error of a sum, the entries of the classes' posterior matrices are off by at
// most 5 g n in all. That moves `full` by at most 5 g n trace / determinant and a single link by
// half as much, and the evidence holds at most `full` and two links. The 24 spare roundings cover
// the conversion to float, the arithmetic after the sums and the logarithm's polynomial.
float error_scale(std::size_t samples) {
  std::size_t roundings = 24, run = samples * 2 / 3;
  for (; run > kLongestRun; run = (run + 1) / 2) ++roundings;
  roundings += samples * 2 / 3 > kLongestRun ? kLongestRun : run;
  return 10 * 0x1p-24f * static_cast<float>(roundings * samples);
}

class Screen {
 public:
  explicit Screen(const ScreenTask& task) : task_(task), scale_(error_scale(task.samples)) {}

  ScreenOutcome run() {
    for (std::uint32_t snp = 0; snp < task_.snp_count; ++snp) {
      if (task_.tile.present) {
        with_missing_expression(snp);
      } else if (task_.snps[snp].ends[2] > task_.snps[snp].ends[1]) {
        with_complete_expression<true>(snp);
      } else {
        with_complete_expression<false>(snp);
      }
    }
    return outcome_;
  }

 private:
  template <bool kMissingCalls>
  CAUSEQTL_INLINE void with_complete_expression(std::uint32_t index) {
    const ScreenSnp& snp = task_.snps[index];
    const TileSums<false, kMissingCalls> sums(task_, snp);
    for (int v = 0; v < kVectorsPerTile; ++v) {
      judge<!kMissingCalls>(sums.classes(v), snp.trait, index, v);
    }
  }

  void with_missing_expression(std::uint32_t index) {
    const ScreenSnp& snp = task_.snps[index];
    const TileSums<false, true> sums(task_, snp);
    const TileSums<true, true> presence(task_, snp);
    for (int v = 0; v < kVectorsPerTile; ++v) {
      const ClassSums<Floats> seen = presence.classes(v);
      judge<false>(sums.classes(v),
                   trait_terms(seen.plain, seen.with_trait, seen.square, task_.tables), index, v);
    }
  }

  template <bool kStandardised, class Trait>
  CAUSEQTL_INLINE void judge(const ClassSums<Floats>& sums, const TraitTerms<Trait>& d,
                             std::uint32_t snp, int v) {
    const Floats zero{};
    const GeneTerms<Floats> e = gene_terms<kStandardised>(sums, d);
    const Floats evidence = triplet_evidence(e.snp_gene, d.snp_trait - zero, e.gene_trait, e.full);

    Floats numerator = e.largest_trace, denominator = e.smallest_determinant;
    if constexpr (!kStandardised) {
      // Rounding is relative to all samples' sums; the complete samples may hold much less.
      numerator *= 1 + d.shrink[0] * static_cast<float>(task_.samples);
      const Floats variance = smaller(smaller(e.variance, d.variance - zero), splat(1));
      denominator *= larger(variance, zero);
    }
    // Where the condition number is huge, or anything is NaN, the bound says nothing.
    const Floats margin = numerator / denominator * scale_;
    const Ints trusted = (numerator < denominator * 2000) & (denominator > zero);
    const Floats upper = trusted ? evidence + margin : splat(1e30f);
    const Floats lower = trusted ? evidence - margin : splat(-1e30f);

    float* floors = task_.floors + v * kLanes;
    const Floats floor = load(floors);
    const unsigned real = lanes_above(splat(__builtin_inff()), floor);
    const unsigned connected = lanes_above(lower, zero) & real;
    outcome_.surely_connected += __builtin_popcount(connected);
    unsigned hits = lanes_above(upper, floor);
    if (task_.settle_sign) hits |= lanes_above(upper, zero) & ~connected & real;
    if (__builtin_expect(hits == 0, 1)) return;
    if (task_.raise_floors) store(floors, larger(lower, floor));
    float lowers[kLanes], uppers[kLanes];
    store(lowers, lower);
    store(uppers, upper);
    for (; hits; hits &= hits - 1) {
      const std::uint32_t lane = __builtin_ctz(hits);
      task_.hits[outcome_.hits++] = {snp, v * kLanes + lane, lowers[lane], uppers[lane]};
    }
  }

  const ScreenTask task_;
  const float scale_;
  ScreenOutcome outcome_{};
};

}  // namespace

namespace CAUSEQTL_PATH {
ScreenOutcome screen(const ScreenTask& task) { return Screen(task).run(); }
}  // namespace CAUSEQTL_PATH

}  // namespace causeqtl
