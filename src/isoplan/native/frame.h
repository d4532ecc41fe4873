#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "isoplan/columns/vector.h"
#include "isoplan/types/schema.h"

namespace isoplan::native {

// How many different values some columns have together.
struct KeyCount {
  std::set<std::string> columns;
  size_t keys;
};

// A whole table in the engine's own form, for random access. It has fewer than kNoRow rows.
//
// To reorder or select rows, give the columns `codes`: they are gathered morsel by morsel when the
// frame is next read, and only if they are needed.
struct Frame {
  Schema schema;
  size_t rows = 0;
  std::vector<Vector> columns;
  std::vector<std::shared_ptr<const void>> owners;  // Whatever the columns borrow from.
  std::optional<KeyCount> key_count;                // Which sorting finds out on the way.

  const Vector& column(std::string_view name) const { return columns[schema.index(name)]; }
};

}  // namespace isoplan::native
