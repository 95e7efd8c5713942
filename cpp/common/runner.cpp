#include "common/runner.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace causeqtl {
namespace {

struct Runner {
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<std::function<void()>> jobs;
  bool running = false;

  void serve() {
    std::unique_lock<std::mutex> lock(mutex);
    while (wake.wait_for(lock, std::chrono::seconds(1), [&] { return !jobs.empty(); })) {
      const std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      job();
      lock.lock();
    }
    running = false;
  }
};

thread_local std::shared_ptr<Runner> runner;

#ifndef _WIN32
// A forked child has no such thread, so it starts afresh.
[[maybe_unused]] const int forgets_after_fork =
    pthread_atfork(nullptr, nullptr, [] { runner.reset(); });
#endif

}  // namespace

void run_aside(std::function<void()> job) {
  if (!runner) runner = std::make_shared<Runner>();
  {
    const std::lock_guard<std::mutex> lock(runner->mutex);
    if (!runner->running) std::thread(&Runner::serve, runner).detach();
    runner->running = true;
    runner->jobs.push_back(std::move(job));
  }
  runner->wake.notify_one();
}

}  // namespace causeqtl
