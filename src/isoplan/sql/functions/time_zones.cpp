// Offsets from UTC, looked up in isoplan's own zone data. A database's data may be of another
// release, or merge zones that differ only before 1970.
#include <algorithm>

#include "isoplan/expr/time/time_zone.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

constexpr int64_t kSpan = 180 * kSecondsPerDay;  // It seldom holds more than two changes.

// Between the leap days that centuries skip, dates and weekdays repeat every 28 years. After each
// such day, they are those of 16 years and a day later.
constexpr int64_t kShortCycle = 10'227 * kSecondsPerDay;
constexpr int64_t kSkip = 5'845 * kSecondsPerDay;
constexpr int64_t kCentury = 36'524 * kSecondsPerDay;
constexpr int64_t kMarch2000 = 11'017 * kSecondsPerDay;

// A time with the same offset as another, and the most that it can be.
struct Folded {
  Sql time;
  int64_t last;
};

// The shorter the range, the fewer changes a query has to list.
Folded fold(Scope& sql, const Sql& time, const TimeZone& zone, int64_t first, int64_t last) {
  if (zone.repeats_after() == INT64_MAX)
    return {sql.apply("clamp", {time, number(first), number(last)}), last};
  const int64_t regular = zone.repeats_after() - TimeZone::kCycle;
  const Sql near = sql.fill(
      "CASE WHEN {0} > {1} THEN {1} + ({0} - {1}) % {2} WHEN {0} < {3} THEN {3} ELSE {0} END",
      {time, number(regular), number(TimeZone::kCycle), number(first)});
  if (regular + kShortCycle >= kMarch2000 + kCentury) return {near, zone.repeats_after()};
  return {sql.fill("CASE WHEN {0} > {1} THEN {1} + "
                   "({0} - {1} + least(@quotient({0} - {2}, {3}), 3) * {4}) % {5} ELSE {0} END",
                   {near, number(regular), number(kMarch2000), number(kCentury), number(kSkip),
                    number(kShortCycle)}),
          regular + kShortCycle};
}

// Counts from 1. The list is written out, not bound, so that the database reads it only once.
Sql number_at(Scope& sql, const std::vector<int64_t>& numbers, const Sql& place) {
  std::vector<std::string> texts;
  texts.reserve(numbers.size());
  for (const int64_t each : numbers) texts.push_back(number(each));
  return sql.fill("@list_at(@split_integers({0}), @int32({1}))",
                  {sql.program().verbatim("'" + join(texts, ",") + "'"), place});
}

// The offset of the last start that is not after the time. SQL has no binary search, so one list
// gives the offset's place at the beginning of each span, and the next few starts are compared.
Sql offset_by(Scope& sql, const Sql& given, const TimeZone& zone, std::vector<int64_t> starts) {
  if (starts.size() == 1) return sql.apply("int", {number(zone.offsets().front())});
  const int64_t first = starts[1] - 1;
  const auto [folded, last] = fold(sql, given, zone, first, starts.back());
  const auto place_of = [&](int64_t time) {
    return std::ranges::upper_bound(starts, time) - starts.begin();
  };
  std::vector<int64_t> places;
  int64_t most_changes = 0;
  for (int64_t time = first; time <= last; time += kSpan) {
    places.push_back(place_of(time));
    most_changes = std::max(most_changes, place_of(time + kSpan - 1) - places.back());
  }
  const std::vector<int64_t> offsets(zone.offsets().begin(),
                                     zone.offsets().begin() + place_of(last));
  const std::vector<int64_t> ends(starts.begin() + 1, starts.begin() + place_of(last));

  const Sql time = sql.share(sql.apply("int", {folded}));
  const Sql span = sql.fill("@quotient({0} - {1}, {2}) + 1", {time, number(first), number(kSpan)});
  std::vector<Sql> terms{sql.share(number_at(sql, places, span))};
  for (int64_t ahead = 0; ahead < most_changes; ++ahead) {
    const Sql end = number_at(sql, ends, joined({terms.front(), number(ahead)}, "+"));
    terms.push_back(sql.fill("CASE WHEN {0} >= {1} THEN 1 ELSE 0 END", {time, end}));
  }
  return number_at(sql, offsets, joined(terms, "+"));
}

}  // namespace

Sql offset_at(Scope& sql, const Sql& instant, const std::string& zone) {
  const TimeZone& rules = TimeZone::named(zone);
  return offset_by(sql, instant, rules, rules.instants());
}

Sql offset_of_local(Scope& sql, const Sql& local, const std::string& zone, bool latest) {
  const TimeZone& rules = TimeZone::named(zone);
  if (!latest) return offset_by(sql, local, rules, rules.local_ends());
  const Sql time = sql.share(local);
  return sql.apply("least", {offset_by(sql, time, rules, rules.local_ends()),
                             offset_by(sql, time, rules, rules.local_starts())});
}

}  // namespace isoplan::sql
