#include "kernels/screen.hpp"

#include "kernels/class_sums.hpp"
// After simd.hpp, whose functions it uses.
#include "kernels/triplet_math.hpp"

namespace causeqtl {
namespace {

constexpr float kWorstCondition = 2000;

// The entries of CountTables by Stirling's series, within 1e-4: look-ups by lane are far slower.
struct SeriesConstants {
  CAUSEQTL_INLINE CountConstants<Floats> operator()(const TraitTerms<Floats>& d, Floats n) const {
    constexpr float kLog2 = 0.693147181f, kHalfLog2Pi = 0.918938533f;
    const Floats(&s)[3] = d.shrink;
    const Floats sizes = -logarithm(s[0] * s[1] * s[2]);
    Floats single = 3 * (kHalfLog2Pi - 1) - sizes;
    Floats pair = 3 * (kLog2 + kHalfLog2Pi - 2) - 2.5f * sizes;
    for (const Floats y : s) {
      single += y * (1 / 6.0f - y * y * (1 / 45.0f - y * y * 0.0164f));
      pair += y * (1 / 12.0f - y * y * (1 / 360.0f));
    }
    const Floats position = n * 4 + d.levels;
    return {single, pair, look_up(tables.pooled_single, position),
            look_up(tables.pooled_pair, position)};
  }
  const CountTables<float>& tables;
};

class Screen {
 public:
  explicit Screen(const ScreenTask& task)
      : task_(task), slack_(4 * kLogarithmError * (static_cast<float>(task.samples) / 2 + 15)) {}

  std::size_t run() {
    for (std::uint32_t snp = 0; snp < task_.snp_count; ++snp) {
      const bool gaps = task_.snps[snp].ends[2] > task_.snps[snp].ends[1];
      if (task_.tile.present) {
        gaps ? with_missing_expression<true>(snp) : with_missing_expression<false>(snp);
      } else {
        gaps ? with_complete_expression<true>(snp) : with_complete_expression<false>(snp);
      }
    }
    return hits_;
  }

 private:
  const float* trait(std::size_t t) const {
    return task_.traits + (t < task_.trait_count ? t : 0) * task_.samples;
  }
  const float* totals(std::size_t t, int row) const {
    return task_.totals + (6 * t + row) * kWidth;
  }
  Sums* memory(std::size_t kind) const {
    return reinterpret_cast<Sums*>(task_.memory) + kind * 3 * (kRemembered + 1);
  }

