// Each text is loaded as one to three words. All that follows is arithmetic on words, with neither
// branches nor tables, so the compiler handles a vector of rows at a time.
#include "isoplan/native/kernels/cast/plain_text.h"

#include <array>
#include <bit>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/simd.h"
#include "isoplan/native/kernels/numeric/pair.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/digit_words.h"

namespace isoplan::native {
namespace {

// For a number below 2^52. Only AVX-512 has an instruction for this.
double as_float(uint64_t number) {
  return std::bit_cast<double>(number | std::bit_cast<uint64_t>(0x1p52)) - 0x1p52;
}

// The number digits / power.
struct Plain {
  uint64_t digits;
  double power;  // Zero when there is no point.
  uint64_t faults;
};

// Reads the first `size` bytes of a word, which are at most 8.
template <bool Points>
Plain read_word(uint64_t word, uint64_t size) {
  const uint64_t half_shift = 32 - 4 * size;
  word = word << half_shift << half_shift;
  const uint64_t point = other_than_digits(word);
  if constexpr (!Points) return {value_of_digits(word), 0, point};
  const uint64_t at_point = (point << 8) - point;
  const uint64_t faults = (point & (point - 1)) | ((word ^ kEachByte * ('.' ^ '0')) & at_point);
  const uint64_t before = point == 0 ? 0 : point - 1;
  // A 1 in the place of the point, read as a number, is the power of ten to divide by.
  return {value_of_digits((word & before) << 8 | (word & ~(before | at_point))),
          as_float(value_of_digits(point)), faults};
}

// The longest that is read. With a point, its power of ten is still exact as a float.
template <size_t Words>
constexpr uint64_t kLongest = std::min<uint64_t>(8 * Words, 23);

// Word 0 is the last 8 bytes of a text, word 1 those before, and so on.
template <size_t Word>
uint64_t start_of_word(uint64_t size) {
  return size > 8 * (Word + 1) ? size - 8 * (Word + 1) : 0;
}

// Reads this word and those before it, as if the first byte had `sign` taken out.
template <bool Points, size_t Word, size_t Words>
Plain read_words(const std::array<uint64_t, Words>& words, uint64_t size, uint64_t sign) {
  const uint64_t start = start_of_word<Word>(size);
  const Plain tail = read_word<Points>(words[Word] ^ kZeros ^ (start == 0 ? sign : 0),
                                       size > 8 * Word ? size - 8 * Word - start : 0);
  if constexpr (Word + 1 == Words) {
    // Three words may hold more than 64 bits do.
    return {tail.digits, tail.power, tail.faults | (Word == 2 ? tail.digits >> 10 : 0)};
  } else {
    const Plain head = read_words<Points, Word + 1>(words, size, sign);
    const uint64_t two_points = head.power * tail.power == 0 ? 0 : 1;
    return {head.digits * (tail.power == 0 ? 100'000'000 : 10'000'000) + tail.digits,
            head.power * 1e8 + tail.power, head.faults | tail.faults | two_points};
  }
}

// The texts' first words and sizes.
struct Starts {
  const uint64_t* words;
  const uint64_t* sizes;
  uint64_t longest;
};

Starts load_starts(const Text* texts, size_t rows, Arena& arena) {
  auto* __restrict words = arena.allocate<uint64_t>(rows);
  auto* __restrict sizes = arena.allocate<uint64_t>(rows);
#pragma GCC unroll 4
  for (size_t row = 0; row < rows; ++row) {
    words[row] = load_word(texts[row].data);
    sizes[row] = texts[row].size;
  }
  const uint64_t longest = vectorized([=, all = sizes] {
    uint64_t most = 0;
    for (size_t row = 0; row < rows; ++row) most = std::max(most, all[row]);
    return most;
  });
  return {words, sizes, longest};
}

template <size_t Word, size_t Words>
const uint64_t* load_words(const Text* texts, const Starts& starts, size_t rows, Arena& arena) {
  if constexpr (Word + 1 == Words) return starts.words;
  auto* __restrict words = arena.allocate<uint64_t>(rows);
  for (size_t row = 0; row < rows; ++row) {
    words[row] = load_word(texts[row].data + start_of_word<Word>(texts[row].size));
  }
  return words;
}

// `uint64_t emit(row, plain, negative)` stores a result, and gives other than zero to decline it.
template <bool Points, class Emit, size_t... Word>
const Bool* read_numbers(std::index_sequence<Word...>, const Text* texts, const Starts& starts,
                         size_t rows, Arena& arena, Emit emit) {
  constexpr size_t kWords = sizeof...(Word);
  const std::array words{load_words<Word, kWords>(texts, starts, rows, arena)...};
  Bool* done = arena.allocate<Bool>(rows);
  for_each_row(rows, [=](size_t row) {
    const uint64_t size = starts.sizes[row] <= kLongest<kWords> ? starts.sizes[row] : 0;
    const uint64_t negative = (starts.words[row] & 0xFF) == '-' ? 1 : 0;
    const Plain plain =
        read_words<Points, 0>(std::array{words[Word][row]...}, size, -negative & ('-' ^ '0'));
    const uint64_t no_digits = size <= negative + (plain.power == 0 ? 0 : 1) ? 1 : 0;
    done[row] = (plain.faults | no_digits | emit(row, plain, negative)) == 0;
  });
  return done;
}

template <bool Points, class Emit>
const Bool* read_short_numbers(const Text* texts, const Starts& starts, size_t rows, Arena& arena,
                               Emit emit) {
  return starts.longest <= kLongest<1>
             ? read_numbers<Points>(std::make_index_sequence<1>(), texts, starts, rows, arena, emit)
             : read_numbers<Points>(std::make_index_sequence<2>(), texts, starts, rows, arena,
                                    emit);
}

double with_sign(double size, uint64_t negative) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(size) | negative << 63);
}

