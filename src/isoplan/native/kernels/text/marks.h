#pragma once

#include <array>
#include <bit>
#include <bitset>

#include "isoplan/columns/bits.h"

// Marks are a bit for each byte of a text, 64 to a word, with the first byte's in the lowest place.
// A word past the last may be read.
namespace isoplan::native {

using Marks = uint64_t;

inline bool is_marked(const Marks* marks, size_t at) {
  return (marks[at / 64] >> at % 64 & 1) != 0;
}

// The marks of this many bytes from any position, without a branch at the end of a word.
inline constexpr size_t kMarksAtOnce = 56;
inline Marks marks_from(const Marks* marks, size_t at) {
  return load_word(reinterpret_cast<const char*>(marks) + at / 8) >> at % 8;
}

// The first position from `at` that `marks_at` gives a mark for, or else one past `last`.
template <class MarksAt>
size_t first_marked(size_t at, size_t last, MarksAt marks_at) {
  for (;; at += kMarksAtOnce) {
    const size_t skipped = std::countr_zero(marks_at(at) | Marks{1} << kMarksAtOnce);
    if ((skipped < kMarksAtOnce) | (at + skipped > last)) return at + skipped;
  }
}

// There must be one at or before `at`.
inline size_t last_marked(const Marks* marks, size_t at) {
  while (marks[at / 64] << (63 - at % 64) == 0) at = at / 64 * 64 - 1;
  return at - std::countl_zero(marks[at / 64] << (63 - at % 64));
}

// One word of marks, moved so that each byte has that of the byte `by` later, or earlier.
inline Marks later(const Marks* word, int by) { return word[0] >> by | word[1] << (64 - by); }
inline Marks earlier(const Marks* word, int by) { return word[0] << by | word[-1] >> (64 - by); }

void mark_byte(const char* bytes, size_t words, char wanted, Marks* out);

// A set of bytes that a text can be scanned for.
class ByteSet {
 public:
  using Bits = std::bitset<256>;

  ByteSet() = default;
  explicit ByteSet(const Bits& bits);

  bool contains(char byte) const { return members_[static_cast<uint8_t>(byte)]; }
  // The first member in padded text, or `end`.
  const char* find(const char* at, const char* end) const;
  void mark(const char* bytes, size_t words, Marks* out) const;

 private:
  friend struct NibbleLookup;

  std::array<bool, 256> members_{};
  // For ASCII and for other bytes: by a byte's low four bits, a bit for each value of the next
  // three.
  std::array<std::array<uint8_t, 16>, 2> by_nibble_{};
};

// Copies the bytes that are `kept`, with `substitute` for those that are also `replaced`. It
// overwrites up to eight bytes past the end of the copy.
void copy_marked(const char* bytes, size_t words, const Marks* kept, const Marks* replaced,
                 char substitute, char* out);

}  // namespace isoplan::native
