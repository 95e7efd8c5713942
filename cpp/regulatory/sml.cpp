#include "regulatory/sml.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "regulatory/ial.hpp"
#include "regulatory/sml_solver.hpp"

namespace causeqtl {
namespace {

constexpr int kSteps = 32;
constexpr double kRatio = 0.63;
// Feedback between genes without eQTLs leaves flat ridges, along which any tighter fit only drifts.
constexpr double kTolerance = 1e-6;
constexpr double kLeastVariance = 1e-8;

std::vector<double> noise_variances(std::vector<double> errors, const std::vector<double>& scales) {
  double shared = 0;
  for (std::size_t gene = 0; gene < scales.size(); ++gene) {
    shared += errors[gene] * scales[gene] * scales[gene] / static_cast<double>(scales.size());
  }
  for (std::size_t gene = 0; gene < errors.size(); ++gene) {
    if (!scales.empty()) errors[gene] = shared / (scales[gene] * scales[gene]);
    errors[gene] = std::max(errors[gene], kLeastVariance);
  }
  return errors;
}

double test_error(const SmlProblem& problem, const SmlSolver& fit, bool squared_only) {
  double error = squared_only ? 0 : -fit.log_determinant();
  for (int gene = 0; gene < problem.genes(); ++gene) {
    const Terms terms = problem.with_eqtl_effects(gene, fit.rows()[gene]);
    const double squared = problem.regression(gene).test_error(terms);
    error += (squared_only ? squared / problem.variance(gene) : std::log(squared)) / 2;
  }
  return error;
}

std::size_t longest_row(const SmlSolver& fit) {
  std::size_t longest = 0;
  for (const Terms& row : fit.rows()) longest = std::max(longest, row.size());
  return longest;
}

}  // namespace

Regulations sparse_maximum_likelihood(const Splits& splits, const SnpLists& eqtls,
                                      const std::vector<double>& gene_scales, Control& control) {
  const std::size_t genes = splits.gene_count(), folds = splits.folds();
  control.expect(genes * (1 + kSteps));
  const RidgeStart start = tuned_ridge(splits, eqtls, control);
  const std::vector<double> variances = noise_variances(start.errors, gene_scales);
  std::vector<std::optional<SmlProblem>> problems(folds + 1);
  std::vector<std::optional<SmlSolver>> solvers(folds + 1);
  parallel_for(control, folds + 1, [&](std::size_t i) {
    problems[i].emplace(splits[i], eqtls, start.gene_coefficients, variances, control);
    solvers[i].emplace(*problems[i], kTolerance, control);
  });

  const double highest = solvers.back()->entry_penalty();
  ErrorCurve curve;
  std::vector<std::vector<Terms>> fits;  // on all samples, at each step
  for (int step = 0; step < kSteps && (step == 0 || !curve.has_turned()); ++step) {
    std::vector<double> errors(folds);
    parallel_for(control, folds + 1, [&](std::size_t i) {
      solvers[i]->solve(highest * std::pow(kRatio, step));
      const SmlSolver refit = solvers[i]->refitted();
      if (i == folds) {
        fits.push_back(refit.rows());
      } else {
        errors[i] = test_error(*problems[i], refit, !gene_scales.empty());
      }
    });
    curve.add(errors);
    control.advance(genes);
    if (longest_row(*solvers.back()) > splits[0].samples / 3) break;
  }

  Regulations edges;
  for (int gene = 0; gene < static_cast<int>(genes); ++gene) {
    const Terms terms =
        problems.back()->with_eqtl_effects(gene, fits[curve.simplest_near_lowest()][gene]);
    for (const Regulation& edge : edges_into(gene, terms, eqtls[gene], static_cast<int>(genes))) {
      edges.push_back(edge);
    }
  }
  return edges;
}

}  // namespace causeqtl
