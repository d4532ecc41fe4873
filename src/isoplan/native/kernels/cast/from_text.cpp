#include "isoplan/columns/vector_ops.h"
#include "isoplan/expr/time/time_zone.h"
#include "isoplan/native/kernels/cast/casts.h"
#include "isoplan/native/kernels/cast/plain_text.h"
#include "isoplan/native/kernels/numeric/exact.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/parse.h"

namespace isoplan::native {
namespace {

// Runs `bool parse(text, T& result)` on each row that is neither null nor done.
template <class T, class Parse>
void parse_rest(KernelCall& call, T* out, const Bool* done, Parse parse) {
  const Text* texts = call.operand<Text>(0);
  Bool* wanted = call.arena.allocate<Bool>(call.rows);
  for_each_row(call.rows, [=](size_t row) { wanted[row] = done[row] ^ 1; });
  const Bool* pending = both(wanted, call.result.valid, call.rows, call.arena);
  if (count_true(pending, call.rows) == 0) return;
  auto* rows = call.arena.allocate<RowIndex>(call.rows);
  const size_t count = select_true(pending, call.rows, rows);
  for (size_t i = 0; i < count; ++i) {
    if (parse(texts[rows[i]].view(), out[rows[i]])) continue;
    out[rows[i]] = 0;
    call.reject(rows[i]);
  }
}

template <class T, class Parse>
void parse_all(KernelCall& call, Parse parse) {
  T* out = call.arena.filled<T>(call.rows, 0);
  call.result.values = out;
  parse_rest(call, out, call.arena.filled<Bool>(call.rows, 0), parse);
}

template <class T>
auto with(std::optional<T> (*parse)(std::string_view)) {
  return [parse](std::string_view text, auto& out) {
    const std::optional<T> value = parse(text);
    out = value.value_or(T{});
    return value.has_value();
  };
}

void to_integers(KernelCall& call, const Type& to) {
  auto* out = call.allocate_result<int64_t>();
  const Bool* done = read_plain_integers(call.operand<Text>(0), call.rows, out, call.arena);
  if (to.is(TypeId::UInt64)) {
    Bool* natural = call.arena.allocate<Bool>(call.rows);
    for_each_row(call.rows, [=](size_t row) { natural[row] = done[row] & (out[row] >= 0); });
    return parse_rest(call, reinterpret_cast<uint64_t*>(out), natural, with(parse_uint64));
  }
  parse_rest(call, out, done, with(parse_int64));
  const Stage stage(call);
  cast_number(call, TypeId::Int64, to);
}

void to_decimals(KernelCall& call, const Type& to) {
  auto* small = call.arena.allocate<int64_t>(call.rows);
  const Bool* done = read_plain_decimals(call.operand<Text>(0), call.rows, to, small, call.arena);
  auto* out = call.allocate_result<Int128>();
  std::copy_n(small, call.rows, out);
  parse_rest(call, out, done, [&](std::string_view text, Int128& value) {
    return text_to_decimal(text, to, value);
  });
}

void to_dates(KernelCall& call) {
  auto* out = call.allocate_result<int32_t>();
  parse_rest(call, out, read_plain_dates(call.operand<Text>(0), call.rows, out, call.arena),
             [](std::string_view text, int32_t& days) {
               const std::optional<Date> date = parse_date(text);
               days = date ? date->days : 0;
               return date.has_value();
             });
}

// Digits that the unit cannot hold make a text bad, rather than being dropped.
template <class Temporal>
bool in_unit(const std::optional<Temporal>& time, TimeUnit unit, int64_t& out) {
  if (!time) return false;
  out = time->ticks;
  if (time->unit == unit) return true;
  const int64_t source = ticks_per_second(time->unit);
  const int64_t target = ticks_per_second(unit);
  if (source < target) return !__builtin_mul_overflow(time->ticks, target / source, &out);
  out /= source / target;
  return time->ticks % (source / target) == 0;
}

template <auto Parse>
void to_ticks(KernelCall& call, TimeUnit unit) {
  parse_all<int64_t>(call, [unit](std::string_view text, int64_t& out) {
    return in_unit(Parse(text), unit, out);
  });
}

// Text without an offset is a time in the type's zone. Text with one needs a type that has a zone.
void to_datetimes(KernelCall& call, const Type& to) {
  const TimeZone* zone = to.zone().empty() ? nullptr : &TimeZone::named(to.zone());
  auto* ticks = call.allocate_result<int64_t>();
  const Bool* plain = read_plain_datetimes(call.operand<Text>(0), call.rows, ticks, call.arena);
  for (size_t row = 0; zone && row < call.rows; ++row)
    ticks[row] -= zone->offset_of_local(ticks[row]);
  Bool* done = call.arena.allocate<Bool>(call.rows);
  // Times near the ends of the unit's range are left to the parser.
  for_each_row(call.rows,
               [=, scale = ticks_per_second(to.unit()),
                most = INT64_MAX / ticks_per_second(to.unit()) - kSecondsPerDay](size_t row) {
                 done[row] = plain[row] & (ticks[row] > -most) & (ticks[row] < most);
                 ticks[row] = static_cast<int64_t>(static_cast<uint64_t>(ticks[row]) * scale);
               });
  parse_rest(call, ticks, done, [zone, unit = to.unit()](std::string_view text, int64_t& out) {
    const std::optional<Datetime> datetime = parse_datetime(text);
    if (!in_unit(datetime, unit, out)) return false;
    if (!zone || datetime->utc) return datetime->utc == (zone != nullptr);
    const int64_t per_second = ticks_per_second(unit);
    return !__builtin_sub_overflow(
        out, zone->offset_of_local(floor_div(out, per_second)) * per_second, &out);
  });
}

}  // namespace

bool text_to_decimal(std::string_view text, const Type& decimal, Int128& out) {
  // The exponent is read apart, since with it the number may have more places than any decimal.
  text = strip_blanks(text);
  const size_t mark = std::min(text.find_first_of("eE"), text.size());
  const std::optional<Decimal> number = parse_decimal(text.substr(0, mark));
  const std::optional<int64_t> exponent =
      mark < text.size() ? parse_int64(text.substr(mark + 1)) : 0;
  if (!number || !exponent || (mark < text.size() && !parse_float64(text))) return false;
  const auto shift = static_cast<int>(std::clamp<int64_t>(*exponent, -1'000, 1'000));
  return shift_digits(number->unscaled, shift + decimal.scale() - number->scale,
                      decimal.precision(), Rounding::HalfToEven, out);
}

void cast_from_text(KernelCall& call, const Type& to) {
  switch (to.id()) {
    case TypeId::Binary:
      call.result.values = call.operands[0].values;
      return;
    case TypeId::Boolean:
      return parse_all<Bool>(call, with(parse_boolean));
    case TypeId::Float32:
      return parse_all<float>(call, with(parse_float32));
    case TypeId::Float64: {
      auto* out = call.allocate_result<double>();
      const Bool* done = read_plain_floats(call.operand<Text>(0), call.rows, out, call.arena);
      return parse_rest(call, out, done, with(parse_float64));
    }
    case TypeId::Decimal:
      return to_decimals(call, to);
    case TypeId::Date:
      return to_dates(call);
    case TypeId::Time:
      return to_ticks<parse_time>(call, to.unit());
    case TypeId::Duration:
      return to_ticks<parse_duration>(call, to.unit());
    case TypeId::Datetime:
      return to_datetimes(call, to);
    default:
      return to_integers(call, to);
  }
}

}  // namespace isoplan::native
