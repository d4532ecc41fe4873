#include "isoplan/native/kernels/text/char_set.h"

#include <algorithm>

namespace isoplan::native {

CharSet::CharSet(CodePoints members) : members_(std::move(members)) {
  // Beyond the bits, a search through a few ranges is as quick.
  const char32_t limit = members_.ranges().size() > 16 ? 0x10000 : 0x800;
  bits_.resize(limit / 64);
  for (const auto& [first, last] : members_.ranges()) {
    for (char32_t code = first; code <= last && code < limit; code = (code | 63) + 1) {
      const uint64_t to_last = ~uint64_t{0} >> (63 - std::min<char32_t>(last, code | 63) % 64);
      bits_[code / 64] |= to_last & ~uint64_t{0} << code % 64;
    }
  }
}

}  // namespace isoplan::native
