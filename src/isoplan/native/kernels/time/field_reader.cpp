#include "isoplan/native/kernels/time/field_reader.h"

#include "isoplan/columns/bits.h"
#include "isoplan/columns/simd.h"
#include "isoplan/native/kernels/time/time_cursor.h"
#include "isoplan/types/digit_words.h"
#include "isoplan/types/parse.h"

namespace isoplan::native {
namespace {

using Code = TimeField::Code;

constexpr uint64_t kLowerCase = kEachByte * 0x20;

// What one step makes of a word: the bytes that it takes, the field's number so far, and other than
// zero if it leaves the field to a TimeCursor.
struct Taken {
  uint64_t size;
  uint64_t number;
  uint64_t doubts;
};

uint64_t flag(bool condition) { return condition ? 1 : 0; }
uint64_t first_byte(uint64_t word) { return word & 0xFF; }

uint64_t leading_digits(uint64_t word, uint64_t most) {
  return std::min(bytes_before(other_than_digits(word ^ kZeros)), most);
}

// From `least` to `most` digits, which is at most 4.
auto number_step(uint64_t least, uint64_t most) {
  return [=](uint64_t word, uint64_t) {
    const uint64_t size = leading_digits(word, most);
    const uint64_t pairs = digit_pairs((word ^ kZeros) << 8 * (4 - size) & UINT32_MAX);
    return Taken{size, (pairs & 0xFF) * 100 + (pairs >> 16), flag(size < least)};
  };
}

// The first three letters of some names, or the two of "am" and "pm".
template <const auto& kNames>
Taken abbreviation_step(uint64_t word, uint64_t) {
  constexpr size_t kLetters = std::min<size_t>(kNames[0].size(), 3);
  const uint64_t letters = first_bytes_of(word | kLowerCase, kLetters);
  const uint64_t number = [letters]<size_t... Index>(std::index_sequence<Index...>) {
    constexpr uint64_t kKeys[] = {first_bytes_of(word_of(kNames[Index]) | kLowerCase, kLetters)...};
    return ((letters == kKeys[Index] ? Index + 1 : 0) | ...);
  }(std::make_index_sequence<std::size(kNames)>());
  return {kLetters, number, flag(number == 0)};
}

// The rest of the name, if all of it is there.
template <const auto& kNames>
Taken name_ending_step(uint64_t word, uint64_t number) {
  const uint64_t ending = [number]<size_t... Index>(std::index_sequence<Index...>) {
    constexpr uint64_t kEndings[] = {word_of(kNames[Index].substr(3)) << 8 |
                                     (kNames[Index].size() - 3)...};
    return ((number == Index + 1 ? kEndings[Index] : 0) | ...);
  }(std::make_index_sequence<std::size(kNames)>());
  const uint64_t size = first_byte(ending);
  return {first_bytes_of(word | kLowerCase, size) == ending >> 8 ? size : 0, number, 0};
}

}  // namespace

FieldReader::FieldReader(const Text* texts, size_t rows, const Bool* wanted, Arena& arena)
    : rows_(rows),
      arena_(arena),
      texts_(texts),
      positions_(arena.filled<uint64_t>(rows, 0)),
      faults_(arena.allocate<uint64_t>(rows)),
      words_(arena.allocate<uint64_t>(rows)),
      taken_(arena.allocate<uint64_t>(rows)),
      doubts_(arena.allocate<uint64_t>(rows)) {
  for_each_row(rows, [=, faults = faults_](size_t row) { faults[row] = wanted[row] ^ 1; });
  bool any_blank = false;
  for (const auto [data, size] : std::span(texts, rows)) {
    const auto lowest = std::min<uint8_t>(data[0], data[size - flag(size > 0)]);
    any_blank |= (lowest <= ' ') & (size > 0);
  }
  if (!any_blank) return;
  Text* stripped = arena.allocate<Text>(rows);
  for (size_t row = 0; row < rows; ++row) {
    const std::string_view text = strip_blanks(texts[row].view());
    stripped[row] = text.empty() ? kEmptyText : Text::of(text);
  }
  texts_ = stripped;
}

void FieldReader::load_words() {
  uint64_t* __restrict words = words_;
  const Text* texts = texts_;
  const uint64_t* positions = positions_;
  const size_t rows = rows_;
#pragma GCC unroll 4
  for (size_t row = 0; row < rows; ++row) {
    words[row] = load_word(texts[row].data + std::min(positions[row], texts[row].size));
  }
  for_each_row(rows, [=](size_t row) {
    const uint64_t left = std::max(texts[row].size, positions[row]) - positions[row];
    words[row] = first_bytes_of(words[row], std::min<uint64_t>(left, 8));
  });
  loaded_ = 8;
}

// `Taken step(word, number so far)` looks at up to `seen` bytes, and takes up to `longest`.
template <class Step>
void FieldReader::take(size_t seen, size_t longest, Step step) {
  if (loaded_ < seen) load_words();
  const uint64_t kept = is_first_step_ ? 0 : UINT64_MAX;
  any_doubts_ |=
      vectorized([=, rows = rows_, words = words_, positions = positions_, taken = taken_,
                  numbers = numbers_, doubts = doubts_, faults = faults_] {
        uint64_t any = 0;
        ISOPLAN_INDEPENDENT_ROWS
        for (size_t row = 0; row < rows; ++row) {
          const Taken result = step(words[row], numbers[row] & kept);
          words[row] = words[row] >> 4 * result.size >> 4 * result.size;
          positions[row] += result.size;
          taken[row] = (taken[row] & kept) + result.size;
          numbers[row] = result.number;
          doubts[row] = (doubts[row] & kept) | result.doubts;
          any |= faults[row] == 0 ? result.doubts : 0;
        }
        return any != 0;
      });
  loaded_ -= longest;
  is_first_step_ = false;
}

void FieldReader::take_literal(std::string_view text) {
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = std::min<size_t>(text.size(), 7);
    // A blank also takes those that follow it.
    const uint64_t blank = flag(size == text.size() && is_blank(text.back()));
    take(size + blank, size, [=, expected = word_of(text)](uint64_t word, uint64_t) {
      const uint64_t more_blanks = blank & flag(first_byte(word >> 8 * size) <= ' ');
      return Taken{size, 0, first_bytes_of(word ^ expected, size) | more_blanks};
    });
  }
}

