#include <optional>

#include "bindings/support.hpp"
#include "eqtl/associations.hpp"
#include "prepare/call_table.hpp"
#include "prepare/covariates.hpp"
#include "prepare/partners.hpp"
#include "prepare/ranks.hpp"

namespace causeqtl {

void register_prepare(py::module_& module) {
  module.def(
      "best_partners",
      [](const Array<double>& probes, const Array<double>& rows,
         const Array<std::ptrdiff_t>& ranges, const Job& job) {
        const auto left = view(probes), right = view(rows);
        const auto within = view(ranges);
        require(left.columns == right.columns && within.rows == left.rows && within.columns == 2,
                "shapes differ");
        const auto best = run(job, [&](Control& control) {
          return best_partners(FixedRows({left}), FixedRows({right}), within, control);
        });
        return std::pair{column(best, &Partner::row), column(best, &Partner::product)};
      },
      "probes"_a, "rows"_a, "ranges"_a, "job"_a);
  py::class_<GeneTable>(module, "GeneTable")
      .def(py::init([](const Array<double>& genes) { return GeneTable(view(genes)); }),
           "genes"_a.noconvert(), py::keep_alive<1, 2>())
      .def(
          "associate",
          [](const GeneTable& table, const Array<double>& snps, const Array<double>& places,
             const Array<double>& spans, double reach, double far,
             const std::vector<double>& levels, const std::optional<Job>& job) {
            const auto sides = view(spans);
            require(view(snps).columns == table.genes().columns && places.size() == snps.shape(0) &&
                        sides.rows == 2 && sides.columns == table.genes().rows,
                    "shapes differ");
            const Stretch stretch{view(snps), places.data(), sides[0], sides[1], reach, far};
            const auto work = [&](const Control& control) {
              return table.associate(stretch, levels, control);
            };
            const auto on_this_thread = [&] {
              const py::gil_scoped_release release;
              return work(Control(1, 0));
            };
            const Associations found = job ? run(*job, work) : on_this_thread();
            return std::tuple{to_array(found.best), to_array(found.snps), to_array(found.counts)};
          },
          "snps"_a, "places"_a, "spans"_a, "reach"_a, "far"_a, "levels"_a, "job"_a);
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
      [](Array<double>& values, const Array<double>& scores, const Job& job) {
        const auto rows = mutable_view(values);
        require(static_cast<std::size_t>(scores.size()) == 2 * rows.columns + 1, "shapes differ");
        return to_array(run(
            job, [&](Control& control) { return rank_fractions(rows, scores.data(), control); }));
      },
      "values"_a.noconvert(), "scores"_a, "job"_a);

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
