#include "isoplan/types/parse.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "isoplan/types/ascii.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

// Consumes a text from the front.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(strip_blanks(text)) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool take_letter(char upper) { return take(upper) || take(static_cast<char>(upper | 0x20)); }
  // -1 or 1, or 0 when there is no sign.
  int sign() { return take('-') ? -1 : static_cast<int>(take('+')); }

  std::string_view digits(size_t most = SIZE_MAX) {
    size_t count = 0;
    while (count < most && count < rest_.size() && is_digit(rest_[count])) ++count;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // A number of between `fewest` and `most` digits, or -1.
  int64_t number(size_t fewest, size_t most) {
    const std::string_view taken = digits(most);
    int64_t value = 0;
    for (const char c : taken) value = value * 10 + (c - '0');
    return taken.size() < fewest ? -1 : value;
  }

  // The nanoseconds of an optional ".123", or -1.
  int64_t fraction() {
    if (!take('.') && !take(',')) return 0;
    const size_t before = rest_.size();
    const int64_t value = number(1, 9);
    return value < 0 ? -1 : value * static_cast<int64_t>(kPowersOfTen[9 - (before - rest_.size())]);
  }

 private:
  std::string_view rest_;
};

// std::from_chars takes a minus but no plus.
std::string_view without_plus(std::string_view text) {
  text = strip_blanks(text);
  return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  text = without_plus(text);
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Whether a number that is out of a float's range is too large, rather than too small.
bool is_huge(std::string_view number) {
  Cursor cursor(number);
  cursor.sign();
  while (cursor.take('0')) {
  }
  auto magnitude = static_cast<int64_t>(cursor.digits().size());
  cursor.take('.');
  for (const bool below_one = magnitude == 0; below_one && cursor.take('0');) --magnitude;
  cursor.digits();
  if (!cursor.take_letter('E')) return magnitude > 0;
  const auto exponent = parse_int64(cursor.rest());
  return exponent ? *exponent > -magnitude : !cursor.take('-');
}

template <class Float>
std::optional<Float> parse_float(std::string_view text) {
  text = without_plus(text);
  Float value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  // from_chars also takes "nan(...)".
  if (text.empty() || end != text.data() + text.size() || text.back() == ')') return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    value = is_huge(text) ? std::numeric_limits<Float>::infinity() : 0;
    return text[0] == '-' ? -value : value;
  }
  return value;
}

std::optional<int32_t> take_days(Cursor& cursor) {
  const int sign = cursor.sign();
  const int64_t digits = cursor.number(4, sign == 0 ? 4 : 6);
  if (digits < 0 || !cursor.take('-')) return std::nullopt;
  const auto year = static_cast<int32_t>(sign < 0 ? -digits : digits);
  const auto month = static_cast<int32_t>(cursor.number(2, 2));
  if (month < 1 || month > 12 || !cursor.take('-')) return std::nullopt;
  const auto day = static_cast<int32_t>(cursor.number(2, 2));
  if (day < 1 || day > days_in_month(year, month)) return std::nullopt;
  return days_from_civil({year, month, day});
}

std::optional<int64_t> take_nanos_of_day(Cursor& cursor) {
  const int64_t hour = cursor.number(2, 2);
  const int64_t minute = cursor.take(':') ? cursor.number(2, 2) : -1;
  const bool has_seconds = cursor.take(':');
  const int64_t second = has_seconds ? cursor.number(2, 2) : 0;
  const int64_t nanos = has_seconds ? cursor.fraction() : 0;
  if ((hour | minute | second | nanos) < 0 || hour > 23 || minute > 59 || second > 59)
    return std::nullopt;
  return ((hour * 60 + minute) * 60 + second) * kNanosPerSecond + nanos;
}

std::optional<int64_t> take_offset_seconds(Cursor& cursor) {
  if (cursor.take_letter('Z')) return 0;
  const int sign = cursor.sign();
  const int64_t hours = cursor.number(2, 2);
  const int64_t minutes = cursor.take(':') || !cursor.done() ? cursor.number(2, 2) : 0;
  if (sign == 0 || (hours | minutes) < 0 || hours > 23 || minutes > 59) return std::nullopt;
  return sign * (hours * 60 + minutes) * 60;
}

template <class Temporal>
std::optional<Temporal> from_nanos(Int128 nanos) {
  const bool needs_nanos = nanos % 1'000 != 0;
  const Int128 ticks = needs_nanos ? nanos : nanos / 1'000;
  if (ticks < INT64_MIN || ticks > INT64_MAX) return std::nullopt;
  return Temporal{static_cast<int64_t>(ticks), needs_nanos ? TimeUnit::Nano : TimeUnit::Micro};
}

}  // namespace

