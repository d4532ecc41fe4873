#pragma once

#include "isoplan/native/operators/sum_table.h"

namespace isoplan::native {

// The aggregates so far of numbered groups. Its methods are those of an Accumulator.
class GroupStates {
 public:
  GroupStates(std::span<const Aggregation> aggregations, MemoryBudget& memory);

  size_t group_bytes() const;  // About.
  void reserve(size_t groups);
  void grow_to(size_t groups);
  void add(const GroupedRows& rows);
  void seal();
  void merge(const GroupStates& other, const GroupPairs& pairs);
  // The last columns of `out` are the aggregates'.
  void finish(std::span<const Column> out, Arena& keep, Arena& scratch);

 private:
  std::span<const Aggregation> aggregations_;
  SumTable sums_;
  std::vector<std::unique_ptr<Accumulator>> others_;
};

}  // namespace isoplan::native
