// From the samples at a locus to the few numbers that the model judges each gene by.
//
// The symbols are those of docs/model.md: at a variant, `a` and `b` are its effects on a gene and
// on the trait, and `z` is the correlation of the two that is left.
#pragma once

#include <memory>

#include "mediation/background.hpp"
#include "mediation/position.hpp"

namespace causeqtl::mediation {

// The variants, trait and genes on one set of samples are adjusted, and of unit length.
struct Samples {
  Dense variants;  // `rank` orthonormal rows for each
  std::size_t rank;
  Dense trait;    // one row, or none if these samples lack it
  Dense genes;    // the candidates' features, or no rows
  Dense factors;  // the layer's hidden factors, if the genes may be read without them
  Reference reference;
  int degrees_of_freedom;

  std::size_t count() const { return variants.columns(); }
  Dense variant(std::size_t number) const;
  // The unit residuals of some rows, beyond a variant.
  Dense beyond(std::size_t number, Dense rows) const;
};

// One way to look at some of a layer's features. Its data lie on three sets of samples, which as a
// rule are the same.
struct Reading {
  std::shared_ptr<const Samples> with_trait, with_genes, with_both;  // the last may be of none
  Indices features;  // their numbers among those of all the candidates
  Indices rows;      // and in their layer
  Values ceilings;   // C: the share of each one's residual that the trait's samples have too
  std::size_t lead;  // among the variants
  Values unseen;     // τ: the share of each variant's variance that its dosages do not show
  // (variants, samples with genes): what each would do to the trait, if that is not known there.
  Dense patterns;
  Indices elsewhere;       // the reference features that are not known to lie at the locus
  Indices elsewhere_rows;  // those in their layer
  Mixture eqtls;           // ω, the layer's distribution of local effects
  Mixture found_eqtls;     // ω*, the same for those that make a locus
};

// All that the model sees of a reading. Matrices are (features, acting), unless stated.
struct Evidence {
  Indices features, rows;
  Mixture eqtls, found_eqtls;
  int gene_samples, trait_samples, shared_samples;  // as degrees of freedom
  int rank;
  Background background;
  Dense gene_fits;  // (features, variants): the log likelihood of a gene if its eQTL is there
  Dense sizes;      // (features, variants): the size of that eQTL
  Indices acting;   // the variants that may well be the acting one
  Values b;         // by acting variant; it is positive, which orients the others
  Dense a;
  Dense across;  // for founders, the size of the gene's effects that differ from the trait's
  Dense z;
  Values best_z;          // by feature: z at the trait's best variant
  Dense direct_gene;      // the SD of the gene's direct part, over that of its residual
  Values direct_trait;    // by acting variant: the same for the trait
  Values unseen;          // by acting variant: τ
  Values ceilings;        // by feature
  Values trait_loadings;  // by component: y, the correlations of the trait's residual with them
  Dense gene_loadings;    // (features, components): x, those of the genes' residuals
};

// Measures a reading's features, given the trait's log L.
Evidence summarise(const Reading& reading, const Candidates& candidates,
                   const Values& log_likelihoods, const Priors& priors);

// The share of each of some unit rows that each variant explains, from their `products`.
Dense explained_by(const Dense& products, std::size_t rank);

}  // namespace causeqtl::mediation
