#pragma once

#include <cstdint>
#include <vector>

#include "isoplan/expr/text/code_points.h"

namespace isoplan::native {

// A set of code points that answers at once for the common ones.
class CharSet {
 public:
  CharSet() = default;
  explicit CharSet(CodePoints members);

  bool contains(char32_t code) const {
    return code / 64 < bits_.size() ? (bits_[code / 64] >> code % 64 & 1) != 0
                                    : members_.contains(code);
  }

 private:
  std::vector<uint64_t> bits_;
  CodePoints members_;
};

}  // namespace isoplan::native
