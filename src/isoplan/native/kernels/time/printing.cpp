#include <array>

#include "isoplan/expr/time/time_zone.h"
#include "isoplan/native/kernels/text/text_assembler.h"
#include "isoplan/native/kernels/time/moments.h"
#include "isoplan/native/kernels/time/parts.h"

namespace isoplan::native {
namespace {

using Code = TimeField::Code;
using Piece = TextAssembler::Piece;

// The first three letters of each name or, in full, those and then the rest.
void add_names(TextAssembler& texts, std::span<const std::string_view> names, bool in_full,
               const int64_t* numbers) {
  std::array<std::array<uint64_t, 13>, 3> table{};
  for (size_t i = 0; i < names.size(); ++i) {
    table[0][i + 1] = word_of(names[i].substr(0, 3));
    table[1][i + 1] = word_of(names[i].substr(3));
    table[2][i + 1] = names[i].size() - 3;
  }
  texts.add(3, [&table, numbers](size_t row) { return Piece{table[0][numbers[row]], 3}; });
  if (!in_full) return;
  texts.add(6, [&table, numbers](size_t row) {
    return Piece{table[1][numbers[row]], table[2][numbers[row]]};
  });
}

void add_fractions(TextAssembler& texts, const TimeField& field, const int64_t* numbers) {
  const uint64_t most = field.width == 0 ? 9 : field.width;
  const bool as_needed = field.width == 0 && !field.text.empty();
  const auto digits = [=, always = as_needed ? 0 : most](size_t row) {
    const auto nanos = static_cast<uint32_t>(numbers[row]);
    const uint64_t needed = 3 * ((nanos != 0 ? 1 : 0) + (nanos % 1'000'000 != 0 ? 1 : 0) +
                                 (nanos % 1'000 != 0 ? 1 : 0));
    return std::max(always, std::min(needed, most));
  };
  if (!field.text.empty()) {
    texts.add(1, [=](size_t row) { return Piece::mark('.', std::min<uint64_t>(digits(row), 1)); });
  }
  texts.add(std::min<uint64_t>(most, 8), [=](size_t row) {
    const uint64_t eight = spread_digits(static_cast<uint32_t>(numbers[row]) / 10) | kZeros;
    return Piece::first(eight, std::min<uint64_t>(digits(row), 8));
  });
  if (most < 9) return;
  texts.add(1, [=](size_t row) {
    return Piece::first('0' + static_cast<uint32_t>(numbers[row]) % 10, digits(row) == 9 ? 1 : 0);
  });
}

// Seconds are written only where an offset has them.
void add_offsets(TextAssembler& texts, const TimeField& field, const int64_t* offsets) {
  const auto seconds = [=](size_t row) { return static_cast<uint32_t>(std::abs(offsets[row])); };
  const auto pair = [](uint32_t number) -> uint64_t {
    return (number / 10 | number % 10 << 8) | (kZeros & 0xFFFF);
  };
  const uint64_t colon = word_of(field.text);
  const uint64_t gap = field.text.size();
  texts.add(5 + gap, [=](size_t row) {
    const uint64_t hours = (offsets[row] < 0 ? '-' : '+') | pair(seconds(row) / 3'600) << 8;
    return Piece{hours | (colon | pair(seconds(row) / 60 % 60) << 8 * gap) << 24, 5 + gap};
  });
  texts.add(2 + gap, [=](size_t row) {
    const uint32_t rest = seconds(row) % 60;
    return Piece::first(colon | pair(rest) << 8 * gap, rest == 0 ? 0 : 2 + gap);
  });
}

void add_field(TextAssembler& texts, const TimeField& field, const int64_t* numbers, size_t rows) {
  switch (field.code) {
    case Code::MonthName:
      return add_names(texts, kMonthNames, field.width == 0, numbers);
    case Code::WeekdayName:
      return add_names(texts, kWeekdayNames, field.width == 0, numbers);
    case Code::Meridiem:
      return texts.add(2, [=, both = word_of(field.text)](size_t row) {
        return Piece::first(numbers[row] == 1 ? both : both >> 16, 2);
      });
    case Code::Fraction:
      return add_fractions(texts, field, numbers);
    case Code::Offset:
      return add_offsets(texts, field, numbers);
    default:
      break;
  }
  // ISO 8601 gives a sign to years of more than four digits.
  const auto is_long = [numbers](size_t row) -> uint64_t { return numbers[row] >= 10'000 ? 1 : 0; };
  if (field.width == 4 && vectorized([=] {
        uint64_t any = 0;
        for (size_t row = 0; row < rows; ++row) any |= is_long(row);
        return any != 0;
      })) {
    texts.add(1, [=](size_t row) { return Piece::mark('+', is_long(row)); });
  }
  if (field.pad == 0 || field.width == 0) return texts.add_integers(numbers);
  texts.add_integers(numbers, field.width, field.pad);
}

void print(KernelCall& call, const TimeFormat& format, const Moments& moments) {
  TextAssembler texts(call.rows, call.arena);
  auto* numbers = call.arena.allocate<int64_t>(call.rows);
  for (const TimeField& field : format.fields()) {
    if (field.code == Code::Literal) {
      texts.add_text(field.text);
    } else {
      moments.get(field.code, numbers);
      add_field(texts, field, numbers, call.rows);
    }
  }
  call.result.values = texts.finish();
}

Moments moments_of_dates(const KernelCall& call) {
  const auto* zeros = call.arena.filled<int32_t>(call.rows, 0);
  return {call.rows, call.operand<int32_t>(0), zeros, zeros, zeros};
}

Moments moments_of_ticks(const KernelCall& call, TimeUnit unit, const TimeZone* zone) {
  const auto* ticks = call.operand<int64_t>(0);
  const size_t rows = call.rows;
  auto* __restrict days = call.arena.allocate<int32_t>(rows);
  auto* __restrict seconds = call.arena.allocate<int32_t>(rows);
  auto* __restrict nanos = call.arena.allocate<int32_t>(rows);
  auto* __restrict offsets = call.arena.allocate<int32_t>(rows);
  for (size_t row = 0, scale = nanos_per_tick(unit); row < rows; ++row) {
    const Divided instant = seconds_and_ticks(ticks[row], unit);
    offsets[row] = zone ? zone->offset_at(instant.quotient) : 0;
    const Divided local = divide<kSecondsPerDay>(instant.quotient + offsets[row]);
    days[row] = static_cast<int32_t>(local.quotient);
    seconds[row] = static_cast<int32_t>(local.remainder);
    nanos[row] = static_cast<int32_t>(instant.remainder * scale);
  }
  return {rows, days, seconds, nanos, offsets};
}

Kernel printing(const Expr& call) {
  const Type& type = call.operands()[0].type();
  const bool zoned = type.is(TypeId::Datetime) && !type.zone().empty();
  return {[format = TimeFormat(call.option("format").as_string()), is_date = type.is(TypeId::Date),
           unit = type.unit(),
           zone = zoned ? &TimeZone::named(type.zone()) : nullptr](KernelCall& rows) {
    print(rows, format, is_date ? moments_of_dates(rows) : moments_of_ticks(rows, unit, zone));
  }};
}

}  // namespace

void print_iso_dates(KernelCall& call) {
  static const TimeFormat iso("%Y-%m-%d");
  print(call, iso, moments_of_dates(call));
}

void add_time_printing_kernels(KernelTable& table) { table["dt.to_string"] = printing; }

}  // namespace isoplan::native
