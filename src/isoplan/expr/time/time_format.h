#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoplan {

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
inline constexpr std::string_view kWeekdayNames[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                     "Friday", "Saturday", "Sunday"};
inline constexpr std::string_view kMeridiems[] = {"am", "pm"};

// One code of a date format, or the text between two.
struct TimeField {
  enum class Code {
    Literal,
    // Of the date.
    Year,
    Century,
    ShortYear,
    IsoYear,
    ShortIsoYear,
    Quarter,
    Month,
    MonthName,
    Day,
    OrdinalDay,
    IsoWeek,
    SundayWeek,
    MondayWeek,
    Weekday,
    SundayWeekday,
    WeekdayName,
    // Of the time of day.
    Hour,
    Hour12,
    Meridiem,
    Minute,
    Second,
    Fraction,
    // Of the instant.
    Offset,
    Epoch,
  };

  Code code;
  // The digits of a number or the letters of a name; 0 for as many as it has.
  int width = 0;
  char pad = '0';  // Before a short number; 0 for nothing.
  // A literal's text, a fraction's leading dot, an offset's colon, or "AMPM" in either case.
  std::string text;
  std::string spelling;  // As written, for messages.

  bool is_of_date() const { return Code::Year <= code && code <= Code::WeekdayName; }
  bool is_of_time() const { return Code::Hour <= code && code <= Code::Fraction; }
};

// A format in the codes of strftime, with the additions of Rust's chrono: %-d, %.3f, %:z, %q.
class TimeFormat {
 public:
  explicit TimeFormat(std::string_view format);  // Throws bad_format, with a position.

  const std::vector<TimeField>& fields() const { return fields_; }
  const TimeField* find(TimeField::Code code) const;
  bool has(TimeField::Code code) const { return find(code) != nullptr; }
  // Whether a field touches a number, and so needs all its own digits.
  bool is_packed(size_t index) const;
  bool has_date() const;
  bool has_time() const;
  bool has_instant() const { return has(TimeField::Code::Offset) || has(TimeField::Code::Epoch); }

 private:
  void read(std::string_view format);
  void add_literal(std::string_view text);

  std::vector<TimeField> fields_;
};

}  // namespace isoplan
