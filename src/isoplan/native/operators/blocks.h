#pragma once

#include <span>
#include <unordered_map>

#include "isoplan/columns/selection.h"
#include "isoplan/native/operators/operator.h"

// Parallel loops over whole tables, and what operators need to move their columns.
namespace isoplan::native {

inline constexpr size_t kBlockRows = 4096;
// How many rows ahead a loop asks for memory that it will touch at random.
inline constexpr size_t kPrefetchRows = 24;
// A table of more bytes than this does not stay in the second-level cache.
inline constexpr size_t kCacheBytes = size_t{1} << 19;

// Calls the body for each task on all workers, with scratch memory that is rewound after each.
void for_each_task(Context context, size_t tasks,
                   FunctionRef<void(size_t task, size_t worker, Arena& scratch)> body);

struct RowBlock {
  size_t start;
  size_t rows;
  size_t worker;
  Arena& scratch;

  size_t end() const { return start + rows; }
};

// The same for consecutive blocks of at most kBlockRows rows. Each worker gets its own in order.
void for_each_block(Context context, size_t rows, FunctionRef<void(const RowBlock&)> body);

// The rows for which `test` writes true, in order.
Selection select_rows(Context context, size_t rows, Arena& keep,
                      FunctionRef<void(const RowBlock&, Bool* mask)> test);

// The block's rows of whole columns.
std::span<const Vector> slice_all(std::span<const Vector> columns, std::span<const Type> types,
                                  const RowBlock& block);

// The numbers from `start`, as ids or rows.
RowIndex* count_from(size_t start, size_t count, Arena& arena);

// Where they are not kNoRow.
Bool* are_rows(const RowIndex* rows, size_t count, Arena& arena);
const Bool* negated(const Bool* mask, size_t rows, Arena& arena);

// A vector that is being written: entries of one width, and perhaps their validity.
struct Column {
  char* values;
  Bool* valid;
  size_t width;

  static Column allocate(const Type& type, size_t rows, bool nullable, Arena& arena);

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(values);
  }
  Column from(size_t row) const {
    return {values + row * width, valid ? valid + row : nullptr, width};
  }
  Vector vector() const { return {values, valid}; }
  // Row i of the flat source goes to row i, or to row targets[i].
  void copy(const Vector& source, size_t rows) const;
  void scatter(const Vector& source, const RowIndex* targets, size_t rows) const;
};

// Whether entries of the type point to memory of their own.
inline bool borrows(const Type& type) { return type.is_bytes() || type.is_nested(); }

// Spares later steps the work of a mask that is all true.
void drop_mask_without_nulls(Vector& flat, size_t rows);

// An arena that lives as long as the frame.
Arena& frame_arena(Frame& frame, MemoryBudget& memory);
// Makes row i of a frame with flat columns its old row rows[i], which the frame must own.
void reorder(Frame& frame, const RowIndex* rows, size_t count);

// For entries that several workers touch in one loop.
template <class T>
T load_shared(const T& entry) {
  return __atomic_load_n(&entry, __ATOMIC_RELAXED);
}
template <class T>
void store_shared(T& entry, T value) {
  __atomic_store_n(&entry, value, __ATOMIC_RELAXED);
}

// The named columns of an input, for Rows::collect. Each is asked for once.
class ColumnRequest {
 public:
  // Starts with the columns of `needed` that the input has, in order.
  ColumnRequest(const Schema& input, const Schema& needed);

  // These return the column's place.
  size_t add_column(std::string_view name);
  size_t add(const Expr& expr);

  const std::vector<Expr>& exprs() const { return exprs_; }
  std::vector<Type> types() const;
  std::vector<NamedExpr> columns() const;
  Frame collect(Rows& rows) const { return rows.collect(columns()); }

 private:
  const Schema& input_;
  std::vector<Expr> exprs_;
  std::unordered_map<Expr, size_t, ExprHash, ExprSame> places_;
};

// The frame with only its first columns, under the names of `needed`.
Frame keep_leading(Frame frame, const Schema& needed);

}  // namespace isoplan::native
