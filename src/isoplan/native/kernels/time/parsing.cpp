#include <array>
#include <span>

#include "isoplan/expr/time/time_zone.h"
#include "isoplan/native/kernels/text/scan.h"
#include "isoplan/native/kernels/time/moment.h"
#include "isoplan/native/kernels/time/parts.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/parse.h"

namespace isoplan::native {
namespace {

using Code = TimeField::Code;

bool is_number(const TimeField& field) {
  return field.text.empty() && field.code != Code::MonthName && field.code != Code::WeekdayName &&
         field.code != Code::Offset;
}

// Each method consumes what it reads, and gives false for anything else.
class Cursor {
 public:
  explicit Cursor(std::string_view text)
      : start_(text.data()), at_(start_), end_(start_ + text.size()) {}

  bool done() const { return at_ == end_; }

  // `packed` is for a number that touches another, and so needs all its digits.
  bool read(const TimeField& field, bool packed, int64_t& value) {
    constexpr std::string_view kMeridiems[] = {"am", "pm"};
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

int32_t full_year(int32_t short_year, int32_t century_start) {
  return century_start + floor_mod(short_year - century_start, 100);
}

// Reads text in any format.
class FormatReader {
 public:
  FormatReader(TimeFormat format, int32_t century_start)
      : format_(std::move(format)), century_start_(century_start) {
    const auto& fields = format_.fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      codes_ |= 1U << static_cast<int>(fields[i].code);
      packed_.push_back((i > 0 && is_number(fields[i - 1])) ||
                        (i + 1 < fields.size() && is_number(fields[i + 1])));
    }
  }

  std::optional<Moment> read(Text text) const {
    Values values;
    Cursor cursor(strip_blanks(text.view()));
    const auto& fields = format_.fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!cursor.read(fields[i], packed_[i], values[fields[i].code])) return std::nullopt;
    }
    if (!cursor.done()) return std::nullopt;
    const Moment moment =
        Moment::of_seconds(local_seconds(values), static_cast<int32_t>(values[Code::Fraction]),
                           static_cast<int32_t>(values[Code::Offset]));
    // A field that is out of range, or at odds with another, does not come back as it was read.
    for (const TimeField& field : fields) {
      if (moment.field(field.code) != values[field.code]) return std::nullopt;
    }
    return moment;
  }

 private:
  struct Values {
    std::array<int64_t, static_cast<size_t>(Code::Epoch) + 1> numbers{};
    int64_t& operator[](Code code) { return numbers[static_cast<size_t>(code)]; }
  };

  bool has(Code code) const { return (codes_ >> static_cast<int>(code) & 1) != 0; }

  int64_t local_seconds(Values& values) const {
    if (has(Code::Epoch)) return values[Code::Epoch] + values[Code::Offset];
    const int64_t hour = has(Code::Hour12)
                             ? values[Code::Hour12] % 12 + 12 * (values[Code::Meridiem] - 1)
                             : values[Code::Hour];
    return day(values) * kSecondsPerDay + hour * 3'600 + values[Code::Minute] * 60 +
           values[Code::Second];
  }

  // What the format leaves out is the first of its kind.
  int32_t day(Values& values) const {
    const auto given = [&](Code code, int32_t otherwise) {
      return has(code) ? static_cast<int32_t>(values[code]) : otherwise;
    };
    if (has(Code::IsoYear)) {
      const int32_t in_first_week = days_from_civil({given(Code::IsoYear, 0), 1, 4});
      const int32_t weekday = given(
          Code::Weekday, given(Code::WeekdayName, (given(Code::SundayWeekday, 1) + 6) % 7 + 1));
      return in_first_week - iso_weekday(in_first_week) + 7 * (given(Code::IsoWeek, 1) - 1) +
             weekday;
    }
    const int32_t year = given(Code::Year, full_year(given(Code::ShortYear, 0), century_start_));
    if (has(Code::OrdinalDay)) return days_from_civil({year, 1, given(Code::OrdinalDay, 1)});
    const int32_t month =
        given(Code::Month, given(Code::MonthName, 3 * given(Code::Quarter, 1) - 2));
    return days_from_civil({year, month, given(Code::Day, 1)});
  }

  TimeFormat format_;
  int32_t century_start_;
  uint32_t codes_ = 0;
  std::vector<Bool> packed_;
};

// Reads text in which each number has all its digits, for a format of plain numbers and separators.
// It checks the whole shape at once, and leaves any other text to FormatReader.
class FixedWidthReader {
 public:
  FixedWidthReader(const TimeFormat& format, int32_t century_start)
      : century_start_(century_start) {
    std::string shape;
    for (const TimeField& field : format.fields()) {
      const auto* known = std::ranges::find(kCodes, field.code);
      // Most text has no fraction where one is optional.
      if (field.spelling == "%.f") continue;
      if (known == std::end(kCodes) && field.code != Code::Literal) return;
      if (shape.size() + field.text.size() + field.width > kWindow) return;
      shape += field.text;
      if (field.code == Code::Literal) continue;
      starts_[known - kCodes] = static_cast<int>(shape.size());
      digits_ |= first_bits(field.width) << shape.size();
      shape.append(field.width, '0');
    }
    size_ = shape.size();
    shape_ = PaddedText(shape);
  }

