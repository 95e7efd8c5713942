// The splits, and each solver on its own so that tests can hold it to its optimality conditions.
#include "bindings/support.hpp"
#include "regression/gene_regression.hpp"
#include "regression/tuning.hpp"
#include "regulatory/sml_solver.hpp"

namespace causeqtl {
namespace {

using Rows = std::vector<std::vector<double>>;

std::vector<double> spread_out(const Terms& terms, std::size_t size) {
  std::vector<double> values(size);
  for (const auto& [variable, value] : terms) values[variable] = value;
  return values;
}

// The genes' coefficients and then the SNPs', and the held-out error.
std::pair<std::vector<double>, double> ridge_fit(const Split& split, const Ridge& ridge, int gene,
                                                 const Terms& effects) {
  std::vector<double> values(split.genes.rows());
  ridge.gene_coefficients(gene, effects, values.data());
  for (const double effect : spread_out(effects, split.snps.rows())) values.push_back(effect);
  return {values, ridge.test_error(gene, effects)};
}

}  // namespace

void register_regression(py::module_& module) {
  py::class_<Splits>(module, "Splits")
      .def(py::init([](const Array<double>& genes, const Array<double>& snps,
                       const std::vector<int>& folds, const Job& job) {
             const auto gene_rows = view(genes), snp_rows = view(snps);
             require(gene_rows.columns == folds.size() && snp_rows.columns == folds.size(),
                     "sample counts differ");
             return run(job, [&](Control& control) {
               return Splits(Dense(gene_rows), Dense(snp_rows), folds, control);
             });
           }),
           "genes"_a, "snps"_a, "folds"_a, "job"_a);

  module.def(
      "lasso_path",
      [](const Splits& splits, int fold, int gene, std::vector<int> snps,
         std::vector<double> weights, std::vector<double> penalties, const Job& job) {
        return run(job, [&](Control& control) {
          const GeneRegression problem(splits[fold], gene, snps);
          Lasso lasso(problem, weights, control);
          Rows path;
          for (const double penalty : penalties) {
            lasso.solve(penalty);
            path.push_back(spread_out(lasso.coefficients(), problem.size()));
          }
          return path;
        });
      },
      "splits"_a, "fold"_a, "gene"_a, "snps"_a, "weights"_a, "penalties"_a, "job"_a);

  module.def(
      "ridge",
      [](const Splits& splits, int fold, int gene, std::vector<int> unpenalised, double on_genes,
         std::optional<double> on_snps, const Job& job) {
        return run(job, [&](Control& control) {
          const Split& split = splits[fold];
          const SampleProducts over_genes(split.genes, split.test_genes, control);
          const SampleProducts over_snps(split.snps, split.test_snps, control);
          std::vector<RidgePenalty> penalties{{over_genes, on_genes}};
          if (on_snps) penalties.push_back({over_snps, *on_snps});
          const Ridge ridge(split, penalties, control);
          return ridge_fit(split, ridge, gene, ridge.unpenalised_effects(gene, unpenalised));
        });
      },
      "splits"_a, "fold"_a, "gene"_a, "unpenalised"_a, "on_genes"_a, "on_snps"_a, "job"_a);

  module.def(
      "elastic_net",
      [](const Splits& splits, int fold, int gene, double on_genes, double on_snps,
         const Job& job) {
        return run(job, [&](Control& control) {
          const Split& split = splits[fold];
          const SampleProducts products(split.genes, split.test_genes, control);
          const Ridge ridge(split, {{products, on_genes}}, control);
          const SnpRegression problem(ridge, gene, 0, static_cast<int>(split.snps.rows()));
          Lasso lasso(problem, std::vector<double>(problem.size(), 1.0), control);
          lasso.solve(on_snps);
          return ridge_fit(split, ridge, gene, lasso.coefficients());
        });
      },
      "splits"_a, "fold"_a, "gene"_a, "on_genes"_a, "on_snps"_a, "job"_a);

  module.def(
      "sml_sweeps",
      [](const Splits& splits, const SnpLists& eqtls, const Array<double>& start,
         const std::vector<double>& variances, double penalty, int sweeps, const Job& job) {
        const Dense coefficients(view(start));
        return run(job, [&](Control& control) {
          const SmlProblem problem(splits.all(), eqtls, coefficients, variances, control);
          SmlSolver solver(problem, 1e-16, control);
          std::vector<Rows> history(sweeps + 1);  // B after each sweep, and then at convergence
          for (Rows& matrix : history) {
            &matrix == &history.back() ? solver.solve(penalty) : void(solver.sweep(penalty, true));
            for (const Terms& row : solver.rows())
              matrix.push_back(spread_out(row, variances.size()));
          }
          return history;
        });
      },
      "splits"_a, "eqtls"_a, "start"_a, "variances"_a, "penalty"_a, "sweeps"_a, "job"_a);
}

}  // namespace causeqtl
