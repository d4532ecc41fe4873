#include "isoplan/columns/bits.h"

#include <array>

#include "isoplan/columns/intrinsics.h"

namespace isoplan {
namespace {

constexpr auto kUnpacked = [] {
  std::array<uint64_t, 256> words{};
  for (size_t byte = 0; byte < words.size(); ++byte) {
    for (size_t bit = 0; bit < 8; ++bit) words[byte] |= (byte >> bit & 1) << (8 * bit);
  }
  return words;
}();

#ifdef ISOPLAN_X86
// Each does whole words of 64 rows, and says how many bytes of bits that was.
[[ISOPLAN_AVX512]] size_t unpack_words(const uint8_t* bits, size_t bytes, uint64_t* out) {
  size_t done = 0;
  for (; done + 8 <= bytes; done += 8)
    _mm512_storeu_si512(out + done, _mm512_maskz_set1_epi8(load_word(bits + done), 1));
  return done;
}

[[ISOPLAN_AVX512]] size_t pack_words(const Bool* mask, size_t bytes, uint8_t* bits) {
  size_t done = 0;
  for (; done + 8 <= bytes; done += 8) {
    const uint64_t word = mask_bits(mask + 8 * done, 64);
    std::memcpy(bits + done, &word, sizeof word);
  }
  return done;
}
#endif

void pack_bytes(const Bool* mask, size_t bytes, uint8_t* bits) {
  size_t done = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) done = pack_words(mask, bytes, bits);
#endif
  for (; done < bytes; ++done) bits[done] = pack_eight(mask + 8 * done);
}

}  // namespace

const Bool* unpack_bits(const uint8_t* bits, int64_t start, size_t count, Arena& arena) {
  const size_t skipped = start % 8;
  const size_t bytes = count == 0 ? 0 : (skipped + count + 7) / 8;
  auto* words = arena.allocate<uint64_t>(bytes);
  size_t done = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) done = unpack_words(bits + start / 8, bytes, words);
#endif
  for (; done < bytes; ++done) words[done] = kUnpacked[bits[start / 8 + done]];
  return reinterpret_cast<const Bool*>(words) + skipped;
}

void pack_bits(const Bool* mask, size_t count, uint8_t* bits, size_t start) {
  const auto set = [&](size_t row) {
    const size_t bit = (start + row) % 8;
    uint8_t& byte = bits[(start + row) / 8];
    byte = (bit == 0 ? 0 : byte) | (mask ? mask[row] : 1) << bit;
  };
  size_t row = 0;
  for (; row < count && (start + row) % 8 != 0; ++row) set(row);
  const size_t bytes = (count - row) / 8;
  if (mask) {
    pack_bytes(mask + row, bytes, bits + (start + row) / 8);
  } else {
    std::fill_n(bits + (start + row) / 8, bytes, 0xFF);
  }
  for (row += 8 * bytes; row < count; ++row) set(row);
}

}  // namespace isoplan
