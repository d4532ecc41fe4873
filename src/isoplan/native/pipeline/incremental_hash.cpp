#include "isoplan/native/pipeline/incremental_hash.h"

#include <utility>

#include "isoplan/columns/row_sums.h"
#include "isoplan/columns/value_code.h"

namespace isoplan::native {

Register IncrementalHash::sums(const Columns& columns) {
  // The terms of columns that keep their name and value move here. Those left behind must go.
  std::vector<ValueId> kept(columns.values.size(), kNoValue);
  const std::vector<Field>& before = summed_.schema.fields();
  const std::vector<Field>& after = columns.schema.fields();
  for (size_t i = 0; i < kept.size(); ++i) {
    const bool stays = i < before.size() && (&before == &after || before[i].name == after[i].name);
    const auto old = stays ? i : summed_.schema.find(after[i].name);
    if (old && summed_.values[*old] == columns.values[i]) std::swap(kept[i], terms_[*old]);
  }
  std::vector<ValueId> gone = std::exchange(terms_, std::move(kept));
  std::erase(gone, kNoValue);

  // When most columns go, it is less work to start afresh.
  const bool afresh = 2 * gone.size() > before.size();
  if (afresh) {
    gone.clear();
    sums_ = kNoValue;
  }
  for (size_t i = 0; i < terms_.size(); ++i) {
    if (terms_[i] != kNoValue && !afresh) continue;
    if (terms_[i] == kNoValue) terms_[i] = terms(after[i].name, columns.values[i]);
    sums_ = swap(sums_, terms_[i], gone.empty() ? kNoValue : gone.back());
    if (!gone.empty()) gone.pop_back();
  }
  for (const ValueId removed : gone) sums_ = swap(sums_, kNoValue, removed);
  summed_ = columns;
  return locate(sums_);
}

Register IncrementalHash::sums_without(const std::vector<std::string>& names) {
  ValueId sums = sums_;
  for (const std::string& name : names)
    sums = swap(sums, kNoValue, terms_[summed_.schema.index(name)]);
  return locate(sums);
}

// Kept apart from the terms where they are costly, since a new name needs the same codes.
ValueId IncrementalHash::codes(ValueId value) {
  const Type type = builder_.type(value);
  if (!type.is_bytes() && !type.is_nested()) return value;
  if (const auto known = codes_.find(value); known != codes_.end()) return known->second;
  const Register values = builder_.here(value);
  const ValueId result = codes_[value] = builder_.add_value(TypeId::UInt64);
  builder_.compute(builder_.here(result), {values},
                   [values, type, set = builder_.row_set(),
                    is_constant = builder_.is_constant(value)](Machine& machine) -> Vector {
                     const Vector& vector = machine.registers[values];
                     const size_t rows = machine.rows(set);
                     Arena& arena = machine.arena;
                     if (is_constant)
                       return {arena.filled(rows, *value_codes(vector, type, 1, arena))};
                     if (vector.is_flat() || vector.entries > rows)
                       return {value_codes(vector, type, rows, arena)};
                     return {value_codes(vector.dictionary(), type, vector.entries, arena), nullptr,
                             vector.codes, vector.entries};
                   });
  return result;
}

ValueId IncrementalHash::terms(const std::string& name, ValueId value) {
  const ValueId coded = codes(value);
  const Register values = builder_.here(coded);
  const ValueId result = builder_.add_value(TypeId::UInt64);
  builder_.compute_words(builder_.here(result), {values},
                         [values, type = builder_.type(coded), name = name_code(name),
                          set = builder_.row_set()](Machine& machine, uint64_t* out) {
                           column_terms(machine.registers[values], type, name, machine.rows(set),
                                        out, machine.arena);
                         });
  return result;
}

ValueId IncrementalHash::swap(ValueId sums, ValueId added, ValueId removed) {
  if (sums == kNoValue && removed == kNoValue) return added;
  const Register before = locate(sums);
  const Register plus = locate(added);
  const Register minus = locate(removed);
  const ValueId result = builder_.add_value(TypeId::UInt64);
  builder_.compute_words(
      builder_.here(result), {before, plus, minus},
      [before, plus, minus, set = builder_.row_set()](Machine& machine, uint64_t* out) {
        const auto words = [&](Register where) { return machine.registers[where].as<uint64_t>(); };
        swap_terms(words(before), words(plus), words(minus), machine.rows(set), out);
      });
  return result;
}

Register IncrementalHash::locate(ValueId words) {
  return words == kNoValue ? builder_.nothing() : builder_.here(words);
}

}  // namespace isoplan::native
