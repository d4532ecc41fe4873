#include "isoplan/native/operators/group_states.h"

namespace isoplan::native {

GroupStates::GroupStates(std::span<const Aggregation> aggregations, MemoryBudget& memory)
    : aggregations_(aggregations), sums_(aggregations, memory) {
  for (const Aggregation& aggregation : aggregations) {
    if (!SumTable::takes(aggregation)) others_.push_back(Accumulator::make(aggregation, memory));
  }
}

size_t GroupStates::group_bytes() const {
  constexpr size_t kUsualState = 32;
  return sums_.group_bytes() + kUsualState * others_.size();
}

void GroupStates::reserve(size_t groups) {
  sums_.reserve(groups);
  for (const auto& each : others_) each->reserve(groups);
}

void GroupStates::grow_to(size_t groups) {
  sums_.grow_to(groups);
  for (const auto& each : others_) each->grow_to(groups);
}

void GroupStates::add(const GroupedRows& rows) {
  sums_.add(rows);
  for (const auto& each : others_) each->add(rows);
}

void GroupStates::seal() {
  for (const auto& each : others_) each->seal();
}

void GroupStates::merge(const GroupStates& other, const GroupPairs& pairs) {
  sums_.merge(other.sums_, pairs);
  for (size_t a = 0; a < others_.size(); ++a) others_[a]->merge(*other.others_[a], pairs);
}

void GroupStates::finish(std::span<const Column> out, Arena& keep, Arena& scratch) {
  out = out.last(aggregations_.size());
  auto other = others_.begin();
  for (size_t a = 0; a < out.size(); ++a) {
    if (SumTable::takes(aggregations_[a])) {
      sums_.finish(a, out[a]);
    } else {
      (*other++)->finish(out[a], keep, scratch);
    }
  }
}

}  // namespace isoplan::native
