#include <array>
#include <cmath>

#include "bindings/support.hpp"
#include "likelihood/search.hpp"
#include "regulatory/directions.hpp"
#include "regulatory/ial.hpp"
#include "regulatory/sml.hpp"

namespace causeqtl {
namespace {

py::dict edge_columns(const Regulations& edges) {
  py::dict table;
  table["source"] = column(edges, &Regulation::source);
  table["target"] = column(edges, &Regulation::target);
  table["from_snp"] = column(edges, &Regulation::from_snp);
  table["weight"] = column(edges, &Regulation::weight);
  return table;
}

// Rows of unit variance, stacked and scaled to unit length.
Dense unit_rows(const std::array<MatrixView<const double>, 2>& parts) {
  const std::size_t n = parts[0].columns;
  Dense stacked(parts[0].rows + parts[1].rows, n);
  std::size_t next = 0;
  for (const auto& part : parts) {
    for (std::size_t row = 0; row < part.rows; ++row)
      add_scaled(stacked[next++], 1 / std::sqrt(static_cast<double>(n)), part[row], n);
  }
  return stacked;
}

}  // namespace

void register_regulatory(py::module_& module) {
  py::enum_<Effort>(module, "Effort")
      .value("rough", Effort::kRough)
      .value("acyclic", Effort::kAcyclic)
      .value("with_loops", Effort::kWithLoops);
  module.def(
      "search_likelihood",
      [](const Array<double>& genes, const Array<double>& snps, const SnpLists& given,
         const std::vector<SnpRange>& ranges, double samples, double penalty, double promising_gain,
         std::size_t most_parents, Effort effort, const ParentLists& start, const Job& job) {
        const auto of_genes = view(genes), of_snps = view(snps);
        require(of_genes.columns == of_snps.columns && given.size() == of_genes.rows &&
                    ranges.size() == of_genes.rows &&
                    (start.empty() || start.size() == of_genes.rows),
                "shapes differ");
        const Problem problem{unit_rows({of_genes, of_snps}),
                              static_cast<int>(of_genes.rows),
                              given,
                              ranges,
                              {samples, penalty, promising_gain, most_parents}};
        const auto edges = run(job, [&](Control& control) {
          return search_likelihood(problem, effort, start, control);
        });
        Regulations regulations;
        for (const FittedEdge& edge : edges) regulations.push_back(edge.regulation);
        py::dict table = edge_columns(regulations);
        table["standard_error"] = column(edges, &FittedEdge::standard_error);
        table["gain"] = column(edges, &FittedEdge::gain);
        table["directed"] = column(edges, &FittedEdge::directed);
        return table;
      },
      "genes"_a, "snps"_a, "given"_a, "ranges"_a, "samples"_a, "penalty"_a, "promising_gain"_a,
      "most_parents"_a, "effort"_a, "start"_a, "job"_a);
  module.def(
      "reversal_losses",
      [](const Array<double>& genes, const Array<double>& snps, const std::vector<int>& sources,
         const std::vector<int>& targets, double samples, double penalty, const Job& job) {
        const auto of_genes = view(genes), of_snps = view(snps);
        require(of_genes.columns == of_snps.columns && sources.size() == targets.size(),
                "shapes differ");
        return to_array(run(job, [&](Control& control) {
          return reversal_losses(FixedRows({of_genes, of_snps}), static_cast<int>(of_genes.rows),
                                 sources, targets, samples, penalty, control);
        }));
      },
      "genes"_a, "snps"_a, "sources"_a, "targets"_a, "samples"_a, "penalty"_a, "job"_a);
  py::class_<Share>(module, "Share").def(py::init<std::size_t, std::size_t>(), "part"_a, "parts"_a);
  module.def(
      "candidate_eqtls",
      [](const Splits& splits, const std::vector<SnpRange>& ranges, std::size_t most, Share share,
         const Job& job) {
        return run(job, [&](Control& control) {
          return candidate_eqtls(splits, ranges, most, share, control);
        });
      },
      "splits"_a, "ranges"_a, "most"_a, "share"_a, "job"_a);
  module.def(
      "first_to_enter",
      [](const Splits& splits, const SnpLists& candidates, const Job& job) {
        return run(job,
                   [&](Control& control) { return first_to_enter(splits, candidates, control); });
      },
      "splits"_a, "candidates"_a, "job"_a);
  module.def(
      "iterative_adaptive_lasso",
      [](const Splits& splits, const SnpLists& eqtls, double alpha, double beta, Share share,
         const Job& job) {
        return edge_columns(run(job, [&](Control& control) {
          return iterative_adaptive_lasso(splits, eqtls, alpha, beta, share, control);
        }));
      },
      "splits"_a, "eqtls"_a, "alpha"_a, "beta"_a, "share"_a, "job"_a);
  module.def(
      "sparse_maximum_likelihood",
      [](const Splits& splits, const SnpLists& eqtls, const std::vector<double>& scales,
         const Job& job) {
        return edge_columns(run(job, [&](Control& control) {
          return sparse_maximum_likelihood(splits, eqtls, scales, control);
        }));
      },
      "splits"_a, "eqtls"_a, "gene_scales"_a, "job"_a);
}

}  // namespace causeqtl
