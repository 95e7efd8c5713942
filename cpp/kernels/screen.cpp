#include "kernels/screen.hpp"

#include "kernels/class_sums.hpp"
// After simd.hpp, whose functions it uses.
#include "kernels/triplet_math.hpp"

namespace causeqtl {
namespace {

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

  std::size_t run() {
    for (std::uint32_t snp = 0; snp < task_.snp_count; ++snp) {
      if (task_.tile.present) {
        with_missing_expression(snp);
      } else if (task_.snps[snp].ends[2] > task_.snps[snp].ends[1]) {
        with_complete_expression<true>(snp);
      } else {
        with_complete_expression<false>(snp);
      }
    }
    return hits_;
  }

 private:
  const float* trait(std::size_t t) const {
    return task_.traits + (t < task_.trait_count ? t : 0) * task_.samples;
  }
  const float* totals(std::size_t t, int row) const {
    return task_.tile.totals + (6 * t + row) * kWidth;
  }

  template <bool kMissingCalls>
  CAUSEQTL_INLINE void with_complete_expression(std::uint32_t index) {
    constexpr bool kStandardised = !kMissingCalls;
    const ScreenSnp& snp = task_.snps[index];
    if (kStandardised && snp.traits->levels != levels_) link_genes_to_traits(snp);
    const ClassSums<Terms::kValues, kMissingCalls> sums(
        {task_.tile.values, {nullptr, nullptr, trait(0)}}, snp);
    GeneTerms<Floats> genes[kVectorsPerTile];
    for (int v = 0; v < kVectorsPerTile; ++v) {
      genes[v] = gene_terms<kStandardised>(sums.get(0, v, totals(0, 0)).of,
                                           sums.get(1, v, totals(0, 1)).of, *snp.traits);
      judge<kStandardised>(genes[v], sums.get(2, v, totals(0, 2)), *snp.traits, index, v, 0);
    }
    for (std::uint32_t first = 1; first < task_.trait_count; first += 3) {
      const ClassSums<Terms::kTraits, kMissingCalls> more(
          {task_.tile.values, {trait(first), trait(first + 1), trait(first + 2)}}, snp);
      for (std::uint32_t t = first; t < first + 3 && t < task_.trait_count; ++t) {
        for (int v = 0; v < kVectorsPerTile; ++v) {
          judge<kStandardised>(genes[v], more.get(t - first, v, totals(t, 2)), snp.traits[t], index,
                               v, t);
        }
      }
    }
  }

  // With nothing missing, the link of gene and trait depends on a SNP only by its number of
  // classes.
  void link_genes_to_traits(const ScreenSnp& snp) {
    levels_ = snp.traits->levels;
    for (std::size_t t = 0; t < task_.trait_count; ++t) {
      for (int v = 0; v < kVectorsPerTile; ++v) {
        gene_trait_[t][v] =
            gene_trait_factor(load(totals(t, 2) + v * kLanes), splat(1), snp.traits[t]);
      }
    }
  }

  void with_missing_expression(std::uint32_t index) {
    const ScreenSnp& snp = task_.snps[index];
    for (std::uint32_t t = 0; t < task_.trait_count; ++t) {
      const ClassSums<Terms::kValues, true> sums({task_.tile.values, {nullptr, nullptr, trait(t)}},
                                                 snp);
      const ClassSums<Terms::kPresence, true> seen(
          {task_.tile.present, {nullptr, nullptr, trait(t)}}, snp);
      for (int v = 0; v < kVectorsPerTile; ++v) {
        const auto d = trait_terms(seen.get(0, v, totals(t, 3)).of, seen.get(2, v, totals(t, 5)).of,
                                   seen.get(1, v, totals(t, 4)).of, task_.tables);
        const auto e =
            gene_terms<false>(sums.get(0, v, totals(t, 0)).of, sums.get(1, v, totals(t, 1)).of, d);
        judge<false>(e, sums.get(2, v, totals(t, 2)), d, index, v, t);
      }
    }
  }

  template <bool kStandardised, class Trait>
  CAUSEQTL_INLINE void judge(const GeneTerms<Floats>& e, const ByClass& with_trait,
                             const TraitTerms<Trait>& d, std::uint32_t snp, int v,
                             std::uint32_t t) {
    const Floats zero{};
    const PairTerms<Floats> pair = pair_terms<kStandardised>(e, with_trait.of, d);
    const Floats gene_trait =
        kStandardised ? gene_trait_[t][v] : gene_trait_factor(pair.product, e.inverse_variance, d);
    const Floats evidence = triplet_evidence(e.snp_gene, d.snp_trait - zero, gene_trait, pair.full);

    Floats numerator = pair.largest_trace, denominator = pair.smallest_determinant;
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

    float* floors = task_.floors + t * kWidth + v * kLanes;
    const Floats floor = load(floors);
    const unsigned real = lanes_above(splat(__builtin_inff()), floor);
    const unsigned connected = lanes_above(lower, zero) & real;
    task_.surely_connected[t] += __builtin_popcount(connected);
    unsigned hits = lanes_above(upper, floor);
    if (task_.settle_sign) hits |= lanes_above(upper, zero) & ~connected & real;
    if (__builtin_expect(hits == 0, 1)) return;
    if (task_.raise_floors) store(floors, larger(lower, floor));
    float lowers[kLanes], uppers[kLanes];
    store(lowers, lower);
    store(uppers, upper);
    for (; hits; hits &= hits - 1) {
      const std::uint32_t lane = __builtin_ctz(hits);
      task_.hits[hits_++] = {snp, v * kLanes + lane, t, lowers[lane], uppers[lane]};
    }
  }

  const ScreenTask task_;
  const float scale_;
  std::size_t hits_ = 0;
  float levels_ = 0;
  Floats gene_trait_[kMostTraits][kVectorsPerTile];
};

}  // namespace

namespace CAUSEQTL_PATH {
std::size_t screen(const ScreenTask& task) { return Screen(task).run(); }
}  // namespace CAUSEQTL_PATH

}  // namespace causeqtl
