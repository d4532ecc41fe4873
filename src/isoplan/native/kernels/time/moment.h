#pragma once

#include "isoplan/expr/time/time_format.h"
#include "isoplan/native/kernels/time/date_fields.h"

namespace isoplan::native {

// A local date and time, as the codes of a format see it.
struct Moment {
  int32_t days = 0;
  int32_t seconds = 0;  // Since midnight.
  int32_t nanos = 0;
  int32_t offset = 0;
  CivilDate date = civil_date(days);

  // The number that a code stands for. Names count from 1.
  int64_t field(TimeField::Code code) const {
    using Code = TimeField::Code;
    switch (code) {
      case Code::Year:
        return date.year;
      case Code::Century:
        return floor_div(date.year, 100);
      case Code::ShortYear:
        return floor_mod(date.year, 100);
      case Code::IsoYear:
        return iso_week(days).year;
      case Code::ShortIsoYear:
        return floor_mod(iso_week(days).year, 100);
      case Code::Quarter:
        return quarter_of(date.month);
      case Code::Month:
      case Code::MonthName:
        return date.month;
      case Code::Day:
        return date.day;
      case Code::OrdinalDay:
        return ordinal_day(days);
      case Code::IsoWeek:
        return iso_week(days).week;
      case Code::SundayWeek:
        return (ordinal_day(days) + 6 - weekday(days) % 7) / 7;
      case Code::MondayWeek:
        return (ordinal_day(days) + 7 - weekday(days)) / 7;
      case Code::Weekday:
      case Code::WeekdayName:
        return weekday(days);
      case Code::SundayWeekday:
        return weekday(days) % 7;
      case Code::Hour:
        return seconds / 3'600;
      case Code::Hour12:
        return (seconds / 3'600 + 11) % 12 + 1;
      case Code::Meridiem:
        return seconds / (12 * 3'600) + 1;
      case Code::Minute:
        return seconds / 60 % 60;
      case Code::Second:
        return seconds % 60;
      case Code::Fraction:
        return nanos;
      case Code::Offset:
        return offset;
      case Code::Epoch:
        return days * kSecondsPerDay + seconds - offset;
      case Code::Literal:
        break;
    }
    return 0;
  }

  static Moment of_seconds(int64_t local_seconds, int32_t nanos, int32_t offset) {
    const auto [days, seconds] = divide<kSecondsPerDay>(local_seconds);
    return {static_cast<int32_t>(days), static_cast<int32_t>(seconds), nanos, offset};
  }
};

}  // namespace isoplan::native
