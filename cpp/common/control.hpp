// Threads, cancellation, progress and convergence: all that a caller shares with a running job.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>

namespace causeqtl {

struct Cancelled : std::exception {};

class Control {
 public:
  Control(int threads, int most_sweeps)
      : threads_(std::max(threads, 1)), most_sweeps_(most_sweeps) {}

  int threads() const { return threads_; }
  void cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  void stop_if_cancelled() const {
    if (cancelled()) throw Cancelled();
  }

  void expect(std::size_t steps) { expected_ += steps; }
  void advance(std::size_t steps = 1) { done_ += steps; }
  double fraction_done() const {
    return expected_ ? static_cast<double>(done_) / static_cast<double>(expected_) : 0.0;
  }

  // Iterative solvers give up after this many sweeps, and say so here.
  int most_sweeps() const { return most_sweeps_; }
  void count_unconverged() { ++unconverged_; }
  std::size_t unconverged() const { return unconverged_; }

 private:
  int threads_, most_sweeps_;
  std::atomic<bool> cancelled_{false};
  std::atomic<std::size_t> expected_{0}, done_{0}, unconverged_{0};
};

// Calls body(0) ... body(count - 1) in any order. Nested calls are serial, as OpenMP's are.
template <class Body>
void parallel_for(const Control& control, std::size_t count, const Body& body) {
  std::exception_ptr failure;
  std::mutex failure_mutex;
  std::atomic<std::size_t> next{0};
  const auto take_turns = [&] {
    try {
      for (std::size_t i = next++; i < count && !control.cancelled(); i = next++) body(i);
    } catch (...) {
      next = count;
      const std::lock_guard<std::mutex> lock(failure_mutex);
      failure = std::current_exception();
    }
  };
  const int threads = static_cast<int>(std::clamp<std::size_t>(count, 1, control.threads()));
  if (threads == 1) {
    take_turns();  // Under OMP_PROC_BIND, even a team of one would pin the caller's thread.
  } else {
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
    take_turns();
  }
  if (failure) std::rethrow_exception(failure);
  control.stop_if_cancelled();
}

}  // namespace causeqtl
