#define FMT_HEADER_ONLY
#include "isoplan/types/print.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/compile.h>

#include "isoplan/types/calendar.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/digit_words.h"

namespace isoplan {
namespace {

char* put(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

// Stores all eight, of which `count` are kept.
char* put_spread(char* out, uint64_t digits, int count) {
  digits |= kZeros;
  std::memcpy(out, &digits, sizeof digits);
  return out + count;
}

// Exactly `width` digits, of a number that has no more.
char* put_digits(char* out, uint64_t number, int width) {
  if (width <= 8) return put_spread(out, spread_digits(number) >> 8 * (8 - width), width);
  out = put_digits(out, number / kEightDigits, width - 8);
  return put_spread(out, spread_digits(number % kEightDigits), 8);
}

char* put_short(char* out, uint64_t number) {
  const uint64_t digits = spread_digits(number);
  const int zeros = std::countr_zero(digits | uint64_t{1} << 56) / 8;
  return put_spread(out, digits >> 8 * zeros, 8 - zeros);
}

char* put_fraction(char* out, uint64_t ticks, TimeUnit unit) {
  const uint64_t nanos = ticks * (1'000'000'000 / ticks_per_second(unit));
  if (nanos == 0) return out;
  *out++ = '.';
  return nanos % 1'000 == 0 ? put_digits(out, nanos / 1'000, 6) : put_digits(out, nanos, 9);
}

char* put_date(char* out, int64_t days) {
  // The calendar repeats every 400 years, which brings any day within the range of calendar.h.
  const int64_t eras = days / kDaysPerEra;
  const CivilDate date = civil_from_days(static_cast<int32_t>(days - eras * kDaysPerEra));
  const int64_t year = date.year + 400 * eras;
  if (year < 0 || year > 9'999) *out++ = year < 0 ? '-' : '+';
  out = std::abs(year) > 9'999 ? print(out, std::abs(year)) : put_digits(out, std::abs(year), 4);
  *out++ = '-';
  out = put_digits(out, date.month, 2);
  *out++ = '-';
  return put_digits(out, date.day, 2);
}

char* print_float(char* out, double value) {
  if (std::isnan(value)) return put(out, "nan");
  if (std::signbit(value)) *out++ = '-';
  value = std::abs(value);

  // Measured values mostly have few decimals. Below 10^15 a decimal that reads back is the
  // shortest.
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): only a guess, which the next line checks.
  const auto units = static_cast<uint64_t>(std::min(value, 1e11) * 1e4 + 0.5);
  if (value < 1e11 && static_cast<double>(units) / 1e4 == value) {
    out = print(out, units / 10'000);
    *out++ = '.';
    const uint64_t fraction = spread_digits(units % 10'000) >> 32;
    return put_spread(out, fraction, 8 - std::countl_zero(fraction | 1) / 8);
  }
  // fmt spells floats as Python does, but for the ".0" of whole numbers.
  out = fmt::format_to(out, FMT_COMPILE("{}"), value);
  return value < 1e16 && value == std::trunc(value) ? put(out, ".0") : out;
}

}  // namespace

char* print(char* out, bool value) { return put(out, value ? "true" : "false"); }

char* print(char* out, int64_t value) {
  *out = '-';
  const auto bits = static_cast<uint64_t>(value);
  return print(out + (value < 0), value < 0 ? -bits : bits);
}

char* print(char* out, uint64_t value) {
  if (value < kEightDigits) return put_short(out, value);
  return put_spread(print(out, value / kEightDigits), spread_digits(value % kEightDigits), 8);
}

char* print(char* out, double value) { return print_float(out, value); }

// The double nearest to a float's shortest digits has the same shortest digits.
char* print(char* out, float value) {
  double wide = 0;
  std::from_chars(
      out, std::to_chars(out, out + kMaxPrinted, value, std::chars_format::scientific).ptr, wide);
  return print_float(out, wide);
}

char* print(char* out, Decimal value) {
  if (value.unscaled < 0) *out++ = '-';
  const UInt128 magnitude =
      value.unscaled < 0 ? -static_cast<UInt128>(value.unscaled) : value.unscaled;
  constexpr int kLowDigits = 19;
  const auto base = static_cast<UInt128>(kPowersOfTen[kLowDigits]);
  char text[2 * kMaxPrinted];
  char* end = magnitude <= UINT64_MAX
                  ? print(text, static_cast<uint64_t>(magnitude))
                  : put_digits(print(text, static_cast<uint64_t>(magnitude / base)),
                               static_cast<uint64_t>(magnitude % base), kLowDigits);
  const std::string_view digits(text, end - text);
  const size_t scale = value.scale;
  if (scale == 0) return put(out, digits);
  if (digits.size() <= scale)
    return put(std::fill_n(put(out, "0."), scale - digits.size(), '0'), digits);
  const size_t whole = digits.size() - scale;
  return put(put(put(out, digits.substr(0, whole)), "."), digits.substr(whole));
}

char* print(char* out, Date value) { return put_date(out, value.days); }

char* print(char* out, Time value) {
  const uint64_t per_second = ticks_per_second(value.unit);
  const uint64_t seconds = static_cast<uint64_t>(value.ticks) / per_second;
  out = put(put_digits(out, seconds / 3'600, 2), ":");
  out = put(put_digits(out, seconds / 60 % 60, 2), ":");
  return put_fraction(put_digits(out, seconds % 60, 2), value.ticks % per_second, value.unit);
}

char* print(char* out, Datetime value) {
  const int64_t per_day = kSecondsPerDay * ticks_per_second(value.unit);
  out = put(put_date(out, floor_div(value.ticks, per_day)), " ");
  out = print(out, Time{floor_mod(value.ticks, per_day), value.unit});
  return value.utc ? put(out, "Z") : out;
}

char* print(char* out, Duration value) {
  if (value.ticks == 0) return put(out, "PT0S");
  const uint64_t ticks = value.ticks < 0 ? -static_cast<uint64_t>(value.ticks) : value.ticks;
  const uint64_t per_second = ticks_per_second(value.unit);
  const uint64_t days = ticks / per_second / kSecondsPerDay;
  const uint64_t seconds = ticks / per_second % kSecondsPerDay;
  const uint64_t fraction = ticks % per_second;
  out = put(out, value.ticks < 0 ? "-P" : "P");
  if (days != 0) out = put(print(out, days), "D");
  if (seconds == 0 && fraction == 0) return out;
  out = put(out, "T");
  if (seconds >= 3'600) out = put(print(out, seconds / 3'600), "H");
  if (seconds / 60 % 60 != 0) out = put(print(out, seconds / 60 % 60), "M");
  if (seconds % 60 == 0 && fraction == 0) return out;
  return put(put_fraction(print(out, seconds % 60), fraction, value.unit), "S");
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex(2 * bytes.size(), '0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    hex[2 * i] = kDigits[byte >> 4];
    hex[2 * i + 1] = kDigits[byte & 15];
  }
  return hex;
}

}  // namespace isoplan
