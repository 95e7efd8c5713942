#include "mediation/factors.hpp"

#include <algorithm>
#include <cmath>

#include "common/cholesky.hpp"
#include "mediation/likelihoods.hpp"

namespace causeqtl::mediation {
namespace {

// A factor counts as changed by a locus from this χ² for each of its columns: twice that of chance.
constexpr double kChangedChiSquare = 2;
// The trait follows a hidden factor from so many standard errors, for a test at level 0.01.
constexpr double kFollows = 2.58;
// Hidden factors that make up a smaller share of a feature move its κ by less than one step.
constexpr double kNoisy = 0.2;
// The trait is tested against the hidden factors only with so many shared samples for each.
constexpr int kSamplesPerFactor = 3;
constexpr double kDependent = 1e-10;  // a row is explained if this share of its squares is left

// The slopes of a response on some rows together. One that the earlier rows explain gets none.
Values slopes_on(const Dense& rows, const Dense& response) {
  const Dense squares = products(rows, rows), with_response = products(response, rows);
  Cholesky gram;
  std::vector<std::size_t> kept;
  Values entries(rows.rows()), slopes(rows.rows());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t k = 0; k < kept.size(); ++k) entries[k] = squares[row][kept[k]];
    if (gram.append(entries.data(), squares[row][row], kDependent)) kept.push_back(row);
  }
  for (std::size_t k = 0; k < kept.size(); ++k) entries[k] = with_response[0][kept[k]];
  gram.solve(entries.data());
  for (std::size_t k = 0; k < kept.size(); ++k) slopes[kept[k]] = entries[k];
  return slopes;
}

// The hidden factors that the trait does not follow, given the lead.
std::vector<int> unrelated_factors(const Samples& samples, std::size_t lead) {
  const int count = samples.factors.rows();
  if (samples.degrees_of_freedom < kSamplesPerFactor * count) return {};
  const Dense correlations =
      products(samples.beyond(lead, samples.trait), samples.beyond(lead, samples.factors));
  std::vector<int> unrelated;
  for (int k = 0; k < count; ++k) {
    const double z_score = correlations[0][k] * std::sqrt(samples.degrees_of_freedom);
    if (std::abs(z_score) < kFollows) unrelated.push_back(k);
  }
  return unrelated;
}

Dense directions_of(const Samples& samples, const std::vector<int>& factors) {
  return orthonormal(samples.factors.take_rows(factors), factors.size(), factors.size(), Dense(),
                     kDependent);
}

// Keeps some of the genes, and holds some orthonormal directions fixed.
Samples holding(const Samples& samples, const std::vector<int>& genes, const Dense& directions) {
  Reference reference = samples.reference;
  reference.held = copy_of(joined(rows_of(reference.held), rows_of(directions)), samples.count());
  return {orthonormal(samples.variants, samples.rank, samples.rank, directions, kDependent),
          samples.rank,
          unit_rows(residuals(samples.trait, directions)),
          unit_rows(residuals(samples.genes.take_rows(genes), directions)),
          Dense(),
          std::move(reference),
          samples.degrees_of_freedom - static_cast<int>(directions.rows())};
}

// The highest LOD of each gene, at a variant that can be the trait's.
Values highest_lods(const Samples& samples, const Values& log_likelihoods) {
  const Dense explained = explained_by(products(samples.genes, samples.variants), samples.rank);
  Values most(explained.rows());
  for (std::size_t j = 0; j < most.size(); ++j) {
    for (std::size_t v = 0; v < log_likelihoods.size(); ++v) {
      if (std::isfinite(log_likelihoods[v])) most[j] = std::max(most[j], explained[j][v]);
    }
  }
  Values lods = log_likelihoods_of(std::move(most), samples.degrees_of_freedom);
  for (double& lod : lods) lod /= std::log(10.0);
  return lods;
}

}  // namespace

Dense denoised(Dense trait, const Dense& lead, const std::vector<Dense>& factors_by_layer,
               int degrees_of_freedom, const Priors& priors) {
  for (const Dense& factors : factors_by_layer) {
    const Dense by_the_lead = explained_by(products(factors, lead), lead.rows());
    const Dense residual = residuals(trait, lead), factor_residuals = residuals(factors, lead);
    const Values slopes = slopes_on(factor_residuals, residual);
    const Dense correlations = products(unit_rows(residual), unit_rows(factor_residuals));
    const Values followed =
        confounding_shares(row_of(correlations[0], factors.rows()), degrees_of_freedom, priors);
    for (std::size_t k = 0; k < factors.rows(); ++k) {
      const double chi_square = degrees_of_freedom * by_the_lead[k][0] / lead.rows();
      const double unchanged = 1 / square(std::max(chi_square / kChangedChiSquare, 1.0));
      add_scaled(trait[0], -followed[k] * unchanged * slopes[k], factors[k], trait.columns());
    }
  }
  return unit_rows(std::move(trait));
}

std::optional<Reading> without_factors(const Reading& plain, const Values& log_likelihoods,
                                       const Priors& priors) {
  const std::vector<int> factors = unrelated_factors(*plain.with_both, plain.lead);
  if (factors.empty()) return {};
  const Dense directions = directions_of(*plain.with_genes, factors);
  const Dense shares = explained_by(products(plain.with_genes->genes, directions), factors.size());
  std::vector<int> noisy;
  for (std::size_t j = 0; j < shares.rows(); ++j) {
    if (shares[j][0] >= kNoisy) noisy.push_back(j);
  }
  if (noisy.empty()) return {};

  Samples with_genes = holding(*plain.with_genes, noisy, directions);
  const Values lods = highest_lods(with_genes, log_likelihoods);
  std::vector<int> among_noisy, kept;
  for (std::size_t i = 0; i < noisy.size(); ++i) {
    if (lods[i] < priors.faintest_eqtl) continue;
    among_noisy.push_back(i);
    kept.push_back(noisy[i]);
  }
  if (kept.empty()) return {};
  with_genes.genes = with_genes.genes.take_rows(among_noisy);

  Reading cleaned = plain;
  cleaned.with_genes = cleaned.with_both = std::make_shared<Samples>(std::move(with_genes));
  if (plain.with_both != plain.with_genes) {
    const Dense on_shared = directions_of(*plain.with_both, factors);
    cleaned.with_both = std::make_shared<Samples>(holding(*plain.with_both, kept, on_shared));
  }
  if (plain.with_trait == plain.with_both) cleaned.with_trait = cleaned.with_both;
  cleaned.features.clear();
  cleaned.rows.clear();
  cleaned.ceilings.clear();
  for (const int j : kept) {
    cleaned.features.push_back(plain.features[j]);
    cleaned.rows.push_back(plain.rows[j]);
    cleaned.ceilings.push_back(plain.ceilings[j]);
  }
  return cleaned;
}

}  // namespace causeqtl::mediation
