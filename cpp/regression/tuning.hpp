// Choosing penalties by cross-validation.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "regression/ridge.hpp"

namespace causeqtl {

using SnpLists = std::vector<std::vector<int>>;  // for each gene

// Of each split, the one on all samples included.
std::vector<SampleProducts> gene_products(const Splits& splits, const Control& control);

// Each gene's penalty on the other genes, in a ridge with a separate penalty on all SNPs.
std::vector<double> tune_gene_penalties(const Splits& splits,
                                        const std::vector<SampleProducts>& over_genes,
                                        Control& control);

struct RidgeStart {
  Dense gene_coefficients;
  std::vector<Terms> snp_effects;
  std::vector<double> errors;  // cross-validated
};

// Each gene's ridge on the other genes, with its eQTLs unpenalised.
RidgeStart tuned_ridge(const Splits& splits, const SnpLists& eqtls, Control& control);

// Runs one lasso a fold down a path from `highest`, until the held-out error has clearly turned up.
class CrossValidatedPath {
 public:
  template <class Problem, class TestError>
  CrossValidatedPath(const std::vector<Problem>& problems, const std::vector<double>& weights,
                     double highest, double lowest_share, std::size_t most_terms,
                     const TestError& test_error, Control& control)
      : highest_(highest) {
    std::vector<Lasso> lassos;
    for (std::size_t fold = 0; fold + 1 < problems.size(); ++fold) {
      lassos.emplace_back(problems[fold], weights, control);
    }
    std::vector<double> errors(lassos.size());
    bool saturated = false;
    for (std::size_t step = 0; !saturated && penalty(step) > highest * lowest_share; ++step) {
      for (std::size_t fold = 0; fold < lassos.size(); ++fold) {
        lassos[fold].solve(penalty(step));
        const Terms terms = lassos[fold].coefficients();
        errors[fold] = test_error(fold, terms);
        saturated |= terms.size() > most_terms;
      }
      curve.add(errors);
      if (curve.has_turned()) break;
    }
  }

  double penalty(std::size_t step) const { return highest_ * std::pow(kRatio, step); }
  void follow(Lasso& lasso, std::size_t last_step) const {
    for (std::size_t step = 0; step <= last_step; ++step) lasso.solve(penalty(step));
  }

  ErrorCurve curve;

 private:
  static constexpr double kRatio = 0.75;
  double highest_;
};

}  // namespace causeqtl
