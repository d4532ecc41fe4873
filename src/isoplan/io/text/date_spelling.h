#pragma once

#include <optional>
#include <string_view>

#include "isoplan/expr/time/time_format.h"
#include "isoplan/types/value.h"

// Dates and times as people spell them. Text comes without blanks around it.
namespace isoplan {

// Of a date in numbers. One that starts with its year or names its month reads alike in all three.
enum class DateOrder { YearFirst, DayFirst, MonthFirst };

struct Moment {
  Datetime value;
  bool has_time;
};

// Each takes a time of day, with any offset, after the date.
std::optional<Moment> read_moment(std::string_view text, DateOrder order);
std::optional<Moment> read_moment(std::string_view text, const TimeFormat& format);
std::optional<Time> read_clock(std::string_view text);  // "13:05", "1:05:00 PM"

// Throws bad_option for a format that does not spell out a year, a month and a day.
TimeFormat checked_date_format(std::string_view text);

}  // namespace isoplan
