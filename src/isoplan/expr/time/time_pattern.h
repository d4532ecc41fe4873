#pragma once

#include <span>
#include <string>
#include <vector>

#include "isoplan/expr/time/time_format.h"
#include "isoplan/types/type.h"

// The texts of dates and times as regular expressions, for the engines that read them by groups
// and arithmetic. Their own parsers each accept other texts.
namespace isoplan {

// For a whole text, without the blanks around it.
struct TimePattern {
  std::string pattern;
  std::vector<TimeField::Code> codes;  // One for each group.
};

TimePattern time_pattern(const TimeFormat& format);
// Of a date, time or datetime in ISO 8601. Groups after the first two may take no part.
TimePattern iso_pattern(const Type& type);
// Its groups: sign, weeks, days, the letter T, hours, minutes, seconds and their fraction.
std::string duration_pattern();

// The names that a code has in place of numbers, or none.
std::span<const std::string_view> names_of(TimeField::Code code);

}  // namespace isoplan
