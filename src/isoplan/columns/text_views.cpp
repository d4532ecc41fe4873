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
#endif

}  // namespace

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
