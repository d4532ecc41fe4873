#pragma once

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector.h"

namespace isoplan::native {

// A literal operand is spelled out for every row like any other, and has this as its `entries`.
inline constexpr RowIndex kSameInEveryRow = kNoRow;

// The entries of a flat vector, for `over_rows`.
template <class T>
struct Entries {
  explicit Entries(const Vector& flat)
      : first(flat.as<T>()), moves(flat.entries == kSameInEveryRow ? 0 : SIZE_MAX) {}

  const T* first;
  size_t moves;  // A mask for the start of a strip.
};

// A vectorized loop of `uint64_t body(row, in[row]...)`, whose results are or-ed together. It goes
// in strips, and reads a literal's first strip each time, so that the literal takes little cache.
template <class Body, class... In>
uint64_t over_rows(size_t rows, Body body, Entries<In>... in) {
  constexpr size_t kStrip = sizeof...(In) > 1 ? 256 : kNoRow;
  return vectorized([=] {
    uint64_t flags = 0;
    for (size_t start = 0; start < rows; start += kStrip) {
      const size_t count = std::min(kStrip, rows - start);
      ISOPLAN_INDEPENDENT_ROWS
      for (size_t i = 0; i < count; ++i)
        flags |= body(start + i, in.first[(start & in.moves) + i]...);
    }
    return flags;
  });
}

}  // namespace isoplan::native
