#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "isoplan/columns/text_copy.h"
#include "isoplan/expr/text/utf8.h"

// Looks at text a window of bytes at a time. Since texts are padded, most fit in one window and
// need no branch on their length.
namespace isoplan::native {

inline constexpr size_t kWindow = 32;
static_assert(kWindow <= kPadding);

using Lanes = signed char __attribute__((vector_size(16)));

inline Lanes load_lanes(const char* at) {
  Lanes lanes;
  std::memcpy(&lanes, at, sizeof lanes);
  return lanes;
}

// A bit for each lane that is negative: a true comparison, or a byte outside ASCII.
inline uint32_t sign_bits(Lanes lanes) {
#ifdef __SSE2__
  return static_cast<uint32_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(lanes)));
#else
  uint32_t bits = 0;
  for (int lane = 0; lane < 16; ++lane) bits |= static_cast<uint32_t>(lanes[lane] < 0) << lane;
  return bits;
#endif
}

template <class Test>
uint32_t window_bits(const char* at, Test test) {
  return sign_bits(test(load_lanes(at))) | sign_bits(test(load_lanes(at + 16))) << 16;
}

// The bits of a window's first `count` bytes.
inline uint32_t first_bits(size_t count) {
  return static_cast<uint32_t>((uint64_t{1} << std::min(count, kWindow)) - 1);
}

inline uint32_t non_ascii_bits(const char* at) {
  return window_bits(at, [](Lanes bytes) { return bytes; });
}

inline uint32_t differing_bits(const char* a, const char* b) {
  return sign_bits(load_lanes(a) != load_lanes(b)) |
         sign_bits(load_lanes(a + 16) != load_lanes(b + 16)) << 16;
}

inline const char* end_of(Text text) { return text.data + text.size; }
inline Text text_between(const char* begin, const char* end) {
  return {begin, static_cast<size_t>(end - begin)};
}

inline bool is_ascii(Text text) {
  uint32_t found = 0;
  for (; text.size > kWindow; text.size -= kWindow, text.data += kWindow) {
    found |= non_ascii_bits(text.data);
  }
  return (found | (non_ascii_bits(text.data) & first_bits(text.size))) == 0;
}

inline uint32_t char_start_bits(const char* at) {
  return window_bits(at, [](Lanes bytes) { return bytes >= -0x40; });
}

inline size_t count_chars(Text text) {
  size_t count = 0;
  for (; text.size > kWindow; text.size -= kWindow, text.data += kWindow) {
    count += std::popcount(char_start_bits(text.data));
  }
  return count + std::popcount(char_start_bits(text.data) & first_bits(text.size));
}

// Whether the bytes at `at`, which lie in a padded text, are those of `expected`.
inline bool has_bytes(const char* at, Text expected) {
  if (expected.size > kWindow) return std::memcmp(at, expected.data, expected.size) == 0;
  return (differing_bits(at, expected.data) & first_bits(expected.size)) == 0;
}

inline bool starts_with(Text text, Text prefix) {
  return text.size >= prefix.size && has_bytes(text.data, prefix);
}
inline bool ends_with(Text text, Text suffix) {
  return text.size >= suffix.size && has_bytes(end_of(text) - suffix.size, suffix);
}

// Visits the start of each occurrence of a needle that is not empty, without overlaps. Stops and
// returns false when `visit` does.
template <class Visit>
[[gnu::always_inline]] inline bool for_each_occurrence(const char* at, const char* end, Text needle,
                                                       Visit visit) {
  const auto size = static_cast<ptrdiff_t>(needle.size);
  // Comparing a long needle at each candidate could take quadratic time.
  if (needle.size > kWindow) [[unlikely]] {
    for (; (at = static_cast<const char*>(memmem(at, end - at, needle.data, size))); at += size) {
      if (!visit(at)) return false;
    }
    return true;
  }
  const Lanes first = Lanes{} + static_cast<signed char>(needle.data[0]);
  const Lanes last = Lanes{} + static_cast<signed char>(needle.data[size - 1]);
  do {
    // Text shorter than the needle has no candidates; it needs no branch of its own.
    const ptrdiff_t to_last = std::min(size - 1, end - at);
    uint32_t candidates = window_bits(at, [=](Lanes bytes) { return bytes == first; }) &
                          window_bits(at + to_last, [=](Lanes bytes) { return bytes == last; }) &
                          first_bits(end - at - to_last);
    ptrdiff_t next = kWindow;
    while (candidates != 0) {
      const int offset = std::countr_zero(candidates);
      candidates &= candidates - 1;
      if (size > 2 && !has_bytes(at + offset, needle)) continue;
      if (!visit(at + offset)) return false;
      if (size == 1) continue;
      candidates &= ~first_bits(offset + size);
      next = std::max(next, offset + size);
    }
    at += std::min(next, end - at);
  } while (end - at >= size);
  return true;
}

// The first of them, or null.
[[gnu::always_inline]] inline const char* find_literal(const char* at, const char* end,
                                                       Text needle) {
  const char* first = nullptr;
  for_each_occurrence(at, end, needle, [&](const char* found) {
    first = found;
    return false;
  });
  return first;
}

// Overwrites up to a window past the end of the copy. Returns that end.
inline char* put_text(char* out, Text text) {
  copy_padded(out, text);
  return out + text.size;
}

// The same, in rounds of some windows. A text that fits in one round takes no branch on its size.
template <size_t Windows>
char* put_windows(char* out, Text text) {
  size_t done = 0;
  do {
    for (size_t window = 0; window < Windows; ++window, done += kWindow) {
      const size_t at = window == 0 ? done : std::min(done, text.size);
      copy_padded(out + at, {text.data + at, kWindow});
    }
  } while (done < text.size);
  return out + text.size;
}

// Calls `body` with a constant number of windows that hold most texts of this mean size.
template <class Body>
auto with_windows(size_t mean_size, Body body) {
  if (mean_size <= 14) return body(std::integral_constant<size_t, 1>());
  if (mean_size <= 40) return body(std::integral_constant<size_t, 2>());
  return body(std::integral_constant<size_t, 5>());
}

// A kernel's own constant, padded as the texts of a vector are.
class PaddedText {
 public:
  PaddedText() : PaddedText("") {}
  explicit PaddedText(std::string text) : bytes_(std::move(text)) { bytes_.append(kPadding, '\0'); }
  Text text() const { return {bytes_.data(), bytes_.size() - kPadding}; }

 private:
  std::string bytes_;
};

}  // namespace isoplan::native
