#include "regulatory/ial.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace causeqtl {
namespace {

constexpr double kAlphaStep = 0.5;

// A path that holds more terms than this is only fitting noise.
std::size_t most_terms(const Splits& splits) { return splits[0].samples * 2 / 3; }

std::vector<int> elastic_net_snps(const Splits& splits, const std::vector<Ridge>& ridges, int gene,
                                  SnpRange range, std::size_t most, Control& control) {
  std::vector<SnpRegression> problems;
  for (const Ridge& ridge : ridges) {
    problems.emplace_back(ridge, gene, range.first, range.second - range.first);
  }
  const std::vector<double> weights(problems[0].size(), 1.0);
  Lasso lasso(problems.back(), weights, control);
  const double highest = lasso.entry_penalty();
  if (highest == 0) return {};
  const auto test_error = [&](std::size_t fold, const Terms& terms) {
    return ridges[fold].test_error(gene, problems[fold].effects(terms));
  };
  // Only the largest effects are kept, and they have long been in by the time of this many.
  const std::size_t enough = std::min(most_terms(splits), 10 * most);
  const CrossValidatedPath path(problems, weights, highest, 1e-3, enough, test_error, control);
  path.follow(lasso, path.curve.lowest());

  Terms effects = problems.back().effects(lasso.coefficients());
  std::stable_sort(effects.begin(), effects.end(), [](const Term& a, const Term& b) {
    return std::abs(a.value) > std::abs(b.value);
  });
  std::vector<int> snps;
  for (std::size_t k = 0; k < std::min(most, effects.size()); ++k) {
    snps.push_back(effects[k].variable);
  }
  return snps;
}

std::vector<int> first_snp_to_enter(const Split& split, int gene, const std::vector<int>& snps,
                                    Control& control) {
  if (snps.size() < 2) return snps;
  const GeneRegression problem(split, gene, snps);
  const int genes = static_cast<int>(split.genes.rows());
  Lasso lasso(problem, problem.equal_weights(), control);
  const double highest = lasso.entry_penalty();
  // No SNP is in at `above`, and several are at `below`: bisect until one is alone.
  double above = highest, below = 0;
  std::vector<int> entered;
  while (above > highest * 1e-6 && below < above * (1 - 1e-6)) {
    const double penalty = below > 0 ? (above + below) / 2 : above * 0.9;
    lasso.solve(penalty);
    std::vector<int> found;
    for (const Term& term : lasso.coefficients()) {
      if (term.variable >= genes) found.push_back(snps[term.variable - genes]);
    }
    if (found.size() == 1) return found;
    (found.empty() ? above : below) = penalty;
    if (!found.empty()) entered = {*std::min_element(found.begin(), found.end())};
  }
  return entered;
}

Regulations adaptive_fit(const Splits& splits, const RidgeStart& start, int gene, double alpha,
                         double beta, Control& control) {
  const int genes = static_cast<int>(splits.gene_count());
  Terms terms;
  for (int j = 0; j < genes; ++j) terms.push_back({j, start.gene_coefficients[gene][j]});
  std::vector<int> snps;
  for (const auto& [snp, effect] : start.snp_effects[gene]) {
    terms.push_back({genes + static_cast<int>(snps.size()), effect});
    snps.push_back(snp);
  }
  std::vector<GeneRegression> problems;
  for (std::size_t i = 0; i <= splits.folds(); ++i) problems.emplace_back(splits[i], gene, snps);
  const auto weights = [&] {
    std::vector<double> result(problems[0].size(), kExcluded);
    for (const auto& [j, value] : terms) {
      if (value != 0) result[j] = std::pow(std::abs(value), j < genes ? -alpha : -beta);
    }
    return result;
  };

  Lasso lasso(problems.back(), weights(), control);
  const double highest = lasso.entry_penalty();
  if (highest == 0) return {};
  const auto test_error = [&](std::size_t fold, const Terms& fitted) {
    return problems[fold].test_error(fitted);
  };
  const CrossValidatedPath path(problems, weights(), highest, 1e-7, most_terms(splits), test_error,
                                control);
  const std::size_t chosen = path.curve.simplest_near_lowest();
  path.follow(lasso, chosen);
  terms = lasso.coefficients();

  for (bool first = true;; first = false, alpha += kAlphaStep) {
    const std::size_t at_start = terms.size();
    for (std::size_t before = at_start + 1; terms.size() < before;) {
      before = terms.size();
      lasso.set_weights(weights());
      lasso.solve(path.penalty(chosen));
      terms = lasso.coefficients();
    }
    if (terms.size() == at_start && !first) break;
  }
  return edges_into(gene, problems.back().refitted(terms), snps, genes);
}

}  // namespace

SnpLists candidate_eqtls(const Splits& splits, const std::vector<SnpRange>& ranges,
                         std::size_t most, Share share, Control& control) {
  control.expect(2 * splits.gene_count());
  const std::vector<SampleProducts> products = gene_products(splits, control);
  const std::vector<double> penalties = tune_gene_penalties(splits, products, control);
  SnpLists candidates(splits.gene_count());
  for (const double penalty : std::set<double>(penalties.begin(), penalties.end())) {
    std::vector<Ridge> ridges;
    for (std::size_t i = 0; i <= splits.folds(); ++i) {
      ridges.push_back(Ridge(splits[i], {{products[i], penalty}}, control));
    }
    parallel_for(control, candidates.size(), [&](std::size_t gene) {
      if (penalties[gene] != penalty || !share.has(gene)) return;
      candidates[gene] =
          elastic_net_snps(splits, ridges, static_cast<int>(gene), ranges[gene], most, control);
      control.advance();
    });
  }
  return candidates;
}

SnpLists first_to_enter(const Splits& splits, const SnpLists& candidates, Control& control) {
  SnpLists eqtls(candidates.size());
  control.expect(eqtls.size());
  parallel_for(control, eqtls.size(), [&](std::size_t gene) {
    eqtls[gene] =
        first_snp_to_enter(splits.all(), static_cast<int>(gene), candidates[gene], control);
    control.advance();
  });
  return eqtls;
}

Regulations iterative_adaptive_lasso(const Splits& splits, const SnpLists& eqtls, double alpha,
                                     double beta, Share share, Control& control) {
  control.expect(2 * splits.gene_count());
  const RidgeStart start = tuned_ridge(splits, eqtls, control);
  std::vector<Regulations> into(splits.gene_count());
  parallel_for(control, into.size(), [&](std::size_t gene) {
    if (!share.has(gene)) return;
    into[gene] = adaptive_fit(splits, start, static_cast<int>(gene), alpha, beta, control);
    control.advance();
  });
  Regulations edges;
  for (const Regulations& part : into) edges.insert(edges.end(), part.begin(), part.end());
  return edges;
}

Regulations edges_into(int gene, const Terms& coefficients, const std::vector<int>& snps,
                       int genes) {
  Regulations edges;
  for (const auto& [j, value] : coefficients) {
    edges.push_back({j < genes ? j : snps[j - genes], gene, j >= genes, value});
  }
  return edges;
}

}  // namespace causeqtl
