#pragma once

#include <string_view>

#include "isoplan/expr/time/time_format.h"
#include "isoplan/native/kernels/time/date_fields.h"

namespace isoplan::native {

inline constexpr size_t kTimeCodes = static_cast<size_t>(TimeField::Code::Epoch) + 1;

// The first eight bytes of a text, or all.
constexpr uint64_t word_of(std::string_view text) {
  uint64_t word = 0;
  for (size_t i = 0; i < text.size() && i < 8; ++i)
    word |= uint64_t{static_cast<uint8_t>(text[i])} << 8 * i;
  return word;
}

// Local dates and times, one for each of some rows, as the codes of a format see them.
struct Moments {
  size_t rows;
  const int32_t* days;
  const int32_t* seconds;  // Since midnight.
  const int32_t* nanos;
  const int32_t* offsets;

  // Writes the number that a code stands for. Names count from 1.
  void get(TimeField::Code code, int64_t* out) const;
};

}  // namespace isoplan::native
