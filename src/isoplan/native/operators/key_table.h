#pragma once

#include "isoplan/native/operators/buffer.h"
#include "isoplan/native/operators/keys.h"

namespace isoplan::native {

// A hash table that one thread fills as rows come. It numbers keys from 0, in the
// order in which they are first inserted.
class KeyTable {
 public:
  KeyTable(const KeyLayout& layout, MemoryBudget& memory);

  const KeyLayout& layout() const { return *layout_; }
  size_t size() const { return size_; }
  // Makes room for this many keys in all.
  void reserve(size_t keys);

  // Writes each row's id.
  void insert(const Keys& keys, RowIndex* ids, Arena& scratch);
  // The same without inserting: kNoRow for an unknown key.
  void find(const Keys& keys, RowIndex* ids, Arena& scratch) const;
  // The keys with these ids. Long text stays in the table.
  Keys keys(const RowIndex* ids, size_t count, Arena& scratch) const;

 private:
  void widen_to(size_t width);
  template <class Batch>
  std::span<const RowIndex> try_first_slots(Batch batch, const uint64_t* hashes, size_t rows,
                                            RowIndex* ids, Arena& scratch) const;
  template <class Batch>
  uint64_t& slot_of(const Batch& batch, uint64_t hash, size_t row) const;

  const KeyLayout* layout_;
  MemoryBudget* memory_;
  // Linear probing from the hash's top bits. A slot has the top half of the hash over the id plus
  // one, or is zero.
  Buffer<uint64_t> slots_;
  int shift_ = 0;
  size_t size_ = 0;
  size_t width_ = 1;    // Words are stored only as far as the last one that any key has used.
  Buffer<Word> words_;  // By id, then by word.
  Arena text_;
  bool has_long_text_ = false;
};

Error too_many_keys();

}  // namespace isoplan::native
