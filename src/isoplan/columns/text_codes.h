#pragma once

#include "isoplan/columns/vector.h"

namespace isoplan {

// The XXH3 of each text.
void text_codes(const Text* texts, size_t rows, uint64_t* out, Arena& arena);
// The same for the 16 bytes of each decimal.
void decimal_codes(const Int128* numbers, size_t rows, uint64_t* out);

}  // namespace isoplan
