#include "isoplan/native/operators/blocks.h"

#include <cstring>
#include <numeric>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

template <class T>
void scatter_entries(const T* source, const RowIndex* targets, size_t rows, T* out) {
  for (size_t i = 0; i < rows; ++i) out[targets[i]] = source[i];
}

}  // namespace

void for_each_task(Context context, size_t tasks, FunctionRef<void(size_t, size_t, Arena&)> body) {
  struct alignas(64) Scratch {
    Arena arena;
  };
  std::vector<Scratch> scratch(context.workers.count());
  for (Scratch& each : scratch) each.arena = Arena(&context.memory);
  context.workers.for_each(tasks, [&](size_t task, size_t worker) {
    body(task, worker, scratch[worker].arena);
    scratch[worker].arena.reset();
  });
}

void for_each_block(Context context, size_t rows, FunctionRef<void(const RowBlock&)> body) {
  // Long runs of memory for one worker suit the processor's prefetching.
  constexpr size_t kTaskRows = 8 * kBlockRows;
  const size_t tasks = (rows + kTaskRows - 1) / kTaskRows;
  for_each_task(context, tasks, [&](size_t task, size_t worker, Arena& scratch) {
    const size_t end = std::min(rows, (task + 1) * kTaskRows);
    for (size_t start = task * kTaskRows; start < end; start += kBlockRows) {
      body({start, std::min(kBlockRows, end - start), worker, scratch});
      scratch.reset();
    }
  });
}

Selection select_rows(Context context, size_t rows, Arena& keep,
                      FunctionRef<void(const RowBlock&, Bool*)> test) {
  const Block masks(rows + 1, &context.memory);
  Bool* const mask = masks.data<Bool>();
  std::vector<size_t> starts(rows / kBlockRows + 2);
  for_each_block(context, rows, [&](const RowBlock& block) {
    test(block, mask + block.start);
    starts[block.start / kBlockRows + 1] = count_true(mask + block.start, block.rows);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  auto* selected = keep.allocate<RowIndex>(starts.back());
  for_each_block(context, rows, [&](const RowBlock& block) {
    auto* local = block.scratch.allocate<RowIndex>(block.rows);
    const size_t count = select_true(mask + block.start, block.rows, local);
    RowIndex* out = selected + starts[block.start / kBlockRows];
    const auto start = static_cast<RowIndex>(block.start);
    for (size_t i = 0; i < count; ++i) out[i] = start + local[i];
  });
  return {selected, starts.back()};
}

std::span<const Vector> slice_all(std::span<const Vector> columns, std::span<const Type> types,
                                  const RowBlock& block) {
  auto* slices = block.scratch.allocate<Vector>(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) slices[i] = slice(columns[i], types[i], block.start);
  return {slices, columns.size()};
}

RowIndex* count_from(size_t start, size_t count, Arena& arena) {
  auto* numbers = arena.allocate<RowIndex>(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = static_cast<RowIndex>(start + i);
  return numbers;
}

Bool* are_rows(const RowIndex* rows, size_t count, Arena& arena) {
  Bool* mask = arena.allocate<Bool>(count);
  for_each_row(count, [=](size_t i) { mask[i] = rows[i] != kNoRow; });
  return mask;
}

const Bool* negated(const Bool* mask, size_t rows, Arena& arena) {
  Bool* out = arena.allocate<Bool>(rows);
  for_each_row(rows, [=](size_t i) { out[i] = mask[i] ^ 1; });
  return out;
}

Column Column::allocate(const Type& type, size_t rows, bool nullable, Arena& arena) {
  const size_t width = entry_width(type);
  char* values = arena.allocate<char>(rows * width);
  return {values, nullable ? arena.allocate<Bool>(rows) : nullptr, width};
}

void Column::copy(const Vector& source, size_t rows) const {
  if (rows == 0) return;
  std::memcpy(values, source.values, rows * width);
  if (!valid) return;
  if (source.valid) {
    std::memcpy(valid, source.valid, rows);
  } else {
    std::memset(valid, 1, rows);
  }
}

void Column::scatter(const Vector& source, const RowIndex* targets, size_t rows) const {
  visit_entry_width(
      width, [&]<class T>(Tag<T>) { scatter_entries(source.as<T>(), targets, rows, as<T>()); });
  if (Bool* const out = valid; out && source.valid) {
    scatter_entries(source.valid, targets, rows, out);
  } else if (out) {
    for (size_t i = 0; i < rows; ++i) out[targets[i]] = 1;
  }
}

void drop_mask_without_nulls(Vector& flat, size_t rows) {
  if (flat.valid && !std::memchr(flat.valid, 0, rows)) flat.valid = nullptr;
}

Arena& frame_arena(Frame& frame, MemoryBudget& memory) {
  auto arena = std::make_shared<Arena>(&memory);
  frame.owners.push_back(arena);
  return *arena;
}

void reorder(Frame& frame, const RowIndex* rows, size_t count) {
  for (Vector& column : frame.columns) {
    column.codes = rows;
    column.entries = static_cast<RowIndex>(frame.rows);
  }
  frame.rows = count;
}

ColumnRequest::ColumnRequest(const Schema& input, const Schema& needed) : input_(input) {
  for (const Field& field : needed) {
    if (input.find(field.name)) add_column(field.name);
  }
}

size_t ColumnRequest::add_column(std::string_view name) {
  return add(Expr::bound_column(input_.at(name)));
}

size_t ColumnRequest::add(const Expr& expr) {
  const auto [place, added] = places_.emplace(expr, exprs_.size());
  if (added) exprs_.push_back(expr);
  return place->second;
}

std::vector<Type> ColumnRequest::types() const {
  std::vector<Type> types;
  types.reserve(exprs_.size());
  for (const Expr& expr : exprs_) types.push_back(expr.type());
  return types;
}

std::vector<NamedExpr> ColumnRequest::columns() const {
  std::vector<NamedExpr> columns;
  columns.reserve(exprs_.size());
  for (const Expr& expr : exprs_) columns.push_back({std::to_string(columns.size()), expr});
  return columns;
}

Frame keep_leading(Frame frame, const Schema& needed) {
  frame.schema = needed;
  frame.columns.resize(needed.size());
  return frame;
}

}  // namespace isoplan::native
