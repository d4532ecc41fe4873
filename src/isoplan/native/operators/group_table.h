#pragma once

#include "isoplan/native/operators/group_states.h"
#include "isoplan/native/operators/key_cache.h"

namespace isoplan::native {

// Where finished groups go: the keys that can be decoded, then the aggregates; and first rows.
struct GroupRows {
  std::span<const Column> columns;
  uint64_t* firsts;
};

// Groups on one thread: their keys, where each first appeared, and their aggregates so far. With no
// key columns there is always one group.
class GroupTable {
 public:
  GroupTable(const KeyLayout& layout, std::span<const Aggregation> aggregations,
             MemoryBudget& memory);

  size_t size() const { return firsts_.size(); }
  void reserve(size_t groups);
  uint64_t first_of(size_t group) const { return firsts_[group]; }
  const GroupStates& states() const { return states_; }
  // Of every group. It must be one that can be decoded.
  Vector first_key(Arena& scratch) const;

  // Each adds rows whose groups are not filled in yet.
  void add(std::span<const Vector> keys, GroupedRows rows);
  void add(const Keys& keys, GroupedRows rows);
  // For rows whose groups `find` has filled in, and which come after those groups' first rows.
  void accumulate(const GroupedRows& rows) { states_.add(rows); }
  void find(const Keys& keys, RowIndex* groups, Arena& scratch) const {
    table_.find(keys, groups, scratch);
  }

  // Makes it ready to be merged into others.
  void seal() { states_.seal(); }
  void find_shards(std::span<const RowIndex> groups, uint8_t* shards, Arena& scratch) const;
  // Takes in some groups of another table, which must outlive this one.
  void merge(const GroupTable& other, std::span<const RowIndex> groups, Arena& scratch);

  void finish(GroupRows out, Arena& keep, Arena& scratch);

 private:
  bool has_keys() const { return table_.layout().width() > 0; }
  void note_positions(const GroupedRows& rows);

  KeyTable table_;
  KeyCache cache_;
  Buffer<uint64_t> firsts_;
  GroupStates states_;
};

}  // namespace isoplan::native
