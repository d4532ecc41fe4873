#pragma once

#include "isoplan/native/operators/accumulator.h"

namespace isoplan::native {

// The counts, sums, means and variances of a table's groups, all in one pass over the rows.
//
// A group has a count of rows and a few 64-bit lanes side by side; see sum_rules.h. They are moved
// to exact states before they could overflow, and so are the odd values that have no lanes. Most
// groups of a large table never need such a state.
class SumTable {
 public:
  static bool takes(const Aggregation& aggregation);

  // Computes those of the aggregations that it takes.
  SumTable(std::span<const Aggregation> aggregations, MemoryBudget& memory);
  ~SumTable();

  size_t group_bytes() const { return stride_ * sizeof(int64_t); }
  void reserve(size_t groups) { lanes_.reserve(groups * stride_); }
  void grow_to(size_t groups);
  void add(const GroupedRows& rows);
  void merge(const SumTable& other, const GroupPairs& pairs);
  void finish(size_t aggregation, Column out) const;

  class Summand;

 private:
  void spill(size_t group);

  std::span<const Aggregation> aggregations_;
  std::vector<std::unique_ptr<Summand>> summands_;  // A sum and a mean of one column share theirs.
  std::vector<const Summand*> summand_of_;          // By aggregation.
  size_t stride_ = 0;
  size_t groups_ = 0;
  Buffer<int64_t> lanes_;
};

}  // namespace isoplan::native
