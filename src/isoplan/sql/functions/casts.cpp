// Casts between numbers and text that a dialect has no rule for.
#include "isoplan/expr/casts.h"

#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// Works on the digits as text, since there may be more of them than any number holds.
Sql text_to_decimal(Scope& sql, const Sql& text, const Type& to) {
  const std::vector<Sql> parts =
      match_groups(sql, text, R"(([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?)0*(\d{1,19}))?)");
  const Sql digits = sql.share(
      sql.fill("NULLIF(coalesce({0}, '') || coalesce({1}, ''), '')", {parts[1], parts[2]}));
  const Sql exponent =
      sql.share(sql.fill("@clamp(@fit(coalesce(@wide(coalesce({0}, '') || {1}), 0)), -1000, 1000)",
                         {parts[3], parts[4]}, {TypeId::Int64}));
  const Sql kept_length = sql.share(sql.fill("@int32(coalesce(length({0}), 0) + {1} + {2})",
                                             {parts[1], exponent, number(to.scale())}));
  const Sql kept =
      sql.fill("@strip_start(rpad({0}, greatest({1}, 0), '0'), '0')", {digits, kept_length});
  const Sql written = sql.fill(
      "coalesce(length(@strip_start({0}, '0')), 0) + coalesce(length(@strip_end({1}, '0')), 0)",
      {parts[1], parts[2]});
  const Sql whole = sql.fill(
      "CASE WHEN length({0}) <= 38 AND {1} <= 38 AND {2} IS NOT NULL THEN @wide('0' || {0}) END",
      {kept, written, exponent});
  const Sql dropped =
      sql.fill("CASE WHEN {1} >= 0 THEN @strip_end(substring({0}, {1} + 1), '0') ELSE '' END",
               {digits, kept_length});
  const Sql rounded = sql.fill(
      "{0} + CASE WHEN {1} = '5' THEN {0} % 2 WHEN ascii({1}) >= ascii('5') THEN 1 ELSE 0 END",
      {whole, dropped});
  return scaled(sql, sql.fill("CASE WHEN {0} = '-' THEN -1 ELSE 1 END * {1}", {parts[0], rounded}),
                to);
}

// "quick cast" gives the value for the usual texts and null for others, which take the long way.
Sql from_text(Scope& sql, Sql text, const Type& to) {
  Sql quick;
  if (const auto rule = sql.find("quick cast String", {to})) {
    text = sql.share(std::move(text));
    quick = sql.share(sql.fill(*rule, {text, number(to.scale())}, {to}));
    text = sql.fill("CASE WHEN {0} IS NULL THEN {1} END", {quick, text});
  }
  const Sql value = to.is_temporal() ? text_to_time(sql, text, to) : text_to_decimal(sql, text, to);
  return quick.empty() ? value : sql.fill("coalesce({0}, {1})", {quick, value});
}

Sql between_numbers(Scope& sql, const Sql& value, const Type& from, const Type& to) {
  if (to.is(TypeId::Boolean)) return sql.fill("{0} <> 0", {value});
  if (from.is(TypeId::Boolean))
    return convert(sql, sql.fill("@int(CAST({0} AS INTEGER))", {value}), TypeId::Int64, to, true);
  // A float stands for its shortest text.
  if (from.is_float()) return from_text(sql, convert(sql, value, from, TypeId::String, true), to);
  if (to.is(TypeId::Float32))
    return convert(sql, convert(sql, value, from, TypeId::Float64, true), TypeId::Float64, to,
                   true);
  if (to.is_float()) {
    constexpr int kExactDigits = 15;
    return sql.fill(from.precision() <= kExactDigits ? "@float({0})" : "@float(@text({0}))",
                    {value});
  }
  if (to.scale() >= from.scale() && castability(from, to) == Castability::Always)
    return sql.fill("CAST({0} AS {type})", {value}, {to});
  const Rounding rounding = to.is_integer() ? Rounding::TowardZero : Rounding::HalfToEven;
  return scaled(
      sql, shift_digits(sql, unscaled(sql, value, from), to.scale() - from.scale(), rounding), to);
}

}  // namespace

Sql convert(Scope& sql, const Sql& value, const Type& from, const Type& to, bool strict) {
  if (from == to) return value;
  if (from.is(TypeId::Null)) return sql.null(to);
  if (from.is_nested()) return convert_nested(sql, value, from, to, strict);
  if (const auto rule = sql.find("cast", {from, to})) return sql.fill(*rule, {value}, {to});
  if (from.is(TypeId::String)) return from_text(sql, value, to);
  if (to.is(TypeId::String)) return time_to_text(sql, value, from);
  if (from.is_temporal() || to.is_temporal()) return convert_time(sql, value, from, to);
  return between_numbers(sql, value, from, to);
}

}  // namespace isoplan::sql
