#pragma once

#include "isoplan/columns/vector.h"

// The frame hash's arithmetic over a morsel. A row's sum has a term for each column, so a step that
// changes one column swaps one term.
namespace isoplan {

// Writes each row's term for a column of that name.
void column_terms(const Vector& values, const Type& type, uint64_t name_code, size_t rows,
                  uint64_t* out, Arena& arena);

// Writes the sums with one term added and one taken away. Absent sums are all zero, and one
// of the terms may be absent.
// `out` may be `sums`.
void swap_terms(const uint64_t* sums, const uint64_t* added, const uint64_t* removed, size_t rows,
                uint64_t* out);

// What these rows add to the table's total, and to its order total when the first is at `position`.
uint64_t hash_total(const uint64_t* sums, size_t rows);
uint64_t order_total(const uint64_t* sums, size_t rows, uint64_t position);

}  // namespace isoplan
