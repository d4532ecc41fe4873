#include "isoplan/native/operators/join_index.h"

#include <atomic>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/key_index.h"

namespace isoplan::native {
namespace {

// Past this many cells for each row, an array of ids is mostly empty.
constexpr size_t kSparseCells = 8;

// Bits may be sparser while they still fit the cache.
bool is_worth_bits(uint64_t span, size_t rows) {
  return span <=
         std::min(std::max(256 * rows, std::min(4096 * rows, size_t{1} << 23)), size_t{kNoRow / 2});
}

}  // namespace

JoinIndex::JoinIndex(const KeyColumns& keys, NullKeys nulls, Use use, Context context)
    : types_(keys.types),
      ids_(context.memory),
      by_cell_(context.memory),
      cell_bits_(context.memory) {
  if (is_one_integer(keys.types)) index_integers(keys, nulls, use, context);
  if (use == Use::Presence && cell_bits_.size() > 0) return;

  ids_.resize(keys.rows);
  if (types_.empty()) {
    ids_.assign(keys.rows, 0);
  } else if (by_cell_.size() == 0) {
    table_.emplace(keys, nulls, ids_.data(), context);
  }
  std::atomic<bool> has_repeats = false;
  for_each_block(context, keys.rows, [&](const RowBlock& block) {
    RowIndex* ids = &ids_[block.start];
    if (by_cell_.size() > 0)
      look_up(slice_all(keys.vectors, types_, block), block.rows, ids, block.scratch);
    RowIndex repeats = 0;
    for (RowIndex i = 0, first = block.start, rows = block.rows; i < rows; ++i)
      repeats |= RowIndex{ids[i] != first + i} & RowIndex{ids[i] != kNoRow};
    if (repeats != 0) has_repeats.store(true, std::memory_order_relaxed);
  });
  has_repeats_ = has_repeats;
}

void JoinIndex::index_integers(const KeyColumns& keys, NullKeys nulls, Use use, Context context) {
  range_ = word_range(keys.vectors[0], types_[0], keys.rows, context);
  if (!is_worth_bits(range_.span(), keys.rows)) return;
  const size_t cells = range_.span() + 3;
  if (use == Use::Presence || cells > kSparseCells * keys.rows) {
    cell_bits_.assign(cells / 32 + 1, 0);
    for_each_cell(keys, context, [bits = cell_bits_.data()](const RowBlock& block, auto* own) {
      for (const RowIndex cell : std::span(own, block.rows)) {
        const uint32_t bit = 1U << cell % 32;
        if ((load_shared(bits[cell / 32]) & bit) == 0)
          __atomic_fetch_or(&bits[cell / 32], bit, __ATOMIC_RELAXED);
      }
    });
    if (nulls == NullKeys::Apart) cell_bits_[0] &= ~1U;
  }
  if (use == Use::Presence || !is_worth_an_array(range_.span(), keys.rows)) return;
  by_cell_ = no_rows(cells, context);
  for_each_cell(keys, context, [ids = by_cell_.data()](const RowBlock& block, auto* own) {
    for (RowIndex i = 0, first = block.start, rows = block.rows; i < rows; ++i)
      store_shared(ids[own[i]], first + i);
  });
  if (nulls == NullKeys::Apart) by_cell_[0] = kNoRow;
}

void JoinIndex::for_each_cell(const KeyColumns& keys, Context context,
                              FunctionRef<void(const RowBlock&, const RowIndex*)> body) const {
  for_each_block(context, keys.rows, [&](const RowBlock& block) {
    body(block,
         cells_of(slice(keys.vectors[0], types_[0], block.start), block.rows, block.scratch));
  });
}

const RowIndex* JoinIndex::cells_of(const Vector& column, size_t rows, Arena& scratch) const {
  auto* cells = scratch.allocate<RowIndex>(rows);
  write_cells(flatten(column, types_[0], rows, scratch), types_[0], range_, rows, cells, scratch);
  return cells;
}

void JoinIndex::look_up(std::span<const Vector> columns, size_t rows, RowIndex* ids,
                        Arena& scratch) const {
  if (table_.has_value()) return table_->find(columns, rows, ids, scratch);
  const RowIndex* cells = cells_of(columns[0], rows, scratch);
  for_each_row(rows, [=, by_cell = by_cell_.data()](size_t i) { ids[i] = by_cell[cells[i]]; });
}

void JoinIndex::find(std::span<const Vector> columns, size_t rows, RowIndex* ids,
                     Arena& scratch) const {
  if (columns.empty()) {
    std::fill_n(ids, rows, ids_.size() > 0 ? 0 : kNoRow);
    return;
  }
  if (columns.size() == 1 && !columns[0].is_flat() && columns[0].entries < rows) {
    const Vector entries[] = {columns[0].dictionary()};
    auto* entry_ids = scratch.allocate<RowIndex>(columns[0].entries);
    find(entries, columns[0].entries, entry_ids, scratch);
    for (size_t i = 0; i < rows; ++i) ids[i] = entry_ids[columns[0].codes[i]];
    return;
  }
  if (cell_bits_.size() == 0) return look_up(columns, rows, ids, scratch);

  const RowIndex* cells = cells_of(columns[0], rows, scratch);
  for_each_row(rows, [=, bits = cell_bits_.data()](size_t i) {
    ids[i] = (bits[cells[i] / 32] >> cells[i] % 32 & 1) - 1;
  });
  if (!table_.has_value() && by_cell_.size() == 0) return;
  auto* present = scratch.allocate<RowIndex>(rows);
  const size_t count = select_true(are_rows(ids, rows, scratch), rows, present);
  const Vector keys[] = {gather(columns[0], types_[0], present, count, scratch)};
  auto* found = scratch.allocate<RowIndex>(count);
  look_up(keys, count, found, scratch);
  for (size_t i = 0; i < count; ++i) ids[present[i]] = found[i];
}

}  // namespace isoplan::native
