#include "bindings/support.hpp"
#include "common/vector_path.hpp"

PYBIND11_MODULE(compiled, module) {
  using namespace causeqtl;
  module.doc() = "The numerical core of causeqtl. Private: its interface changes freely.";

  py::class_<Job>(module, "Job")
      .def(py::init<int, py::function, int>(), "threads"_a, "report"_a, "most_sweeps"_a)
      .def_readonly("unconverged", &Job::unconverged);
  module.def("use_vector_path", &use_vector_path, "name"_a);
  module.def("vector_paths", [] {
    std::vector<std::string> names;
    for (const VectorPath& path : vector_paths()) names.push_back(path.name);
    return names;
  });

  register_prepare(module);
  register_score(module);
  register_search(module);
  register_npars(module);
  register_regression(module);
  register_regulatory(module);
}
