#pragma once

#include "isoplan/native/operators/buffer.h"
#include "isoplan/native/operators/keys.h"

namespace isoplan::native {

// A hash table of a whole table's keys, which all workers fill at once. It knows a key by one of
// the rows that have it, so where no key repeats, a lookup gives the very row.
class RowTable {
 public:
  // Writes each row's id, or kNoRow if it is left out for a null. The columns must outlive this.
  RowTable(const KeyColumns& keys, NullKeys nulls, RowIndex* ids, Context context);

  // The ids of other rows' keys, or kNoRow. Any number of threads may call it.
  void find(std::span<const Vector> columns, size_t rows, RowIndex* ids, Arena& scratch) const;

 private:
  // One cache line. A slot has a tag from the hash over the row, or is zero.
  struct Bucket {
    static constexpr size_t kSlots = 8;
    uint64_t slots[kSlots];

    // A bit for each slot that has the tag.
    unsigned having(uint32_t tag) const;
  };

  Bucket& bucket_of(uint64_t hash) const;
  // Calls `stops_at` with each slot where the key may be, in turn, until that returns true.
  template <class Test>
  void probe(uint64_t hash, Test stops_at) const;
  template <class Batch>
  void insert(Batch batch, const uint64_t* hashes, size_t start, size_t rows, RowIndex* ids);
  template <class Batch>
  void find(Batch batch, const uint64_t* hashes, size_t rows, RowIndex* ids, Arena& scratch) const;
  template <class Batch>
  RowIndex search(const Batch& batch, uint64_t hash, size_t row) const;
  template <class Batch>
  void find_among_few(Batch batch, const uint64_t* hashes, size_t rows, RowIndex* ids) const;

  KeyLayout layout_;
  size_t width_;
  bool is_small_;
  Buffer<Bucket> buckets_;
  Buffer<Word> words_;         // By row, then by word. Only the rows that are ids have theirs.
  std::vector<Arena> nested_;  // Nested keys, written out as text by each worker.
};

}  // namespace isoplan::native
