#pragma once

#include "isoplan/frames/functions/formula.h"
#include "isoplan/native/kernels/numeric/exact.h"

// Exact arithmetic on "wide" integers, which are decimals of 38 digits and no places. A library
// may raise for a result that does not fit, so the operands of one are made null first.
namespace isoplan::frames {

using native::Rounding;

Type wide_type();
Term wide(Int128 number);
// An integer, or a decimal without its point.
Term digits_of(Formula& f, const Term& value, const Type& type);
// The way back. Null if the type cannot hold them.
Term from_digits(Formula& f, const Term& digits, const Type& type);
// Times a power of ten. Null past 38 digits.
Term shift_digits(Formula& f, const Term& digits, int places,
                  Rounding rounding = Rounding::HalfToEven);

// For a call on decimals, or for rounding an integer.
Term exact_sum(Formula& f);
Term exact_product(Formula& f);
Term exact_floor_division(Formula& f);
Term exact_quotient(Formula& f);
Term exact_rounding(Formula& f);

}  // namespace isoplan::frames
