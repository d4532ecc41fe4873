#include <bit>
#include <cmath>

#include <arrow/util/utf8.h>

#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/kernels/cast/casts.h"
#include "isoplan/native/kernels/cast/shortest_digits.h"
#include "isoplan/native/kernels/text/text_assembler.h"
#include "isoplan/native/kernels/time/parts.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/print.h"

namespace isoplan::native {
namespace {

template <class In, class AsValue>
void print_rows(KernelCall& call, AsValue as_value) {
  const In* values = call.operand<In>(0);
  const Bool* valid = call.result.valid;
  Text* texts = call.allocate_result<Text>();
  char* start = call.arena.allocate<char>(call.rows * kMaxPrinted);
  for (size_t row = 0; row < call.rows; ++row) {
    char* end = !valid || valid[row] ? print(start, as_value(values[row])) : start;
    texts[row] = {start, static_cast<size_t>(end - start)};
    start = end;
  }
}

template <class T>
void print_as_they_are(KernelCall& call) {
  print_rows<T>(call, [](T value) { return value; });
}

using Piece = TextAssembler::Piece;

// Numbers that are written with a point and no exponent, in parts.
struct Pointed {
  Pointed(size_t rows, Arena& arena)
      : negative(arena.allocate<uint64_t>(rows)),
        whole(arena.allocate<int64_t>(rows)),
        places(arena.allocate<uint64_t>(rows)),
        later_places(arena.allocate<uint64_t>(rows)),
        usual(arena.allocate<Bool>(rows)) {}

