#pragma once

#include <vector>

#include "isoplan/columns/vector.h"

namespace isoplan::native {

// Where the groups of one match start and end. Group 0 is the whole match; one that took no part,
// or that was not asked for, has nulls.
class Match {
 public:
  explicit Match(size_t groups) : edges_(2 * groups) {}

  const char*& edge(size_t index) { return edges_[index]; }
  void set(size_t group, const char* begin, const char* end) {
    edges_[2 * group] = begin;
    edges_[2 * group + 1] = end;
  }

  const char* begin(size_t group = 0) const { return edges_[2 * group]; }
  const char* end(size_t group = 0) const { return edges_[2 * group + 1]; }
  bool has(size_t group) const { return end(group) != nullptr; }
  Text text(size_t group) const {
    return has(group) ? Text{begin(group), static_cast<size_t>(end(group) - begin(group))}
                      : kEmptyText;
  }

 private:
  std::vector<const char*> edges_;
};

}  // namespace isoplan::native
