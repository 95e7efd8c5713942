#include "bindings/support.hpp"
#include "score/deal.hpp"

namespace causeqtl {
namespace {

MixedTable make_table(const Array<int>& codes, const std::vector<int>& levels,
                      const Array<double>& values) {
  const auto discrete = view(codes);
  const auto continuous = view(values);
  const std::size_t n = discrete.columns;
  require(n > 0 && continuous.columns == n && discrete.rows == levels.size(), "shapes differ");
  MixedTable table(n);
  for (std::size_t row = 0; row < discrete.rows; ++row) {
    for (std::size_t i = 0; i < n; ++i) {
      require(discrete[row][i] >= 0 && discrete[row][i] < levels[row], "code out of range");
    }
    table.add_discrete({discrete[row], discrete[row] + n}, levels[row]);
  }
  for (std::size_t row = 0; row < continuous.rows; ++row) {
    require(table.add_continuous({continuous[row], continuous[row] + n}), "constant column");
  }
  return table;
}

}  // namespace

void register_score(py::module_& module) {
  py::class_<MixedTable>(module, "MixedTable")
      .def(py::init(&make_table), "codes"_a, "levels"_a, "values"_a);
  py::class_<Prior>(module, "Prior")
      .def(py::init<double, double>(), "size"_a, "scale"_a)
      .def_readonly("size", &Prior::size);
  module.def("npars_prior", &npars_prior, "configurations"_a);
  module.def("network_score", &network_score, py::call_guard<py::gil_scoped_release>(), "table"_a,
             "prior"_a, "parents"_a);
}

}  // namespace causeqtl
