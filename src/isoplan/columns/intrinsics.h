#pragma once

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector.h"

// What loops that the compiler cannot vectorize have in common. Each has a plain twin.
#ifdef ISOPLAN_X86
#pragma GCC diagnostic push
// g++ 12 objects to the undefined registers in its own header.
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop

namespace isoplan {

using Lanes [[gnu::vector_size(64)]] = unsigned long long;  // Eight words.

// Unlike the operators, these give zero for 64 bits or more.
[[ISOPLAN_AVX512]] inline Lanes shifted_down(Lanes x, Lanes bits) {
  return Lanes(_mm512_srlv_epi64(__m512i(x), __m512i(bits)));
}
[[ISOPLAN_AVX512]] inline Lanes shifted_up(Lanes x, Lanes bits) {
  return Lanes(_mm512_sllv_epi64(__m512i(x), __m512i(bits)));
}

// Of the low 32 bits of each.
[[ISOPLAN_AVX512]] inline Lanes halves_product(Lanes a, Lanes b) {
  return Lanes(_mm512_mul_epu32(__m512i(a), __m512i(b)));
}

[[ISOPLAN_AVX512]] inline Lanes bytes_reversed(Lanes x) {
  const __m128i order = _mm_set_epi64x(0x08090A0B0C0D0E0F, 0x0001020304050607);
  return Lanes(_mm512_shuffle_epi8(__m512i(x), _mm512_broadcast_i32x4(order)));
}

// A bit for each lane.
[[ISOPLAN_AVX512]] inline unsigned lanes_below(Lanes x, uint64_t bound) {
  return _mm512_cmplt_epu64_mask(__m512i(x), __m512i(Lanes{} + bound));
}

// Ones for the first `count` of 64.
[[ISOPLAN_AVX512]] inline uint64_t first_bits(size_t count) {
  return _bzhi_u64(UINT64_MAX, static_cast<unsigned>(std::min<size_t>(count, 64)));
}

// A bit for each of the next 64 rows of a mask, of which `left` exist.
[[ISOPLAN_AVX512]] inline uint64_t mask_bits(const Bool* mask, size_t left) {
  const __m512i bytes = _mm512_maskz_loadu_epi8(first_bits(left), mask);
  return _mm512_test_epi8_mask(bytes, bytes);
}

// The first 16 bytes of each of four texts, whatever their sizes.
[[ISOPLAN_AVX512]] inline __m512i text_starts(const Text* texts) {
  const auto start = [=](size_t i) { return reinterpret_cast<const __m128i*>(texts[i].data); };
  __m512i all = _mm512_castsi128_si512(_mm_loadu_si128(start(0)));
  all = _mm512_mask_broadcast_i32x4(all, 0x00F0, _mm_loadu_si128(start(1)));
  all = _mm512_mask_broadcast_i32x4(all, 0x0F00, _mm_loadu_si128(start(2)));
  return _mm512_mask_broadcast_i32x4(all, 0xF000, _mm_loadu_si128(start(3)));
}

// Eight texts, one in each lane. Bytes past a text's end are not cleared.
struct TextLanes {
  [[ISOPLAN_AVX512]] explicit TextLanes(const Text* texts) {
    const __m512i even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
    const __m512i odd = even + 1;
    const __m512i first = text_starts(texts);
    const __m512i second = text_starts(texts + 4);
    size = Lanes(
        _mm512_permutex2var_epi64(_mm512_loadu_si512(texts), odd, _mm512_loadu_si512(texts + 4)));
    low = Lanes(_mm512_permutex2var_epi64(first, even, second));
    high = Lanes(_mm512_permutex2var_epi64(first, odd, second));
  }

  Lanes size;
  Lanes low;   // Bytes 0 to 7.
  Lanes high;  // Bytes 8 to 15.
};

}  // namespace isoplan
#endif