double divisor(const Plain& plain) { return plain.power == 0 ? 1 : plain.power; }

}  // namespace

const Bool* read_plain_floats(const Text* texts, size_t rows, double* out, Arena& arena) {
  const Starts starts = load_starts(texts, rows, arena);
  if (starts.longest <= kLongest<2>) {
    // Both numbers are exact as floats, so the division rounds once, as parsing does.
    return read_short_numbers<true>(
        texts, starts, rows, arena, [out](size_t row, Plain plain, uint64_t negative) {
          out[row] = with_sign(as_float(plain.digits) / divisor(plain), negative);
          return plain.digits >> 52;
        });
  }
  // A rough quotient is corrected by its remainder, unless the result is too near a tie to tell.
  return read_numbers<true>(
      std::make_index_sequence<3>(), texts, starts, rows, arena,
      [out](size_t row, Plain plain, uint64_t negative) {
        const Pair digits =
            normalized(as_float(plain.digits >> 32) * 0x1p32, as_float(plain.digits & UINT32_MAX));
        const double reciprocal = 1 / divisor(plain);
        const double rough = digits.high * reciprocal;
        const Pair back = exact_product(rough, divisor(plain));
        const double rest = ((digits.high - back.high) - back.low + digits.low) * reciprocal;
        const double margin = rough * 0x1p-90;
        out[row] = with_sign(rough + rest, negative);
        return uint64_t{rough + (rest - margin) == rough + (rest + margin) ? 0U : 1U};
      });
}

const Bool* read_plain_integers(const Text* texts, size_t rows, int64_t* out, Arena& arena) {
  return read_short_numbers<false>(
      texts, load_starts(texts, rows, arena), rows, arena,
      [out](size_t row, Plain plain, uint64_t negative) {
        out[row] = static_cast<int64_t>((plain.digits ^ -negative) + negative);
        return uint64_t{0};
      });
}

