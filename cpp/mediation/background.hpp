// What the genes elsewhere show at a locus: hidden causes, and how an innocent gene behaves.
#pragma once

#include "mediation/mixture.hpp"
#include "mediation/priors.hpp"

namespace causeqtl::mediation {

// A layer's reference features on one set of samples. A locus needs only some correlations of
// each, which cost far less than their residuals would.
struct Reference {
  MatrixView<const double> rows;           // each of unit length or zero
  Dense held;                              // the orthonormal directions that they lose
  MatrixView<const double> leading;        // orthonormal; components are sought among these
  MatrixView<const double> along_leading;  // (leading, rows): their products
};

// The genes elsewhere, with the best variant held fixed.
class GenesElsewhere {
 public:
  // `among` lists them among the reference features. The `trait` is its unit residual beyond the
  // `variant`, or no row.
  GenesElsewhere(const Reference& reference, const Indices& among, const Dense& variant,
                 const Dense& trait, int degrees_of_freedom, const Priors& priors);

  // The leading principal components of their residuals that are above noise.
  const Dense& components() const { return components_; }

  // Their a: the effects of the variant's columns in this pattern, in SDs of their residuals.
  Values effects(const double* pattern) const;

  // Their z with the trait, less these shares of the components that it has these loadings on.
  Values direct_correlations(const Values& trait_loadings, const Values& removed) const;

 private:
  void find_components(const Dense& held, int degrees_of_freedom, std::size_t most);
  Dense rough_loadings(const Dense& held, int degrees_of_freedom, std::size_t most) const;

  const Reference& reference_;
  const Indices& among_;
  std::size_t rank_, held_count_;
  Dense along_;    // the features' products with the held directions, the variant and the trait
  Values scales_;  // bring each residual to unit length; 0 unless it is of a gene elsewhere
  Dense components_;
};

// The share of each component to remove, from its correlation with the trait. One that the trait
// follows only by chance is no confounder (James and Stein's shrinkage).
Values confounding_shares(const Values& trait_loadings, int degrees_of_freedom,
                          const Priors& priors);

// The a and the z of the genes elsewhere.
struct Background {
  Background() = default;
  Background(Indices rows, Values a, const Values& z, double noise);

  Indices rows;  // which features of the layer they are, ascending
  Values a;
  Values levels;         // the values of z that occur, once it is rounded
  Indices cells;         // each gene's, among those
  Mixture correlations;  // the distribution of z, but for its noise
  double noise = 0;      // the variance of that noise

  // f, the density of an innocent gene's z, with a further variance.
  Values density(const Values& z, double spread) const {
    return correlations.density(z, noise + spread);
  }
};

// The distinct ones of some whole numbers within a narrow range, and each one's place among them.
struct Distinct {
  explicit Distinct(const Indices& numbers);
  Indices values, places;
};

}  // namespace causeqtl::mediation
