#pragma once

#include "isoplan/native/operators/accumulator.h"
#include "isoplan/native/operators/key_cache.h"

namespace isoplan::native {

// Groups on one thread: their keys, where each first appeared, and their aggregates so far. With no
// key columns there is always one group.
class GroupTable {
 public:
  GroupTable(const KeyLayout& layout, std::span<const Aggregation> aggregations,
             MemoryBudget& memory);

  size_t size() const { return firsts_.size(); }
  void reserve(size_t groups);

  // Each adds rows whose groups are not filled in yet.
  void add(std::span<const Vector> keys, GroupedRows rows);
  void add(const Keys& keys, GroupedRows rows);
  // For rows whose groups `find` has filled in, and which come after those groups' first rows.
  void accumulate(const GroupedRows& rows);
  void find(const Keys& keys, RowIndex* groups, Arena& scratch) const {
    table_.find(keys, groups, scratch);
  }

  // Makes it ready to be merged into others.
  void seal();
  // The shard of each group.
  void find_shards(uint8_t* shards, Arena& scratch) const;
  // Takes in some groups of another table, which must outlive this one.
  void merge(const GroupTable& other, std::span<const RowIndex> groups, Arena& scratch);

  // Writes the columns of the keys that can be decoded, then the aggregates.
  void finish(std::span<const Column> out, uint64_t* firsts, Arena& keep, Arena& scratch);

 private:
  bool has_keys() const { return table_.layout().width() > 0; }
  void note_positions(const GroupedRows& rows);

  KeyTable table_;
  KeyCache cache_;
  Buffer<uint64_t> firsts_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
};

}  // namespace isoplan::native