const Bool* read_plain_decimals(const Text* texts, size_t rows, const Type& decimal, int64_t* out,
                                Arena& arena) {
  if (decimal.scale() > 15) return arena.filled<Bool>(rows, 0);
  const auto unit = static_cast<double>(kPowersOfTen[decimal.scale()]);
  const auto limit = static_cast<double>(kPowersOfTen[std::min(decimal.precision(), 15)]);
  return read_short_numbers<true>(
      texts, load_starts(texts, rows, arena), rows, arena,
      [=](size_t row, Plain plain, uint64_t negative) {
        const double factor = unit / divisor(plain);
        const double unscaled = as_float(plain.digits) * factor;
        const uint64_t whole =
            std::bit_cast<uint64_t>(unscaled + 0x1p52) ^ std::bit_cast<uint64_t>(0x1p52);
        out[row] = static_cast<int64_t>((whole ^ -negative) + negative);
        return plain.digits >> 52 | (factor < 1 ? 1 : 0) | (unscaled < limit ? 0 : 1);
      });
}

const Bool* read_plain_dates(const Text* texts, size_t rows, int32_t* out, Arena& arena) {
  constexpr uint64_t kDashPlaces = 0xFF0000FF00000000;
  auto* __restrict words = arena.allocate<uint64_t>(rows);
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t start = load_word(texts[row].data);
    const uint64_t day = load_word(texts[row].data + 2) & 0xFFFF000000000000;
    const uint64_t misfit = ((start ^ kEachByte * '-') & kDashPlaces) | (texts[row].size ^ 10);
    words[row] = misfit != 0 ? 0 : (start & UINT32_MAX) | (start >> 8 & 0xFFFF00000000) | day;
  }
  Bool* done = arena.allocate<Bool>(rows);
  for_each_row(rows, [=](size_t row) {
    const uint64_t word = words[row] ^ kZeros;
    const uint64_t pairs = digit_pairs(word);
    const auto early = static_cast<int32_t>(pairs);
    const auto late = static_cast<int32_t>(pairs >> 32);
    const CivilDate date{(early & 0xFF) * 100 + (early >> 16), late & 0xFF, late >> 16};
    const uint64_t others = other_than_digits(word);
    out[row] = days_from_civil(date);
    done[row] = (static_cast<uint32_t>(others | others >> 32) == 0) & (date.month >= 1) &
                (date.month <= 12) & (date.day >= 1) &
                (date.day <= days_in_month(date.year, date.month));
  });
  return done;
}

const Bool* read_plain_datetimes(const Text* texts, size_t rows, int64_t* out, Arena& arena) {
  constexpr size_t kDateSize = 10;
  constexpr uint64_t kColonPlaces = 0x0000FF0000FF0000;
  auto* __restrict dates = arena.allocate<Text>(rows);
  auto* __restrict clocks = arena.allocate<uint64_t>(rows);
  for (size_t row = 0; row < rows; ++row) {
    const auto [data, size] = texts[row];
    const bool fits =
        (size == kDateSize + 9) & ((data[kDateSize] == ' ') | (data[kDateSize] == 'T'));
    dates[row] = {data, fits ? kDateSize : 0};
    clocks[row] = load_word(data + kDateSize + 1);
  }
  auto* days = arena.allocate<int32_t>(rows);
  const Bool* has_date = read_plain_dates(dates, rows, days, arena);
  Bool* done = arena.allocate<Bool>(rows);
  for_each_row(rows, [=, words = static_cast<const uint64_t*>(clocks)](size_t row) {
    const uint64_t digits = (words[row] ^ kZeros) & ~kColonPlaces;
    const uint64_t pairs = digits * 10 + (digits >> 8);
    const uint64_t hour = pairs & 0xFF;
    const uint64_t minute = pairs >> 24 & 0xFF;
    const uint64_t second = pairs >> 48 & 0xFF;
    const uint64_t faults =
        other_than_digits(digits) | ((words[row] ^ kEachByte * ':') & kColonPlaces);
    out[row] =
        days[row] * kSecondsPerDay + static_cast<int64_t>(hour * 3'600 + minute * 60 + second);
    done[row] = has_date[row] & (faults == 0) & (hour < 24) & (minute < 60) & (second < 60);
  });
  return done;
}

}  // namespace isoplan::native