std::string_view strip_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<bool> parse_boolean(std::string_view text) {
  text = strip_blanks(text);
  if (text == "1" || equal_ignoring_case(text, "true")) return true;
  if (text == "0" || equal_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

std::optional<int64_t> parse_int64(std::string_view text) { return parse_integer<int64_t>(text); }

std::optional<uint64_t> parse_uint64(std::string_view text) {
  if (const auto value = parse_integer<uint64_t>(text)) return value;
  return parse_int64(text) == 0 ? std::optional<uint64_t>(0) : std::nullopt;  // "-0"
}

std::optional<double> parse_float64(std::string_view text) { return parse_float<double>(text); }

std::optional<float> parse_float32(std::string_view text) { return parse_float<float>(text); }

std::optional<Decimal> parse_decimal(std::string_view text) {
  Cursor cursor(text);
  const int sign = cursor.sign();
  const std::string_view whole = cursor.digits();
  const std::string_view fraction = cursor.take('.') ? cursor.digits() : "";
  if (whole.empty() && fraction.empty()) return std::nullopt;
  auto scale = static_cast<int64_t>(fraction.size());
  if (cursor.take_letter('E')) {
    const int exponent_sign = cursor.sign();
    const int64_t exponent = cursor.number(1, 4);
    if (exponent < 0) return std::nullopt;
    scale -= exponent_sign < 0 ? -exponent : exponent;
  }
  if (!cursor.done()) return std::nullopt;

  Int128 unscaled = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (fits_digits(unscaled, kMaxDecimalDigits - 1)) {
        unscaled = unscaled * 10 + (digit - '0');
      } else if (digit == '0') {
        --scale;
      } else {
        return std::nullopt;
      }
    }
  }
  const int kept = static_cast<int>(std::clamp<int64_t>(scale, 0, kMaxDecimalDigits));
  const auto rescaled =
      rescale_exactly({sign < 0 ? -unscaled : unscaled, static_cast<int>(scale)}, kept);
  if (!rescaled) return std::nullopt;
  return Decimal{*rescaled, kept};
}

std::optional<Bytes> parse_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  Bytes bytes;
  for (const char* pair = text.data(); pair != text.data() + text.size(); pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes.data += static_cast<char>(byte);
  }
  return bytes;
}

std::optional<Date> parse_date(std::string_view text) {
  Cursor cursor(text);
  const auto days = take_days(cursor);
  if (!days || !cursor.done()) return std::nullopt;
  return Date{*days};
}

std::optional<Time> parse_time(std::string_view text) {
  Cursor cursor(text);
  const auto nanos = take_nanos_of_day(cursor);
  if (!nanos || !cursor.done()) return std::nullopt;
  return from_nanos<Time>(*nanos);
}

std::optional<Datetime> parse_datetime(std::string_view text) {
  Cursor cursor(text);
  const auto days = take_days(cursor);
  const bool has_time = cursor.take_letter('T') || cursor.take(' ');
  const auto nanos = has_time ? take_nanos_of_day(cursor) : 0;
  const bool utc = has_time && !cursor.done();
  if (utc) cursor.take(' ');
  const auto offset = utc ? take_offset_seconds(cursor) : 0;
  if (!days || !nanos || !offset || !cursor.done()) return std::nullopt;

  const int64_t seconds = *days * kSecondsPerDay - *offset;
  std::optional<Datetime> result;
  if (*nanos % 1'000 == 0 && std::abs(*days) < 100'000'000) {  // Spares a 128-bit division.
    result = Datetime{seconds * 1'000'000 + *nanos / 1'000};
  } else {
    result = from_nanos<Datetime>(Int128{seconds} * kNanosPerSecond + *nanos);
  }
  if (result) result->utc = utc;
  return result;
}

std::optional<Duration> parse_duration(std::string_view text) {
  Cursor cursor(text);
  const int sign = cursor.sign();
  if (!cursor.take_letter('P')) return std::nullopt;
  Int128 nanos = 0;
  const auto take_part = [&](char letter, int64_t seconds) {
    Cursor ahead = cursor;
    const int64_t count = ahead.number(1, 18);
    const int64_t fraction = letter == 'S' ? ahead.fraction() : 0;
    if ((count | fraction) < 0 || !ahead.take_letter(letter)) return 0;
    nanos += Int128{count} * seconds * kNanosPerSecond + fraction;
    cursor = ahead;
    return 1;
  };
  int parts = take_part('W', 7 * kSecondsPerDay);
  parts += take_part('D', kSecondsPerDay);
  if (cursor.take_letter('T')) {
    parts = take_part('H', 3'600);
    parts += take_part('M', 60);
    parts += take_part('S', 1);
  }
  if (parts == 0 || !cursor.done()) return std::nullopt;
  return from_nanos<Duration>(sign < 0 ? -nanos : nanos);
}

}  // namespace isoplan
