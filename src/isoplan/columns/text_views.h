#pragma once

#include "isoplan/columns/vector.h"

// An Arrow view is a 32-bit size, then either the text or four of its bytes, a buffer and an
// offset.
namespace isoplan {

inline constexpr size_t kInlineBytes = 12;  // The longest text that a view holds itself.

// The one buffer in which the long texts of some views are expected to lie.
struct ViewBuffer {
  uint32_t index = 0;
  const char* data = nullptr;
  size_t size = 0;
};

// Points at each view's text; a null one is empty. It leaves out the rows whose text is in another
// buffer or has no padding there, and lists them in `strays`. Returns how many those are.
size_t read_views(const Word128* views, const Bool* valid, size_t count, ViewBuffer buffer,
                  Text* out, RowIndex* strays);

// Writes each text's size and first bytes. A longer text still needs its buffer and offset.
void write_inline_views(const Text* texts, size_t count, Word128* out);

}  // namespace isoplan
