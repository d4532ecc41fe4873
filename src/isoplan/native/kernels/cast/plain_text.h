#pragma once

#include "isoplan/columns/vector.h"

// Vectorized readers for the usual spellings of numbers and dates. Each returns the rows that it
// could read; the others are for the parsers of types/parse.h, whose results these always equal.
namespace isoplan::native {

// Up to 16 bytes, or 23 for floats: digits, perhaps with a minus before them and, but for integers,
// a point.
const Bool* read_plain_floats(const Text* texts, size_t rows, double* out, Arena& arena);
const Bool* read_plain_integers(const Text* texts, size_t rows, int64_t* out, Arena& arena);
// Gives unscaled numbers, for texts that need no rounding.
const Bool* read_plain_decimals(const Text* texts, size_t rows, const Type& decimal, int64_t* out,
                                Arena& arena);
// YYYY-MM-DD.
const Bool* read_plain_dates(const Text* texts, size_t rows, int32_t* out, Arena& arena);
// The same, a space or a T, and hh:mm:ss. Gives seconds since 1970.
const Bool* read_plain_datetimes(const Text* texts, size_t rows, int64_t* out, Arena& arena);

}  // namespace isoplan::native
