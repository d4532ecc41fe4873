#include "isoplan/columns/selection.h"

#include <bit>
#include <cstring>
#include <span>

#include "isoplan/columns/intrinsics.h"

namespace isoplan {
namespace {

// With fewer rows selected than one in this many, visiting only those is quicker.
constexpr size_t kSparse = 8;

template <class T>
void take(const T* __restrict entries, const RowIndex* __restrict rows, size_t count,
          T* __restrict out) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) out[i] = entries[rows[i]];
}

#ifdef ISOPLAN_X86
template <class T>
constexpr size_t kLanes = 64 / std::max<size_t>(sizeof(T), 4);

// Moves the entries of one register's worth of rows. It touches no byte of any other.
template <class T>
[[ISOPLAN_AVX512]] void compress_lanes(const T* in, unsigned kept, int count, T* out) {
  const unsigned filled = (1U << count) - 1;
  if constexpr (sizeof(T) == 1) {
    const __m512i wide = _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(kept, in));
    _mm_mask_storeu_epi8(out, filled,
                         _mm512_cvtepi32_epi8(_mm512_maskz_compress_epi32(kept, wide)));
  } else if constexpr (sizeof(T) == 4) {
    _mm512_mask_storeu_epi32(out, filled,
                             _mm512_maskz_compress_epi32(kept, _mm512_maskz_loadu_epi32(kept, in)));
  } else {
    const unsigned words = sizeof(T) == 8 ? kept : _pdep_u32(kept, 0x55) * 3;
    _mm512_mask_storeu_epi64(
        out, (1U << count * (sizeof(T) / 8)) - 1,
        _mm512_maskz_compress_epi64(words, _mm512_maskz_loadu_epi64(words, in)));
  }
}

template <class T>
[[ISOPLAN_AVX512]] void compress(const T* entries, const Bool* mask, size_t among, T* out) {
  for (size_t start = 0; start < among; start += 64) {
    const uint64_t bits = mask_bits(mask + start, among - start);
#pragma GCC unroll 16
    for (size_t lane = 0; lane < 64; lane += kLanes<T>) {
      const auto kept = static_cast<unsigned>(bits >> lane & ((1U << kLanes<T>)-1));
      compress_lanes(entries + start + lane, kept, std::popcount(kept), out);
      out += std::popcount(kept);
    }
  }
}

// For a dictionary that fits two registers. Returns how many rows it did.
template <class T>
[[ISOPLAN_AVX512]] size_t permute(const T* entries, size_t size, const RowIndex* codes,
                                  size_t count, T* out) {
  const auto* bytes = reinterpret_cast<const char*>(entries);
  const size_t total = size * sizeof(T);
  const __m512i first = _mm512_maskz_loadu_epi8(first_bits(total), bytes);
  const __m512i second =
      total > 64 ? _mm512_maskz_loadu_epi8(first_bits(total - 64), bytes + 64) : first;
  size_t row = 0;
  for (; row + kLanes<T> <= count; row += kLanes<T>) {
    if constexpr (sizeof(T) == 1) {
      const __m128i places = _mm512_cvtepi32_epi8(_mm512_loadu_si512(codes + row));
      _mm_storeu_epi8(out + row, _mm_shuffle_epi8(_mm512_castsi512_si128(first), places));
    } else if constexpr (sizeof(T) == 4) {
      _mm512_storeu_si512(
          out + row, _mm512_permutex2var_epi32(first, _mm512_loadu_si512(codes + row), second));
    } else {
      __m512i places;
      if constexpr (sizeof(T) == 8) {
        places = _mm512_cvtepu32_epi64(_mm256_loadu_epi32(codes + row));
      } else {
        const __m512i pairs = _mm512_setr_epi64(0, 0, 1, 1, 2, 2, 3, 3);
        const __m512i wide = _mm512_cvtepu32_epi64(_mm256_maskz_loadu_epi32(0xF, codes + row));
        places =
            2 * _mm512_permutexvar_epi64(pairs, wide) + _mm512_setr_epi64(0, 1, 0, 1, 0, 1, 0, 1);
      }
      _mm512_storeu_si512(out + row, _mm512_permutex2var_epi64(first, places, second));
    }
  }
  return row;
}
#endif

bool pays_to_mask(size_t count, size_t among) {
  return kCpuLevel == CpuLevel::Avx512 && count * kSparse >= among;
}

}  // namespace

void copy_selected(const void* entries, size_t width, const Selection& selection, void* out) {
  if (selection.count == 0) return;
  if (!selection.rows) return static_cast<void>(std::memcpy(out, entries, selection.count * width));
  visit_entry_width(width, [&]<class T>(Tag<T>) {
#ifdef ISOPLAN_X86
    if constexpr (sizeof(T) != 2) {
      if (selection.mask && pays_to_mask(selection.count, selection.among)) {
        return compress(static_cast<const T*>(entries), selection.mask, selection.among,
                        static_cast<T*>(out));
      }
    }
#endif
    take(static_cast<const T*>(entries), selection.rows, selection.count, static_cast<T*>(out));
  });
}

void copy_decoded(const void* entries, size_t width, size_t size, const RowIndex* codes,
                  size_t count, void* out) {
  visit_entry_width(width, [&]<class T>(Tag<T>) {
    const auto* from = static_cast<const T*>(entries);
    auto* to = static_cast<T*>(out);
    size_t done = 0;
#ifdef ISOPLAN_X86
    if constexpr (sizeof(T) != 2) {
      // A vector that only lends its codes may not give their number.
      if (kCpuLevel == CpuLevel::Avx512 && size > 0 &&
          size <= (sizeof(T) == 1 ? 16 : 2 * kLanes<T>))
        done = permute(from, size, codes, count, to);
    }
#endif
    take(from, codes + done, count - done, to + done);
  });
}

Vector gather(const Vector& vector, const Type& type, const Selection& selection, Arena& arena) {
  if (!selection.rows) return vector;
  const auto selected = [&]<class T>(const T* entries, size_t width) {
    void* out = arena.allocate<char>(selection.count * width);
    copy_selected(entries, width, selection, out);
    return static_cast<const T*>(out);
  };
  if (!vector.is_flat())
    return {vector.values, vector.valid, selected(vector.codes, sizeof(RowIndex)), vector.entries};
  return {selected(vector.values, entry_width(type)),
          vector.valid ? selected(vector.valid, 1) : nullptr};
}

Selection compose(const Selection& outer, const Selection& inner, Arena& arena) {
  if (!outer.rows) return inner;
  if (!inner.rows) return outer;
  Selection both{gather({outer.rows}, TypeId::UInt32, inner, arena).as<RowIndex>(), inner.count};
  if (!outer.mask || !inner.mask || !pays_to_mask(both.count, outer.among)) return both;
  Bool* mask = arena.filled<Bool>(outer.among, 0);
#pragma GCC unroll 4
  for (const RowIndex row : std::span(both.rows, both.count)) mask[row] = 1;
  return {both.rows, both.count, mask, outer.among};
}

}  // namespace isoplan
