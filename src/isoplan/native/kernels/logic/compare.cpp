#include "isoplan/native/kernels/logic/compare.h"

#include <bit>
#include <cmath>

#include "isoplan/columns/intrinsics.h"
#include "isoplan/native/kernels/row_loop.h"

namespace isoplan::native {
namespace {

// How many of the first 16 bytes agree, those past the texts' ends included.
inline size_t common_start(Text a, Text b) {
  const uint64_t first = load_word(a.data) ^ load_word(b.data);
  const uint64_t second = load_word(a.data + 8) ^ load_word(b.data + 8);
  return (std::countr_zero(first) + (std::countr_zero(second) & -static_cast<int>(first == 0))) / 8;
}

template <class T>
[[gnu::always_inline]] inline bool is_equal(T a, T b) {
  if constexpr (std::is_same_v<T, Text>) {
    if (a.size > kTwoWords) return a.view() == b.view();
    return (a.size == b.size) & (common_start(a, b) >= a.size);
  } else if constexpr (std::is_same_v<T, Word128>) {
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return a == b || (std::isnan(a) && std::isnan(b));
  } else {
    return a == b;
  }
}

template <class T>
[[gnu::always_inline]] inline bool is_less(T a, T b) {
  if constexpr (std::is_same_v<T, Text>) {
    const size_t shorter = std::min(a.size, b.size);
    const size_t same = common_start(a, b);
    if (std::min(shorter, same + 1) > kTwoWords) return a.view() < b.view();
    const bool by_byte = static_cast<uint8_t>(a.data[same]) < static_cast<uint8_t>(b.data[same]);
    return ((same < shorter) & by_byte) | ((same >= shorter) & (a.size < b.size));
  } else if constexpr (std::is_same_v<T, Word128>) {
    return (static_cast<int64_t>(a.high) < static_cast<int64_t>(b.high)) |
           ((a.high == b.high) & (a.low < b.low));
  } else if constexpr (std::is_floating_point_v<T>) {
    return !(a >= b) && !std::isnan(a);
  } else {
    return a < b;
  }
}

// Vector instructions take a decimal by its halves.
template <class T>
using Compared = std::conditional_t<std::is_same_v<T, Int128>, Word128, T>;

template <class T, bool (*Test)(T, T)>
const Bool* test_rows(const Vector& left, const Vector& right, size_t rows, Arena& arena,
                      Bool negate) {
  Bool* out = arena.allocate<Bool>(rows);
  const auto body = [=](size_t row, const T& a, const T& b) {
    out[row] = static_cast<Bool>(Test(a, b)) ^ negate;
    return uint64_t{0};
  };
  over_rows(rows, body, Entries<T>(left), Entries<T>(right));
  return out;
}

struct ShortText {
  uint64_t size;
  uint64_t low;
  uint64_t high;
  uint64_t low_mask;
  uint64_t high_mask;
};

#ifdef ISOPLAN_X86
// Returns how many rows it did.
[[ISOPLAN_AVX512]] size_t match_lanes(const Text* texts, ShortText pattern, size_t rows,
                                      bool negate, Bool* out) {
  const unsigned flipped = negate ? 0xFF : 0;
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    const TextLanes text(texts + row);
    const Lanes difference = ((text.low & pattern.low_mask) ^ pattern.low) |
                             ((text.high & pattern.high_mask) ^ pattern.high) |
                             (text.size ^ pattern.size);
    const uint64_t matches = _pdep_u64(lanes_below(difference, 1) ^ flipped, 0x0101010101010101);
    std::memcpy(out + row, &matches, sizeof matches);
  }
  return row;
}
#endif

bool same_nested(const Nested& a, const Nested& b, const Type& type) {
  if (type.is(TypeId::Struct)) {
    for (size_t m = 0; m < type.children().size(); ++m) {
      if (!same_entry(a.vectors[m], a.start, b.vectors[m], b.start, type.children()[m].type)) {
        return false;
      }
    }
    return true;
  }
  if (a.size != b.size) return false;
  // A map's entries may be in any order. The search starts at the same place, where most are.
  const size_t places = type.is(TypeId::Map) ? a.size : 1;
  for (size_t i = 0; i < a.size; ++i) {
    bool found = false;
    for (size_t k = 0; k < places && !found; ++k) {
      found = same_entry(*a.vectors, a.start + i, *b.vectors, b.start + (i + k) % a.size,
                         type.element());
    }
    if (!found) return false;
  }
  return true;
}

}  // namespace

bool same_entry(const Vector& a, size_t i, const Vector& b, size_t j, const Type& type) {
  if (!a.is_valid(i) || !b.is_valid(j)) return a.is_valid(i) == b.is_valid(j);
  if (type.is_nested()) return same_nested(a.as<Nested>()[i], b.as<Nested>()[j], type);
  return visit_entry_type(type,
                          [&]<class T>(Tag<T>) { return is_equal(a.as<T>()[i], b.as<T>()[j]); });
}

const Bool* equal_rows(const Vector& a, const Vector& b, const Type& type, size_t rows,
                       Arena& arena, bool negate) {
  if (type.is_nested()) {
    Bool* out = arena.allocate<Bool>(rows);
    for (size_t row = 0; row < rows; ++row) out[row] = same_entry(a, row, b, row, type) != negate;
    return out;
  }
  return visit_entry_type(type, [&]<class T>(Tag<T>) {
    if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(uint64_t)) {
      using Bits = std::make_unsigned_t<T>;
      return test_rows<Bits, is_equal<Bits>>(a, b, rows, arena, negate);
    } else {
      return test_rows<Compared<T>, is_equal<Compared<T>>>(a, b, rows, arena, negate);
    }
  });
}

const Bool* equal_to_short(const Text* texts, Text wanted, size_t rows, Arena& arena, bool negate) {
  Bool* __restrict out = arena.allocate<Bool>(rows);
  // Long texts differ in size, and so their bytes need not come from memory.
  constexpr size_t kSampledRows = 32;
  const size_t sampled = std::min(rows, kSampledRows);
  if (std::none_of(texts, texts + sampled, [=](Text text) { return text.size <= kTwoWords; })) {
    for (size_t row = 0; row < rows; ++row)
      out[row] = (texts[row].view() == wanted.view()) != negate;
    return out;
  }
  constexpr char kOnes[kPadding + 1] =
      "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
  const Text ones{kOnes, wanted.size};
  const ShortText pattern{wanted.size, text_word<0>(wanted), text_word<1>(wanted),
                          text_word<0>(ones), text_word<1>(ones)};
  size_t row = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) row = match_lanes(texts, pattern, rows, negate, out);
#endif
#pragma GCC unroll 4
  for (; row < rows; ++row) {
    const Text text = texts[row];
    const uint64_t difference = ((load_word(text.data) & pattern.low_mask) ^ pattern.low) |
                                ((load_word(text.data + 8) & pattern.high_mask) ^ pattern.high) |
                                (text.size ^ pattern.size);
    out[row] = static_cast<Bool>(difference == 0) ^ static_cast<Bool>(negate);
  }
  return out;
}

const Bool* less_rows(const Vector& a, const Vector& b, const Type& type, size_t rows, Arena& arena,
                      bool negate) {
  return visit_entry_type(type, [&]<class T>(Tag<T>) {
    return test_rows<Compared<T>, is_less<Compared<T>>>(a, b, rows, arena, negate);
  });
}

}  // namespace isoplan::native
