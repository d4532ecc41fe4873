#include "isoplan/native/kernels/text/marks.h"

#include "isoplan/columns/simd.h"
#include "isoplan/native/kernels/text/scan.h"

#ifdef ISOPLAN_X86
#include <immintrin.h>
#endif

namespace isoplan::native {

#ifdef ISOPLAN_X86
// A shuffle gives zero where its index has the top bit, so each byte reads one of a set's tables.
struct NibbleLookup {
  static constexpr auto kPowersOfTwo = static_cast<int64_t>(0x8040'2010'0804'0201);

  static __m128i table(const ByteSet& set, size_t half) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(set.by_nibble_[half].data()));
  }

  [[ISOPLAN_AVX2]] static uint32_t members(const ByteSet& set, const char* at) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
    const __m256i rows = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table(set, 0)), bytes) |
                         _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table(set, 1)),
                                             bytes ^ _mm256_set1_epi8(-0x80));
    const __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x(kPowersOfTwo),
                                            _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(15));
    return static_cast<uint32_t>(_mm256_movemask_epi8(_mm256_cmpeq_epi8(rows & bit, bit)));
  }

  [[ISOPLAN_AVX2]] static const char* find(const ByteSet& set, const char* at, const char* end) {
    for (;; at += kWindow) {
      const size_t skipped = std::min<size_t>(_tzcnt_u32(members(set, at)), end - at);
      if (skipped < kWindow) return at + skipped;
    }
  }

  [[ISOPLAN_AVX2]] static void mark_avx2(const ByteSet& set, const char* at, size_t words,
                                         Marks* __restrict out) {
    for (size_t i = 0; i < words; ++i, at += 64) {
      out[i] = members(set, at) | Marks{members(set, at + 32)} << 32;
    }
  }

  [[ISOPLAN_AVX512]] static void mark_avx512(const ByteSet& set, const char* at, size_t words,
                                             Marks* out) {
    const __m512i ascii_rows = _mm512_maskz_broadcast_i32x4(0xFFFF, table(set, 0));
    const __m512i other_rows = _mm512_maskz_broadcast_i32x4(0xFFFF, table(set, 1));
#pragma GCC unroll 2
    for (size_t i = 0; i < words; ++i, at += 64) {
      const __m512i bytes = _mm512_loadu_si512(at);
      const __m512i rows = _mm512_shuffle_epi8(ascii_rows, bytes) |
                           _mm512_shuffle_epi8(other_rows, bytes ^ _mm512_set1_epi8(-0x80));
      const __m512i bit = _mm512_shuffle_epi8(_mm512_set1_epi64(kPowersOfTwo),
                                              _mm512_srli_epi16(bytes, 4) & _mm512_set1_epi8(15));
      out[i] = _mm512_test_epi8_mask(rows, bit);
    }
  }
};

namespace {

[[ISOPLAN_AVX512]] void mark_byte_avx512(const char* at, size_t words, char wanted, Marks* out) {
#pragma GCC unroll 4
  for (size_t i = 0; i < words; ++i, at += 64) {
    out[i] = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(at), _mm512_set1_epi8(wanted));
  }
}

// For each eight marks, the places of those that are set, a byte each.
constexpr auto kMarkedPlaces = [] {
  std::array<uint64_t, 256> places{};
  for (unsigned marks = 1; marks < places.size(); ++marks) {
    places[marks] = places[marks & (marks - 1)] << 8 | std::countr_zero(marks);
  }
  return places;
}();

[[ISOPLAN_AVX2]] void copy_marked_avx2(const char* at, size_t words, const Marks* kept,
                                       const Marks* replaced, char substitute, char* out) {
  const auto* keep = reinterpret_cast<const uint8_t*>(kept);
  const auto* replace = reinterpret_cast<const uint8_t*>(replaced);
  const __m128i powers = _mm_set1_epi64x(NibbleLookup::kPowersOfTwo);
#pragma GCC unroll 8
  for (size_t i = 0; i < 8 * words; ++i, at += 8) {
    const __m128i chosen =
        _mm_cmpeq_epi8(_mm_set1_epi8(static_cast<char>(replace[i])) & powers, powers);
    const __m128i bytes = _mm_blendv_epi8(_mm_loadu_si64(at), _mm_set1_epi8(substitute), chosen);
    const unsigned marks = keep[i];
    _mm_storeu_si64(out, _mm_shuffle_epi8(bytes, _mm_loadu_si64(&kMarkedPlaces[marks])));
    out += std::popcount(marks);
  }
}

}  // namespace
#endif

void mark_byte(const char* bytes, size_t words, char wanted, Marks* out) {
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) return mark_byte_avx512(bytes, words, wanted, out);
#endif
  const auto equal = [wanted](Lanes lanes) { return lanes == static_cast<signed char>(wanted); };
  for (size_t i = 0; i < words; ++i, bytes += 64) {
    out[i] = window_bits(bytes, equal) | Marks{window_bits(bytes + 32, equal)} << 32;
  }
}

ByteSet::ByteSet(const Bits& bits) {
  for (size_t byte = 0; byte < bits.size(); ++byte) {
    if (!bits[byte]) continue;
    members_[byte] = true;
    by_nibble_[byte >> 7][byte & 15] |= 1U << (byte >> 4 & 7);
  }
}

const char* ByteSet::find(const char* at, const char* end) const {
#ifdef ISOPLAN_X86
  if (kCpuLevel >= CpuLevel::Avx2) return NibbleLookup::find(*this, at, end);
#endif
  while (at < end && !contains(*at)) ++at;
  return at;
}

void ByteSet::mark(const char* bytes, size_t words, Marks* out) const {
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) return NibbleLookup::mark_avx512(*this, bytes, words, out);
  if (kCpuLevel == CpuLevel::Avx2) return NibbleLookup::mark_avx2(*this, bytes, words, out);
#endif
  for (size_t i = 0; i < words; ++i, bytes += 64) {
    Bool members[64];
    std::transform(bytes, bytes + 64, members, [this](char byte) { return contains(byte); });
    out[i] = 0;
    for (int eight = 0; eight < 64; eight += 8)
      out[i] |= Marks{pack_eight(members + eight)} << eight;
  }
}

void copy_marked(const char* bytes, size_t words, const Marks* kept, const Marks* replaced,
                 char substitute, char* out) {
#ifdef ISOPLAN_X86
  if (kCpuLevel >= CpuLevel::Avx2) {
    return copy_marked_avx2(bytes, words, kept, replaced, substitute, out);
  }
#endif
  for (size_t at = 0; at < 64 * words; ++at) {
    *out = is_marked(replaced, at) ? substitute : bytes[at];
    out += static_cast<int>(is_marked(kept, at));
  }
}

}  // namespace isoplan::native
