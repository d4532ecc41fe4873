// Dates, times and zones, computed on days and ticks.
#include "isoplan/expr/function.h"
#include "isoplan/expr/time/interval.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/ticks.h"

namespace isoplan::sql {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kDay = kSecondsPerDay * kSecond;
constexpr int kFirstMonday = 4;

Sql own_ticks(Lowering& c) { return ticks_of(c.sql, c[0], c.type()); }

// From ticks of one length to another, both in nanoseconds.
Sql rescale(Scope& sql, const Sql& ticks, int64_t from, int64_t to, bool toward_zero) {
  if (from == to) return ticks;
  if (from > to) return add_scaled(sql, "0", ticks, from / to);
  return sql.apply(toward_zero ? "quotient" : "floor_div", {ticks, number(to / from)});
}

// How many whole `Unit`s a time is past a multiple of `Period`.
template <int64_t Unit, int64_t Period>
Sql clock_part(Lowering& c) {
  const int64_t tick = nanos_per_tick(c.type());
  return c.sql.fill("@int32(@quotient(@floor_mod({0}, {1}) * {2}, {3}))",
                    {own_ticks(c), number(Period / tick), number(tick), number(Unit)});
}

template <int64_t Unit>
Sql total(Lowering& c) {
  return rescale(c.sql, c[0], nanos_per_tick(c.type()), Unit, true);
}

Sql to_result_type(Lowering& c) { return convert(c.sql, c[0], c.type(), c.call.type(), true); }

Sql duration(Lowering& c) {
  constexpr int64_t kUnits[] = {7 * kDay, kDay,      kDay / 24, 60 * kSecond,
                                kSecond,  1'000'000, 1'000,     1};
  std::vector<Sql> terms;
  for (size_t i = 0; i < c.operands.size(); ++i) {
    if (c.constant(i) == 0) continue;
    terms.push_back(
        c.sql.fill("@wide({0}) * {1}", {c[i], number(kUnits[i] / nanos_per_tick(c.call.type()))}));
  }
  return c.sql.apply("fit", {terms.empty() ? "0" : joined(terms, "+")}, {TypeId::Int64});
}

Sql date_of(Lowering& c) { return c.sql.share(convert(c.sql, c[0], c.type(), TypeId::Date, true)); }

// Since January 1970.
Sql month_number(Scope& sql, const Sql& date) {
  return sql.fill("(@int(@dt.year({0})) - 1970) * 12 + @dt.month({0}) - 1", {date});
}

Sql start_of_month(Scope& sql, const Sql& months) {
  return sql.fill("@month_start(@floor_div({0}, 12) + 1970, @floor_mod({0}, 12) + 1)", {months});
}

Sql truncate(Lowering& c) {
  const Interval every = Interval::parse(c.option("every").as_string());
  const Type& type = c.type();
  if (every.months > 0) {
    const Sql months = c.sql.fill("{0} - @floor_mod({0}, {1})",
                                  {month_number(c.sql, date_of(c)), number(every.months)});
    return convert(c.sql, start_of_month(c.sql, months), TypeId::Date, type, true);
  }
  const Int128 nanos = every.nanoseconds + Int128{every.weeks * 7 + every.days} * kDay;
  const Int128 period = std::max<Int128>(nanos / nanos_per_tick(type), 1);
  const int64_t origin = every.weeks > 0 ? kFirstMonday * (kDay / nanos_per_tick(type)) : 0;
  const Sql ticks = c.sql.share(own_ticks(c));
  if (period > INT64_MAX) {
    const Sql start =
        c.sql.fill("@fit(CASE WHEN {0} >= {1} THEN {1} WHEN {0} >= {2} THEN {2} END)",
                   {ticks, wide(c.sql, origin), wide(c.sql, origin - period)}, {TypeId::Int64});
    return from_ticks(c.sql, start, type);
  }
  Sql past = c.sql.apply("floor_mod", {ticks, number(period)});
  if (origin > 0)
    past = c.sql.fill("@floor_mod({0} - {1}, {2})", {past, number(origin), number(period)});
  return from_ticks(c.sql, c.sql.apply_for("sub", TypeId::Int64, {ticks, past}), type);
}

Sql add(Lowering& c) {
  const Interval unit = Interval::of_unit(c.option("unit").as_string());
  const Type& type = c.type();
  const int64_t tick = nanos_per_tick(type);
  if (unit.months == 0) {
    const Int128 nanos = unit.nanoseconds + Int128{unit.weeks * 7 + unit.days} * kDay;
    return from_ticks(c.sql, add_scaled(c.sql, own_ticks(c), c[1], nanos / tick), type);
  }
  c.operands[0] = c.sql.share(c[0]);
  const Sql date = date_of(c);
  const Sql start =
      start_of_month(c.sql, add_scaled(c.sql, month_number(c.sql, date), c[1], unit.months));
  const Sql days =
      c.sql.fill("@days({0}) + least(@dt.day({1}), @dt.days_in_month({0})) - 1", {start, date});
  if (type.is(TypeId::Date)) return from_ticks(c.sql, days, type);
  const Sql moved = c.sql.fill("{0} - @days({1})", {days, date});
  return from_ticks(c.sql, add_scaled(c.sql, own_ticks(c), moved, kDay / tick), type);
}

Sql age(Lowering& c) {
  const Expr& reference = c.call.operands()[1];
  if (!reference.is(Expr::Kind::Literal) || !reference.name().empty() ||
      reference.value().is_null()) {
    return c.fill("@years_between({0}, @dt.year({1}), @dt.month({1}) * 32 + @dt.day({1}))");
  }
  const CivilDate on = civil_from_days(reference.value().get_if<Date>()->days);
  return c.sql.apply("years_between", {c[0], number(on.year), number(on.month * 32 + on.day)});
}

// One side has a zone, and the other none.
Sql replace_zone(Lowering& c) {
  const bool to_local = !c.type().zone().empty();
  const std::string& zone = (to_local ? c.type() : c.call.type()).zone();
  if (zone.empty() || zone == "UTC") return c[0];
  const int64_t per_second = ticks_per_second(c.type().unit());
  const Sql ticks = c.sql.share(own_ticks(c));
  const Sql seconds = c.sql.apply("floor_div", {ticks, number(per_second)});
  const Sql offset = to_local ? offset_at(c.sql, seconds, zone)
                              : offset_of_local(c.sql, seconds, zone,
                                                c.option("ambiguous").as_string() == "latest");
  return from_ticks(c.sql, add_scaled(c.sql, ticks, offset, to_local ? per_second : -per_second),
                    c.call.type());
}

}  // namespace

Sql ticks_of(Scope& sql, const Sql& value, const Type& type) {
  if (type.is(TypeId::Date)) return sql.apply("days", {value});
  return is_timestamp(type) ? sql.apply("micros", {value}) : value;
}

Sql from_ticks(Scope& sql, const Sql& ticks, const Type& type) {
  if (type.is(TypeId::Date)) return sql.apply("date_of_days", {ticks});
  return is_timestamp(type) ? sql.apply("timestamp_of_micros", {ticks}) : ticks;
}

Sql add_scaled(Scope& sql, const Sql& ticks, const Sql& count, Int128 scale) {
  if (ticks == "0")
    return sql.apply_for("mul", TypeId::Int64, {count, sql.apply("int", {number(scale)})});
  if (scale == 1) return sql.apply_for("add", TypeId::Int64, {ticks, count});
  return sql.fill("@fit(@wide({1}) * {2} + {0})", {ticks, count, number(scale)}, {TypeId::Int64});
}

Sql convert_time(Scope& sql, const Sql& value, const Type& from, const Type& to) {
  if (to.is_integer()) return convert(sql, ticks_of(sql, value, from), TypeId::Int64, to, true);
  if (from.is_integer()) {
    const Sql ticks = convert(sql, value, from, TypeId::Int64, true);
    if (to.has_unit() && !to.is(TypeId::Time)) return from_ticks(sql, ticks, to);
    const bool is_date = to.is(TypeId::Date);
    const Sql kept = sql.fill("CASE WHEN {0} BETWEEN {1} AND {2} THEN {0} END",
                              {ticks, number(is_date ? -kCalendarDays : 0),
                               number(is_date ? kCalendarDays : kDay / nanos_per_tick(to) - 1)});
    return from_ticks(sql, kept, to);
  }
  if (from.id() == to.id() && from.unit() == to.unit()) return value;
  Sql ticks = ticks_of(sql, value, from);
  if (to.is(TypeId::Time) && !from.is(TypeId::Time))
    ticks = sql.apply("floor_mod", {ticks, number(kDay / nanos_per_tick(from))});
  ticks = rescale(sql, ticks, nanos_per_tick(from), nanos_per_tick(to), to.is(TypeId::Duration));
  // Only a coarse unit reaches past the calendar.
  if (to.is(TypeId::Date) && from.unit() < TimeUnit::Micro)
    return convert_time(sql, ticks, TypeId::Int64, to);
  return from_ticks(sql, ticks, to);
}

void add_time(Lowerings& table) {
  constexpr int64_t kMinute = 60 * kSecond;
  constexpr int64_t kHour = 60 * kMinute;
  for (const char* name : {"dt.date", "dt.time", "dt.cast_time_unit"}) table[name] = to_result_type;
  table["dt.hour"] = clock_part<kHour, kDay>;
  table["dt.minute"] = clock_part<kMinute, kHour>;
  table["dt.second"] = clock_part<kSecond, kMinute>;
  table["dt.millisecond"] = clock_part<1'000'000, kSecond>;
  table["dt.microsecond"] = clock_part<1'000, kSecond>;
  table["dt.nanosecond"] = clock_part<1, kSecond>;
  table["dt.total_days"] = total<kDay>;
  table["dt.total_hours"] = total<kHour>;
  table["dt.total_minutes"] = total<kMinute>;
  table["dt.total_seconds"] = total<kSecond>;
  table["dt.total_milliseconds"] = total<1'000'000>;
  table["dt.total_microseconds"] = total<1'000>;
  table["dt.total_nanoseconds"] = total<1>;
  table["duration"] = duration;
  table["dt.truncate"] = truncate;
  table["date_add"] = add;
  table["dt.age_years"] = age;
  table["dt.replace_time_zone"] = replace_zone;
}

}  // namespace isoplan::sql
