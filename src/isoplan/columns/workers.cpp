#include "isoplan/columns/workers.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include <arrow/util/thread_pool.h>

#include "isoplan/columns/helper_threads.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(25);
constexpr size_t kMostThreads = 1'024;

// Good to a few milliseconds, and cheap enough to read for each morsel.
std::chrono::steady_clock::time_point coarse_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(time.tv_sec) +
                                               std::chrono::nanoseconds(time.tv_nsec));
}

// Keeps the failure with the lowest rank.
class FirstFailure {
 public:
  void record(size_t rank) {
    const std::lock_guard lock(mutex_);
    if (rank >= rank_) return;
    rank_ = rank;
    failure_ = std::current_exception();
  }
  bool happened() const { return rank_ != SIZE_MAX; }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::atomic<size_t> rank_ = SIZE_MAX;
  std::exception_ptr failure_;
};

}  // namespace

size_t default_thread_count() {
  const char* setting = std::getenv("ISOPLAN_THREADS");
  const auto requested = setting ? parse_int64(setting) : std::nullopt;
  if (requested && *requested > 0) return static_cast<size_t>(*requested);
  static const int available = arrow::internal::ThreadPool::DefaultCapacity();
  return std::max(available, 1);
}

Workers::Workers(size_t threads, std::function<void()> poll)
    : count_(std::min(threads > 0 ? threads : default_thread_count(), kMostThreads)),
      poll_(std::move(poll)),
      next_poll_(coarse_now() + kPollInterval) {}

void Workers::for_each(size_t tasks, FunctionRef<void(size_t, size_t)> body) {
  std::atomic<size_t> next = 0;
  FirstFailure failure;
  on_each_thread(std::min(count_, tasks), [&](size_t worker) {
    while (!failure.happened()) {
      const size_t task = next++;
      if (task >= tasks) return;
      try {
        checkpoint();
        body(task, worker);
      } catch (...) {
        failure.record(task);
      }
    }
  });
  failure.rethrow();
}

void Workers::on_each_thread(size_t threads, FunctionRef<void(size_t)> body) {
  if (threads <= 1) return body(0);

  FirstFailure failure;
  const auto attempt = [&](FunctionRef<void()> work) {
    try {
      work();
    } catch (...) {
      failure.record(0);
    }
  };
  std::mutex mutex;
  std::condition_variable finished;
  int64_t busy = 0;
  const auto count_off = [&] {
    const std::lock_guard lock(mutex);
    --busy;
    finished.notify_one();
  };
  attempt([&] {
    for (size_t worker = 1; worker < threads; ++worker) {
      run_on_helper([&, worker] { attempt([&] { body(worker); }); }, count_off);
      const std::lock_guard lock(mutex);
      ++busy;
    }
    body(0);
  });
  // Only this thread can notice a request to cancel, so it keeps looking while it waits.
  std::unique_lock lock(mutex);
  while (!finished.wait_for(lock, kPollInterval, [&] { return busy == 0; })) {
    lock.unlock();
    attempt([&] { checkpoint(); });
    lock.lock();
  }
  if (cancelled_) std::rethrow_exception(cancellation_);
  failure.rethrow();
}

void Workers::checkpoint() {
  if (cancelled_) std::rethrow_exception(cancellation_);
  if (!poll_ || std::this_thread::get_id() != owner_) return;
  if (coarse_now() < next_poll_) return;
  try {
    poll_();
  } catch (...) {
    cancellation_ = std::current_exception();
    cancelled_ = true;
    throw;
  }
  next_poll_ = coarse_now() + kPollInterval;
}

}  // namespace isoplan
