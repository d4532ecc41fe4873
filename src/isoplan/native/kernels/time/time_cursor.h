#pragma once

#include <algorithm>
#include <span>

#include "isoplan/columns/vector.h"
#include "isoplan/native/kernels/time/moments.h"
#include "isoplan/types/ascii.h"

namespace isoplan::native {

// Reads the fields of a date format from one text, in any spelling that they allow.
// Each method consumes what it reads, and gives false for anything else.
class TimeCursor {
 public:
  using Code = TimeField::Code;

  TimeCursor(Text text, size_t position)
      : start_(text.data), at_(start_ + position), end_(start_ + text.size) {}

  size_t position() const { return at_ - start_; }

  // `packed` is for a number that touches another, and so needs all its digits.
  bool read(const TimeField& field, bool packed, int64_t& value) {
    switch (field.code) {
      case Code::Literal:
        return literal(field.text);
      case Code::MonthName:
        return name(kMonthNames, value);
      case Code::WeekdayName:
        return name(kWeekdayNames, value);
      case Code::Meridiem:
        return name(kMeridiems, value);
      case Code::Fraction:
        return fraction(field, value);
      case Code::Offset:
        return offset(value);
      case Code::Epoch:
        return signed_number(1, 12, value);
      case Code::Year:
      case Code::IsoYear:
        return signed_number(4, packed || done() || is_digit(*at_) ? 4 : 6, value);
      default:
        const bool spaced = field.pad == ' ' && skip(' ');
        const bool whole =
            (packed && !spaced) || (field.code == Code::ShortYear && field.pad == '0');
        return number(whole ? field.width : 1, field.width - static_cast<int>(spaced), value);
    }
  }

 private:
  bool done() const { return at_ == end_; }

  bool skip(char mark) {
    const bool seen = !done() && *at_ == mark;
    at_ += static_cast<int>(seen);
    return seen;
  }

  // A blank stands for any run of them, or for none at an end of the text.
  bool literal(std::string_view text) {
    return std::ranges::all_of(text, [&](char expected) {
      if (!is_blank(expected)) return skip(expected);
      while (!done() && is_blank(*at_)) ++at_;
      return at_ == start_ || done() || is_blank(at_[-1]);
    });
  }

  bool number(int least, int most, int64_t& value) {
    const char* start = at_;
    const char* limit = std::min(end_, at_ + most);
    for (value = 0; at_ < limit && is_digit(*at_); ++at_) value = value * 10 + (*at_ - '0');
    return at_ - start >= least;
  }

  bool signed_number(int least, int most, int64_t& value) {
    const bool negative = !skip('+') && skip('-');
    const bool good = number(least, most, value);
    if (negative) value = -value;
    return good;
  }

  // In full or by three letters, in any case.
  bool name(std::span<const std::string_view> names, int64_t& value) {
    for (const std::string_view& known : names) {
      size_t same = 0;
      while (same < known.size() && at_ + same < end_ && (at_[same] | 0x20) == (known[same] | 0x20))
        ++same;
      if (same < std::min<size_t>(known.size(), 3)) continue;
      at_ += same == known.size() ? same : 3;
      value = &known - names.data() + 1;
      return true;
    }
    return false;
  }

  bool fraction(const TimeField& field, int64_t& nanos) {
    nanos = 0;
    if (!field.text.empty() && !skip('.')) return field.width == 0;
    const char* start = at_;
    if (!number(std::max(field.width, 1), field.width == 0 ? 9 : field.width, nanos)) return false;
    for (auto digits = at_ - start; digits < 9; ++digits) nanos *= 10;
    return true;
  }

  // Z, +01, +0130 or +01:30, perhaps with seconds.
  bool offset(int64_t& seconds) {
    seconds = 0;
    if (skip('Z') || skip('z')) return true;
    const bool negative = skip('-');
    if (!negative && !skip('+')) return false;
    for (const int scale : {3'600, 60, 1}) {
      if (scale != 3'600 && !skip(':') && (done() || !is_digit(*at_))) break;
      int64_t part = 0;
      if (!number(2, 2, part) || part >= (scale == 3'600 ? 24 : 60)) return false;
      seconds += part * scale;
    }
    if (negative) seconds = -seconds;
    return true;
  }

  const char* start_;
  const char* at_;
  const char* end_;
};

}  // namespace isoplan::native
