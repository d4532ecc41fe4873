#include <algorithm>

#include "isoplan/expr/bind.h"
#include "isoplan/expr/casts.h"
#include "isoplan/expr/faults.h"
#include "isoplan/expr/functions/declare.h"
#include "isoplan/expr/functions/families.h"
#include "isoplan/expr/time/time_zone.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using enum Castability;

Castability always_if(bool condition) { return condition ? Always : Checked; }

Castability between_numbers(const Type& from, const Type& to) {
  if (to.is(TypeId::Float32)) return always_if(!from.is(TypeId::Float64));
  if (to.is(TypeId::Float64)) return Always;
  if (from.is_float()) return Checked;
  if (to.is_integer()) return always_if(common_type(from, to) == to);
  const Type source = decimal_for(from);
  const int carry = to.scale() < source.scale() ? 1 : 0;
  return always_if(to.precision() - to.scale() >= source.precision() - source.scale() + carry);
}

Castability between_times(const Type& from, const Type& to) {
  if (from.id() == to.id()) return always_if(to.unit() <= from.unit() || to.is(TypeId::Time));
  if (from.is(TypeId::Datetime) && to.is(TypeId::Time)) return Always;
  const bool days = from.is(TypeId::Date) || to.is(TypeId::Date);
  const bool moments = from.is(TypeId::Datetime) || to.is(TypeId::Datetime);
  return days && moments ? Checked : Never;
}

// Items and members are cast one by one, and struct members are matched by position.
Castability between_nested(const Type& from, const Type& to) {
  if (from.id() != to.id() || from.children().size() != to.children().size()) return Never;
  // The keys of a map may become equal.
  Castability result = always_if(!from.is(TypeId::Map) || from.element().children()[0].type ==
                                                              to.element().children()[0].type);
  for (size_t i = 0; i < from.children().size(); ++i) {
    const Field& source = from.children()[i];
    const Field& target = to.children()[i];
    result = std::min({result, castability(source.type, target.type),
                       always_if(target.nullable || !source.nullable)});
  }
  return result;
}

Type target_type(const Call& call) { return Type::parse(call.option("dtype").as_string()); }

bool is_off_utc(const Type& type) { return !type.zone().empty() && type.zone() != "UTC"; }

// Between an instant and a local date or time, the cast goes by the wall clock of the zone.
Expansion expand_cast(Call& c) {
  const Type& from = c.type(0);
  const Type to = target_type(c);
  if (from.is(TypeId::Null) || is_null_literal(c[0])) return typed_null(to);
  if (from == to && !is_literal(c[0])) return c[0];
  if (!from.is_temporal() || !to.is_temporal() || castability(from, to) == Never) {
    return std::nullopt;
  }
  const bool strict = c.option("strict").as_bool();
  if (is_off_utc(from) && to.zone().empty()) {
    return cast(call("dt.replace_time_zone", {c[0], Value()}), to, strict);
  }
  if (is_off_utc(to) && from.zone().empty()) {
    const Expr local = cast(c[0], Type::datetime(to.unit()), strict);
    return cast(call("dt.replace_time_zone", {local, to.zone()}), to, strict);
  }
  return std::nullopt;
}

Type resolve_cast(Call& call) {
  const Type to = target_type(call);
  const Castability verdict = castability(call.type(0), to);
  if (verdict == Never) {
    throw plan_error(
        {.code = "wrong_type",
         .message = format("Cannot cast {} to {}", describe_operand(call[0]), to.to_string()),
         .suggestion = call.type(0).is_nested() ? "take its items or members apart first"
                                                : "cast it to Int64 or String first",
         .column = first_column(call.operands())});
  }
  if (is_off_utc(to)) TimeZone::named(to.zone());  // Refuses an unknown one.
  if (verdict == Always) call.set_nullable(call[0].nullable());
  return to;
}

}  // namespace

Castability castability(const Type& from, const Type& to) {
  if (from == to || from.is(TypeId::Null)) return Always;
  if (to.is(TypeId::Null)) return Never;
  if (from.is_nested() || to.is_nested()) return between_nested(from, to);
  if (to.is(TypeId::String)) return always_if(!from.is(TypeId::Binary));
  if (from.is(TypeId::String)) return always_if(to.is(TypeId::Binary));
  if (from.is(TypeId::Binary) || to.is(TypeId::Binary)) return Never;
  if (from.is_temporal() && to.is_temporal()) return between_times(from, to);
  if (from.is_temporal()) return to.is_integer() ? always_if(to.is(TypeId::Int64)) : Never;
  if (to.is_temporal()) return from.is_integer() ? Checked : Never;
  if (to.is(TypeId::Boolean)) return Always;
  if (from.is(TypeId::Boolean))
    return always_if(!to.is(TypeId::Decimal) || to.precision() > to.scale());
  return between_numbers(from, to);
}

void declare_cast_functions(Registry<Function>& registry) {
  registry.add(
      {.name = "cast",
       .doc = "The value as another type. A bad value is an error, or null if not `strict`.",
       .params = {operand("value"), option("dtype", OptionType::TypeName),
                  option("strict", OptionType::Boolean, true)},
       .resolve = resolve_cast,
       .expand = expand_cast,
       .fallible = true,
       .is_safe = [](const Expr& call) {
         return castability(call.args()[0].type(), call.type()) == Always;
       }});
}

}  // namespace isoplan
