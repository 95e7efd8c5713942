#include "bindings/support.hpp"
#include "prepare/call_table.hpp"
#include "prepare/covariates.hpp"
#include "prepare/ranks.hpp"

namespace causeqtl {

void register_prepare(py::module_& module) {
  module.def(
      "count_calls",
      [](const Array<std::int8_t>& array) {
        const auto calls = view(array);
        Array<int> counts({calls.rows, std::size_t{3}});
        count_calls(calls, mutable_view(counts));
        return counts;
      },
      "calls"_a);

  module.def(
      "pack_calls",
      [](const Array<std::int8_t>& array) {
        const auto calls = view(array);
        Array<std::uint8_t> packed({calls.rows, packed_size(calls.columns)});
        pack_calls(calls, mutable_view(packed));
        return packed;
      },
      "calls"_a);

  module.def(
      "rank_fractions",
      [](Array<double>& values, const Job& job) {
        const auto rows = mutable_view(values);
        return to_array(run(job, [&](Control& control) { return rank_fractions(rows, control); }));
      },
      "values"_a.noconvert(), "job"_a);

  module.def(
      "remove_covariates",
      [](Array<double>& values, const Design& design, const Job& job) {
        const auto rows = mutable_view(values);
        const Covariates covariates = covariates_of(design, rows.columns);
        run(job, [&](Control& control) { remove_covariates(rows, covariates, control); });
      },
      "values"_a.noconvert(), "design"_a, "job"_a);
}

}  // namespace causeqtl
