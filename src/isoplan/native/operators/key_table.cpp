#include "isoplan/native/operators/key_table.h"

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/key_rows.h"

namespace isoplan::native {
namespace {

constexpr uint64_t kTagBits = 0xFFFFFFFF00000000;
constexpr size_t kMaxKeys = size_t{1} << 31;
// A table that fits the cache is kept sparse, since a collision costs more than a lookup there.
constexpr size_t kSparseKeys = size_t{1} << 15;

RowIndex id_in(uint64_t slot) { return static_cast<RowIndex>(slot) - 1; }

size_t words_in_use(const Keys& keys, size_t width) {
  while (width > 0 && !keys.words[width - 1]) --width;
  return width;
}

}  // namespace

Error too_many_keys() {
  return resource_error({.code = "too_many_keys",
                         .message = "The step has more different keys than it can hold",
                         .suggestion = "run it in chunks, with a partition key"});
}

KeyTable::KeyTable(const KeyLayout& layout, MemoryBudget& memory)
    : layout_(&layout), memory_(&memory), slots_(memory), words_(memory), text_(&memory) {
  reserve(1);
}

void KeyTable::reserve(size_t keys) {
  if (keys > kMaxKeys) throw too_many_keys();
  const size_t wanted = std::max(2 * keys, 4 * std::min(keys, kSparseKeys));
  if (wanted <= slots_.size()) return;
  Buffer<uint64_t> larger(*memory_);
  larger.assign(std::bit_ceil(wanted), 0);
  const int shift = 64 - std::countr_zero(larger.size());
  const size_t mask = larger.size() - 1;
  uint64_t* const old = slots_.data();
  uint64_t* const slots = larger.data();
  size_t used = 0;
  for (size_t s = 0, count = slots_.size(); s < count; ++s) {
    old[used] = old[s];
    used += old[s] != 0;
  }
  for (size_t i = 0; i < used; ++i) {
    size_t s = old[i] >> shift;
    while (slots[s] != 0) s = (s + 1) & mask;
    slots[s] = old[i];
  }
  slots_ = std::move(larger);
  shift_ = shift;
}

void KeyTable::widen_to(size_t width) {
  if (width <= width_) return;
  Buffer<Word> wider(*memory_);
  wider.assign(size_ * width, 0);
  for (size_t id = 0; id < size_; ++id)
    std::copy_n(&words_[id * width_], width_, &wider[id * width]);
  words_ = std::move(wider);
  width_ = width;
}

// Most keys lie in the first slot that they try, and this finds those with no branch. It returns
// the other rows.
template <class Batch>
std::span<const RowIndex> KeyTable::try_first_slots(Batch batch, const uint64_t* hashes,
                                                    size_t rows, RowIndex* ids,
                                                    Arena& scratch) const {
  if (size_ == 0) return {count_from(0, rows, scratch), rows};
  const uint64_t* const slots = slots_.data();
  const Word* const stored = words_.data();
  const size_t shift = shift_;
  // An empty slot stands for the first key, which the row's then is not.
  for_each_row(rows, [=](size_t i) {
    ids[i] = std::max(static_cast<RowIndex>(slots[hashes[i] >> shift]), 1U) - 1;
  });
  Bool* differs = scratch.allocate<Bool>(rows);
  if (has_long_text_) {
    for (size_t i = 0; i < rows; ++i) differs[i] = !batch.equal(stored + ids[i] * batch.width(), i);
  } else {
    for (size_t i = 0; i < rows; ++i)
      differs[i] = !batch.has_same_words(stored + ids[i] * batch.width(), i);
  }
  auto* others = scratch.allocate<RowIndex>(rows);
  return {others, select_true(differs, rows, others)};
}

// The slot that has the row's key, or else the empty one where it belongs.
template <class Batch>
uint64_t& KeyTable::slot_of(const Batch& batch, uint64_t hash, size_t row) const {
  for (size_t s = hash >> shift_;; s = (s + 1) & (slots_.size() - 1)) {
    uint64_t& slot = slots_[s];
    if (slot == 0 || (((slot ^ hash) & kTagBits) == 0 &&
                      batch.equal(&words_[id_in(slot) * batch.width()], row))) {
      return slot;
    }
  }
}

void KeyTable::insert(const Keys& keys, RowIndex* ids, Arena& scratch) {
  widen_to(words_in_use(keys, layout_->width()));
  const size_t width = width_;
  const size_t old_size = size_;
  reserve(size_ + keys.rows);
  words_.reserve(slots_.size() / 2 * width);
  words_.resize((size_ + keys.rows) * width);
  const uint64_t* hashes = layout_->hash(keys, scratch);
  with_key_rows(*layout_, keys, width, scratch, [&](auto batch) {
    size_t size = size_;
    for (const RowIndex row : try_first_slots(batch, hashes, keys.rows, ids, scratch)) {
      uint64_t& slot = slot_of(batch, hashes[row], row);
      if (slot == 0) {
        batch.store(row, &words_[size * batch.width()]);
        slot = (hashes[row] & kTagBits) | ++size;
      }
      ids[row] = id_in(slot);
    }
    size_ = size;
  });
  if (!keys.has_long_text) return;
  has_long_text_ = true;
  for (size_t id = old_size; id < size_; ++id) {
    for (const size_t head : layout_->text_heads()) {
      if (head >= width) break;
      Word* text = &words_[id * width + head];
      if (is_long_text(text[0])) text[1] = copy_long_text(text[1], text_);
    }
  }
}

void KeyTable::find(const Keys& keys, RowIndex* ids, Arena& scratch) const {
  const uint64_t* hashes = layout_->hash(keys, scratch);
  with_key_rows(*layout_, keys, width_, scratch, [&](auto batch) {
    for (const RowIndex row : try_first_slots(batch, hashes, keys.rows, ids, scratch))
      ids[row] = id_in(slot_of(batch, hashes[row], row));
  });
  layout_->rule_out_wider(keys, width_, ids);
}

Keys KeyTable::keys(const RowIndex* ids, size_t count, Arena& scratch) const {
  const size_t width = width_;
  Keys keys{scratch.filled<const Word*>(layout_->width(), nullptr), count, has_long_text_};
  for (size_t w = 0; w < width; ++w) {
    Word* words = scratch.allocate<Word>(count);
    const Word* stored = words_.data();
    for (size_t i = 0; i < count; ++i) words[i] = stored[ids[i] * width + w];
    keys.words[w] = words;
  }
  return keys;
}

}  // namespace isoplan::native
