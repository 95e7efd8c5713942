#include "bindings/support.hpp"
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

}  // namespace

void register_regulatory(py::module_& module) {
  module.def("candidate_eqtls", [](const Splits& splits, const std::vector<SnpRange>& ranges,
                                   std::size_t most, const Job& job) {
    return run(job,
               [&](Control& control) { return candidate_eqtls(splits, ranges, most, control); });
  });
  module.def("first_to_enter", [](const Splits& splits, const SnpLists& candidates,
                                  const Job& job) {
    return run(job, [&](Control& control) { return first_to_enter(splits, candidates, control); });
  });
  module.def("iterative_adaptive_lasso", [](const Splits& splits, const SnpLists& eqtls,
                                            double alpha, double beta, const Job& job) {
    return edge_columns(run(job, [&](Control& control) {
      return iterative_adaptive_lasso(splits, eqtls, alpha, beta, control);
    }));
  });
  module.def("sparse_maximum_likelihood", [](const Splits& splits, const SnpLists& eqtls,
                                             const std::vector<double>& scales, const Job& job) {
    return edge_columns(run(job, [&](Control& control) {
      return sparse_maximum_likelihood(splits, eqtls, scales, control);
    }));
  });
}

}  // namespace causeqtl
