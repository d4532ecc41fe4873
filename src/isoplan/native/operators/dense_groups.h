#pragma once

#include "isoplan/native/operators/group_table.h"

namespace isoplan::native {

// Many groups by one integer in a limited range. Each worker has a cell for every key in it, so
// that rows are neither hashed nor set aside.
class DenseGroups {
 public:
  // How many cells it would have for keys like these; zero if they would take too much memory.
  static size_t cells_for(WordRange seen, size_t group_bytes, Context context);

  DenseGroups(Type key, WordRange seen, std::span<const Aggregation> aggregations, Context context);

  size_t cells() const { return range_.span() + 2; }
  bool is_unused() const;
  // Each row's cell, or kNoRow for a key outside the range.
  RowIndex* locate(const Vector& key, size_t rows, Arena& scratch) const;
  // The rows' groups are their cells.
  void add(size_t worker, const GroupedRows& rows);
  void merge(size_t worker, const GroupTable& table, const GroupPairs& pairs);

  // Writes the groups among some cells: `room` is told how many, and gives the place for them.
  void finish(size_t first_cell, size_t cells, FunctionRef<GroupRows(size_t)> room, Arena& keep,
              Arena& scratch) const;

 private:
  struct Local {
    Local(std::span<const Aggregation> aggregations, MemoryBudget& memory)
        : states(aggregations, memory), firsts(memory) {}

    GroupStates states;
    Buffer<uint64_t> firsts;
  };
  Local& local_of(size_t worker);

  Type key_;
  WordRange range_;
  std::span<const Aggregation> aggregations_;
  MemoryBudget& memory_;
  std::vector<std::unique_ptr<Local>> locals_;
};

}  // namespace isoplan::native
