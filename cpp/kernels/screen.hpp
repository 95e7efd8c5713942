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

// Only the samples outside the commonest class are listed: that class follows by subtraction.
struct ScreenSnp {
  const std::uint32_t* samples;
  std::uint32_t ends[3];  // of the second class, the third class and the missing calls
  // Of each trait, for genes with no missing value; the commonest class comes first.
  const TraitTerms<float>* traits;
};

// Standardised genes side by side: entry [sample * width + gene].
struct ScreenTile {
  const float* values;   // 0 where missing
  const float* present;  // 1 or 0; null if nothing is missing
  // For each trait, three rows for `values`: e, e e, e d. Three for `present`: 1, d d, d.
  const float* totals;
};

struct ScreenHit {
  std::uint32_t snp, gene, trait;  // within the call
  float lower, upper;
};

struct ScreenTask {
  ScreenTile tile;
  const ScreenSnp* snps;
  std::size_t snp_count;
  const float* traits;  // standardised, one after another
  std::size_t trait_count, samples;
  CountTables<float> tables;
  // A triplet is a hit if its upper bound is above its gene's floor (infinite for padding), ...
  float* floors;      // a tile's width for each trait
  bool raise_floors;  // ... which then rises to the hit's lower bound, ...
  bool settle_sign;   // ... or if the bounds leave open whether it is connected.
  ScreenHit* hits;    // room for every triplet
  std::size_t*
      surely_connected;  // for each trait, counts the triplets whose lower bound is positive
};

using ScreenKernel = std::size_t(const ScreenTask&);  // returns the number of hits

namespace portable {
ScreenKernel screen;
}
namespace avx2 {
ScreenKernel screen;
}
namespace avx512 {
ScreenKernel screen;
}

}  // namespace causeqtl
