#pragma once

#include <unordered_map>

#include "isoplan/native/pipeline/expression_compiler.h"

namespace isoplan::native {

// Keeps each row's sum of hash terms from step to step, swapping only the terms that change.
class IncrementalHash {
 public:
  explicit IncrementalHash(ProgramBuilder& builder) : builder_(builder) {}

  // The register of the row sums over these columns; one with no values if there are none.
  Register sums(const Columns& columns);
  // The same without some of the columns that `sums` was last given.
  Register sums_without(const std::vector<std::string>& names);

 private:
  ValueId codes(ValueId value);
  ValueId terms(const std::string& name, ValueId value);
  ValueId swap(ValueId sums, ValueId added, ValueId removed);
  Register locate(ValueId words);

  ProgramBuilder& builder_;
  Columns summed_;
  std::vector<ValueId> terms_;  // Of each column of `summed_`.
  ValueId sums_ = kNoValue;
  std::unordered_map<ValueId, ValueId> codes_;
};

}  // namespace isoplan::native
