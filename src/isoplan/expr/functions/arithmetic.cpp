// The arithmetic operators, on numbers and on times.
#include <algorithm>

#include "isoplan/expr/bind.h"
#include "isoplan/expr/faults.h"
#include "isoplan/expr/functions/declare.h"
#include "isoplan/expr/functions/temporal.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/format.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

// Null passes as it is, since its type depends on the other operand.
constexpr Accepts kQuantity{"numeric", [](const Type& t) {
                              return t.is_numeric() || t.is_temporal() || t.is(TypeId::Null);
                            }};
// Text is checked by hand: it joins other text, and may spell a date.
constexpr Accepts kQuantityOrText{
    "numeric", [](const Type& t) { return kQuantity.test(t) || t.is(TypeId::String); }};

bool either(const Call& call, bool (Type::*test)() const) {
  return (call.type(0).*test)() || (call.type(1).*test)();
}

bool either(const Call& call, TypeId id) { return call.type(0).is(id) || call.type(1).is(id); }

Type cast_both(Call& call, const Type& type) {
  call.cast(0, type);
  call.cast(1, type);
  return type;
}

// The decimal type of an operand beside a decimal. A literal has the digits that it is written
// with.
std::optional<Type> as_decimal(const Expr& operand) {
  if (operand.type().is(TypeId::Decimal)) return operand.type();
  if (is_literal(operand) && operand.value().is_number()) {
    const std::optional<Decimal> written = parse_decimal(operand.value().to_text());
    if (!written) return std::nullopt;
    return Value(*written).natural_type();
  }
  if (operand.type().is_float()) return std::nullopt;
  return decimal_for(operand.type());
}

void require_numbers(Call& call) {
  for (const size_t side : {0, 1}) {
    if (!accepts::kNumeric(call.type(side))) {
      throw wrong_type_error(call.function(), call[side], accepts::kNumeric.name);
    }
  }
  if (call.type(0).is(TypeId::Null) && call.type(1).is(TypeId::Null)) call.cast(0, TypeId::Int64);
  for (const size_t side : {0, 1}) {
    if (call.type(side).is(TypeId::Null)) call.cast(side, call.type(1 - side));
  }
}

bool is_uint64(const Expr& operand) {
  return operand.type().is(TypeId::UInt64) ||
         (is_literal(operand) && operand.value().as_type(TypeId::UInt64));
}

// Casts two numbers to Int64, UInt64 or Float64, or each to a decimal type of its own.
TypeId promote(Call& call) {
  require_numbers(call);
  if (either(call, TypeId::Decimal)) {
    const std::optional<Type> types[] = {as_decimal(call[0]), as_decimal(call[1])};
    if (types[0] && types[1]) {
      for (const size_t side : {0, 1}) call.cast(side, *types[side]);
      return TypeId::Decimal;
    }
  }
  if (either(call, &Type::is_float)) return cast_both(call, TypeId::Float64).id();
  const bool is_unsigned = either(call, TypeId::UInt64) && is_uint64(call[0]) && is_uint64(call[1]);
  return cast_both(call, is_unsigned ? TypeId::UInt64 : TypeId::Int64).id();
}

Type capped_decimal(int precision, int scale) {
  return Type::decimal(std::clamp(precision, 1, kMaxDecimalDigits), scale);
}

Type align_decimals(Call& call) {
  return cast_both(call, *common_type(call.type(0), call.type(1)));
}

Type resolve_number_sum(Call& call) {
  if (const TypeId id = promote(call); id != TypeId::Decimal) return id;
  const Type aligned = align_decimals(call);
  return capped_decimal(aligned.precision() + 1, aligned.scale());
}

[[noreturn]] void refuse_times(const Call& call) {
  throw mismatch_error(call.function(), call.operands(),
                       "times take durations; use dt.offset_by to add days or months");
}

bool is_moment(const Type& type) { return type.is(TypeId::Date) || type.is(TypeId::Datetime); }

