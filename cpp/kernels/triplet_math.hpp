// The twelve scores of a SNP (L), gene (E) and phenotype (D) from sums over the genotype classes.
//
// Written once for both users: T is double in the exact score and a vector of floats in the screen.
// The including file first defines logarithm, larger and smaller for its T.
#pragma once

#include "kernels/screen.hpp"

namespace causeqtl {
namespace {

// Symmetric in the homozygotes, so that swapping a SNP's alleles changes no bit.
template <class T>
inline T total(const T (&x)[3]) {
  return (x[0] + x[2]) + x[1];
}

// CountTables' entries for one triplet, those of the classes summed.
template <class T>
struct CountConstants {
  T single, pair, pooled_single, pooled_pair;
};

// constants_of(terms, n) gives them, from the terms' counts, shrinks and levels.
template <class T, class Constants>
inline __attribute__((always_inline)) TraitTerms<T> trait_terms(const T (&count)[3],
                                                                const T (&sum)[3],
                                                                const T (&square)[3],
                                                                const Constants& constants_of) {
  const T one = T{} + 1;
  TraitTerms<T> d;
  const T n = total(count);
  d.inverse_n = one / n;
  d.mean = total(sum) * d.inverse_n;
  d.variance = total(square) * d.inverse_n - d.mean * d.mean;
  d.inverse_variance = one / d.variance;

  T occupied[3], penalty[3];
  for (int c = 0; c < 3; ++c) {
    d.count[c] = count[c];
    d.shrink[c] = one / (count[c] + 2);
    d.sum[c] = sum[c] - count[c] * d.mean;
    const T scatter = square[c] - d.mean * (sum[c] + d.sum[c]) - d.sum[c] * d.sum[c] * d.shrink[c];
    d.spread[c] = (1 + scatter * d.inverse_variance) * d.shrink[c];
    d.exponent[c] = count[c] * 0.5f + 1;
    occupied[c] = smaller(count[c], one);
    penalty[c] = d.exponent[c] * logarithm(d.spread[c]);
  }
  d.levels = total(occupied);
  const CountConstants<T> constants = constants_of(d, n);
  d.single_constant = constants.single - constants.pooled_single;
  d.pair_constant = constants.pair - 2 * constants.pooled_single;
  d.snp_trait = d.single_constant - total(penalty);
  d.pooled_constant = constants.pooled_pair - 2 * constants.pooled_single;
  d.pooled_exponent = (n + 1) * 0.5f + d.levels;
  const T pooled_shrink = one / (n + d.levels);
  d.pooled_scale = pooled_shrink * pooled_shrink * d.inverse_variance;
  return d;
}

// What needs no trait but the class sizes, and so serves every trait.
template <class T>
struct GeneTerms {
  T mean, variance, inverse_variance;
  T plain[3], class_mean[3], spread[3];
  T snp_gene;  // a log Bayes factor against the empty graph, as TraitTerms::snp_trait is
};

// kStandardised: gene and trait have mean 0 and variance 1 on exactly these samples.
template <bool kStandardised, class T, class Trait>
inline __attribute__((always_inline)) GeneTerms<T> gene_terms(const T (&plain)[3],
                                                              const T (&squares)[3],
                                                              const TraitTerms<Trait>& d) {
  GeneTerms<T> e;
  e.mean = T{};
  e.variance = e.inverse_variance = T{} + 1;
  if constexpr (!kStandardised) {
    e.mean = total(plain) * d.inverse_n;
    e.variance = total(squares) * d.inverse_n - e.mean * e.mean;
    e.inverse_variance = 1 / e.variance;
  }
  T single[3];
  for (int c = 0; c < 3; ++c) {
    T sum = e.plain[c] = plain[c], square = squares[c];
    if constexpr (!kStandardised) {
      sum -= e.mean * d.count[c];
      square -= e.mean * (plain[c] + sum);
    }
    e.class_mean[c] = sum * d.shrink[c];
    T scatter = square - sum * e.class_mean[c];
    if constexpr (!kStandardised) scatter *= e.inverse_variance;
    e.spread[c] = scatter * d.shrink[c] + d.shrink[c];
    single[c] = logarithm(e.spread[c]) * d.exponent[c];
  }
  e.snp_gene = d.single_constant - total(single);
  return e;
}

template <class T>
struct PairTerms {
  T product;  // of gene and trait, centred
  T full;
  T largest_trace, smallest_determinant;  // over the classes: how far rounding can be magnified
};

template <bool kStandardised, class T, class Trait>
inline __attribute__((always_inline)) PairTerms<T> pair_terms(const GeneTerms<T>& e,
                                                              const T (&with_trait)[3],
                                                              const TraitTerms<Trait>& d) {
  T products[3], pair[3], trace[3], determinant[3];
  for (int c = 0; c < 3; ++c) {
    products[c] = with_trait[c];
    if constexpr (!kStandardised) products[c] -= e.plain[c] * d.mean + e.mean * d.sum[c];
    const T covariance = (products[c] - e.class_mean[c] * d.sum[c]) * d.shrink[c];
    T shared = covariance;
    if constexpr (!kStandardised) shared *= e.inverse_variance * d.inverse_variance;
    determinant[c] = e.spread[c] * d.spread[c] - shared * covariance;
    trace[c] = e.spread[c] + d.spread[c];
    pair[c] = logarithm(determinant[c]) * (d.exponent[c] + 0.5f);
  }
  return {total(products), d.pair_constant - total(pair),
          larger(larger(trace[0], trace[1]), trace[2]),
          smaller(smaller(determinant[0], determinant[1]), determinant[2])};
}

template <class T, class Trait>
inline __attribute__((always_inline)) T gene_trait_factor(T product, T inverse_variance,
                                                          const TraitTerms<Trait>& d) {
  const T unexplained = 1 - product * product * inverse_variance * d.pooled_scale;
  return d.pooled_constant - logarithm(unexplained) * d.pooled_exponent;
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
