#include "isoplan/io/text/date_spelling.h"

#include <algorithm>

#include "isoplan/types/ascii.h"
#include "isoplan/types/error.h"
#include "isoplan/types/format.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

using Code = TimeField::Code;

bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// Collects the parts of a date and time from the front of a text. A part that is absent is -1.
class Parts {
 public:
  explicit Parts(std::string_view text) : rest_(text) {}

  bool take_date(DateOrder order) {
    month_ = take_month_name();
    if (month_ > 0) {  // Jan 31, 2024
      return take_gap() && (day_ = take_number(1, 2)) > 0 && take_gap() && take_year();
    }
    const size_t before = rest_.size();
    const int first = take_number(1, 4);
    const size_t digits = before - rest_.size();
    const std::string_view mark = rest_.substr(0, 1);
    if (first < 0 || digits == 3 || !take_gap()) return false;
    const bool named = (month_ = take_month_name()) > 0;
    if (!named) month_ = take_number(1, 2);
    if (named ? !take_gap() : mark == " " || mark == "," || !take(mark)) return false;
    if (digits == 4) {
      year_ = first;
      return (day_ = take_number(1, 2)) > 0;
    }
    day_ = first;
    if (!named && order == DateOrder::MonthFirst) std::swap(day_, month_);
    return (named || order != DateOrder::YearFirst) && take_year();
  }

  bool take_field(const TimeField& field) {
    const auto number = [&](int& part) {
      take(" ");
      return (part = take_number(1, 2)) >= 0;
    };
    switch (field.code) {
      case Code::Year:
        return take_year();
      case Code::Month:
        return number(month_);
      case Code::MonthName:
        return (month_ = take_month_name()) > 0;
      case Code::Day:
        return number(day_);
      case Code::WeekdayName:
        return !take_while(is_letter, SIZE_MAX).empty();
      case Code::Hour:
      case Code::Hour12:
        return number(hour_);
      case Code::Minute:
        return number(minute_);
      case Code::Second:
        return number(second_);
      case Code::Fraction:
        if (take(field.text)) fraction_ = take_while(is_digit, 9);
        return true;
      case Code::Meridiem:
        return take_meridiem();
      case Code::Offset:
        take_offset();
        return !offset_.empty();
      default:
        return take(field.text);
    }
  }

  bool take_clock() {
    hour_ = take_number(1, 2);
    minute_ = take(":") ? take_number(2, 2) : -1;
    second_ = take(":") ? take_number(2, 2) : 0;
    const bool has_point = take(".");
    fraction_ = take_while(is_digit, has_point ? 9 : 0);
    if (hour_ < 0 || minute_ < 0 || second_ < 0 || (has_point && fraction_.empty())) return false;
    take(" ");
    take_meridiem();
    return true;
  }

  // The rest is checked by spelling it as ISO 8601.
  std::optional<Moment> moment() {
    if (hour_ < 0 && !rest_.empty()) {
      take(",");
      if (!(take(" ") || take("T")) || !take_clock()) return std::nullopt;
      take(" ");
      take_offset();
    }
    if (!rest_.empty()) return std::nullopt;
    const bool has_time = hour_ >= 0;
    const auto value = parse_datetime(
        format("{:04}-{:02}-{:02} {}{}", year_, month_, day_, has_time ? clock() : "", offset_));
    return value ? std::optional(Moment{*value, has_time}) : std::nullopt;
  }

  std::optional<Time> time() const { return rest_.empty() ? parse_time(clock()) : std::nullopt; }

 private:
  std::string clock() const {
    const bool fits_dial = hour_ >= 1 && hour_ <= 12;
    const int hour = afternoon_ < 0 ? hour_ : (fits_dial ? hour_ % 12 + 12 * afternoon_ : 99);
    return format("{:02}:{:02}:{:02}{}{}", hour, minute_, second_, fraction_.empty() ? "" : ".",
                  fraction_);
  }

  bool take(std::string_view word) {
    if (!equal_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  std::string_view take_while(bool (*test)(char), size_t most) {
    size_t count = 0;
    while (count < most && count < rest_.size() && test(rest_[count])) ++count;
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  int take_number(size_t fewest, size_t most) {
    const std::string_view digits = take_while(is_digit, most);
    int number = 0;
    for (const char digit : digits) number = number * 10 + (digit - '0');
    return digits.size() < fewest ? -1 : number;
  }
  bool take_year() { return (year_ = take_number(4, 4)) >= 0; }
  bool take_gap() {
    const bool marked = take("-") || take("/") || take(".") || take(",");
    return take(" ") || marked;
  }
  int take_month_name() {
    const std::string_view word = take_while(is_letter, SIZE_MAX);
    for (int month = 0; month < 12 && word.size() >= 3; ++month) {
      if (equal_ignoring_case(word, kMonthNames[month].substr(0, word.size()))) return month + 1;
    }
    rest_ = {rest_.data() - word.size(), rest_.size() + word.size()};
    return -1;
  }
  bool take_meridiem() {
    afternoon_ = take("pm") ? 1 : (take("am") ? 0 : -1);
    return afternoon_ >= 0;
  }
  void take_offset() {
    const auto is_part = [](char c) { return is_digit(c) || c == '+' || c == '-' || c == ':'; };
    if (take("Z") || take("UTC")) {
      offset_ = "Z";
    } else if (rest_.starts_with('+') || rest_.starts_with('-')) {
      offset_ = take_while(is_part, 6);
    }
  }

  std::string_view rest_;
  int year_ = -1;
  int month_ = -1;
  int day_ = -1;
  int hour_ = -1;
  int minute_ = 0;
  int second_ = 0;
  int afternoon_ = -1;
  std::string_view fraction_;
  std::string_view offset_;
};

}  // namespace

std::optional<Moment> read_moment(std::string_view text, DateOrder order) {
  if (const auto iso = parse_datetime(text)) return Moment{*iso, text.find(':') != text.npos};
  Parts parts(text);
  return parts.take_date(order) ? parts.moment() : std::nullopt;
}

std::optional<Moment> read_moment(std::string_view text, const TimeFormat& format) {
  Parts parts(text);
  for (const TimeField& field : format.fields()) {
    if (!parts.take_field(field)) return std::nullopt;
  }
  return parts.moment();
}

std::optional<Time> read_clock(std::string_view text) {
  if (const auto iso = parse_time(text)) return iso;
  Parts parts(text);
  return parts.take_clock() ? parts.time() : std::nullopt;
}

TimeFormat checked_date_format(std::string_view text) {
  TimeFormat parsed(text);
  const auto is_supported = [](const TimeField& field) {
    constexpr Code kOthers[] = {Code::Literal, Code::Year,        Code::Month, Code::MonthName,
                                Code::Day,     Code::WeekdayName, Code::Offset};
    return field.is_of_time() || std::count(kOthers, std::end(kOthers), field.code) > 0;
  };
  if (std::all_of(parsed.fields().begin(), parsed.fields().end(), is_supported) &&
      parsed.has(Code::Year) && parsed.has(Code::Day) &&
      (parsed.has(Code::Month) || parsed.has(Code::MonthName))) {
    return parsed;
  }
  throw plan_error(
      {.code = "bad_option",
       .message = "The option `date_format` takes a year of four digits, a month, a day and a time",
       .suggestion = "for other codes, such as %y, read the column as text and use `dt_parse`"});
}

}  // namespace isoplan
