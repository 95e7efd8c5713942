// What every binding needs: array views, and running the core without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "common/control.hpp"
#include "common/matrix.hpp"
#include "common/runner.hpp"
#include "prepare/covariates.hpp"

namespace causeqtl {

namespace py = pybind11;
using py::literals::operator""_a;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
MatrixView<const T> view(const Array<T>& array) {
  require(array.ndim() == 2, "expected a matrix");
  return {array.data(), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

template <class T>
MatrixView<T> mutable_view(Array<T>& array) {
  const MatrixView<const T> shape = view(array);
  return {array.mutable_data(), shape.rows, shape.columns};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(values.size(), values.data());
}

// The basis, and each sample's family or nothing.
using Design = std::pair<Array<double>, Array<std::ptrdiff_t>>;

inline Covariates covariates_of(const Design& design, std::size_t samples) {
  const auto families = static_cast<std::size_t>(design.second.size());
  require(view(design.first).columns == samples && (families == 0 || families == samples),
          "sample counts differ");
  return {view(design.first), families ? design.second.data() : nullptr};
}

// One field of each record, as an array.
template <class Record, class Field>
auto column(const std::vector<Record>& records, const Field& field) {
  Array<std::decay_t<std::invoke_result_t<Field, const Record&>>> array(records.size());
  auto* out = array.mutable_data();
  for (const Record& record : records) *out++ = std::invoke(field, record);
  return array;
}

// Lets other Python threads run during work on so many values, unless taking turns with them would
// cost more than the work.
class UnlockedIfLong {
 public:
  explicit UnlockedIfLong(std::size_t values) {
    if (values >= 1 << 17) release_.emplace();
  }

 private:
  std::optional<py::gil_scoped_release> release_;
};

// How to run a call: on how many threads, and whom to tell what fraction is done.
struct Job {
  int threads;
  py::function report;
  int most_sweeps;
  mutable std::size_t unconverged = 0;
};

// Runs work(control) on a thread of its own, while this one watches for Ctrl-C and reports.
template <class Work>
auto run(const Job& job, const Work& work) {
  Control control(job.threads, job.most_sweeps);
  const auto task = std::make_shared<std::packaged_task<decltype(work(control))()>>(
      [&] { return work(control); });
  auto result = task->get_future();
  run_aside([task] { (*task)(); });
  try {
    for (;;) {
      {
        const py::gil_scoped_release release;
        if (result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready) break;
      }
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      job.report(control.fraction_done());
    }
  } catch (...) {
    control.cancel();
    result.wait();
    throw;
  }
  job.unconverged += control.unconverged();
  return result.get();
}

// Calls body(0) ... body(count - 1) on the job's threads. Each takes a moment, so one thread does
// them here, with no need to watch for Ctrl-C.
template <class Body>
void for_each_locus(const Job& job, std::size_t count, const Body& body) {
  if (job.threads > 1 && count > 1) {
    return run(job, [&](const Control& control) { parallel_for(control, count, body); });
  }
  const py::gil_scoped_release release;
  for (std::size_t i = 0; i < count; ++i) body(i);
}

void register_prepare(py::module_& module);
void register_locus(py::module_& module);
void register_mediation(py::module_& module);
void register_score(py::module_& module);
void register_search(py::module_& module);
void register_npars(py::module_& module);
void register_regression(py::module_& module);
void register_regulatory(py::module_& module);
void register_posterior(py::module_& module);

}  // namespace causeqtl
