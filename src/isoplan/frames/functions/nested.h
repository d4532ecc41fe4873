#pragma once

#include "isoplan/frames/sheet.h"

namespace isoplan::frames {

// A column whose values the library finds equal where we do: each map has its entries sorted.
Term key_of(Sheet& sheet, const Term& value, const Type& type);
// Null if either is. Within nested values, null equals null.
Term equal(Sheet& sheet, const Term& a, const Term& b, const Type& type);

}  // namespace isoplan::frames
