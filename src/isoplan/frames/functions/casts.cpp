#include "isoplan/frames/functions/casts.h"

#include <cmath>

#include "isoplan/expr/casts.h"
#include "isoplan/expr/function.h"
#include "isoplan/frames/functions/digits.h"
#include "isoplan/frames/storage.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/ticks.h"

namespace isoplan::frames {
namespace {

// A float holds every integer of this many digits, so one division rounds a decimal rightly.
constexpr int kExactDigits = 15;

Term between_integers(Formula& f, const Type& from, const Type& to) {
  const auto [least, most] = range_of(to);
  const auto [lowest, highest] = range_of(from);
  if (to.is(TypeId::Date)) {
    f.reject(op("abs", {as(f[0], TypeId::Float64)}) > real(kCalendarDays));
  }
  if (least <= lowest && highest <= most) return as(f[0], to);
  if (highest <= INT64_MAX) return f.narrowed(as(f[0], TypeId::Int64), to);
  const Term outside = f.let(f[0] > literal(static_cast<int64_t>(most), from));
  f.reject(outside);
  return as(choose(outside, literal(0, from), f[0]), to);
}

Term float_to_integer(Formula& f, const Type& to) {
  const auto [least, most] = range_of(to);
  const Term number = f.let(as(f[0], TypeId::Float64));
  const Term outside = f.let(op("ceil", {number}) < real(static_cast<double>(least)) ||
                             number >= real(static_cast<double>(most + 1)));
  f.reject(outside);
  return as(choose(outside, real(0), number), to);
}

Term between_times(Formula& f, const Type& from, const Type& to) {
  Term ticks = as(f[0], TypeId::Int64);
  if (to.is(TypeId::Time)) ticks = floor_remainder(ticks, whole(ticks_per_day(from)));
  ticks = f.let(ticks);
  if (ticks_per_day(to) >= ticks_per_day(from))
    return as(f.checked_scaling(ticks, ticks_per_day(to) / ticks_per_day(from)), to);
  const int64_t divisor = ticks_per_day(from) / ticks_per_day(to);
  if (to.is(TypeId::Duration)) return cut_quotient(ticks, divisor);
  const Term coarse = f.let(over(ticks, divisor));
  if (to.is(TypeId::Date) && from.unit() < TimeUnit::Micro)
    f.reject(size_of(coarse) > whole(kCalendarDays));
  return as(coarse, to);
}

Term from_text(Formula& f, const Type& to) {
  if (to.is(TypeId::Binary)) return as(f[0], to);
  if (to.is_temporal()) return text_to_time(f);
  if (to.is(TypeId::Decimal)) return f.required(text_to_decimal(f, f[0], to));
  if (to.is_float()) return f.required(op("parse_float", {f.let(f[0]), cells({}, to)}));
  const Term bare = f.let(op("strip_blanks", {f[0]}));
  if (to.is_integer()) return f.required(op("parse_integer", {bare, cells({}, to)}));
  const auto is = [&](const char* pattern) { return op("matches", {bare, plain(pattern)}); };
  return f.required(choose(is(R"(\A(?:1|[tT][rR][uU][eE])\z)"), truth(true),
                           only(is(R"(\A(?:0|[fF][aA][lL][sS][eE])\z)"), truth(false), to)));
}

Term to_text(Formula& f, const Type& from) {
  if (from.is_temporal()) return time_to_text(f);
  if (from.is_float()) return float_to_text(f);
  if (from.is(TypeId::Decimal)) return decimal_to_text(f);
  if (!from.is(TypeId::Binary)) return as(f[0], TypeId::String);
  return f.required(as(only(op("is_utf8", {f.let(f[0])}), f[0], from), TypeId::String));
}

Term decimal_to_float(Formula& f, const Type& from) {
  constexpr int kExactPowers = 22;
  const Type real_type = TypeId::Float64;
  const Term digits = digits_of(f, f[0], from);
  const auto divided = [&](const Term& small) {
    return f.let(as(as(small, TypeId::Int64), real_type)) /
           real(static_cast<double>(kPowersOfTen[from.scale()]));
  };
  if (from.precision() <= kExactDigits) return divided(digits);
  const Term is_short =
      f.let(size_of(digits) < wide(from.scale() <= kExactPowers ? kPowersOfTen[kExactDigits] : 0));
  const Term written = f.let(as(only(!is_short, f[0], from), TypeId::String));
  return coalesce(divided(only(is_short, digits, wide_type())),
                  op("parse_float", {written, cells({}, real_type)}));
}

// A float stands for its shortest text. That matters only near a tie, or past the float's digits.
Term float_to_decimal(Formula& f, const Type& from, const Type& to) {
  const Term scaled =
      f.let(as(f[0], TypeId::Float64) * real(static_cast<double>(kPowersOfTen[to.scale()])));
  const Term nearest = f.let(op("round", {scaled, plain("half_to_even")}));
  const Term error = size_of(scaled) * real(from.is(TypeId::Float32) ? 0x1p-23 : 0x1p-51);
  const Term is_clear = f.let(size_of(scaled - nearest) + error < real(0.5));
  const Term digits = as(as(choose(is_clear, nearest, real(0)), TypeId::Int64), wide_type());
  const Term clear = from_digits(f, digits, to);
  return choose(is_clear, clear,
                text_to_decimal(f, as(only(!is_clear, f[0], from), TypeId::String), to));
}

// One side is a decimal, and the other that or an integer.
Term between_exact(Formula& f, const Type& from, const Type& to) {
  if (to.is(TypeId::Decimal) && to.scale() >= from.scale() &&
      castability(from, to) == Castability::Always)
    return as(f[0], to);
  const Term digits = shift_digits(f, digits_of(f, f[0], from), to.scale() - from.scale(),
                                   to.is_integer() ? Rounding::TowardZero : Rounding::HalfToEven);
  return f.required(from_digits(f, digits, to));
}

Term cast(Formula& f) {
  const Type& from = f.type(0);
  const Type& to = f.call.type();
  if (from == to) return f[0];
  if (from.is(TypeId::Null)) return literal({}, to);
  if (from.is_nested()) return cast_nested(f);
  if (from.is(TypeId::String)) return from_text(f, to);
  if (to.is(TypeId::String)) return to_text(f, from);
  if (from.is_temporal() && to.is_temporal()) return between_times(f, from, to);
  if (to.is(TypeId::Boolean)) return f[0] != literal(0, from);
  if (from.is(TypeId::Boolean)) {
    if (!to.is(TypeId::Decimal)) return as(f[0], to);
    return f.required(convert(f.sheet, as(f[0], TypeId::Int8), TypeId::Int8, to).value);
  }
  if (from.is(TypeId::Decimal))
    return to.is_float() ? as(decimal_to_float(f, from), to) : between_exact(f, from, to);
  if (to.is(TypeId::Decimal))
    return from.is_float() ? f.required(float_to_decimal(f, from, to)) : between_exact(f, from, to);
  if (!to.is_float())
    return from.is_float() ? float_to_integer(f, to) : between_integers(f, from, to);
  Term number = f.let(as(f[0], to));
  if (castability(from, to) != Castability::Always)
    f.reject(is_finite(f[0]) && !is_finite(as(number, TypeId::Float64)));
  return number;
}

}  // namespace

Converted convert(Sheet& sheet, const Term& value, const Type& from, const Type& to, bool strict) {
  const Expr call = Expr::bound_call(
      functions().at("cast"),
      {Expr::bound_column({"", from}), Expr::bound_literal(to.to_string(), TypeId::String),
       Expr::bound_literal(strict, TypeId::Boolean)},
      to, true);
  Formula formula(sheet, call, {sheet.add(value)});
  const Term result = formula.write().value_or(value);
  return {result, can_fail(call) ? formula.bad : std::nullopt};
}

void add_cast_formulas(FormulaTable& table) {
  table["cast"] = table["dt.cast_time_unit"] = table["dt.date"] = table["dt.time"] = cast;
}

}  // namespace isoplan::frames
