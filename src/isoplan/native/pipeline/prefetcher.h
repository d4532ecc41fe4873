#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace isoplan::native {

// Brings the next morsel's input into the cache a little at a time, between instructions, so that
// waiting for memory overlaps with computing. Asking for it all at once would only wait earlier.
class Prefetcher {
 public:
  void clear() {
    ranges_.clear();
    bytes_ = 0;
  }

  void add(std::span<const char> range) {
    if (bytes_ + range.size() > kMostBytes) return;
    ranges_.push_back(range);
    bytes_ += range.size();
  }

  void divide(size_t shares) {
    lines_per_share_ = bytes_ / kLine / std::max<size_t>(shares, 1) + 1;
  }

  void fetch_share() {
    for (size_t lines = lines_per_share_; lines > 0 && !ranges_.empty();) {
      std::span<const char>& range = ranges_.back();
      size_t done = 0;
      for (; lines > 0 && done < range.size(); --lines, done += kLine)
        __builtin_prefetch(&range[done], 0, 2);
      if (done < range.size()) {
        range = range.subspan(done);
      } else {
        ranges_.pop_back();
      }
    }
  }

 private:
  static constexpr size_t kLine = 64;
  static constexpr size_t kMostBytes = size_t{384} << 10;  // More would push this morsel out.

  std::vector<std::span<const char>> ranges_;
  size_t bytes_ = 0;
  size_t lines_per_share_ = 0;
};

}  // namespace isoplan::native
