// The input is a format, a line break, and a text to read with it.
#include "isoplan/expr/bind.h"
#include "isoplan/io/text/date_spelling.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/types/parse.h"
#include "target.h"

namespace isoplan::fuzz {
namespace {

template <class Parse>
void check_iso(std::string_view text, Parse parse) {
  const auto value = parse(text);
  if (!value) return;
  const std::string printed = Value(*value).to_text();
  const auto again = parse(printed);
  require(again && Value(*again).to_text() == printed, "ISO 8601 reads back: " + printed);
}

void check_file_spellings(const std::string& format, std::string_view text) {
  for (const auto order : {DateOrder::YearFirst, DateOrder::DayFirst, DateOrder::MonthFirst}) {
    const auto moment = read_moment(text, order);
    if (!moment) continue;
    const auto iso = parse_datetime(text);
    require(!iso || *iso == moment->value, "a file's ISO date is the one that a cast gives");
    check_iso(Value(moment->value).to_text(), parse_datetime);
  }
  if (const auto clock = read_clock(text)) {
    require(parse_time(Value(*clock).to_text()).has_value(), "a time lies within the day");
  }
  unless_refused([&] { return read_moment(text, checked_date_format(format)); });
}

// Null if the call is refused, or the text does not fit.
Value compute(std::string_view function, const Value& operand, const std::string& format) {
  const auto bound = unless_refused(
      [&] { return isoplan::bind(call(function, {lit(operand), lit(format)}), Schema(), {}); });
  return bound ? evaluate_constant(*bound).value_or(Value()) : Value();
}

// A format may lose parts of a moment, but none of one that it has itself read.
void check_functions(std::string_view reader, const std::string& format, const Value& text) {
  const Value moment = compute(reader, text, format);
  if (moment.is_null()) return;
  const Value printed = compute("dt.to_string", moment, format);
  if (printed.is_null()) return;
  const Value again = compute(reader, printed, format);
  require(again.is_null() || compute("dt.to_string", again, format) == printed,
          "a printed moment reads back: " + printed.to_text());
}

}  // namespace

void date_format(std::string_view input) {
  const std::string format = take_line(input);
  check_iso(input, parse_date);
  check_iso(input, parse_time);
  check_iso(input, parse_datetime);
  check_iso(input, parse_duration);
  check_file_spellings(format, strip_blanks(input));
  if (!unless_refused([&] { return TimeFormat(format); })) return;
  for (const char* reader : {"str.to_date", "str.to_datetime", "str.to_time"}) {
    check_functions(reader, format, input);
  }
  if (const auto moment = parse_datetime(input)) compute("dt.to_string", *moment, format);
}

}  // namespace isoplan::fuzz
