#pragma once

#include "isoplan/native/operators/buffer.h"
#include "isoplan/native/operators/operator.h"

namespace isoplan::native {

struct SortColumn {
  Vector values;  // Flat, and not nested.
  Type type;
  SortOrder order;
  // What a difference in this column writes to RowOrder::breaks. A power of two, and never above
  // that of an earlier column.
  uint8_t tier = 1;
};

struct RowOrder {
  static constexpr uint8_t kStart = UINT8_MAX;

  Buffer<RowIndex> rows;
  // For each place, the tier of the first column in which its row differs from the one before, or
  // zero for a tie. The first place, and one after the last, have kStart.
  Buffer<uint8_t> breaks;
  size_t ties = 0;  // How many of those are zero.

  // The first place from `place` on with a break of this tier or above, or else `limit`.
  size_t next_break(size_t place, size_t limit, uint8_t tier = 1) const;
};

// A stable sort, on all workers.
RowOrder sort_rows(std::span<const SortColumn> columns, size_t rows, Context context);

}  // namespace isoplan::native