// A moment or duration, plus or minus a duration; or the difference of two times of one kind.
Type resolve_time_sum(Call& call) {
  const bool subtracts = call.function().name == "sub";
  for (const size_t side : {0, 1}) {
    if (!call.type(side).is(TypeId::Null)) continue;
    call.cast(side, subtracts ? call.type(1 - side) : TypeId::Duration);
  }
  if (either(call, TypeId::String)) call.unify();
  const TimeUnit unit = computing_unit(call.type(0), call.type(1));
  const auto shifts = [&](size_t side) {
    return call.type(side).is(TypeId::Duration) &&
           (is_moment(call.type(1 - side)) || call.type(1 - side).is(TypeId::Duration));
  };
  if (shifts(1) || (shifts(0) && !subtracts)) {
    for (const size_t side : {0, 1}) call.cast(side, with_unit(call.type(side), unit));
    return call.type(shifts(1) ? 0 : 1);
  }
  const std::optional<Type> common = common_type(call.type(0), call.type(1));
  if (!subtracts || !common) refuse_times(call);
  cast_both(call, with_unit(*common, unit));
  return Type::duration(unit);
}

Type resolve_sum(Call& call) {
  return either(call, &Type::is_temporal) ? resolve_time_sum(call) : resolve_number_sum(call);
}

bool is_whole_days(const Expr& operand) {
  const auto* duration = operand.value().get_if<Duration>();
  return duration && duration->ticks % (kSecondsPerDay * ticks_per_second(duration->unit)) == 0;
}

Expansion expand_sum(Call& c) {
  const std::string& name = c.function().name;
  if (name == "add" && either(c, TypeId::String) && accepts::kString(c.type(0)) &&
      accepts::kString(c.type(1))) {
    return call("concat_str", {c[0], c[1]});
  }
  // A date stays one when it moves by a literal of whole days.
  for (const size_t side : {0, 1}) {
    if (!c.type(side).is(TypeId::Date) || !is_whole_days(c[1 - side])) continue;
    c.cast(side, TypeId::Datetime);
    return cast(call(name, c.args()), TypeId::Date);
  }
  return std::nullopt;
}

// The duration goes first.
Expansion expand_mul(Call& call) {
  if (!call.type(1).is(TypeId::Duration) || call.type(0).is_temporal()) return std::nullopt;
  return call[1] * call[0];
}

Type resolve_scaled_duration(Call& call) {
  if (!accepts::kInteger(call.type(1))) {
    throw wrong_type_error(call.function(), call[1], accepts::kInteger.name);
  }
  call.cast(0, Type::duration(computing_unit(call.type(0))));
  call.cast(1, TypeId::Int64);
  return call.type(0);
}

Type resolve_mul(Call& call) {
  if (call.type(0).is(TypeId::Duration)) return resolve_scaled_duration(call);
  if (const TypeId id = promote(call); id != TypeId::Decimal) return id;
  const int scale = call.type(0).scale() + call.type(1).scale();
  if (scale > kMaxDecimalDigits) {
    call.refuse(format("The product would have {} decimal places, and the most is {}", scale,
                       kMaxDecimalDigits),
                "round an operand first, or cast it to Float64");
  }
  return capped_decimal(call.type(0).precision() + call.type(1).precision(), scale);
}

// Two durations divide as their ticks do.
Expansion expand_duration_ratio(Call& c) {
  if (!c.type(0).is(TypeId::Duration) || !c.type(1).is(TypeId::Duration)) return std::nullopt;
  const Type type = cast_both(c, Type::duration(computing_unit(c.type(0), c.type(1))));
  const Expr ticks =
      call(c.function().name, {cast(c[0], TypeId::Int64), cast(c[1], TypeId::Int64)});
  return c.function().name == "mod" ? cast(ticks, type) : ticks;
}

Expansion expand_truediv(Call& c) {
  if (c.type(0).is(TypeId::Duration) && c.type(1).is_integer()) {
    return call("floordiv", {c[0], c[1]});
  }
  return expand_duration_ratio(c);
}

Type resolve_truediv(Call& call) {
  require_numbers(call);
  return cast_both(call, TypeId::Float64);
}

bool is_nonzero_literal(const Expr& operand) {
  return operand.value().is_number() && operand.value().as_double() != 0;
}

// Exact division by zero gives null.
void note_zero_divisor(Call& call) {
  if (call.type(0).is_float() || is_nonzero_literal(call[1])) {
    call.set_nullable(call[0].nullable() || call[1].nullable());
  }
}

