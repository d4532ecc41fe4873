#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace isoplan {

// Where an engine may leave work for the next job with the same outputs. A job takes it out while
// it runs, so jobs that run at once share nothing. It must hold none of the rows.
class Memo {
 public:
  std::shared_ptr<void> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(kept_, nullptr);
  }
  void put(std::shared_ptr<void> work) {
    const std::lock_guard lock(mutex_);
    kept_.swap(work);
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<void> kept_;
};

}  // namespace isoplan
