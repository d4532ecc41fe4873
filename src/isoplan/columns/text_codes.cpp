// XXH3 has a formula for each range of sizes. Taking one range at a time spares a mispredicted
// branch for every other row, and lets eight short texts share each instruction.
#include "isoplan/columns/text_codes.h"

#include <bit>

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/intrinsics.h"
#include "isoplan/columns/value_code.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan {
namespace {

class ByRange {
 public:
  ByRange(const Text* texts, size_t rows, uint64_t* out, Arena& arena)
      : texts_(texts),
        rows_(rows),
        out_(out),
        sizes_(arena.allocate<uint8_t>(rows)),
        in_range_(arena.allocate<Bool>(rows)),
        selected_(arena.allocate<RowIndex>(rows)) {
    for_each_row(rows, [=, sizes = sizes_](size_t i) {
      sizes[i] = static_cast<uint8_t>(std::min<size_t>(texts[i].size, UINT8_MAX));
    });
  }

  // Hashes the texts whose size is within the bounds, and says how many there were.
  template <size_t Least, size_t Most>
  size_t hash() const {
    for_each_row(rows_, [sizes = sizes_, in_range = in_range_](size_t i) {
      in_range[i] = static_cast<uint8_t>(sizes[i] - Least) <= Most - Least;
    });
    const Text* texts = texts_;
    uint64_t* out = out_;
    const std::span selected(selected_, select_true(in_range_, rows_, selected_));
    for (const RowIndex row : selected) {
      const Text text = texts[row];
      if constexpr (Most == UINT8_MAX) {
        out[row] = hash_bytes(text.view());
      } else {
        if (text.size < Least || text.size > Most) __builtin_unreachable();
        out[row] = XXH3_64bits(text.data, text.size);
      }
    }
    return selected.size();
  }

 private:
  const Text* texts_;
  size_t rows_;
  uint64_t* out_;
  uint8_t* sizes_;
  Bool* in_range_;
  RowIndex* selected_;
};

#ifdef ISOPLAN_X86
constexpr uint64_t kLowHalf = UINT32_MAX;

uint64_t secret_pair(size_t at) {
  return load_word(XXH3_kSecret + at) ^ load_word(XXH3_kSecret + at + 8);
}

// The two halves of each 128-bit product, xor-ed.
[[ISOPLAN_AVX512]] Lanes folded_product(Lanes a, Lanes b) {
  const Lanes lowest = halves_product(a, b);
  const Lanes inner = halves_product(a >> 32, b) + (lowest >> 32);
  const Lanes middle = halves_product(a, b >> 32) + (inner & kLowHalf);
  const Lanes high = halves_product(a >> 32, b >> 32) + (inner >> 32) + (middle >> 32);
  return high ^ (middle << 32 | (lowest & kLowHalf));
}

[[ISOPLAN_AVX512]] Lanes up_to_3_bytes(const TextLanes& text) {
  const Lanes middle = shifted_down(text.low, text.size >> 1 << 3) & 0xFF;
  const Lanes last = shifted_down(text.low, (text.size - 1) << 3) & 0xFF;
  const uint64_t secret = load_word(XXH3_kSecret);
  Lanes x = ((text.low & 0xFF) << 16 | middle << 24 | last | text.size << 8) ^
            ((secret ^ secret >> 32) & kLowHalf);
  x = text.size == 0 ? Lanes{} + secret_pair(56) : x;
  x = (x ^ x >> 33) * XXH_PRIME64_2;
  x = (x ^ x >> 29) * XXH_PRIME64_3;
  return x ^ x >> 32;
}

[[ISOPLAN_AVX512]] Lanes up_to_8_bytes(const TextLanes& text) {
  const Lanes last = shifted_down(text.low, (text.size - 4) << 3) & kLowHalf;
  Lanes x = (text.low << 32 | last) ^ secret_pair(8);
  x = (x ^ (x << 49 | x >> 15) ^ (x << 24 | x >> 40)) * PRIME_MX2;
  x = (x ^ ((x >> 35) + text.size)) * PRIME_MX2;
  return x ^ x >> 28;
}

// From the first eight bytes and the last eight.
[[ISOPLAN_AVX512]] Lanes up_to_16_bytes(Lanes first, Lanes last, Lanes size) {
  first ^= secret_pair(24);
  last ^= secret_pair(40);
  Lanes x = size + bytes_reversed(first) + last + folded_product(first, last);
  x = (x ^ x >> 37) * PRIME_MX1;
  return x ^ x >> 32;
}

[[ISOPLAN_AVX512]] Lanes up_to_16_bytes(const TextLanes& text) {
  const Lanes skipped = (text.size - 8) << 3;
  return up_to_16_bytes(
      text.low, shifted_down(text.low, skipped) | shifted_up(text.high, 64 - skipped), text.size);
}

// Returns how many it did.
[[ISOPLAN_AVX512]] size_t hash_decimals(const Int128* numbers, size_t rows, uint64_t* out) {
  const __m512i even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    const __m512i first = _mm512_loadu_si512(numbers + row);
    const __m512i second = _mm512_loadu_si512(numbers + row + 4);
    const Lanes codes = up_to_16_bytes(Lanes(_mm512_permutex2var_epi64(first, even, second)),
                                       Lanes(_mm512_permutex2var_epi64(first, even + 1, second)),
                                       Lanes{} + sizeof(Int128));
    std::memcpy(out + row, &codes, sizeof codes);
  }
  return row;
}

