// The twelve scores of a SNP (L), gene (E) and phenotype (D) from sums over the genotype classes.
//
// Written once for both users: T is double in the exact score and a vector of floats in the screen.
// The including file first defines logarithm, larger, smaller and look_up for its T.
#pragma once

#include "kernels/screen.hpp"

namespace causeqtl {
namespace {

// Symmetric in the homozygotes, so that swapping a SNP's alleles changes no bit.
template <class T>
inline T total(const T (&x)[3]) {
  return (x[0] + x[2]) + x[1];
}

template <class T>
struct ClassSums {
  T plain[3], square[3], with_trait[3];
};

template <class T, class Real>
inline __attribute__((always_inline)) TraitTerms<T> trait_terms(const T (&count)[3],
                                                                const T (&sum)[3],
                                                                const T (&square)[3],
                                                                const CountTables<Real>& tables) {
  const T one = T{} + 1;
  TraitTerms<T> d;
  const T n = total(count);
  d.inverse_n = one / n;
  d.mean = total(sum) * d.inverse_n;
  d.variance = total(square) * d.inverse_n - d.mean * d.mean;
  d.inverse_variance = one / d.variance;

  T occupied[3], single[3], pair[3], penalty[3];
  for (int c = 0; c < 3; ++c) {
    d.count[c] = count[c];
    d.shrink[c] = one / (count[c] + 2);
    d.sum[c] = sum[c] - count[c] * d.mean;
    const T scatter = square[c] - d.mean * (sum[c] + d.sum[c]) - d.sum[c] * d.sum[c] * d.shrink[c];
    d.spread[c] = (1 + scatter * d.inverse_variance) * d.shrink[c];
    d.exponent[c] = count[c] * Real(0.5) + 1;
    occupied[c] = smaller(count[c], one);
    single[c] = look_up(tables.class_single, count[c]);
    pair[c] = look_up(tables.class_pair, count[c]);
    penalty[c] = d.exponent[c] * logarithm(d.spread[c]);
  }
  d.levels = total(occupied);
  const T pooled_position = n * 4 + d.levels;
  const T pooled_single = look_up(tables.pooled_single, pooled_position);
  d.single_constant = total(single) - pooled_single;
  d.pair_constant = total(pair) - 2 * pooled_single;
  d.snp_trait = d.single_constant - total(penalty);
  d.pooled_constant = look_up(tables.pooled_pair, pooled_position) - 2 * pooled_single;
  d.pooled_exponent = (n + 1) * Real(0.5) + d.levels;
  const T pooled_shrink = one / (n + d.levels);
  d.pooled_scale = pooled_shrink * pooled_shrink * d.inverse_variance;
  return d;
}

// Log Bayes factors against the empty graph; TraitTerms::snp_trait is the fourth.
template <class T>
struct GeneTerms {
  T snp_gene, gene_trait, full;
  T variance;
  T largest_trace, smallest_determinant;  // over the classes: how far rounding can be magnified
};

// kStandardised: gene and trait have mean 0 and variance 1 on exactly these samples.
template <bool kStandardised, class T, class Trait>
inline __attribute__((always_inline)) GeneTerms<T> gene_terms(const ClassSums<T>& sums,
                                                              const TraitTerms<Trait>& d) {
  GeneTerms<T> e;
  T mean{}, inverse_variance = T{} + 1;
  e.variance = inverse_variance;
  if constexpr (!kStandardised) {
    mean = total(sums.plain) * d.inverse_n;
    e.variance = total(sums.square) * d.inverse_n - mean * mean;
    inverse_variance = 1 / e.variance;
  }

  T products[3], single[3], pair[3], trace[3], determinant[3];
  for (int c = 0; c < 3; ++c) {
    T sum = sums.plain[c], square = sums.square[c];
    products[c] = sums.with_trait[c];
    if constexpr (!kStandardised) {
      sum -= mean * d.count[c];
      square -= mean * (sums.plain[c] + sum);
      products[c] -= sums.plain[c] * d.mean + mean * d.sum[c];
    }
    const T class_mean = sum * d.shrink[c];
    T scatter = square - sum * class_mean;
    const T covariance = (products[c] - class_mean * d.sum[c]) * d.shrink[c];
    T shared = covariance;
    if constexpr (!kStandardised) {
      scatter *= inverse_variance;
      shared *= inverse_variance * d.inverse_variance;
    }
    const T spread = scatter * d.shrink[c] + d.shrink[c];
    determinant[c] = spread * d.spread[c] - shared * covariance;
    trace[c] = spread + d.spread[c];
    single[c] = logarithm(spread) * d.exponent[c];
    pair[c] = logarithm(determinant[c]) * (d.exponent[c] + 0.5f);
  }
  e.snp_gene = d.single_constant - total(single);
  e.full = d.pair_constant - total(pair);
  const T product = total(products);
  const T unexplained = 1 - product * product * inverse_variance * d.pooled_scale;
  e.gene_trait = d.pooled_constant - logarithm(unexplained) * d.pooled_exponent;
  e.largest_trace = larger(larger(trace[0], trace[1]), trace[2]);
  e.smallest_determinant = smaller(smaller(determinant[0], determinant[1]), determinant[2]);
  return e;
}

// best(G6 ... G12) - best(G1 ... G5)
template <class T>
inline T triplet_evidence(T snp_gene, T snp_trait, T gene_trait, T full) {
  const T zero{};
  const T snp_link = larger(snp_gene, snp_trait);
  const T connected = larger(larger(snp_link + gene_trait, snp_gene + snp_trait),
                             full - smaller(smaller(snp_gene, snp_trait), zero));
  return connected - larger(larger(snp_link, gene_trait), zero);
}

}  // namespace
}  // namespace causeqtl
