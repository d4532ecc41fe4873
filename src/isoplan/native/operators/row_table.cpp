#include "isoplan/native/operators/row_table.h"

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/key_rows.h"

#ifdef ISOPLAN_X86
#include <emmintrin.h>
#endif

namespace isoplan::native {
namespace {

// Then one bucket in a hundred is full, and sends a lookup on to the next.
constexpr size_t kRowsPerBucket = 3;
// A table of so few rows is kept sparse, so that nearly every key lies in its own slot.
constexpr size_t kFewRows = 512;
constexpr size_t kFarAhead = 2 * kPrefetchRows;

uint32_t tag_of(uint64_t hash) { return static_cast<uint32_t>(hash) | 1; }
size_t home_of(uint64_t hash) { return tag_of(hash) >> 29; }
bool has_tag(uint64_t slot, uint64_t hash) { return slot >> 32 == tag_of(hash); }
RowIndex row_in(uint64_t slot) { return static_cast<RowIndex>(slot); }

}  // namespace

unsigned RowTable::Bucket::having(uint32_t tag) const {
#ifdef ISOPLAN_X86
  const auto four_from = [&](size_t first) {
    const auto* halves = reinterpret_cast<const float*>(slots + first);
    const __m128 tags = _mm_shuffle_ps(_mm_load_ps(halves), _mm_load_ps(halves + 4), 0xDD);
    const __m128i same =
        _mm_cmpeq_epi32(_mm_castps_si128(tags), _mm_set1_epi32(static_cast<int>(tag)));
    return static_cast<unsigned>(_mm_movemask_ps(_mm_castsi128_ps(same)));
  };
  return four_from(0) | four_from(4) << 4;
#else
  unsigned bits = 0;
  for (size_t s = 0; s < kSlots; ++s) bits |= unsigned{slots[s] >> 32 == tag} << s;
  return bits;
#endif
}

RowTable::RowTable(const KeyColumns& keys, NullKeys nulls, RowIndex* ids, Context context)
    : layout_(keys.types),
      width_(nulls == NullKeys::Equal && keys.has_nulls() ? layout_.width()
                                                          : layout_.value_width()),
      is_small_(keys.rows > 0 && keys.rows <= kFewRows),
      buckets_(context.memory, is_small_ ? 4 * keys.rows : keys.rows / kRowsPerBucket + 1),
      words_(context.memory, keys.rows * width_) {
  for_each_block(context, buckets_.size(), [&](const RowBlock& block) {
    std::memset(&buckets_[block.start], 0, block.rows * sizeof(Bucket));
  });
  // An empty slot reads as the first row.
  if (is_small_) std::fill_n(words_.data(), width_, 0);
  const auto is_nested = [](const Type& type) { return type.is_nested(); };
  if (std::any_of(keys.types.begin(), keys.types.end(), is_nested)) {
    while (nested_.size() < context.workers.count()) nested_.emplace_back(&context.memory);
  }
  for_each_block(context, keys.rows, [&](const RowBlock& block) {
    const Keys encoded = layout_.encode(slice_all(keys.vectors, keys.types, block), block.rows,
                                        nested_.empty() ? block.scratch : nested_[block.worker]);
    const uint64_t* hashes = layout_.hash(encoded, block.scratch);
    std::fill_n(ids + block.start, block.rows, 0);
    layout_.rule_out_wider(encoded, width_, ids + block.start);
    with_key_rows(layout_, encoded, width_, block.scratch, [&](auto batch) {
      insert(batch, hashes, block.start, block.rows, ids + block.start);
    });
  });
}

RowTable::Bucket& RowTable::bucket_of(uint64_t hash) const {
  return buckets_[static_cast<size_t>(UInt128{hash} * buckets_.size() >> 64)];
}

// Starting at a slot of the key's own, most insertions take one step.
template <class Test>
[[gnu::always_inline]] inline void RowTable::probe(uint64_t hash, Test stops_at) const {
  for (Bucket* bucket = &bucket_of(hash);;) {
    for (size_t step = 0; step < Bucket::kSlots; ++step) {
      if (stops_at(bucket->slots[(home_of(hash) + step) % Bucket::kSlots])) return;
    }
    if (++bucket == buckets_.data() + buckets_.size()) bucket = buckets_.data();
  }
}

template <class Batch>
void RowTable::insert(Batch batch, const uint64_t* hashes, size_t start, size_t rows,
                      RowIndex* ids) {
  const auto stored = [&, words = words_.data()](size_t row) {
    return words + row * batch.width();
  };
  for (size_t i = 0; i < rows; ++i) {
    if (i + kFarAhead < rows) {
      __builtin_prefetch(&bucket_of(hashes[i + kFarAhead]), 1);
      const uint64_t soon = hashes[i + kPrefetchRows];
      const uint64_t slot = load_shared(bucket_of(soon).slots[home_of(soon)]);
      __builtin_prefetch(stored(has_tag(slot, soon) ? row_in(slot) : 0));
    }
    if (ids[i] == kNoRow) continue;
    const uint64_t own = uint64_t{tag_of(hashes[i])} << 32 | (start + i);
    probe(hashes[i], [&](uint64_t& slot) {
      uint64_t seen = __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
      if (seen == 0) {
        batch.store(i, stored(start + i));
        if (__atomic_compare_exchange_n(&slot, &seen, own, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
          ids[i] = row_in(own);
          return true;
        }
      }
      ids[i] = row_in(seen);
      return has_tag(seen, hashes[i]) && batch.equal(stored(row_in(seen)), i);
    });
  }
}

template <class Batch>
RowIndex RowTable::search(const Batch& batch, uint64_t hash, size_t row) const {
  RowIndex id = kNoRow;
  probe(hash, [&](uint64_t slot) {
    if (has_tag(slot, hash) && batch.equal(&words_[row_in(slot) * batch.width()], row))
      id = row_in(slot);
    return slot == 0 || id != kNoRow;
  });
  return id;
}

template <class Batch>
void RowTable::find_among_few(Batch batch, const uint64_t* hashes, size_t rows,
                              RowIndex* ids) const {
  for (size_t i = 0; i < rows; ++i) {
    const uint64_t slot = bucket_of(hashes[i]).slots[home_of(hashes[i])];
    const RowIndex is_taken = slot != 0;
    ids[i] = row_in(slot) | (is_taken - 1);
    const RowIndex is_same = batch.has_same_words(&words_[row_in(slot) * batch.width()], i);
    if (is_taken > is_same) [[unlikely]]
      ids[i] = search(batch, hashes[i], i);
  }
}

// Two passes, so that neither waits for memory or guesses whether a key is there: the first finds
// the row that almost surely has the key, and the second compares.
template <class Batch>
void RowTable::find(Batch batch, const uint64_t* hashes, size_t rows, RowIndex* ids,
                    Arena& scratch) const {
  const auto stored = [&, words = words_.data()](size_t row) {
    return words + row * batch.width();
  };
  for (size_t i = 0; i < std::min(rows, kFarAhead); ++i) __builtin_prefetch(&bucket_of(hashes[i]));
  for (size_t i = 0; i < rows; ++i) {
    if (i + kFarAhead < rows) __builtin_prefetch(&bucket_of(hashes[i + kFarAhead]));
    const Bucket& bucket = bucket_of(hashes[i]);
    const unsigned matches = bucket.having(tag_of(hashes[i]));
    const RowIndex is_there = matches != 0;
    ids[i] = row_in(bucket.slots[std::countr_zero(matches | 0x80)]) | (is_there - 1);
    if ((matches | bucket.having(0)) == 0) [[unlikely]]
      ids[i] = search(batch, hashes[i], i);
  }
  auto* likely = scratch.allocate<RowIndex>(rows);
  const size_t count = select_true(are_rows(ids, rows, scratch), rows, likely);
  for (size_t k = 0; k < count; ++k) {
    if (k + kFarAhead < count) __builtin_prefetch(stored(ids[likely[k + kFarAhead]]));
    if (!batch.equal(stored(ids[likely[k]]), likely[k])) [[unlikely]]
      ids[likely[k]] = search(batch, hashes[likely[k]], likely[k]);
  }
}

void RowTable::find(std::span<const Vector> columns, size_t rows, RowIndex* ids,
                    Arena& scratch) const {
  const Keys keys = layout_.encode(columns, rows, scratch);
  const uint64_t* hashes = layout_.hash(keys, scratch);
  with_key_rows(layout_, keys, width_, scratch, [&](auto batch) {
    if (is_small_) return find_among_few(batch, hashes, rows, ids);
    find(batch, hashes, rows, ids, scratch);
  });
  layout_.rule_out_wider(keys, width_, ids);
}

}  // namespace isoplan::native
