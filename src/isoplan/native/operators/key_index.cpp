#include "isoplan/native/operators/key_index.h"

#include <atomic>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/key_cache.h"
#include "isoplan/native/operators/row_table.h"

namespace isoplan::native {
namespace {

// Up to this many keys, each worker fills a table of its own.
constexpr size_t kFewKeys = size_t{1} << 17;

// Rows are visited from the wanted end, so that an id's entry is seldom written twice.
template <bool Last>
RowsById best_rows(const RowIndex* ids, size_t rows, size_t bound, Context context) {
  Buffer<RowIndex> buffer = no_rows(bound, context);
  RowIndex* const best = buffer.data();
  std::atomic<bool> has_repeats = false;
  for_each_block(context, rows, [&has_repeats, ids, rows, best](const RowBlock& block) {
    const auto row_at = [rows](size_t i) { return static_cast<RowIndex>(Last ? rows - 1 - i : i); };
    bool repeats = false;
    for (size_t i = block.start, end = block.end(); i < end; ++i) {
      const RowIndex ahead = ids[row_at(std::min(i + kPrefetchRows, end - 1))];
      __builtin_prefetch(best + (ahead == kNoRow ? 0 : ahead));
      const RowIndex row = row_at(i);
      if (ids[row] == kNoRow) continue;
      RowIndex& entry = best[ids[row]];
      RowIndex seen = load_shared(entry);
      while ((Last ? seen == kNoRow || row > seen : row < seen) &&
             !__atomic_compare_exchange_n(&entry, &seen, row, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED)) {
      }
      repeats |= seen != kNoRow;
    }
    if (repeats) has_repeats.store(true, std::memory_order_relaxed);
  });
  return {std::move(buffer), has_repeats};
}

}  // namespace

Buffer<RowIndex> no_rows(size_t count, Context context) {
  Buffer<RowIndex> rows(context.memory, count);
  for_each_block(context, count, [&](const RowBlock& block) {
    std::fill_n(&rows[block.start], block.rows, kNoRow);
  });
  return rows;
}

WordRange word_range(const Vector& vector, const Type& type, size_t rows, Context context) {
  std::vector<WordRange> ranges(context.workers.count());
  for_each_block(context, rows, [&](const RowBlock& block) {
    const Vector part = slice(vector, type, block.start);
    const Word* words = to_words(part, type, block.rows, block.scratch);
    ranges[block.worker].include(WordRange::of(words, part.valid, block.rows));
  });
  for (const WordRange& range : ranges) ranges.front().include(range);
  return ranges.front();
}

// An array may be sparser while it still fits the cache.
bool is_worth_an_array(uint64_t span, size_t rows) {
  return span <=
         std::min(std::max(4 * rows, std::min(64 * rows, size_t{1} << 22)), size_t{kNoRow / 2});
}

void write_cells(const Vector& vector, const Type& type, WordRange range, size_t rows,
                 RowIndex* cells, Arena& scratch) {
  const Word* words = to_words(vector, type, rows, scratch);
  const Bool* valid = vector.valid;
  const auto low = static_cast<uint64_t>(range.low);
  const uint64_t beyond = range.span() + 1;
  for_each_row(rows, [=](size_t i) {
    const uint64_t offset = static_cast<uint64_t>(words[i]) - low;
    const RowIndex cell = static_cast<RowIndex>(offset < beyond ? offset : beyond) + 1;
    cells[i] = valid ? cell & -RowIndex{valid[i]} : cell;
  });
}

KeyIndex::KeyIndex(const KeyColumns& keys, Context context, Use use)
    : ids_(context.memory, keys.rows) {
  if (keys.types.empty()) {
    ids_.assign(keys.rows, 0);
    bound_ = 1;
  } else if (!index_directly(keys, context) && !index_few(keys, context) && use != Use::IdsIfFew) {
    const RowTable table(keys, NullKeys::Equal, ids(), context);
    bound_ = keys.rows;
  }
}

bool KeyIndex::index_directly(const KeyColumns& keys, Context context) {
  if (!is_one_integer(keys.types)) return false;
  const Type& type = keys.types[0];
  const WordRange range = word_range(keys.vectors[0], type, keys.rows, context);
  if (!is_worth_an_array(range.span(), keys.rows)) return false;
  bound_ = range.span() + 2;
  for_each_block(context, keys.rows, [&](const RowBlock& block) {
    write_cells(slice(keys.vectors[0], type, block.start), type, range, block.rows,
                ids() + block.start, block.scratch);
  });
  return true;
}

bool KeyIndex::index_few(const KeyColumns& keys, Context context) {
  const KeyLayout layout(keys.types);
  struct Local {
    KeyTable table;
    KeyCache cache;
    std::vector<RowIndex> merged_ids;
  };
  std::vector<std::unique_ptr<Local>> locals(context.workers.count());
  std::vector<Local*> by_block((keys.rows + kBlockRows - 1) / kBlockRows);
  std::atomic<bool> too_many = false;
  for_each_block(context, keys.rows, [&](const RowBlock& block) {
    if (too_many.load(std::memory_order_relaxed)) return;
    auto& local = locals[block.worker];
    if (!local)
      local = std::make_unique<Local>(Local{{layout, context.memory}, KeyCache(context.memory)});
    by_block[block.start / kBlockRows] = local.get();
    local->cache.insert(local->table, slice_all(keys.vectors, keys.types, block), block.rows,
                        ids() + block.start, block.scratch);
    if (local->table.size() > kFewKeys) too_many = true;
  });
  if (too_many) return false;

  // The first table takes the others' keys, and their rows are numbered again.
  Arena scratch(&context.memory);
  KeyTable* first = nullptr;
  for (const auto& local : locals) {
    if (!local) continue;
    if (!first) {
      first = &local->table;
      continue;
    }
    const size_t size = local->table.size();
    local->merged_ids.resize(size);
    first->insert(local->table.keys(count_from(0, size, scratch), size, scratch),
                  local->merged_ids.data(), scratch);
    scratch.reset();
  }
  for_each_block(context, keys.rows, [&](const RowBlock& block) {
    const std::vector<RowIndex>& merged = by_block[block.start / kBlockRows]->merged_ids;
    if (merged.empty()) return;
    for (RowIndex& id : std::span(ids() + block.start, block.rows)) id = merged[id];
  });
  bound_ = (first ? first->size() : 0) + 1;
  return true;
}

RowsById first_rows(const RowIndex* ids, size_t rows, size_t bound, Context context) {
  return best_rows<false>(ids, rows, bound, context);
}

RowsById last_rows(const RowIndex* ids, size_t rows, size_t bound, Context context) {
  return best_rows<true>(ids, rows, bound, context);
}

}  // namespace isoplan::native
