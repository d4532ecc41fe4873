#include <algorithm>
#include <cmath>

#include "isoplan/expr/time/interval.h"
#include "isoplan/native/kernels/parts.h"
#include "isoplan/native/kernels/time/date_fields.h"
#include "isoplan/native/kernels/time/parts.h"

// Moving dates along the calendar. A datetime is split into its day, which moves in a vectorized
// loop, and its time.
namespace isoplan::native {
namespace {

constexpr int32_t kCalendarYears = 1'000'000;
constexpr int32_t kFirstMonday = 4;
constexpr int64_t kMostDaysAsTicks = 10'000;  // So many fit in nanoseconds with room to spare.

bool is_calendar_year(int64_t year) { return (-kCalendarYears <= year) & (year <= kCalendarYears); }

enum class TimeOfDay { Keep, Drop };

// `bool move(size_t row, int32_t day, int32_t& moved)`, where false is out of range.
template <class Move>
void move_days(KernelCall& call, const Type& type, TimeOfDay time, Move move) {
  const size_t rows = call.rows;
  const TimeUnit unit = type.unit();
  const bool is_date = type.is(TypeId::Date);
  const auto* ticks = call.operand<int64_t>(0);
  const auto* days = call.operand<int32_t>(0);
  auto* moved = call.arena.allocate<int32_t>(rows);
  if (!is_date) {
    auto* split = call.arena.allocate<int32_t>(rows);
    std::transform(ticks, ticks + rows, split, [unit](int64_t value) {
      return static_cast<int32_t>(days_and_ticks(value, unit).quotient);
    });
    days = split;
  }
  Bool* good = call.arena.allocate<Bool>(rows);
  for_each_row(rows, [=](size_t row) { good[row] = move(row, days[row], moved[row]); });
  call.result.values = moved;
  if (!is_date) {
    const int64_t per_day = kSecondsPerDay * ticks_per_second(unit);
    auto* out = call.allocate_result<int64_t>();
    for (size_t row = 0; row < rows; ++row) {
      good[row] &= time == TimeOfDay::Keep
                       ? add_scaled(ticks[row], int64_t{moved[row]} - days[row], per_day, out[row])
                       : add_scaled(0, moved[row], per_day, out[row]);
    }
  }
  call.reject_unless(good);
}

// Months since January 1970. A double holds these and numbers of days exactly, and unlike an
// integer it divides in vector registers.
double month_number(CivilDate date) { return (date.year - 1970) * 12 + date.month - 1; }

double floor_to(double number, double multiple) { return std::floor(number / multiple) * multiple; }

bool day_in_month(double month_number, int32_t day, int32_t& days) {
  constexpr double kLimit = 12.0 * (kCalendarYears - 1970);
  const double clamped = std::clamp(month_number, -kLimit, kLimit);
  const auto months = static_cast<uint32_t>(static_cast<int32_t>(clamped) + 12 * kCalendarYears);
  const auto year = static_cast<int32_t>(months / 12) - kCalendarYears + 1970;
  const auto month = static_cast<int32_t>(months % 12) + 1;
  days = days_from_civil({year, month, std::min(day, days_in_month(year, month))});
  return clamped == month_number;
}

bool narrow_days(double number, int32_t& days) {
  const double clamped = std::clamp<double>(number, INT32_MIN, INT32_MAX);
  days = static_cast<int32_t>(clamped);
  return clamped == number;
}

void truncate(KernelCall& call, const Type& type, const Interval& every) {
  if (every.months > 0) {
    move_days(call, type, TimeOfDay::Drop,
              [months = static_cast<double>(every.months)](size_t, int32_t day, int32_t& moved) {
                return day_in_month(floor_to(month_number(civil_date(day)), months), 1, moved);
              });
  } else if (every.weeks > 0 || type.is(TypeId::Date) || every.days > kMostDaysAsTicks) {
    const double origin = every.weeks > 0 ? kFirstMonday : 0;
    const auto days = static_cast<double>(std::max<int64_t>(every.weeks * 7 + every.days, 1));
    move_days(call, type, TimeOfDay::Drop, [=](size_t, int32_t day, int32_t& moved) {
      return narrow_days(floor_to(day - origin, days) + origin, moved);
    });
  } else {
    const Int128 length =
        (every.nanoseconds + Int128{every.days} * kSecondsPerDay * kNanosPerSecond) /
        nanos_per_tick(type.unit());
    if (length > INT64_MAX) {
      return map_each_checked<int64_t, int64_t>(call, [=](int64_t ticks, int64_t& start) {
        start = ticks < 0 ? INT64_MIN : 0;
        return ticks >= 0 || -length == INT64_MIN;
      });
    }
    const auto period = static_cast<int64_t>(length);
    const auto round_down = [](int64_t ticks, int64_t rest, int64_t& start) {
      start = static_cast<int64_t>(static_cast<uint64_t>(ticks) - rest);
      return start <= ticks;
    };
    if (period >= kLargeDivisor && period <= kLargestDivisor) {
      map_rows_checked<int64_t, int64_t>(call, [=](int64_t ticks, int64_t& start) {
        return round_down(ticks, divide_by_large(ticks, period).remainder, start);
      });
    } else {
      map_each_checked<int64_t, int64_t>(call, [=](int64_t ticks, int64_t& start) {
        return round_down(ticks, floor_mod(ticks, period), start);
      });
    }
  }
}

void add(KernelCall& call, const Type& type, const Interval& unit) {
  const auto* amounts = call.operand<int64_t>(1);
  if (unit.months > 0) {
    move_days(
        call, type, TimeOfDay::Keep,
        [=, months = static_cast<double>(unit.months)](size_t row, int32_t day, int32_t& moved) {
          const CivilDate date = civil_date(day);
          const double added = static_cast<double>(amounts[row]) * months;
          return day_in_month(month_number(date) + added, date.day, moved);
        });
  } else if (type.is(TypeId::Date)) {
    move_days(call, type, TimeOfDay::Keep,
              [=, days = unit.weeks > 0 ? 7.0 : 1.0](size_t row, int32_t day, int32_t& moved) {
                return narrow_days(day + static_cast<double>(amounts[row]) * days, moved);
              });
  } else {
    const Int128 nanos =
        unit.nanoseconds + (unit.weeks * 7 + unit.days) * kSecondsPerDay * kNanosPerSecond;
    const auto scale = static_cast<int64_t>(nanos / nanos_per_tick(type.unit()));
    const auto* ticks = call.operand<int64_t>(0);
    auto* out = call.allocate_result<int64_t>();
    // Sums of two numbers below 2^62 cannot overflow, and need no check of their own.
    constexpr uint64_t kSmall = uint64_t{1} << 62;
    const bool all_small = vectorized([=, rows = call.rows, most = (kSmall - 1) / scale] {
      uint64_t large = 0;
      ISOPLAN_INDEPENDENT_ROWS
      for (size_t row = 0; row < rows; ++row) {
        const auto amount = static_cast<uint64_t>(amounts[row]);
        out[row] = static_cast<int64_t>(ticks[row] + amount * scale);
        large |= static_cast<uint64_t>(amount + most > 2 * most) | (ticks[row] + kSmall) >> 63;
      }
      return large == 0;
    });
    for (size_t row = 0; !all_small && row < call.rows; ++row) {
      if (!add_scaled(ticks[row], amounts[row], scale, out[row])) call.reject(row);
    }
  }
}

void make_date(KernelCall& call) {
  map_rows_checked<int32_t, int64_t, int64_t, int64_t>(
      call, [](int64_t year, int64_t month, int64_t day, int32_t& days) {
        const CivilDate date{static_cast<int32_t>(year), static_cast<int32_t>(month),
                             static_cast<int32_t>(day)};
        days = days_from_civil(date);
        return is_calendar_year(year) && month >= 1 && month <= 12 && day >= 1 &&
               day <= days_in_month(date.year, date.month);
      });
}

}  // namespace

void add_calendar_step_kernels(KernelTable& table) {
  table["dt.truncate"] = [](const Expr& call) -> Kernel {
    return {[type = call.type(), every = Interval::parse(call.option("every").as_string())](
                KernelCall& rows) { truncate(rows, type, every); },
            time_out_of_range()};
  };
  table["date_add"] = [](const Expr& call) -> Kernel {
    return {[type = call.type(), unit = Interval::of_unit(call.option("unit").as_string())](
                KernelCall& rows) { add(rows, type, unit); },
            time_out_of_range()};
  };
  table["date"] = [](const Expr&) -> Kernel {
    return {make_date,
            {.code = "bad_date",
             .message = "The calendar has no such year, month and day",
             .suggestion = "correct the value, or pass strict=False to get null"}};
  };
}

}  // namespace isoplan::native
