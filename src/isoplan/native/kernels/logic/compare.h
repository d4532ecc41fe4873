#pragma once

#include "isoplan/columns/bits.h"
#include "isoplan/columns/vector.h"

// Equality and order of flat vectors, with NaN equal to itself and above every number. Masks say
// nothing about rows where an operand is null.
namespace isoplan::native {

const Bool* equal_rows(const Vector& a, const Vector& b, const Type& type, size_t rows,
                       Arena& arena, bool negate = false);
const Bool* less_rows(const Vector& a, const Vector& b, const Type& type, size_t rows, Arena& arena,
                      bool negate = false);

// For one text of at most 16 bytes, as most literals are.
const Bool* equal_to_short(const Text* texts, Text wanted, size_t rows, Arena& arena, bool negate);

// One entry against another. Here null equals null, as it does inside lists and structs.
bool same_entry(const Vector& a, size_t i, const Vector& b, size_t j, const Type& type);

// Bytes 0 to 7, or 8 to 15, of a text; zero past its end.
template <size_t Index>
uint64_t text_word(Text text) {
  static constexpr uint64_t kMasks[] = {0,
                                        0,
                                        0,
                                        0,
                                        0,
                                        0,
                                        0,
                                        0,
                                        0,
                                        0xFF,
                                        0xFFFF,
                                        0xFFFFFF,
                                        0xFFFFFFFF,
                                        0xFFFFFFFFFF,
                                        0xFFFFFFFFFFFF,
                                        0xFFFFFFFFFFFFFF,
                                        UINT64_MAX};
  constexpr size_t kStart = 8 * Index;
  return load_word(text.data + kStart) & kMasks[std::min(text.size, kStart + 8) + 8 - kStart];
}
inline constexpr size_t kTwoWords = 16;

}  // namespace isoplan::native