  template <bool kMissingCalls>
  CAUSEQTL_INLINE void with_complete_expression(std::uint32_t index) {
    constexpr bool kStandardised = !kMissingCalls;
    const ScreenSnp& snp = task_.snps[index];
    if (kStandardised && snp.traits->levels != levels_) link_genes_to_traits(snp);
    const ClassSums<Terms::kValues, kMissingCalls> sums(
        {task_.tile.values, {nullptr, nullptr, trait(0)}}, snp, memory(0));
    GeneTerms<Floats> genes[kVectorsPerTile];
    // Step by step over all vectors, so that their chains of logarithms overlap.
    for (int v = 0; v < kVectorsPerTile; ++v) {
      genes[v] = gene_terms<kStandardised>(sums.get(0, v, totals(0, 0)).of,
                                           sums.get(1, v, totals(0, 1)).of, *snp.traits);
    }
    PairTerms<Floats> pairs[kVectorsPerTile];
    for (int v = 0; v < kVectorsPerTile; ++v)
      pairs[v] = pair_terms<kStandardised>(genes[v], sums.get(2, v, totals(0, 2)).of, *snp.traits);
    for (int v = 0; v < kVectorsPerTile; ++v)
      judge<kStandardised>(genes[v], pairs[v], *snp.traits, index, v, 0);
    for (std::uint32_t first = 1; first < task_.trait_count; first += 3) {
      const ClassSums<Terms::kTraits, kMissingCalls> more(
          {task_.tile.values, {trait(first), trait(first + 1), trait(first + 2)}}, snp,
          memory(1 + first / 3));
      for (std::uint32_t t = first; t < first + 3 && t < task_.trait_count; ++t) {
        for (int v = 0; v < kVectorsPerTile; ++v) {
          pairs[v] = pair_terms<kStandardised>(genes[v], more.get(t - first, v, totals(t, 2)).of,
                                               snp.traits[t]);
        }
        for (int v = 0; v < kVectorsPerTile; ++v)
          judge<kStandardised>(genes[v], pairs[v], snp.traits[t], index, v, t);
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

  template <bool kMissingCalls>
  void with_missing_expression(std::uint32_t index) {
    const ScreenSnp& snp = task_.snps[index];
    for (std::uint32_t t = 0; t < task_.trait_count; ++t) {
      const ClassSums<Terms::kValues, kMissingCalls> sums(
          {task_.tile.values, {nullptr, nullptr, trait(t)}}, snp, memory(2 * t));
      const ClassSums<Terms::kPresence, kMissingCalls> seen(
          {task_.tile.present, {nullptr, nullptr, trait(t)}}, snp, memory(2 * t + 1));
      TraitTerms<Floats> d[kVectorsPerTile];
      GeneTerms<Floats> e[kVectorsPerTile];
      PairTerms<Floats> pairs[kVectorsPerTile];
      for (int v = 0; v < kVectorsPerTile; ++v) {
        d[v] = trait_terms(seen.get(0, v, totals(t, 3)).of, seen.get(2, v, totals(t, 5)).of,
                           seen.get(1, v, totals(t, 4)).of, SeriesConstants{task_.tables});
      }
      for (int v = 0; v < kVectorsPerTile; ++v)
        e[v] = gene_terms<false>(sums.get(0, v, totals(t, 0)).of, sums.get(1, v, totals(t, 1)).of,
                                 d[v]);
      for (int v = 0; v < kVectorsPerTile; ++v)
        pairs[v] = pair_terms<false>(e[v], sums.get(2, v, totals(t, 2)).of, d[v]);
      for (int v = 0; v < kVectorsPerTile; ++v) judge<false>(e[v], pairs[v], d[v], index, v, t);
    }
  }

  template <bool kStandardised, class Trait>
  CAUSEQTL_INLINE void judge(const GeneTerms<Floats>& e, const PairTerms<Floats>& pair,
                             const TraitTerms<Trait>& d, std::uint32_t snp, int v,
                             std::uint32_t t) {
    const Floats zero{};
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
    const ScreenSnp& own = task_.snps[snp];
    const bool counted = own.counted >> t & 1;
    const Floats floor = load(task_.floors + t * kWidth + v * kLanes);
    // Nearly all triplets are below their floor by more than the margin, which needs no division.
    const Floats gap = (counted ? smaller(floor, zero) : floor) - slack_ - evidence;
    const Floats room = smaller(splat(kWorstCondition * own.error_scale), gap);
    const unsigned below =
        lanes_above(room * larger(denominator, zero), numerator * own.error_scale);
    if (__builtin_expect(below != (1u << kLanes) - 1, 0))
      record(evidence, numerator, denominator, snp, v, t);
  }

  __attribute__((noinline)) void record(Floats evidence, Floats numerator, Floats denominator,
                                        std::uint32_t snp, int v, std::uint32_t t) {
    // Where the condition number is huge, or anything is NaN, the bound says nothing.
    const Floats zero{};
    const ScreenSnp& own = task_.snps[snp];
    const Floats margin = numerator / denominator * own.error_scale + slack_;
    const Ints trusted = (numerator < denominator * kWorstCondition) & (denominator > zero);
    const Floats upper = trusted ? evidence + margin : splat(1e30f);
    const Floats lower = trusted ? evidence - margin : splat(-1e30f);

    float* floors = task_.floors + t * kWidth + v * kLanes;
    const Floats floor = load(floors);
    unsigned hits = lanes_above(upper, floor);
    if (own.counted >> t & 1) {
      const unsigned real = lanes_above(splat(__builtin_inff()), floor);
      const unsigned connected = lanes_above(lower, zero) & real;
      task_.surely_connected[2 * t + (own.strong >> t & 1)] +=
          __builtin_popcount(connected) * own.copies;
      hits |= lanes_above(upper, zero) & ~connected & real;
    }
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
  const float slack_;  // for the logarithms of the four scores that the evidence may hold
  std::size_t hits_ = 0;
  float levels_ = 0;
  Floats gene_trait_[kMostTraits][kVectorsPerTile];
};

}  // namespace

namespace CAUSEQTL_PATH {
std::size_t screen(const ScreenTask& task) { return Screen(task).run(); }

void mismatches(const std::uint64_t* masks, const std::uint64_t* pairs, const std::uint8_t* classes,
                std::size_t count, std::size_t words, std::uint32_t* out) {
  for (std::size_t i = 0; i < 2 * count; ++i) {
    const std::uint64_t *theirs = pairs + i * words, *same = masks + classes[i] * words;
    const std::uint64_t* swapped = masks + (2 - classes[i]) * words;
    std::uint32_t first = 0, second = 0;
    for (std::size_t word = 0; word < words; ++word) {
      first += __builtin_popcountll(theirs[word] ^ same[word]);
      second += __builtin_popcountll(theirs[word] ^ swapped[word]);
    }
    std::uint32_t* both = out + i / 2 * 2;
    both[0] = (i % 2 ? both[0] : 0) + first, both[1] = (i % 2 ? both[1] : 0) + second;
  }
}
}  // namespace CAUSEQTL_PATH

}  // namespace causeqtl
