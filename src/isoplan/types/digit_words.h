#pragma once

#include <cstdint>

// Up to eight bytes of text as one word, with the first in the lowest byte. Nothing here branches
// or reads a table, so loops over it vectorize.
namespace isoplan {

inline constexpr uint64_t kEachByte = 0x0101010101010101;
inline constexpr uint64_t kZeros = kEachByte * '0';
inline constexpr uint64_t kEightDigits = 100'000'000;

// Clears all but the first `count` bytes, which are at most 8.
constexpr uint64_t first_bytes_of(uint64_t word, uint64_t count) {
  const uint64_t half = 32 - 4 * count;
  return word << half << half >> half >> half;
}

// The number of bytes before the first that has its lowest bit set. It must have no other bits.
constexpr uint64_t bytes_before(uint64_t flags) {
  uint64_t before = (flags - 1) & ~flags & kEachByte;
  before += before >> 32;
  before += before >> 16;
  return (before + (before >> 8)) & 15;
}

// In the words below, each byte is a digit's value.

// 1 in each byte that is not a digit. Bytes after the first such may be wrong.
constexpr uint64_t other_than_digits(uint64_t word) {
  return ((word + kEachByte * 0x76) | word) >> 7 & kEachByte;
}

// The values of digits two at a time, in 16 bits each.
constexpr uint64_t digit_pairs(uint64_t word) {
  return (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
}

constexpr uint64_t value_of_digits(uint64_t word) {
  const uint64_t pairs = digit_pairs(word);
  const uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF;
  return (fours & UINT32_MAX) * 10'000 + (fours >> 32);
}

// The eight digits of a number below 10^8.
constexpr uint64_t spread_digits(uint64_t number) {
  const uint64_t high_four = number * 109'951'163 >> 40;
  const uint64_t fours = high_four | (number - high_four * 10'000) << 32;
  const uint64_t high_twos = (fours * 10'486 >> 20) & 0x0000007F0000007F;
  const uint64_t twos = high_twos | (fours - high_twos * 100) << 16;
  const uint64_t high_ones = (twos * 103 >> 10) & 0x000F000F000F000F;
  return high_ones | (twos - high_ones * 10) << 8;
}

constexpr uint64_t leading_zeros(uint64_t digits) {
  return bytes_before((digits + kEachByte * 0x7F) >> 7 & kEachByte);
}

constexpr uint64_t trailing_zeros(uint64_t digits) {
  digits |= digits >> 8;
  digits |= digits >> 16;
  digits |= digits >> 32;
  return 8 - bytes_before(~(digits + kEachByte * 0x7F) >> 7 & kEachByte);
}

}  // namespace isoplan