void FieldReader::take_fraction(const TimeField& field) {
  // Without its point, an optional fraction has no digits. The number says whether it has one.
  const uint64_t needs_point = flag(!field.text.empty());
  take(1, 1, [=, required = flag(field.width > 0)](uint64_t word, uint64_t) {
    const uint64_t missing = needs_point & flag(first_byte(word) != '.');
    return Taken{needs_point ^ missing, missing ^ 1, missing & required};
  });
  const uint64_t least = std::clamp(field.width, 1, 8);
  const uint64_t most = field.width == 0 ? 8 : least;
  take(most, most, [=](uint64_t word, uint64_t present) {
    const uint64_t size = leading_digits(word, most * present);
    const uint64_t nanos = value_of_digits(first_bytes_of(word ^ kZeros, size)) * 10;
    return Taken{size, nanos, flag(size < least) & present};
  });
  if (most < 8) return;
  // A digit here is the ninth, unless the fraction was left out. Then it has no value yet.
  take(1, 1, [required = flag(field.width == 9)](uint64_t word, uint64_t nanos) {
    const uint64_t digit = flag(first_byte(word) - '0' < 10);
    return Taken{digit, nanos + (digit == 0 ? 0 : first_byte(word) - '0'),
                 (required & ~digit) | (digit & flag(nanos == 0))};
  });
}

// Z, +0130 or +01:30.
void FieldReader::take_offset() {
  take(7, 6, [](uint64_t word, uint64_t) {
    const uint64_t sign = first_byte(word);
    const uint64_t colon = flag(first_byte(word >> 24) == ':');
    const uint64_t rest = word >> 8 * (3 + colon);
    const uint64_t digits = ((word >> 8 & 0xFFFF) | (rest & 0xFFFF) << 16) ^ (kZeros >> 32);
    const uint64_t hours = first_byte(digit_pairs(digits));
    const uint64_t minutes = digit_pairs(digits) >> 16;
    const uint64_t seconds = hours * 3'600 + minutes * 60;
    const uint64_t has_seconds = flag(first_byte(rest >> 16) - '0' <= ':' - '0');
    const uint64_t doubts = other_than_digits(digits) | flag(hours >= 24) | flag(minutes >= 60) |
                            has_seconds | (flag(sign != '+') & flag(sign != '-'));
    const uint64_t offset = sign == 'Z' ? 0 : UINT64_MAX;
    return Taken{((4 + colon) & offset) + 1, (sign == '-' ? -seconds : seconds) & offset,
                 doubts & offset};
  });
}

void FieldReader::take_usual(const TimeField& field, bool packed) {
  const auto take_name = [&]<const auto & kNames>() {
    take(3, 3,
         [](uint64_t word, uint64_t number) { return abbreviation_step<kNames>(word, number); });
    take(6, 6,
         [](uint64_t word, uint64_t number) { return name_ending_step<kNames>(word, number); });
  };
  const auto width = static_cast<size_t>(field.width);
  switch (field.code) {
    case Code::Literal:
      return take_literal(field.text);
    case Code::MonthName:
      return take_name.operator()<kMonthNames>();
    case Code::WeekdayName:
      return take_name.operator()<kWeekdayNames>();
    case Code::Meridiem:
      return take(2, 2,
                  [](uint64_t word, uint64_t) { return abbreviation_step<kMeridiems>(word, 0); });
    case Code::Fraction:
      return take_fraction(field);
    case Code::Offset:
      return take_offset();
    case Code::Epoch:
      return take(0, 0, [](uint64_t, uint64_t) { return Taken{0, 0, 1}; });
    default:
      const bool whole = packed || field.code == Code::Year || field.code == Code::IsoYear ||
                         field.code == Code::ShortYear;
      return take(width, width, number_step(whole ? width : 1, width));
  }
}

const int64_t* FieldReader::read(const TimeFormat& format, size_t index) {
  const TimeField& field = format.fields()[index];
  const bool packed = format.is_packed(index);
  numbers_ = arena_.allocate<uint64_t>(rows_);
  auto* numbers = reinterpret_cast<int64_t*>(numbers_);
  is_first_step_ = true;
  any_doubts_ = false;
  take_usual(field, packed);
  if (!any_doubts_) return numbers;
  for (size_t row = 0; row < rows_; ++row) {
    if (doubts_[row] == 0 || faults_[row] != 0) continue;
    const uint64_t start = positions_[row] - taken_[row];
    TimeCursor cursor(texts_[row], std::min(start, texts_[row].size));
    numbers[row] = 0;
    faults_[row] = flag(!cursor.read(field, packed, numbers[row]) || start > texts_[row].size);
    positions_[row] = cursor.position();
  }
  loaded_ = 0;
  return numbers;
}

uint64_t* FieldReader::finish() {
  for_each_row(rows_, [faults = faults_, positions = positions_, texts = texts_](size_t row) {
    faults[row] |= positions[row] ^ texts[row].size;
  });
  return faults_;
}

}  // namespace isoplan::native
