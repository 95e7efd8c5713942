#include <optional>

#include "bindings/support.hpp"
#include "eqtl/associations.hpp"
#include "prepare/call_table.hpp"
#include "prepare/covariates.hpp"
#include "prepare/ranks.hpp"

namespace causeqtl {

namespace {

Ranges checked(const ResponseTable& table, MatrixView<const double> loci,
               const Array<std::ptrdiff_t>& array) {
  const Ranges ranges = view(array);
  require(loci.columns == table.responses().columns && ranges.rows == table.responses().rows &&
              ranges.columns == 2,
          "shapes differ");
  return ranges;
}

// Without a job, on the caller's thread.
template <class Work>
auto run_or_here(const std::optional<Job>& job, const Work& work) {
  if (job) return run(*job, work);
  const py::gil_scoped_release release;
  return work(Control(1, 0));
}

// Handing fewer operations to other threads would take longer than they do.
std::optional<Job> if_worth(const Job& job, std::size_t operations) {
  return operations < 1 << 19 ? std::nullopt : std::optional(job);
}

auto as_pair(const Strongest& found) {
  return std::pair{to_array(found.squares), to_array(found.loci)};
}

}  // namespace

void register_prepare(py::module_& module) {
  py::class_<ResponseTable>(module, "ResponseTable")
      .def(py::init([](const Array<double>& rows) { return ResponseTable(view(rows)); }),
           "responses"_a.noconvert(), py::keep_alive<1, 2>())
      .def(
          "strongest",
          [](const ResponseTable& table, const Array<double>& loci,
             const Array<std::ptrdiff_t>& within, const std::optional<Job>& job) {
            const auto rows = view(loci);
            const Ranges ranges = checked(table, rows, within);
            return as_pair(run_or_here(job, [&](const Control& control) {
              return table.strongest(rows, ranges, control);
            }));
          },
          "loci"_a, "within"_a, "job"_a)
      .def(
          "associate",
          [](const ResponseTable& table, const Array<double>& loci,
             const Array<std::ptrdiff_t>& local, const Array<std::ptrdiff_t>& linked,
             const std::vector<double>& levels, const std::optional<Job>& job) {
            const auto rows = view(loci);
            const Ranges near = checked(table, rows, local), wide = checked(table, rows, linked);
            const Associations found = run_or_here(job, [&](const Control& control) {
              return table.associate(rows, near, wide, levels, control);
            });
            return std::tuple{as_pair(found.local), as_pair(found.distant), to_array(found.counts)};
          },
          "loci"_a, "local"_a, "linked"_a, "levels"_a, "job"_a);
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
        return to_array(run_or_here(
            if_worth(job, 8 * rows.rows * rows.columns),
            [&](const Control& control) { return rank_fractions(rows, scores.data(), control); }));
      },
      "values"_a.noconvert(), "scores"_a, "job"_a);

  module.def(
      "remove_covariates",
      [](Array<double>& values, const Design& design, const Job& job) {
        const auto rows = mutable_view(values);
        const Covariates covariates = covariates_of(design, rows.columns);
        run_or_here(if_worth(job, rows.rows * rows.columns * (covariates.basis.rows + 1)),
                    [&](const Control& control) { remove_covariates(rows, covariates, control); });
      },
      "values"_a.noconvert(), "design"_a, "job"_a);
}

}  // namespace causeqtl
