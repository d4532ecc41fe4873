#pragma once

#include "isoplan/native/operators/key_table.h"

namespace isoplan::native {

// Gives each row of a whole table an id for its key, on all workers. Equal keys have equal ids, and
// null is a key. Ids may leave gaps, and their order means nothing.
class KeyIndex {
 public:
  enum class Use {
    Ids,
    IdsIfFew,  // It gives up, not complete, once the keys would not fit the cache.
  };

  KeyIndex(const KeyColumns& keys, Context context, Use use);
  KeyIndex(const KeyIndex&) = delete;

  bool is_complete() const { return bound_ > 0; }
  size_t bound() const { return bound_; }  // Every id is below it.
  RowIndex* ids() const { return ids_.data(); }

 private:
  bool index_directly(const KeyColumns& keys, Context context);
  bool index_few(const KeyColumns& keys, Context context);

  Buffer<RowIndex> ids_;
  size_t bound_ = 0;
};

// As many entries that are kNoRow.
Buffer<RowIndex> no_rows(size_t count, Context context);

// For each id, its first or last row, or kNoRow. Rows whose id is kNoRow are left out.
struct RowsById {
  Buffer<RowIndex> rows;
  bool has_repeats;
};
RowsById first_rows(const RowIndex* ids, size_t rows, size_t bound, Context context);
RowsById last_rows(const RowIndex* ids, size_t rows, size_t bound, Context context);

// The range of a whole column's words.
WordRange word_range(const Vector& vector, const Type& type, size_t rows, Context context);
// Whether the keys of so many rows, within such a span, are better off in an array than hashed.
bool is_worth_an_array(uint64_t span, size_t rows);
// The place of each row of a flat vector in that array: 0 for a null, from 1 for the words in the
// range, and one more for all others.
void write_cells(const Vector& vector, const Type& type, WordRange range, size_t rows,
                 RowIndex* cells, Arena& scratch);

}  // namespace isoplan::native