Type resolve_floor_division(Call& call) {
  const bool is_quotient = call.function().name == "floordiv";
  Type type = is_quotient && call.type(0).is(TypeId::Duration) ? resolve_scaled_duration(call)
                                                               : promote(call);
  if (type.is(TypeId::Decimal)) {
    type = align_decimals(call);
    if (is_quotient) type = Type::decimal(type.precision(), 0);
  }
  note_zero_divisor(call);
  return type;
}

Type resolve_div(Call& call) {
  const int64_t scale = call.option("scale").as_int();
  if (scale < 0 || scale > kMaxDecimalDigits) {
    call.refuse(format("`scale` of `div` must be from 0 to {}", kMaxDecimalDigits),
                "give the number of decimal places to keep");
  }
  for (const size_t side : {0, 1}) {
    const std::optional<Type> type = as_decimal(call[side]);
    if (!type) throw wrong_type_error(call.function(), call[side], "decimal or integer");
    call.cast(side, *type);
  }
  note_zero_divisor(call);
  const int whole = call.type(0).precision() - call.type(0).scale() + call.type(1).scale();
  return capped_decimal(whole + 1 + static_cast<int>(scale), static_cast<int>(scale));
}

// Decimals overflow only where their type was cut off at the most digits.
bool cannot_overflow(const Expr& call) {
  const Type& type = call.type();
  return type.is_float() || (type.is(TypeId::Decimal) && type.precision() < kMaxDecimalDigits);
}

// Only the lowest integer divided by -1 overflows.
bool is_safe_quotient(const Expr& call) {
  const Expr& divisor = call.args()[1];
  return call.type().is_float() || call.type().is(TypeId::Decimal) ||
         (is_literal(divisor) && divisor.value() != Value(-1));
}

}  // namespace

void declare_arithmetic(Registry<Function>& registry) {
  const auto both = [](Accepts accepts) {
    return std::vector{operand("value", accepts), operand("other", accepts)};
  };
  registry.add({.name = "add",
                .doc = "The sum of two numbers, or of a time and a duration. Text is joined. "
                       "Integers add in Int64, and overflow is an error.",
                .params = both(kQuantityOrText),
                .resolve = resolve_sum,
                .expand = expand_sum,
                .fallible = true,
                .is_safe = cannot_overflow});
  registry.add({.name = "sub",
                .doc = "The difference of two numbers, or a time less a duration. The difference "
                       "of two times is a duration.",
                .params = both(kQuantityOrText),
                .resolve = resolve_sum,
                .expand = expand_sum,
                .fallible = true,
                .is_safe = cannot_overflow});
  registry.add({.name = "mul",
                .doc = "The product of two numbers, or of a duration and an integer. The scales of "
                       "decimals add up.",
                .params = both(kQuantity),
                .resolve = resolve_mul,
                .expand = expand_mul,
                .fallible = true,
                .is_safe = cannot_overflow});
  registry.add({.name = "truediv",
                .doc = "The quotient as Float64. Division by zero gives infinity or NaN.",
                .params = both(kQuantity),
                .resolve = resolve_truediv,
                .expand = expand_truediv});
  registry.add({.name = "floordiv",
                .doc = "The quotient, rounded down. An integer or decimal zero divisor gives null.",
                .params = both(kQuantity),
                .resolve = resolve_floor_division,
                .expand = expand_duration_ratio,
                .nulls = Function::Nulls::Adds,
                .fallible = true,
                .is_safe = is_safe_quotient});
  registry.add({.name = "mod",
                .doc = "The remainder of `floordiv`, which has the sign of the divisor.",
                .params = both(kQuantity),
                .resolve = resolve_floor_division,
                .expand = expand_duration_ratio,
                .nulls = Function::Nulls::Adds});
  registry.add({.name = "div",
                .doc = "The exact quotient of decimals or integers, rounded once to `scale` "
                       "places. A zero divisor gives null.",
                .params = {operand("value", accepts::kNumeric), operand("other", accepts::kNumeric),
                           option("scale", OptionType::Integer), rounding_mode()},
                .resolve = resolve_div,
                .nulls = Function::Nulls::Adds,
                .fallible = true,
                .is_safe = cannot_overflow});
}

}  // namespace isoplan