  bool read(Text text, int64_t& local_seconds) const {
    if (text.size != size_) return false;
    const char* at = text.data;
    const uint32_t digits =
        window_bits(at, [](Lanes bytes) { return (bytes >= '0') & (bytes <= '9'); });
    if (((digits_ & ~digits) |
         (differing_bits(at, shape_.text().data) & ~digits_ & first_bits(size_))) != 0) {
      return false;
    }
    const auto pair = [&](int start) { return at[start] * 10 + at[start + 1] - 11 * '0'; };
    const auto given = [&](int start, int32_t otherwise) {
      return start < 0 ? otherwise : pair(start);
    };
    const auto [year, short_year, month, day, hour, minute, second] = starts_;
    const CivilDate date{year >= 0 ? pair(year) * 100 + pair(year + 2)
                                   : full_year(given(short_year, 0), century_start_),
                         given(month, 1), given(day, 1)};
    const int32_t clock[] = {given(hour, 0), given(minute, 0), given(second, 0)};
    local_seconds =
        days_from_civil(date) * kSecondsPerDay + clock[0] * 3'600 + clock[1] * 60 + clock[2];
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_in_month(date.year, date.month) && clock[0] < 24 && clock[1] < 60 &&
           clock[2] < 60 && (year < 0 || short_year < 0);
  }

 private:
  static constexpr Code kCodes[] = {Code::Year, Code::ShortYear, Code::Month, Code::Day,
                                    Code::Hour, Code::Minute,    Code::Second};

  int32_t century_start_;
  size_t size_ = SIZE_MAX;  // That of no text, if the format is of another kind.
  PaddedText shape_;
  uint32_t digits_ = 0;
  std::array<int, std::size(kCodes)> starts_{-1, -1, -1, -1, -1, -1, -1};
};

class TimeParser {
 public:
  TimeParser(const Type& type, const TimeFormat& format, int32_t century_start)
      : fixed_(format, century_start),
        general_(format, century_start),
        id_(type.id()),
        unit_(type.unit()) {
    if (type.is(TypeId::Datetime) && !type.zone().empty() && !format.has_instant()) {
      zone_ = &TimeZone::named(type.zone());
    }
  }

  void operator()(KernelCall& call) const {
    const Text* texts = call.operand<Text>(0);
    auto* ticks = call.allocate_result<int64_t>();
    Bool* good = call.arena.allocate<Bool>(call.rows);
    for (size_t row = 0; row < call.rows; ++row) {
      ticks[row] = 0;
      good[row] = parse(texts[row], ticks[row]);
    }
    if (id_ == TypeId::Date) std::copy_n(ticks, call.rows, call.allocate_result<int32_t>());
    call.reject_unless(good);
  }

 private:
  bool parse(Text text, int64_t& result) const {
    int64_t local = 0;
    int64_t nanos = 0;
    int32_t offset = 0;
    if (!fixed_.read(text, local)) {
      const auto moment = general_.read(text);
      if (!moment) return false;
      local = moment->days * kSecondsPerDay + moment->seconds;
      nanos = moment->nanos;
      offset = moment->offset;
    }
    if (id_ != TypeId::Datetime) {
      const auto [days, seconds] = divide<kSecondsPerDay>(local);
      result = days;
      if (id_ == TypeId::Date) return true;
      local = seconds;
      offset = 0;
    }
    if (zone_) offset = zone_->offset_of_local(local);
    if (nanos != 0 && nanos % nanos_per_tick(unit_) != 0) return false;
    const int64_t fraction = nanos == 0 ? 0 : nanos / nanos_per_tick(unit_);
    return add_scaled(fraction, local - offset, ticks_per_second(unit_), result);
  }

  FixedWidthReader fixed_;
  FormatReader general_;
  TypeId id_;
  TimeUnit unit_;
  const TimeZone* zone_ = nullptr;
};

Kernel parsing(const Expr& call) {
  const Type& type = call.type();
  const Value start = type.is(TypeId::Time) ? Value() : call.option("century_start");
  const auto century_start = static_cast<int32_t>(start.is_null() ? 2000 : start.as_int());
  return {TimeParser(type, TimeFormat(call.option("format").as_string()), century_start),
          {.code = "bad_date",
           .message = "The text is not a " + type.to_string() + " in the stated format",
           .suggestion = type.is(TypeId::Date) || type.unit() == TimeUnit::Nano
                             ? "check the format, or pass strict=False to get null"
                             : "check the format, pass time_unit='ns' to keep nine digits of a "
                               "second, or pass strict=False to get null"}};
}

}  // namespace

void add_time_parsing_kernels(KernelTable& table) {
  for (const char* name : {"str.to_date", "str.to_datetime", "str.to_time"}) table[name] = parsing;
}

}  // namespace isoplan::native
