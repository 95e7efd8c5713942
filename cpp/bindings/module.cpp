#ifdef _OPENMP
#include <omp.h>
#endif

#include "bindings/support.hpp"
#include "common/vector_path.hpp"

PYBIND11_MODULE(compiled, module) {
  using namespace causeqtl;
  module.doc() = "The numerical core of causeqtl. Private: its interface changes freely.";

  py::class_<Job>(module, "Job")
      .def(py::init<int, py::function, int>(), "threads"_a, "report"_a, "most_sweeps"_a)
      .def_readonly("threads", &Job::threads)
      .def_readonly("unconverged", &Job::unconverged);
  module.def("use_vector_path", &use_vector_path, "name"_a);
  module.def("vector_paths", [] {
    std::vector<std::string> names;
    for (const VectorPath& path : vector_paths()) names.push_back(path.name);
    return names;
  });
  // The processors that OpenMP binds its threads to; none if it does not bind them.
  module.def("openmp_places", [] {
    std::vector<int> processors;
#ifdef _OPENMP
    for (int place = 0; place < omp_get_num_places(); ++place) {
      const std::size_t before = processors.size();
      processors.resize(before + omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, processors.data() + before);
    }
#endif
    return processors;
  });

  register_prepare(module);
  register_locus(module);
  register_mediation(module);
  register_score(module);
  register_search(module);
  register_npars(module);
  register_regression(module);
  register_regulatory(module);
  register_posterior(module);
}
