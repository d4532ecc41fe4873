#include "isoplan/columns/text_views.h"

#include <array>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/intrinsics.h"

namespace isoplan {
namespace {

// For each size of an inline text, the bits of its view that hold it.
constexpr auto kTextBits = [] {
  std::array<Word128, kInlineBytes + 1> masks{};
  for (size_t size = 0; size < masks.size(); ++size) {
    const UInt128 mask = ((UInt128{1} << 8 * size) - 1) << 32;
    masks[size] = {static_cast<uint64_t>(mask), static_cast<uint64_t>(mask >> 64)};
  }
  return masks;
}();

#ifdef ISOPLAN_X86
// Returns how many it did.
[[ISOPLAN_AVX512]] size_t write_fours(const Text* texts, size_t count, Word128* out) {
  const __m512i places =
      _mm512_broadcast_i32x4(_mm_setr_epi8(0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  size_t row = 0;
  for (; row + 4 <= count; row += 4) {
    const __m512i sizes = _mm512_shuffle_epi32(_mm512_loadu_si512(texts + row), _MM_PERM_CCCC);
    const __m512i held = _mm512_min_epu32(sizes, _mm512_set1_epi32(kInlineBytes));
    const __mmask64 inside = _mm512_cmplt_epu8_mask(places, _mm512_shuffle_epi8(held, __m512i{}));
    const __m512i bytes = _mm512_maskz_shuffle_epi8(inside, text_starts(texts + row), places);
    _mm512_storeu_si512(out + row, _mm512_mask_mov_epi32(bytes, 0x1111, sizes));
  }
  return row;
}

// Stops at the first eight that have a stray, and returns how many it did.
[[ISOPLAN_AVX512]] size_t read_eights(const Word128* views, const Bool* valid, size_t count,
                                      ViewBuffer buffer, Text* out) {
  const __m512i even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
  const __m512i first_four = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
  size_t row = 0;
  for (; row + 8 <= count; row += 8) {
    const __m512i first = _mm512_loadu_si512(views + row);
    const __m512i second = _mm512_loadu_si512(views + row + 4);
    const __mmask8 present = valid ? pack_eight(valid + row) : 0xFF;
    const Lanes size =
        Lanes(_mm512_maskz_permutex2var_epi64(present, first, even, second)) & UINT32_MAX;
    const auto place = Lanes(_mm512_permutex2var_epi64(first, even + 1, second));
    const unsigned at_home = lanes_below((place & UINT32_MAX) ^ buffer.index, 1) &
                             lanes_below((place >> 32) + size + kPadding, buffer.size + 1);
    if ((at_home | lanes_below(size, kInlineBytes + 1)) != 0xFF) break;
    const Lanes inside = Lanes(even << 3) + (reinterpret_cast<uint64_t>(views + row) + 4);
    const Lanes outside = (place >> 32) + reinterpret_cast<uint64_t>(buffer.data);
    const auto data = __m512i(size > kInlineBytes ? outside : inside);
    _mm512_storeu_si512(out + row, _mm512_permutex2var_epi64(data, first_four, __m512i(size)));
    _mm512_storeu_si512(out + row + 4,
                        _mm512_permutex2var_epi64(data, first_four + 4, __m512i(size)));
  }
  return row;
}
#endif

}  // namespace

size_t read_views(const Word128* views, const Bool* valid, size_t count, ViewBuffer buffer,
                  Text* out, RowIndex* strays) {
  size_t found = 0;
  for (size_t row = 0; row < count;) {
    size_t end = count;
#ifdef ISOPLAN_X86
    if (kCpuLevel == CpuLevel::Avx512) {
      row +=
          read_eights(views + row, valid ? valid + row : nullptr, count - row, buffer, out + row);
      end = std::min(row + 8, count);
    }
#endif
    for (; row < end; ++row) {
      const size_t size = static_cast<uint32_t>(views[row].low) * size_t{!valid || valid[row]};
      const size_t offset = views[row].high >> 32;
      const bool is_long = size > kInlineBytes;
      const bool is_stray = is_long & ((static_cast<uint32_t>(views[row].high) != buffer.index) |
                                       (offset + size + kPadding > buffer.size));
      const char* const places[] = {reinterpret_cast<const char*>(views + row) + 4,
                                    buffer.data + (is_long && !is_stray ? offset : 0)};
      out[row] = {places[is_long], size};
      strays[found] = static_cast<RowIndex>(row);
      found += static_cast<size_t>(is_stray);
    }
  }
  return found;
}

void write_inline_views(const Text* texts, size_t count, Word128* out) {
  size_t row = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) row = write_fours(texts, count, out);
#endif
  for (; row < count; ++row) {
    const Text text = texts[row];
    const Word128 mask = kTextBits[std::min(text.size, kInlineBytes)];
    out[row] = {text.size | (load_word(text.data) << 32 & mask.low),
                load_word(text.data + 4) & mask.high};
  }
}

}  // namespace isoplan
