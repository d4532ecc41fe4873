#pragma once

#include <cstring>

#include "isoplan/columns/vector.h"

namespace isoplan {

// Copies a text to a place with kPadding bytes to spare after it. A copy of fixed size is a few
// instructions, where one of any size is a call and a mispredicted branch.
inline void copy_padded(char* out, Text text) {
  if (text.size <= kPadding) [[likely]] {
    // The text's padding may be where it is going, so all is read before any is written.
    using Half [[gnu::vector_size(kPadding / 2)]] = char;
    Half first;
    Half second;
    std::memcpy(&first, text.data, sizeof first);
    std::memcpy(&second, text.data + sizeof first, sizeof second);
    std::memcpy(out, &first, sizeof first);
    std::memcpy(out + sizeof first, &second, sizeof second);
  } else {
    std::memcpy(out, text.data, text.size);
  }
}

}  // namespace isoplan