  uint64_t* negative;
  int64_t* whole;
  uint64_t* places;        // The first eight after the point, as a number.
  uint64_t* later_places;  // The ten after those.
  Bool* usual;             // Other rows have zeros for parts, and are left to `print`.
};

// Writes at least `fewest` places, and then those up to the last that is not zero.
template <class PrintOther>
void print_pointed(KernelCall& call, const Pointed& parts, uint64_t fewest, bool has_later,
                   PrintOther print_other) {
  TextAssembler texts(call.rows, call.arena);
  texts.add(1, [=](size_t row) { return Piece::mark('-', parts.negative[row]); });
  texts.add_integers(parts.whole);
  if (fewest > 0) texts.add_text(".");
  const auto add_places = [&](const uint64_t* eight, const uint64_t* later, uint64_t least) {
    texts.add(8, [=](size_t row) {
      const uint64_t digits = spread_digits(eight[row]);
      const uint64_t size = later[row] != 0 ? 8 : std::max(least, 8 - trailing_zeros(digits));
      return Piece::first(digits | kZeros, size);
    });
  };
  add_places(parts.places, parts.later_places, fewest);
  if (has_later) {
    for (size_t row = 0; row < call.rows; ++row) {
      parts.places[row] = parts.later_places[row] / 100;
      parts.later_places[row] = parts.later_places[row] % 100 * 1'000'000;
    }
    add_places(parts.places, parts.later_places, 0);
    add_places(parts.later_places, call.arena.filled<uint64_t>(call.rows, 0), 0);
  }
  Text* out = texts.finish();
  call.result.values = out;
  if (count_true(parts.usual, call.rows) == call.rows) return;
  for (size_t row = 0; row < call.rows; ++row) {
    if (parts.usual[row] || !call.result.is_valid(row)) continue;
    char text[kMaxPrinted];
    out[row] = Text::of(call.arena.copy({text, print_other(text, row)}));
  }
}

void print_floats(KernelCall& call) {
  const auto* values = call.operand<double>(0);
  const Pointed parts(call.rows, call.arena);
  // Measured values mostly have few decimals. Below 10^15 a decimal that reads back is the
  // shortest.
  for_each_row(call.rows, [=](size_t row) {
    const double size = std::abs(values[row]) < 1e11 ? std::abs(values[row]) : 0;
    const double units = std::floor(size * 1e4 + 0.5);
    const bool is_short = units / 1e4 == std::abs(values[row]);
    const double whole = std::floor(size);
    parts.negative[row] = std::bit_cast<uint64_t>(values[row]) >> 63;
    parts.whole[row] = static_cast<int64_t>(whole);
    parts.places[row] = static_cast<int64_t>(is_short ? (units - whole * 1e4) * 1e4 : 0);
    parts.later_places[row] = 0;
    parts.usual[row] = is_short;
  });
  const bool has_later = count_true(parts.usual, call.rows) < call.rows;
  for (size_t row = 0; has_later && row < call.rows; ++row) {
    constexpr uint64_t kTenDigits = 10'000'000'000;
    const double size = std::abs(values[row]);
    if (parts.usual[row] || !(size >= 0.01 && size < 1e11)) continue;
    const auto [digits, places] = shortest_digits(size);
    const auto power = [](int exponent) { return static_cast<uint64_t>(kPowersOfTen[exponent]); };
    const uint64_t eighteen = (digits - parts.whole[row] * power(places)) * power(18 - places);
    parts.places[row] = eighteen / kTenDigits;
    parts.later_places[row] = eighteen % kTenDigits;
    parts.usual[row] = 1;
  }
  print_pointed(call, parts, 1, has_later,
                [=](char* out, size_t row) { return print(out, values[row]); });
}

void print_decimals(KernelCall& call, int scale) {
  const auto* values = call.operand<Int128>(0);
  if (scale > 8) return print_rows<Int128>(call, [scale](Int128 x) { return Decimal{x, scale}; });
  const Pointed parts(call.rows, call.arena);
  // Below 2^51, a quotient of floats rounds down to that of the integers.
  for_each_row(call.rows, [=, words = call.operand<Word128>(0),
                           unit = static_cast<double>(kPowersOfTen[scale])](size_t row) {
    const bool is_small = beyond<51>(words[row]) == 0;
    const double size =
        std::abs(static_cast<double>(static_cast<int64_t>(is_small ? words[row].low : 0)));
    const double whole = std::floor(size / unit);
    parts.negative[row] = words[row].high >> 63;
    parts.whole[row] = static_cast<int64_t>(whole);
    parts.places[row] = static_cast<int64_t>((size - whole * unit) * (1e8 / unit));
    parts.later_places[row] = 0;
    parts.usual[row] = is_small;
  });
  print_pointed(call, parts, scale, false,
                [=](char* out, size_t row) { return print(out, Decimal{values[row], scale}); });
}

void print_booleans(KernelCall& call) {
  static constexpr char kLetters[9 + kPadding] = "falsetrue";
  static constexpr Text kWords[] = {{kLetters, 5}, {kLetters + 5, 4}};
  map_each_checked<Text, Bool>(call, [](Bool value, Text& out) {
    out = kWords[value & 1];
    return true;
  });
}

void validate_utf8(KernelCall& call) {
  arrow::util::InitializeUTF8();
  map_each_checked<Text, Text>(call, [](Text bytes, Text& out) {
    const bool good = arrow::util::ValidateUTF8(bytes.view());
    out = good ? bytes : kEmptyText;
    return good;
  });
}

}  // namespace

void cast_to_text(KernelCall& call, const Type& from) {
  const TimeUnit unit = from.unit();
  switch (from.id()) {
    case TypeId::Boolean:
      return print_booleans(call);
    case TypeId::Binary:
      return validate_utf8(call);
    case TypeId::UInt64:
      return print_as_they_are<uint64_t>(call);
    case TypeId::Float32:
      return print_as_they_are<float>(call);
    case TypeId::Float64:
      return print_floats(call);
    case TypeId::Decimal:
      return print_decimals(call, from.scale());
    case TypeId::Date:
      return print_iso_dates(call);
    case TypeId::Time:
      return print_rows<int64_t>(call, [unit](int64_t ticks) { return Time{ticks, unit}; });
    case TypeId::Duration:
      return print_rows<int64_t>(call, [unit](int64_t ticks) { return Duration{ticks, unit}; });
    case TypeId::Datetime:
      return print_rows<int64_t>(call, [unit, utc = !from.zone().empty()](int64_t ticks) {
        return Datetime{ticks, unit, utc};
      });
    default:
      break;
  }
  cast_number(call, from, TypeId::Int64);
  const Stage stage(call);
  TextAssembler texts(call.rows, call.arena);
  texts.add_integers(call.operand<int64_t>(0));
  call.result.values = texts.finish();
}

}  // namespace isoplan::native
