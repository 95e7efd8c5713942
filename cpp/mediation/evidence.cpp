#include "mediation/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "common/cholesky.hpp"
#include "mediation/likelihoods.hpp"

namespace causeqtl::mediation {
namespace {

// So many of the likeliest variants are summed over, with each gene's own likeliest.
constexpr std::size_t kActingVariants = 60;
constexpr double kUnknown = 1e6;      // the variance of a z that no sample shows
constexpr double kDependent = 1e-10;  // a column is explained if so much of its squares is left

// The direction in which each variant's columns change the trait, as (variants, rank).
Dense patterns_of(const Reading& reading, const Dense& trait_effects) {
  const Samples& samples = *reading.with_genes;
  Dense patterns(reading.unseen.size(), samples.rank);
  for (std::size_t v = 0; v < patterns.rows(); ++v) {
    for (std::size_t k = 0; k < samples.rank; ++k) {
      const std::size_t column = v * samples.rank + k;
      patterns[v][k] = reading.patterns.rows()
                           ? inner(samples.variants[column], reading.patterns[v], samples.count())
                           : trait_effects[0][column];
    }
  }
  return unit_rows(std::move(patterns));
}

// Fisher's variance of a partial correlation. Too few samples for it show nothing.
double noise_of_z(const Samples& samples, const Values& removed) {
  const double spare = samples.degrees_of_freedom - (samples.rank + 2.0) - sum(removed);
  return spare > 0 ? 1 / spare : kUnknown;
}

// The log likelihoods of (genes, variants), with the components held fixed. Hidden factors are
// noise to an eQTL, so its place is told better without them.
Dense gene_fits(const Samples& samples, const Dense& components) {
  const std::size_t rank = samples.rank, variants = samples.variants.rows() / rank;
  const Dense slopes = products(unit_rows(residuals(samples.genes, components)), samples.variants);
  const Dense loadings = products(components, samples.variants).transposed();

  Dense fits(slopes.rows(), variants);
  Cholesky gram;  // of what the components leave of a variant's columns
  std::vector<std::size_t> kept;
  Values entries(rank);
  for (std::size_t v = 0; v < variants; ++v) {
    gram.truncate(0);
    kept.clear();
    for (std::size_t column = v * rank; column < (v + 1) * rank; ++column) {
      const auto taken = [&](std::size_t other) {
        return inner(loadings[column], loadings[other], loadings.columns());
      };
      for (std::size_t k = 0; k < kept.size(); ++k) entries[k] = -taken(kept[k]);
      if (gram.append(entries.data(), 1 - taken(column), kDependent)) kept.push_back(column);
    }
    for (std::size_t gene = 0; gene < fits.rows(); ++gene) {
      for (std::size_t k = 0; k < kept.size(); ++k) entries[k] = slopes[gene][kept[k]];
      gram.forward(entries.data());
      for (std::size_t k = 0; k < kept.size(); ++k) fits[gene][v] += square(entries[k]);
    }
  }
  const int left = samples.degrees_of_freedom - static_cast<int>(components.rows());
  for (std::size_t gene = 0; gene < fits.rows(); ++gene) {
    std::copy_n(log_likelihoods_of(row_of(fits[gene], variants), left).data(), variants,
                fits[gene]);
  }
  return fits;
}

// The likeliest variants for the trait, and the likeliest for it and each gene, in their order.
Indices acting_variants(const Values& of_trait, const Evidence& seen,
                        const Candidates& candidates) {
  Values rounded_fits(of_trait.size());
  Indices acting;
  for (std::size_t v = 0; v < of_trait.size(); ++v) {
    rounded_fits[v] = to_nine_decimals(of_trait[v]);
    if (std::isfinite(of_trait[v])) acting.push_back(v);
  }
  std::stable_sort(acting.begin(), acting.end(),
                   [&](auto v, auto w) { return rounded_fits[v] > rounded_fits[w]; });
  acting.resize(std::min(acting.size(), kActingVariants));

  acting.push_back(first_highest(of_trait));
  for (std::size_t j = 0; j < seen.features.size(); ++j) {
    const std::size_t gene = candidates.feature_genes[seen.features[j]];
    Values joint = of_trait;
    add_scaled(joint.data(), 1, seen.gene_fits[j], joint.size());
    add_scaled(joint.data(), 1, candidates.places(kExpression, gene), joint.size());
    acting.push_back(first_highest(joint));
  }
  return Distinct(acting).values;
}

// Adds a, b and the effects across the trait's pattern.
void add_effects(Evidence& seen, const Samples& samples, const Dense& trait_effects,
                 const Dense& patterns) {
  const std::size_t rank = samples.rank, genes = samples.genes.rows();
  const Dense of_trait = explained_by(trait_effects, rank);
  for (const std::ptrdiff_t v : seen.acting) seen.b.push_back(effect_size(of_trait[0][v]));

  const Dense effects = products(samples.genes, samples.variants);
  const Dense explained = explained_by(effects, rank);
  seen.sizes = Dense(genes, explained.columns());
  seen.a = seen.across = Dense(genes, seen.acting.size());
  for (std::size_t j = 0; j < genes; ++j) {
    for (std::size_t v = 0; v < explained.columns(); ++v) {
      seen.sizes[j][v] = effect_size(explained[j][v]);
    }
    for (std::size_t i = 0; i < seen.acting.size(); ++i) {
      const std::size_t v = seen.acting[i];
      const double left = std::max(1 - explained[j][v], kLeastResidual);
      const double along =
          std::inner_product(patterns[v], patterns[v] + rank, effects[j] + v * rank, 0.0);
      seen.a[j][i] = along / std::sqrt(left);
      if (rank > 1) {
        seen.across[j][i] = std::sqrt(std::max(explained[j][v] - square(along), 0.0) / left);
      }
    }
  }
}

// What each acting variant and the confounders take of one unit row.
struct Parts {
  const double* on_variants;  // its products with each column of the acting variants
  Dense loadings;             // (confounders, acting): those of its residuals with the confounders
  Values left;                // by acting variant: the variance of its residual
  Values direct;              // and of its direct part
};

// `variant_loadings` has the products of the confounders with the columns of the acting variants.
Parts parts_of(const double* on_variants, const double* on_confounders,
               const Dense& variant_loadings, std::size_t rank) {
  const std::size_t acting = variant_loadings.columns() / rank;
  Parts parts{on_variants, Dense(variant_loadings.rows(), acting), Values(acting, 1), {}};
  for (std::size_t k = 0; k < rank; ++k) {
    for (std::size_t i = 0; i < acting; ++i) parts.left[i] -= square(on_variants[i * rank + k]);
  }
  for (double& left : parts.left) left = std::max(left, 1e-9);
  parts.direct = parts.left;
  for (std::size_t c = 0; c < variant_loadings.rows(); ++c) {
    double* loadings = parts.loadings[c];
    const double* of_variants = variant_loadings[c];
    std::fill_n(loadings, acting, on_confounders[c]);
    for (std::size_t k = 0; k < rank; ++k) {
      for (std::size_t i = 0; i < acting; ++i) {
        loadings[i] -= on_variants[i * rank + k] * of_variants[i * rank + k];
      }
    }
    for (std::size_t i = 0; i < acting; ++i) parts.direct[i] -= square(loadings[i]);
  }
  for (double& direct : parts.direct) direct = std::max(direct, 1e-12);
  return parts;
}

// Adds z, and the SDs of the direct parts: what a variant and the confounders leave. Those are the
// components, scaled so that the squares of their loadings are the variances removed.
void add_direct_parts(Evidence& seen, const Samples& samples, const Dense& components,
                      const Values& removed) {
  const std::size_t rank = samples.rank, acting = seen.acting.size();
  Dense confounders(std::count_if(removed.begin(), removed.end(), [](double r) { return r > 0; }),
                    samples.count());
  for (std::size_t k = 0, next = 0; k < removed.size(); ++k) {
    if (removed[k] == 0) continue;
    add_scaled(confounders[next++], std::sqrt(removed[k]), components[k], samples.count());
  }
  RowList columns;
  for (const std::ptrdiff_t v : seen.acting) {
    for (std::size_t k = 0; k < rank; ++k) columns.push_back(samples.variants[v * rank + k]);
  }
  const Dense variants = copy_of(columns, samples.count());
  const Dense rows =
      copy_of(joined(rows_of(samples.trait), rows_of(samples.genes)), samples.count());
  const Dense on_variants = products(rows, variants), on_confounders = products(rows, confounders);
  const Dense variant_loadings = products(confounders, variants);

  const Parts trait = parts_of(on_variants[0], on_confounders[0], variant_loadings, rank);
  for (std::size_t i = 0; i < acting; ++i) {
    seen.direct_trait.push_back(std::sqrt(trait.direct[i] / trait.left[i]));
  }
  seen.z = seen.direct_gene = Dense(samples.genes.rows(), acting);
  for (std::size_t j = 0; j < samples.genes.rows(); ++j) {
    const Parts gene = parts_of(on_variants[j + 1], on_confounders[j + 1], variant_loadings, rank);
    Values covariances(acting, inner(rows[0], rows[j + 1], samples.count()));
    for (std::size_t k = 0; k < rank; ++k) {
      for (std::size_t i = 0; i < acting; ++i) {
        covariances[i] -= gene.on_variants[i * rank + k] * trait.on_variants[i * rank + k];
      }
    }
    for (std::size_t c = 0; c < confounders.rows(); ++c) {
      const double *of_gene = gene.loadings[c], *of_trait = trait.loadings[c];
      for (std::size_t i = 0; i < acting; ++i) covariances[i] -= of_gene[i] * of_trait[i];
    }
    for (std::size_t i = 0; i < acting; ++i) {
      covariances[i] /= std::sqrt(gene.direct[i] * trait.direct[i]);
      seen.direct_gene[j][i] = std::sqrt(gene.direct[i] / gene.left[i]);
    }
    std::copy_n(fisher(std::move(covariances)).data(), acting, seen.z[j]);
  }
}

}  // namespace

Dense Samples::variant(std::size_t number) const {
  RowList columns;
  for (std::size_t k = 0; k < rank; ++k) columns.push_back(variants[number * rank + k]);
  return copy_of(columns, count());
}

Dense Samples::beyond(std::size_t number, Dense rows) const {
  return unit_rows(residuals(std::move(rows), variant(number)));
}

Dense explained_by(const Dense& products, std::size_t rank) {
  Dense explained(products.rows(), products.columns() / rank);
  for (std::size_t row = 0; row < products.rows(); ++row) {
    for (std::size_t k = 0; k < rank; ++k) {
      for (std::size_t v = 0; v < explained.columns(); ++v) {
        explained[row][v] += square(products[row][v * rank + k]);
      }
    }
  }
  return explained;
}

Evidence summarise(const Reading& reading, const Candidates& candidates,
                   const Values& log_likelihoods, const Priors& priors) {
  const Samples &with_genes = *reading.with_genes, &with_both = *reading.with_both;
  const std::size_t best = first_highest(log_likelihoods);
  const Dense trait_effects = products(reading.with_trait->trait, reading.with_trait->variants);
  const Dense patterns = patterns_of(reading, trait_effects);

  Evidence seen{};
  seen.features = reading.features;
  seen.rows = reading.rows;
  seen.ceilings = reading.ceilings;
  seen.eqtls = reading.eqtls;
  seen.found_eqtls = reading.found_eqtls;
  seen.gene_samples = with_genes.degrees_of_freedom;
  seen.trait_samples = reading.with_trait->degrees_of_freedom;
  seen.shared_samples = with_both.degrees_of_freedom;
  const Dense best_variant = with_genes.variant(best);
  const double columns =
      inner(best_variant[0], best_variant[0], with_genes.rank * best_variant.stride());
  seen.rank = std::max(static_cast<int>(nearest_whole(columns)), 1);  // an empty column adds 0

  const Dense trait = with_both.beyond(best, with_both.trait);
  const GenesElsewhere on_shared(with_both.reference, reading.elsewhere, with_both.variant(best),
                                 trait, with_both.degrees_of_freedom, priors);
  std::optional<GenesElsewhere> on_more;
  if (&with_genes != &with_both) {
    on_more.emplace(with_genes.reference, reading.elsewhere, best_variant, Dense(),
                    with_genes.degrees_of_freedom, priors);
  }
  const GenesElsewhere& elsewhere = on_more ? *on_more : on_shared;

  const Dense& components = on_shared.components();
  seen.trait_loadings = row_of(products(trait, components)[0], components.rows());
  seen.gene_loadings = products(with_both.beyond(best, with_both.genes), components);
  const Values removed = confounding_shares(seen.trait_loadings, seen.shared_samples, priors);
  seen.background = Background(reading.elsewhere_rows, elsewhere.effects(patterns[best]),
                               on_shared.direct_correlations(seen.trait_loadings, removed),
                               noise_of_z(with_both, removed));

  seen.gene_fits = gene_fits(with_genes, elsewhere.components());
  seen.acting = acting_variants(log_likelihoods, seen, candidates);
  for (const std::ptrdiff_t v : seen.acting) seen.unseen.push_back(reading.unseen[v]);
  add_effects(seen, with_genes, trait_effects, patterns);
  add_direct_parts(seen, with_both, components, removed);
  const auto at_best =
      std::find(seen.acting.begin(), seen.acting.end(), best) - seen.acting.begin();
  for (std::size_t j = 0; j < seen.z.rows(); ++j) seen.best_z.push_back(seen.z[j][at_best]);
  return seen;
}

}  // namespace causeqtl::mediation
