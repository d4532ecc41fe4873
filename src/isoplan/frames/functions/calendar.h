#pragma once

#include "isoplan/expr/time/time_format.h"
#include "isoplan/frames/functions/formula.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/ticks.h"

// The calendar and the zones, on days, seconds and ticks as Int64.
namespace isoplan::frames {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;

// A day, moved by whole cycles into years that every library's calendar has.
class Day {
 public:
  Day(Formula& f, const Term& days, const Type& type = TypeId::Int64);

  // As the function of that name in `dt` gives it.
  Term part(const std::string& name) const;

 private:
  Term cycles_;
  Term near_;
};

// Days since 1970 of the first of a month, which is counted from January of the year 0.
Term first_of_month(Formula& f, const Term& months);
Term days_in(Formula& f, const Term& months);

// As TimeZone's functions of the same names, from its own list of changes: a library's zone rules
// are another copy, and may end in 2037.
Term offset_at(Formula& f, const Term& instant, const std::string& zone);
Term offset_of_local(Formula& f, const Term& local, const std::string& zone, bool latest = false);

// A local date and time, as the codes of a format see it.
class Moment {
 public:
  Moment(Formula& f, const Term& local_seconds, Term nanos, Term offset);

  // The number that a code stands for. Names count from 1.
  Term field(TimeField::Code code) const;

  const Term& days() const { return days_; }
  const Term& seconds() const { return seconds_; }  // Since midnight.

 private:
  Term days_;
  Term seconds_;
  Term nanos_;
  Term offset_;
  Day day_;
};

}  // namespace isoplan::frames
