#pragma once

#include "isoplan/columns/vector.h"

// An Arrow view is a 32-bit size, then either the text or four of its bytes, a buffer and an
// offset.
namespace isoplan {

inline constexpr size_t kInlineBytes = 12;  // The longest text that a view holds itself.

// Writes each text's size and first bytes. A longer text still needs its buffer and offset.
void write_inline_views(const Text* texts, size_t count, Word128* out);

}  // namespace isoplan
