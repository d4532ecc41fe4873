#pragma once

#include "isoplan/columns/vector.h"

namespace isoplan {

// Some rows of a vector, in any order.
struct Selection {
  const RowIndex* rows = nullptr;  // Absent for the first `count`.
  size_t count = 0;
  // For a filter's rows, the same as a mask over the `among` that it saw. Optional, and quicker.
  const Bool* mask = nullptr;
  size_t among = 0;
};

// Writes the selected entries, each of `width` bytes, end to end.
void copy_selected(const void* entries, size_t width, const Selection& selection, void* out);

// Writes the entry that each code stands for, from a dictionary of `size` entries.
void copy_decoded(const void* entries, size_t width, size_t size, const RowIndex* codes,
                  size_t count, void* out);

// The selected rows. A dictionary stays one.
Vector gather(const Vector& vector, const Type& type, const Selection& selection, Arena& arena);

// The rows of `outer` that `inner` selects among them.
Selection compose(const Selection& outer, const Selection& inner, Arena& arena);

}  // namespace isoplan
