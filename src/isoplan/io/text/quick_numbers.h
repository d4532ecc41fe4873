#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/vector.h"
#include "isoplan/types/calendar.h"

// The commonest spellings, read a word at a time from padded text. Each gives false for any other,
// and accepts only what spelling.h accepts, with the same value.
namespace isoplan::quick {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kZeros = 0x3030303030303030;

constexpr auto powers_of(uint64_t base) {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * base;
  return powers;
}
inline constexpr auto kTens = powers_of(10);
inline constexpr auto kFives = powers_of(5);
// Just under 2^127 over each power of five that has been shifted to start at the top bit.
inline constexpr auto kFifths = [] {
  std::array<uint64_t, kFives.size()> reciprocals{};
  for (size_t i = 0; i < kFives.size(); ++i) {
    reciprocals[i] = static_cast<uint64_t>(((UInt128{1} << 127) - 1) /
                                           (kFives[i] << std::countl_zero(kFives[i])));
  }
  return reciprocals;
}();

// The top bit of each byte above 9.
inline uint64_t above_nine(uint64_t bytes) {
  return (bytes | ((bytes & 0x7F7F7F7F7F7F7F7F) + 0x7676767676767676)) & 0x8080808080808080;
}

// The number that the first `count` bytes make, each of which is from 0 to 9.
inline uint64_t join_digits(uint64_t bytes, size_t count) {
  bytes = bytes << (32 - 4 * count) << (32 - 4 * count);
  bytes = (bytes * 2561 >> 8) & 0x00FF00FF00FF00FF;
  bytes = (bytes * 6553601 >> 16) & 0x0000FFFF0000FFFF;
  return bytes * 42949672960001 >> 32;
}

// Appends `count` bytes to `number`, which may wrap. False unless all are digits.
inline bool take_digits(const char* at, size_t count, uint64_t& number) {
  uint64_t faults = 0;
  for (; count >= 8; count -= 8, at += 8) {
    const uint64_t bytes = load_word(at) ^ kZeros;
    faults |= above_nine(bytes);
    number = number * kTens[8] + join_digits(bytes, 8);
  }
  const uint64_t bytes = (load_word(at) ^ kZeros) & ((uint64_t{1} << 8 * count) - 1);
  number = number * kTens[count] + join_digits(bytes, count);
  return (faults | above_nine(bytes)) == 0;
}

inline bool integer(Text text, int64_t& out) {
  const bool negative = text.data[0] == '-';
  const char* start = text.data + negative;
  const size_t size = text.size - negative;
  uint64_t number = 0;
  if (size - 1 >= 18 || !take_digits(start, size, number)) return false;
  out = negative ? -static_cast<int64_t>(number) : static_cast<int64_t>(number);
  return (start[0] != '0') | (text.size == 1);
}

// The nearest double to digits / 10^decimals.
inline double scale_down(uint64_t digits, size_t decimals) {
  if (digits == 0) return 0;
  const int up = std::countl_zero(digits) - 1;
  const int divisor_up = std::countl_zero(kFives[decimals]);
  // The product is less than 2 below the quotient, whose last eight bits only decide its rounding.
  auto quotient = static_cast<uint64_t>(UInt128{digits << up} * kFifths[decimals] >> 64);
  if (((quotient + 2) & 0xFF) <= 2) [[unlikely]] {
    const UInt128 dividend = UInt128{digits << up} << 63;
    const uint64_t divisor = kFives[decimals] << divisor_up;
    quotient = static_cast<uint64_t>(dividend / divisor);
    quotient |= static_cast<uint64_t>(dividend) != quotient * divisor;  // So that no tie is false.
  }
  const uint64_t exponent = 1023 + divisor_up - up - 63 - static_cast<int>(decimals);
  return static_cast<double>(static_cast<int64_t>(quotient)) *
         std::bit_cast<double>(exponent << 52);
}

// For up to seven digits before the mark.
inline bool decimal_float(Text text, char mark, double& out) {
  const bool negative = text.data[0] == '-';
  const char* start = text.data + negative;
  const size_t size = text.size - negative;
  const uint64_t head = load_word(start) ^ kZeros;
  const size_t whole = std::min<size_t>(std::countr_zero(above_nine(head)) / 8, size);
  const bool has_mark = whole != size;
  const size_t decimals = size - whole - has_mark;
  const bool starts_with_zero = start[0] == '0';
  if ((text.size == 0) | (whole - 1 >= 7) | (starts_with_zero & (whole > 1)) |
      (has_mark & (start[whole] != mark)) | (whole + decimals - starts_with_zero > 19)) {
    return false;
  }
  uint64_t digits = 0;
  if (size <= 8) {
    const uint64_t before_mark = (uint64_t{1} << 8 * whole) - 1;
    const uint64_t bytes = (head & before_mark) | (head >> 8 & ~before_mark);
    if (above_nine(bytes) << (64 - 8 * (whole + decimals)) != 0) return false;
    digits = join_digits(bytes, whole + decimals);
  } else {
    digits = join_digits(head, whole);
    if (!take_digits(start + whole + 1, decimals, digits) || digits >= kTens[17]) return false;
  }
  // Fifteen digits and their power of ten are exact as doubles. Testing the length, which seldom
  // varies much in a column, is cheaper than testing the digits.
  const double magnitude = size <= 16
                               ? static_cast<double>(static_cast<int64_t>(digits)) /
                                     static_cast<double>(static_cast<int64_t>(kTens[decimals]))
                               : scale_down(digits, decimals);
  out = std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | uint64_t{negative} << 63);
  return true;
}

inline bool iso_date(Text text, int32_t& out) {
  if (text.size != 10) return false;
  constexpr uint64_t kPattern = 0x2D30302D30303030;  // "0000-00-"
  constexpr uint64_t kDashes = 0xFF0000FF00000000;
  const uint64_t head = load_word(text.data) ^ kPattern;
  const uint64_t tail = (load_word(text.data + 8) ^ kZeros) & 0xFFFF;
  if ((above_nine(head) | above_nine(tail) | (head & kDashes)) != 0) return false;
  const uint64_t pairs = head * 10 + (head >> 8);
  const CivilDate date{static_cast<int32_t>((pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF)),
                       static_cast<int32_t>(pairs >> 40 & 0xFF),
                       static_cast<int32_t>((tail & 0xFF) * 10 + (tail >> 8))};
  if (date.month < 1 || date.month > 12 || date.day < 1) return false;
  out = days_from_civil(date);
  // February apart, the test needs no branch on the month.
  const int32_t most = 30 + ((date.month ^ (date.month >> 3)) & 1) - 2 * (date.month == 2);
  return date.day <= most || date.day <= days_in_month(date.year, date.month);
}

}  // namespace isoplan::quick
