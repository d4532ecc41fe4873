#pragma once

#include <optional>

#include "isoplan/native/operators/row_table.h"

namespace isoplan::native {

// Looks keys up among the rows of one side of a join. A key's id is one of the rows that have it.
class JoinIndex {
 public:
  enum class Use {
    Ids,
    Presence,  // Any id may be given for a key that is there, and rows may have no ids.
  };

  // The columns must outlive it.
  JoinIndex(const KeyColumns& keys, NullKeys nulls, Use use, Context context);

  // For each row, or kNoRow if a null keeps it from matching.
  const RowIndex* ids() const { return ids_.data(); }
  bool has_repeats() const { return has_repeats_; }

  // The ids of other rows' keys, or kNoRow. Any number of threads may call it.
  void find(std::span<const Vector> columns, size_t rows, RowIndex* ids, Arena& scratch) const;

 private:
  void index_integers(const KeyColumns& keys, NullKeys nulls, Use use, Context context);
  // Calls the body on all workers with the cells of each block's rows.
  void for_each_cell(const KeyColumns& keys, Context context,
                     FunctionRef<void(const RowBlock&, const RowIndex* cells)> body) const;
  const RowIndex* cells_of(const Vector& column, size_t rows, Arena& scratch) const;
  void look_up(std::span<const Vector> columns, size_t rows, RowIndex* ids, Arena& scratch) const;

  std::vector<Type> types_;
  Buffer<RowIndex> ids_;
  bool has_repeats_ = false;
  // One integer in a small range has a cell, and needs no hashing. Where few cells are in use, a
  // bit for each stays in cache, and turns most missing keys away.
  WordRange range_;
  Buffer<RowIndex> by_cell_;
  Buffer<uint32_t> cell_bits_;
  std::optional<RowTable> table_;
};

}  // namespace isoplan::native
