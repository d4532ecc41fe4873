#pragma once

#include <cstdint>

namespace isoplan::native {

// The number digits / 10^places.
struct ShortestDigits {
  uint64_t digits;
  int places;
};

// The fewest digits that read back as a positive, finite float: those that `print` writes.
ShortestDigits shortest_digits(double value);

}  // namespace isoplan::native
