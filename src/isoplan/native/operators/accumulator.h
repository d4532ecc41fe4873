#pragma once

#include "isoplan/native/operators/aggregation.h"
#include "isoplan/native/operators/buffer.h"

namespace isoplan::native {

// Where rows come in row order: each has its own position, or else they follow on from `start`.
struct Positions {
  uint64_t start = 0;
  const uint64_t* each = nullptr;

  uint64_t operator[](size_t row) const { return each ? each[row] : start + row; }
};

// Some rows on their way into groups.
struct GroupedRows {
  std::span<const Vector> columns;  // Those that are operands are flat.
  const RowIndex* groups;           // Absent when there is only ever one group.
  size_t rows;
  Positions positions;
  Arena& scratch;

  RowIndex group(size_t row) const { return groups ? groups[row] : 0; }
};

// Groups of one accumulator, each to go into a group of another.
struct GroupPairs {
  const RowIndex* from;
  const RowIndex* to;
  size_t count;
  Arena& scratch;
};

// One aggregate's state for each of a table's groups. The result depends neither on the order in
// which rows arrive nor on how they were shared among accumulators.
class Accumulator {
 public:
  // For all but n_unique, which is a grouping of its own, and those that a SumTable takes.
  static std::unique_ptr<Accumulator> make(const Aggregation& aggregation, MemoryBudget& memory);
  virtual ~Accumulator() = default;

  virtual void reserve(size_t /*groups*/) {}
  virtual void grow_to(size_t groups) = 0;
  virtual void add(const GroupedRows& rows) = 0;
  // Called after the last `add`, before it is merged into another.
  virtual void seal() {}
  // The other is of the same aggregation, and must outlive this one. It may be shared by threads.
  virtual void merge(const Accumulator& other, const GroupPairs& pairs) = 0;
  // Writes every group's result. Text and nested values are copied to `keep`.
  virtual void finish(Column out, Arena& keep, Arena& scratch) = 0;
};

// By family, for Accumulator::make.
std::unique_ptr<Accumulator> make_pick(const Aggregation& aggregation, MemoryBudget& memory);
std::unique_ptr<Accumulator> make_quantile(const Aggregation& aggregation, MemoryBudget& memory);

}  // namespace isoplan::native
