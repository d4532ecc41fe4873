#pragma once

#include "isoplan/columns/vector.h"

namespace isoplan {

// The XXH3 of each text.
void text_codes(const Text* texts, size_t rows, uint64_t* out, Arena& arena);

}  // namespace isoplan
