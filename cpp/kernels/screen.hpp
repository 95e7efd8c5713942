// The screen: single-precision bounds on the evidence of some SNPs with a tile of genes.
//
// It only decides which triplets are scored exactly, so no result depends on the vector path.
#pragma once

#include <cstddef>
#include <cstdint>

namespace causeqtl {

constexpr int kVectorsPerTile = 4;
constexpr std::size_t kMostTraits = 12;  // in one call

// Score terms that depend on sample counts alone. Each holds an offset proportional to the count,
// which cancels in every Bayes factor and keeps the entries small.
template <class Real>
struct CountTables {
  const Real *class_single, *class_pair;    // one or two variables in a class of size [m]
  const Real *pooled_single, *pooled_pair;  // the same without the SNP, at [4 n + levels]
};

// What a triplet's score needs of the SNP and the trait, on the triplet's complete samples.
template <class T>
struct TraitTerms {
  T count[3], shrink[3], exponent[3];  // m, 1 / (m + 2), (m + 2) / 2
  T sum[3], spread[3];                 // the trait's centred sum and posterior variance
  T levels, inverse_n, mean, variance, inverse_variance;
  T single_constant, pair_constant, pooled_constant, pooled_exponent, pooled_scale;
  T snp_trait;
};

constexpr int kRemembered = 16;  // a SNP's sums may start from those of one so far back

// Longer sums are split in halves, so that their rounding error grows with log(n) and not n.
constexpr std::uint32_t kLongestRun = 48;

// The first class is not listed: it follows by subtraction. With `signs`, the second and the third
// list only the samples that join (1) or leave (-1) those of an earlier SNP.
struct ScreenSnp {
  const std::uint32_t* samples;
  const float* signs;
  std::uint32_t ends[3];  // of the second class, the third class and the missing calls
  // Where the earlier SNP's sums are, and where these go. kRemembered is for those not needed
  // again.
  std::uint8_t earlier, place;
  std::uint16_t counted;  // a bit for each trait for which connected triplets are counted
  std::uint16_t strong;   // and for each with which the SNP is associated; those are counted apart
  std::uint32_t copies;   // how many SNPs have these calls, this one included
  float error_scale;      // a bound on the error of its evidence, per unit of condition number
  const TraitTerms<float>* traits;  // of each trait, for genes with no missing value
};

// Standardised genes side by side: entry [sample * width + gene].
struct ScreenTile {
  const float* values;   // 0 where missing
  const float* present;  // 1 or 0; null if nothing is missing
};

struct ScreenHit {
  std::uint32_t snp, gene, trait;  // within the call
  float lower, upper;
};

struct ScreenTask {
  ScreenTile tile;
  // For each trait, three rows for `values`: e, e e, e d. Three for `present`: 1, d d, d.
  const float* totals;
  float* memory;  // aligned room for `screen_memory` floats a gene, kept from call to call
  const ScreenSnp* snps;
  std::size_t snp_count;
  const float* traits;  // standardised, one after another
  std::size_t trait_count, samples;
  CountTables<float> tables;
  // A triplet is a hit if its upper bound is above its gene's floor (infinite for padding), ...
  float* floors;      // a tile's width for each trait
  bool raise_floors;  // ... which then rises to the hit's lower bound; or if it is counted, and the
                      // bounds leave open whether it is connected.
  ScreenHit* hits;    // room for every triplet
  // Counts the triplets whose lower bound is positive, for each trait: weak SNPs', then strong
  // ones'.
  std::size_t* surely_connected;
};

constexpr std::size_t screen_memory(std::size_t traits) {
  return (kRemembered + 1) * 2 * traits * 9;
}

// For each of `count` pairs of masks, the samples in which they differ from a pair of `masks`:
// those of the genotypes that `classes` names, and then of the same with the alleles swapped.
using MismatchKernel = void(const std::uint64_t* masks, const std::uint64_t* pairs,
                            const std::uint8_t* classes, std::size_t count, std::size_t words,
                            std::uint32_t* mismatches);

using ScreenKernel = std::size_t(const ScreenTask&);  // returns the number of hits

namespace portable {
ScreenKernel screen;
MismatchKernel mismatches;
}  // namespace portable
namespace avx2 {
ScreenKernel screen;
MismatchKernel mismatches;
}  // namespace avx2
namespace avx512 {
ScreenKernel screen;
MismatchKernel mismatches;
}  // namespace avx512

}  // namespace causeqtl
