#include "isoplan/expr/time/time_format.h"

#include <algorithm>

#include "isoplan/types/error.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Code = TimeField::Code;

constexpr size_t kMaxFormatBytes = 1'000;

struct CodeSpelling {
  std::string_view letters;
  Code code;
  int width = 0;
  char pad = '0';
  std::string_view text = {};
};

constexpr CodeSpelling kCodes[] = {
    {"Y", Code::Year, 4},
    {"C", Code::Century, 2},
    {"y", Code::ShortYear, 2},
    {"G", Code::IsoYear, 4},
    {"g", Code::ShortIsoYear, 2},
    {"q", Code::Quarter, 1},
    {"m", Code::Month, 2},
    {"b", Code::MonthName, 3},
    {"h", Code::MonthName, 3},
    {"B", Code::MonthName},
    {"d", Code::Day, 2},
    {"e", Code::Day, 2, ' '},
    {"j", Code::OrdinalDay, 3},
    {"V", Code::IsoWeek, 2},
    {"U", Code::SundayWeek, 2},
    {"W", Code::MondayWeek, 2},
    {"u", Code::Weekday, 1},
    {"w", Code::SundayWeekday, 1},
    {"a", Code::WeekdayName, 3},
    {"A", Code::WeekdayName},
    {"H", Code::Hour, 2},
    {"k", Code::Hour, 2, ' '},
    {"I", Code::Hour12, 2},
    {"l", Code::Hour12, 2, ' '},
    {"p", Code::Meridiem, 2, '0', "AMPM"},
    {"P", Code::Meridiem, 2, '0', "ampm"},
    {"M", Code::Minute, 2},
    {"S", Code::Second, 2},
    {"f", Code::Fraction},
    {"3f", Code::Fraction, 3},
    {"6f", Code::Fraction, 6},
    {"9f", Code::Fraction, 9},
    {".f", Code::Fraction, 0, '0', "."},
    {".3f", Code::Fraction, 3, '0', "."},
    {".6f", Code::Fraction, 6, '0', "."},
    {".9f", Code::Fraction, 9, '0', "."},
    {"z", Code::Offset},
    {"#z", Code::Offset},
    {":z", Code::Offset, 0, '0', ":"},
    {"s", Code::Epoch},
};

struct Shorthand {
  char letter;
  std::string_view format;
};

constexpr Shorthand kShorthands[] = {
    {'F', "%Y-%m-%d"},
    {'D', "%m/%d/%y"},
    {'x', "%m/%d/%y"},
    {'v', "%e-%b-%Y"},
    {'T', "%H:%M:%S"},
    {'X', "%H:%M:%S"},
    {'R', "%H:%M"},
    {'r', "%I:%M:%S %p"},
    {'c', "%a %b %e %H:%M:%S %Y"},
    {'+', "%Y-%m-%dT%H:%M:%S%.f%:z"},
    {'t', "\t"},
    {'n', "\n"},
};

[[noreturn]] void refuse_code(std::string_view rest, size_t position) {
  throw plan_error(
      {.code = "bad_format",
       .message = "The date format has an unknown code",
       .suggestion = rest.starts_with('Z')
                         ? "zone abbreviations are ambiguous: use %z for the offset"
                         : "use codes such as %Y-%m-%d %H:%M:%S, and %% for a percent sign",
       .position = format("character {} of the format", position + 1)});
}

}  // namespace

TimeFormat::TimeFormat(std::string_view format) {
  if (format.size() > kMaxFormatBytes) {
    throw plan_error({.code = "bad_format",
                      .message = isoplan::format("A date format has at most {} bytes",
                                                 with_thousands(kMaxFormatBytes)),
                      .suggestion = "add long text with concat_str"});
  }
  read(format);
}

void TimeFormat::read(std::string_view format) {
  std::string_view rest = format;
  while (!rest.empty()) {
    const size_t position = format.size() - rest.size();
    if (!rest.starts_with('%') || rest.starts_with("%%")) {
      add_literal(rest.substr(0, 1));
      rest.remove_prefix(rest.starts_with('%') ? 2 : 1);
      continue;
    }
    rest.remove_prefix(1);
    const auto* shorthand = std::ranges::find_if(
        kShorthands, [&](const Shorthand& known) { return rest.starts_with(known.letter); });
    if (shorthand != std::end(kShorthands)) {
      read(shorthand->format);
      rest.remove_prefix(1);
      continue;
    }
    const size_t flag =
        rest.empty() ? std::string_view::npos : std::string_view("-_0").find(rest[0]);
    if (flag != std::string_view::npos) rest.remove_prefix(1);
    const auto* known = std::ranges::find_if(
        kCodes, [&](const CodeSpelling& code) { return rest.starts_with(code.letters); });
    if (known == std::end(kCodes)) refuse_code(rest, position);
    rest.remove_prefix(known->letters.size());
    constexpr char kPadOfFlag[] = {0, ' ', '0'};
    fields_.push_back({known->code, known->width,
                       flag == std::string_view::npos ? known->pad : kPadOfFlag[flag],
                       std::string(known->text), "%" + std::string(known->letters)});
  }
}

void TimeFormat::add_literal(std::string_view text) {
  if (fields_.empty() || fields_.back().code != Code::Literal) fields_.push_back({Code::Literal});
  fields_.back().text += text;
}

const TimeField* TimeFormat::find(Code code) const {
  const auto found = std::ranges::find(fields_, code, &TimeField::code);
  return found == fields_.end() ? nullptr : &*found;
}

bool TimeFormat::is_packed(size_t index) const {
  const auto is_number = [](const TimeField& field) {
    return field.text.empty() && field.code != Code::MonthName && field.code != Code::WeekdayName &&
           field.code != Code::Offset;
  };
  return (index > 0 && is_number(fields_[index - 1])) ||
         (index + 1 < fields_.size() && is_number(fields_[index + 1]));
}

bool TimeFormat::has_date() const {
  return has(Code::Epoch) || std::ranges::any_of(fields_, &TimeField::is_of_date);
}

bool TimeFormat::has_time() const {
  return has(Code::Epoch) || std::ranges::any_of(fields_, &TimeField::is_of_time);
}

}  // namespace isoplan
