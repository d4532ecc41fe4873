#define FMT_HEADER_ONLY
#include "isoplan/native/kernels/cast/shortest_digits.h"

#include <fmt/format.h>

namespace isoplan::native {

// fmt takes as long to write the digits as to find them, so only the second is asked of it.
[[gnu::flatten]] ShortestDigits shortest_digits(double value) {
  const auto [digits, exponent] = fmt::detail::dragonbox::to_decimal(value);
  return {digits, -exponent};
}

}  // namespace isoplan::native
