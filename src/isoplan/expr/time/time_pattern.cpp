#include "isoplan/expr/time/time_pattern.h"

#include "isoplan/expr/text/regex.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Code = TimeField::Code;

constexpr std::string_view kHours = "(?:[01]\\d|2[0-3])";

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_blank(text[i])) {
      pattern += escape_regex(text.substr(i, 1));
    } else if (i == 0 || !is_blank(text[i - 1])) {
      pattern += R"((?:[\t-\r ]+|^|$))";
    }
  }
  return pattern;
}

// In full or by three letters. Not by (?i), under which letters outside ASCII would match too.
std::string name_pattern(std::span<const std::string_view> names) {
  std::vector<std::string> choices;
  for (const std::string_view name : names) {
    std::string& choice = choices.emplace_back();
    for (size_t i = 0; i < name.size(); ++i) {
      choice += format("{}[{}{}]", i == 3 ? "(?:" : "", static_cast<char>(name[i] | 0x20),
                       static_cast<char>(name[i] & ~0x20));
    }
    if (name.size() > 3) choice += ")?";
  }
  return "(" + join(choices, "|") + ")";
}

// With one group, unless it is a literal. A `packed` number touches another.
std::string field_pattern(const TimeField& field, bool packed) {
  if (!names_of(field.code).empty()) return name_pattern(names_of(field.code));
  switch (field.code) {
    case Code::Literal:
      return literal_pattern(field.text);
    case Code::Fraction:
      if (field.width > 0) return format("{}(\\d{{{}}})", escape_regex(field.text), field.width);
      return field.text.empty() ? "(\\d{1,9})" : R"((?:\.(\d{1,9}))?)";
    case Code::Offset:
      return format("([Zz]|[+-]{}(?::?[0-5]\\d){{0,2}})", kHours);
    case Code::Epoch:
      return "([+-]?\\d{1,12})";
    case Code::Year:
    case Code::IsoYear:
      return packed ? "([+-]?\\d{4})" : R"(([+-]\d{4,6}|\d{4}))";
    default:
      const bool is_whole = packed || (field.code == Code::ShortYear && field.pad == '0');
      const std::string digits = format("\\d{{{},{}}}", is_whole ? field.width : 1, field.width);
      if (field.pad != ' ' || field.width < 2) return "(" + digits + ")";
      return format("( \\d{{1,{}}}|{})", field.width - 1, digits);
  }
}

}  // namespace

TimePattern time_pattern(const TimeFormat& format) {
  const std::vector<TimeField>& fields = format.fields();
  TimePattern whole;
  for (size_t i = 0; i < fields.size(); ++i) {
    whole.pattern += field_pattern(fields[i], format.is_packed(i));
    if (fields[i].code != Code::Literal) whole.codes.push_back(fields[i].code);
  }
  return whole;
}

TimePattern iso_pattern(const Type& type) {
  constexpr const char* kDate = R"(([+-]\d{4,6}|\d{4})-(\d\d)-(\d\d))";
  constexpr const char* kTime = R"((\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)";
  if (type.is(TypeId::Date)) return {kDate, {Code::Year, Code::Month, Code::Day}};
  if (type.is(TypeId::Time))
    return {kTime, {Code::Hour, Code::Minute, Code::Second, Code::Fraction}};
  return {format("{}(?:[Tt ]{}(?: ?([Zz]|[+-]{}(?::?[0-5]\\d)?))?)?", kDate, kTime, kHours),
          {Code::Year, Code::Month, Code::Day, Code::Hour, Code::Minute, Code::Second,
           Code::Fraction, Code::Offset}};
}

std::string duration_pattern() {
  const auto count = [](std::string_view letters) {
    return format("(?:(\\d{{1,18}})[{}])?", letters);
  };
  return format(R"(([+-]?)[Pp]{}{}(?:([Tt]){}{}(?:(\d{{1,18}})(?:[.,](\d{{1,9}}))?[Ss])?)?)",
                count("Ww"), count("Dd"), count("Hh"), count("Mm"));
}

std::span<const std::string_view> names_of(TimeField::Code code) {
  if (code == Code::MonthName) return kMonthNames;
  if (code == Code::WeekdayName) return kWeekdayNames;
  return code == Code::Meridiem ? kMeridiems : std::span<const std::string_view>();
}

}  // namespace isoplan
