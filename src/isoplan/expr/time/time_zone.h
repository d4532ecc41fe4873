#pragma once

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
  const std::vector<int64_t>& instants() const { return instants_; }
  const std::vector<int64_t>& local_starts() const { return local_starts_; }
  const std::vector<int64_t>& local_ends() const { return local_ends_; }
  const std::vector<int32_t>& offsets() const { return offsets_; }

 private:
  int32_t offset_by(const std::vector<int64_t>& starts, int64_t time) const {
    if (time > repeats_after_) time = repeats_after_ - kCycle + (time - repeats_after_) % kCycle;
    // A binary search without branches, since rows come in any order.
    size_t found = 0;
    for (size_t count = starts.size(); count > 1; count -= count / 2) {
      found += starts[found + count / 2] <= time ? count / 2 : 0;
    }
    return offsets_[found];
  }

  // When each offset starts to hold: as an instant, and as the two ends of the local times that
  // the change skips or repeats.
  std::vector<int64_t> instants_;
  std::vector<int64_t> local_starts_;
  std::vector<int64_t> local_ends_;
  std::vector<int32_t> offsets_;
  int64_t repeats_after_ = INT64_MAX;
};

}  // namespace isoplan
