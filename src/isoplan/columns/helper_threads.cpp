#include "isoplan/columns/helper_threads.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <pthread.h>

namespace isoplan {
namespace {

constexpr auto kLongestIdle = std::chrono::seconds(30);

struct Work {
  std::function<void()> task;
  std::function<void()> done;
};

class Pool {
 public:
  void start(Work work) {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::thread(&Pool::serve, this, std::move(work)).detach();
    idle_.back()->work = std::move(work);
    idle_.back()->wakeup.notify_one();
    idle_.pop_back();
  }

 private:
  struct Helper {
    Work work;
    std::condition_variable wakeup;
  };

  void serve(Work first) {
    Helper self{std::move(first)};
    for (;;) {
      const Work work = std::exchange(self.work, {});
      work.task();
      std::unique_lock lock(mutex_);
      idle_.push_back(&self);
      work.done();
      if (self.wakeup.wait_for(lock, kLongestIdle, [&] { return self.work.task != nullptr; }))
        continue;
      std::erase(idle_, &self);
      return;
    }
  }

  std::mutex mutex_;
  std::vector<Helper*> idle_;
};

// Never destroyed, since its threads outlive main. A forked child has none of them.
Pool*& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { pool() = new Pool; });
    return new Pool;
  }();
  return current;
}

}  // namespace

void run_on_helper(std::function<void()> task, std::function<void()> done) {
  pool()->start({std::move(task), std::move(done)});
}

}  // namespace isoplan
