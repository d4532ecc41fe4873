#pragma once

#include "isoplan/frames/functions/formula.h"

namespace isoplan::frames {

// `//` or `%` of floats, by the exact quotient.
Term float_floor_division(Formula& f);

}  // namespace isoplan::frames
