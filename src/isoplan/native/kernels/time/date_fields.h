#pragma once

#include "isoplan/types/calendar.h"
#include "isoplan/types/type.h"

// The fields of dates and times, without branches, and exact for every value that a column can
// hold.
namespace isoplan::native {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

// A day moved near 1970 by whole 400-year cycles, which leave all but the year the same.
struct NearDay {
  int32_t days;
  int32_t years_moved;

  constexpr explicit NearDay(int32_t day)
      : days(day - (day >> 28) * (1'837 * static_cast<int32_t>(kDaysPerEra))),
        years_moved((day >> 28) * (1'837 * 400)) {}
};

constexpr CivilDate civil_date(int32_t days) {
  const NearDay near(days);
  const CivilDate date = civil_from_days(near.days);
  return {date.year + near.years_moved, date.month, date.day};
}

constexpr int32_t quarter_of(int32_t month) { return (month + 2) / 3; }
constexpr int32_t weekday(int32_t days) { return iso_weekday(NearDay(days).days); }

constexpr int32_t ordinal_day(int32_t days) {
  const int32_t near = NearDay(days).days;
  return near - days_from_civil({civil_from_days(near).year, 1, 1}) + 1;
}

struct IsoWeek {
  int32_t year;
  int32_t week;
};

// A week belongs to the year of its Thursday.
constexpr IsoWeek iso_week(int32_t days) {
  const NearDay near(days);
  const int32_t thursday = near.days - iso_weekday(near.days) + 4;
  const int32_t year = civil_from_days(thursday).year;
  return {year + near.years_moved, (thursday - days_from_civil({year, 1, 1})) / 7 + 1};
}

struct Divided {
  int64_t quotient;
  int64_t remainder;  // Never negative.
};

// By a positive constant, so that it compiles to a multiplication.
template <int64_t kDivisor>
constexpr Divided divide(int64_t number) {
  const int64_t sign = number >> 63;
  const auto quotient =
      static_cast<int64_t>(static_cast<uint64_t>(number ^ sign) / kDivisor) ^ sign;
  return {quotient, static_cast<int64_t>(static_cast<uint64_t>(number) -
                                         static_cast<uint64_t>(quotient) * kDivisor)};
}

// The same in a form that vectorizes. For a divisor in this range, a quotient of floats is within
// one.
inline constexpr int64_t kLargeDivisor = int64_t{1} << 13;
inline constexpr int64_t kLargestDivisor = int64_t{1} << 61;
inline Divided divide_by_large(int64_t number, int64_t divisor) {
  const double near = static_cast<double>(number) * (1 / static_cast<double>(divisor));
  const int64_t guess = static_cast<int64_t>(near) + (number >> 63);
  const auto rest =
      static_cast<int64_t>(static_cast<uint64_t>(number) - static_cast<uint64_t>(guess) * divisor);
  return rest < 0          ? Divided{guess - 1, rest + divisor}
         : rest >= divisor ? Divided{guess + 1, rest - divisor}
                           : Divided{guess, rest};
}

// Functions compute in microseconds or nanoseconds.
constexpr Divided days_and_ticks(int64_t ticks, TimeUnit unit) {
  return unit == TimeUnit::Nano ? divide<kSecondsPerDay * kNanosPerSecond>(ticks)
                                : divide<kSecondsPerDay * 1'000'000>(ticks);
}
constexpr Divided seconds_and_ticks(int64_t ticks, TimeUnit unit) {
  return unit == TimeUnit::Nano ? divide<kNanosPerSecond>(ticks) : divide<1'000'000>(ticks);
}

constexpr int64_t nanos_per_tick(TimeUnit unit) { return kNanosPerSecond / ticks_per_second(unit); }

// result = base + count * scale. False if that does not fit.
inline bool add_scaled(int64_t base, int64_t count, int64_t scale, int64_t& result) {
  __extension__ const __int128 sum = static_cast<__int128>(count) * scale + base;
  result = static_cast<int64_t>(sum);
  return result == sum;
}

}  // namespace isoplan::native
