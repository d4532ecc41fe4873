#include "isoplan/columns/row_sums.h"

#include "isoplan/columns/selection.h"
#include "isoplan/columns/simd.h"
#include "isoplan/columns/value_code.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan {

namespace {

template <class Number>
void number_terms(const Vector& flat, uint64_t name_code, size_t rows, uint64_t* out) {
  const auto* numbers = flat.as<Number>();
  if (const Bool* valid = flat.valid) {
    for_each_row(rows, [=](size_t row) {
      const uint64_t code = number_code(numbers[row]);
      out[row] = mix((valid[row] ? code : kNullCode) ^ name_code);
    });
  } else {
    for_each_row(rows, [=](size_t row) { out[row] = mix(number_code(numbers[row]) ^ name_code); });
  }
}

}  // namespace

void column_terms(const Vector& values, const Type& type, uint64_t name_code, size_t rows,
                  uint64_t* out, Arena& arena) {
  const Arena::Mark mark = arena.mark();
  if (!values.is_flat() && values.entries > rows) {
    column_terms(flatten(values, type, rows, arena), type, name_code, rows, out, arena);
  } else if (!values.is_flat()) {
    auto* of_entries = arena.allocate<uint64_t>(values.entries);
    column_terms(values.dictionary(), type, name_code, values.entries, of_entries, arena);
    copy_decoded(of_entries, sizeof(uint64_t), values.entries, values.codes, rows, out);
  } else if (is_own_code(type)) {
    number_terms<uint64_t>(values, name_code, rows, out);
  } else if (type.is(TypeId::Float64)) {
    number_terms<double>(values, name_code, rows, out);
  } else if (type.is(TypeId::Int32) || type.is(TypeId::Date)) {
    number_terms<int32_t>(values, name_code, rows, out);
  } else {
    number_terms<uint64_t>({value_codes(values, type, rows, arena)}, name_code, rows, out);
  }
  arena.rewind(mark);
}

void swap_terms(const uint64_t* sums, const uint64_t* added, const uint64_t* removed, size_t rows,
                uint64_t* out) {
  if (!sums) sums = std::fill_n(out, rows, 0) - rows;
  if (added && removed) {
    for_each_row(rows, [=](size_t row) { out[row] = sums[row] + added[row] - removed[row]; });
  } else if (added) {
    for_each_row(rows, [=](size_t row) { out[row] = sums[row] + added[row]; });
  } else {
    for_each_row(rows, [=](size_t row) { out[row] = sums[row] - removed[row]; });
  }
}

uint64_t hash_total(const uint64_t* sums, size_t rows) {
  if (!sums) return 0;
  return vectorized([=] {
    uint64_t total = 0;
    for (size_t row = 0; row < rows; ++row) total += mix(sums[row]);
    return total;
  });
}

uint64_t order_total(const uint64_t* sums, size_t rows, uint64_t position) {
  return vectorized([=] {
    uint64_t total = 0;
    for (size_t row = 0; row < rows; ++row)
      total += mix((sums ? mix(sums[row]) : 0) + position + row);
    return total;
  });
}

}  // namespace isoplan