// Hashes the texts of at most 16 bytes, and says how many there were.
[[ISOPLAN_AVX512]] size_t hash_short_texts(const Text* texts, size_t rows, uint64_t* out) {
  size_t done = 0;
  // A formula is left out until a text needs it. From then on it stays, so that these branches
  // are predicted.
  unsigned seen_tiny = 0;
  unsigned seen_short = 0;
  unsigned seen_medium = 0;
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    const TextLanes text(texts + row);
    const unsigned tiny = lanes_below(text.size, 4);
    const unsigned within_8 = lanes_below(text.size, 9);
    const unsigned within_16 = lanes_below(text.size, 17);
    seen_tiny |= tiny;
    seen_short |= within_8 ^ tiny;
    seen_medium |= within_16 ^ within_8;
    Lanes codes = seen_medium != 0 ? up_to_16_bytes(text) : Lanes{};
    if (seen_short != 0) codes = text.size < 9 ? up_to_8_bytes(text) : codes;
    if (seen_tiny != 0) codes = text.size < 4 ? up_to_3_bytes(text) : codes;
    std::memcpy(out + row, &codes, sizeof codes);
    done += std::popcount(within_16);
  }
  for (; row < rows; ++row) {
    out[row] = hash_bytes(texts[row].view());
    done += static_cast<size_t>(texts[row].size <= 16);
  }
  return done;
}
#endif

}  // namespace

[[gnu::flatten]] void text_codes(const Text* texts, size_t rows, uint64_t* out, Arena& arena) {
  size_t done = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) done = hash_short_texts(texts, rows, out);
#endif
  if (done == rows) return;
  const Arena::Mark mark = arena.mark();
  const ByRange ranges(texts, rows, out, arena);
  if (kCpuLevel != CpuLevel::Avx512) {
    done += ranges.hash<4, 8>();
    if (done < rows) done += ranges.hash<9, 16>();
    if (done < rows) done += ranges.hash<0, 3>();
  }
  if (done < rows) done += ranges.hash<17, 32>();
  if (done < rows) done += ranges.hash<33, 64>();
  if (done < rows) ranges.hash<65, UINT8_MAX>();
  arena.rewind(mark);
}

void decimal_codes(const Int128* numbers, size_t rows, uint64_t* out) {
  size_t row = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) row = hash_decimals(numbers, rows, out);
#endif
  for (; row < rows; ++row) out[row] = XXH3_64bits(numbers + row, sizeof(Int128));
}

}  // namespace isoplan
