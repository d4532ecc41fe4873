#pragma once

#include <string_view>

#include "isoplan/columns/value_code.h"

// The draws that docs/semantics.md defines. Stored protocols depend on their bits.
namespace isoplan {

inline constexpr uint64_t kGoldenStep = 0x9E3779B97F4A7C15;
// Each draw gives this many characters, as its leading digits in the alphabets' bases.
inline constexpr size_t kCharactersPerDraw = 8;

constexpr uint64_t draw(uint64_t row, uint64_t seed) {
  return mix(mix(seed + kGoldenStep) + row * kGoldenStep);
}

// What a mark in the pattern of a random text may become. Empty if it stands for itself.
constexpr std::string_view alphabet_for(char mark) {
  if (mark == '*') return "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  if (mark == 'x') return "0123456789abcdef";
  return mark == 'y' ? "89ab" : "";
}

}  // namespace isoplan
