#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isoplan {

// The offsets from UTC of one zone, for all time. Offsets and times are in seconds.
class TimeZone {
 public:
  struct Change {
    int64_t instant;
    int32_t offset;  // From then on.
  };

  // "UTC", an offset such as "+05:30", or an IANA name, which is read once from the folder TZDIR
  // or /usr/share/zoneinfo. Throws unknown_time_zone.
  static const TimeZone& named(const std::string& name);

  // With `repeats`, the last 400 years of changes recur for ever, as the calendar does.
  TimeZone(int32_t first_offset, const std::vector<Change>& changes, bool repeats);

  int32_t offset_at(int64_t instant) const { return offset_by(instants_, instant); }
  // What to subtract from a local time to get its instant. A time in a gap takes the offset from
  // before the change; one that occurs twice is the earlier instant, unless `latest`.
  int32_t offset_of_local(int64_t local, bool latest = false) const {
    const int32_t before = offset_by(local_ends_, local);
    if (!latest) return before;
    const int32_t after = offset_by(local_starts_, local);
    return after < before ? after : before;
  }

  // For an engine that searches the changes itself. A time past `repeats_after` has the offset of
  // its like in the cycle before that.
  static constexpr int64_t kCycle = int64_t{146'097} * 86'400;
  int64_t repeats_after() const { return repeats_after_; }
  std::vector<int64_t> instants() const { return instants_.all(); }
  std::vector<int64_t> local_starts() const { return local_starts_.all(); }
  std::vector<int64_t> local_ends() const { return local_ends_.all(); }
  const std::vector<int32_t>& offsets() const { return offsets_; }

 private:
  // When each offset starts to hold.
  class Starts {
   public:
    void add(int64_t start) { starts_.insert(starts_.end() - 1, start); }
    void make_index();
    std::vector<int64_t> all() const { return {starts_.begin(), starts_.end() - 1}; }

    // The last that is not after a time. Rows come in any order, so a table spares them a search.
    size_t find(int64_t time) const {
      const int64_t span =
          (std::clamp(time, kFirstIndexed, kLastIndexed) - kFirstIndexed) >> kSpanBits;
      size_t found = time < kFirstIndexed ? 0 : index_[span];
      found += starts_[found + 1] <= time ? 1 : 0;
      while (starts_[found + 1] <= time) ++found;
      return found;
    }

   private:
    static constexpr int kSpanBits = 23;  // 97 days, which seldom hold two changes.
    static constexpr int64_t kFirstIndexed = -(int64_t{1} << 32);  // From 1833 to 2514.
    static constexpr int64_t kLastIndexed = int64_t{1} << 34;

    std::vector<int64_t> starts_ = {INT64_MIN, INT64_MAX};
    std::vector<uint32_t> index_;  // For each span, what `find` gives at its start.
  };

  int32_t offset_by(const Starts& starts, int64_t time) const {
    if (time > repeats_after_) time = repeats_after_ - kCycle + (time - repeats_after_) % kCycle;
    return offsets_[starts.find(std::min(time, INT64_MAX - 1))];
  }

  // As an instant, and as the two ends of the local times that the change skips or repeats.
  Starts instants_;
  Starts local_starts_;
  Starts local_ends_;
  std::vector<int32_t> offsets_;
  int64_t repeats_after_ = INT64_MAX;
};

}  // namespace isoplan
