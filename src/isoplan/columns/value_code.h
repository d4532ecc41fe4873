#pragma once

#include <bit>

#include "isoplan/columns/vector.h"

namespace isoplan {

// The SplitMix64 finalizer: a bijection on 64-bit words.
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

uint64_t hash_bytes(std::string_view bytes, uint64_t seed = 0);  // XXH3.

// A column's term in a row's sum is mix(value code ^ name code). The seed keeps a name from
// cancelling against a text that equals it.
inline uint64_t name_code(std::string_view name) { return hash_bytes(name, 1); }

inline constexpr uint64_t kNullCode = 0x9E3779B97F4A7C15;

template <class Number>
uint64_t number_code(Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    constexpr uint64_t kNanCode = 0x7FF8000000000000;
    const double number = value + 0.0;  // -0.0 becomes 0.0.
    return number != number ? kNanCode : std::bit_cast<uint64_t>(number);
  } else {
    return static_cast<uint64_t>(+value);
  }
}

inline bool is_own_code(const Type& type) {
  return type.is(TypeId::Int64) || type.is(TypeId::UInt64) ||
         (type.has_unit() && type.unit() == TimeUnit::Micro);
}

// The frame hash's 64-bit code for each row, nulls included: part of a stored format. Values that
// are equal as keys have equal codes, so hash tables can use them too, after mixing.
const uint64_t* value_codes(const Vector& vector, const Type& type, size_t rows, Arena& arena);

}  // namespace isoplan
