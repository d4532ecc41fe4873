#include "isoplan/expr/functions/temporal.h"

#include "isoplan/expr/bind.h"
#include "isoplan/expr/functions/declare.h"
#include "isoplan/expr/time/interval.h"
#include "isoplan/expr/time/time_zone.h"
#include "isoplan/types/calendar.h"

// Only replace_time_zone and dt.to_string know the rules of zones. Other functions of a zoned
// datetime expand to ones of its local date and time, so that each engine has few to get right.
namespace isoplan {
namespace {

using Spelling = Function::Spelling;

constexpr Accepts kTimeOrDatetime{
    "time/datetime", [](const Type& t) { return t.is(TypeId::Time) || t.is(TypeId::Datetime); }};
constexpr Accepts kDatetime{"datetime", [](const Type& t) { return t.is(TypeId::Datetime); }};
constexpr Accepts kDuration{"duration", [](const Type& t) { return t.is(TypeId::Duration); }};
constexpr Accepts kWithUnit{"time/datetime/duration", [](const Type& t) { return t.has_unit(); }};

FunctionParam dated(std::string name = "value") {
  return operand(std::move(name), accepts::kDateOrDatetime);
}

bool is_zoned(const Type& type) { return type.is(TypeId::Datetime) && !type.zone().empty(); }

Expr local(const Expr& zoned) { return call("dt.replace_time_zone", {zoned, Value()}); }

Expr in_zone_of(const Expr& local, const Type& zoned, const char* ambiguous = "earliest") {
  return call("dt.replace_time_zone", {local, zoned.zone(), ambiguous});
}

Expr date_of(const Expr& value) {
  return value.type().is(TypeId::Date) ? value : call("dt.date", {value});
}

void declare_date_parts(Registry<Function>& registry) {
  const auto add = [&](const std::string& part, std::vector<std::string> sql, const char* doc,
                       TypeId result = TypeId::Int32) {
    const std::string name = "dt." + part;
    registry.add({.name = name,
                  .sql = std::move(sql),
                  .doc = doc,
                  .params = {dated()},
                  .resolve = returns(result),
                  .expand = [name](Call& of) -> Expansion {
                    if (of.type(0).is(TypeId::Date)) return std::nullopt;
                    return call(name, {date_of(of[0])});
                  }});
  };
  add("year", {"year"}, "The year.");
  add("iso_year", {"isoyear"}, "The year that the ISO week belongs to.");
  add("quarter", {"quarter"}, "The quarter, from 1 to 4.");
  add("month", {"month"}, "The month, from 1 to 12.");
  add("week", {"week"}, "The ISO week, from 1 to 53.");
  add("weekday", {"isodow"}, "The ISO day of the week: Monday is 1 and Sunday 7.");
  add("day", {"day"}, "The day of the month, from 1.");
  add("ordinal_day", {"dayofyear"}, "The day of the year, from 1.");
  add("days_in_month", {}, "The number of days in the month.");
  add("is_leap_year", {}, "Whether the year has a 29 February.", TypeId::Boolean);

  registry.add({.name = "dt.date",
                .doc = "The local date.",
                .params = {dated()},
                .resolve =
                    [](Call& of) {
                      widen_time_unit(of);
                      return Type(TypeId::Date);
                    },
                .expand = [](Call& of) -> Expansion {
                  if (is_zoned(of.type(0))) return call("dt.date", {local(of[0])});
                  return of.type(0).is(TypeId::Date) ? std::optional(of[0]) : std::nullopt;
                }});
}

void declare_time_parts(Registry<Function>& registry) {
  const auto add = [&](const std::string& part, std::vector<std::string> sql, const char* doc) {
    const std::string name = "dt." + part;
    registry.add({.name = name,
                  .sql = std::move(sql),
                  .doc = doc,
                  .params = {operand("value", kTimeOrDatetime)},
                  .resolve =
                      [part](Call& of) {
                        const TimeUnit unit = widen_time_unit(of).unit();
                        return part == "time" ? Type::time(unit) : TypeId::Int32;
                      },
                  .expand = [name](Call& of) -> Expansion {
                    if (!is_zoned(of.type(0))) return std::nullopt;
                    return call(name, {local(of[0])});
                  }});
  };
  add("time", {}, "The local time of day.");
  add("hour", {"hour"}, "The hour, from 0 to 23.");
  add("minute", {"minute"}, "The minute, from 0 to 59.");
  add("second", {"second"}, "The whole second, from 0 to 59.");
  add("millisecond", {}, "The fraction of the second, in whole milliseconds.");
  add("microsecond", {}, "The fraction of the second, in whole microseconds.");
  add("nanosecond", {}, "The fraction of the second, in nanoseconds.");
}

// Refuses a step that the operand's type is too coarse to take.
void require_resolution(const Call& call, const Type& type, const Interval& step) {
  if (type.is(TypeId::Date) && step.nanoseconds != 0) {
    call.refuse("A date has no time of day", "use days or longer units, or cast to Datetime first");
  }
  if (type.unit() != TimeUnit::Nano && step.nanoseconds % 1'000 != 0) {
    call.refuse("The datetime has no nanoseconds", "call dt.cast_time_unit('ns') first");
  }
}

Type resolve_truncate(Call& truncate) {
  Type type = widen_time_unit(truncate);
  const Interval every = Interval::parse(truncate.option("every").as_string());
  const int parts = static_cast<int>(every.months > 0) + static_cast<int>(every.weeks > 0) +
                    static_cast<int>(every.days > 0) + static_cast<int>(every.nanoseconds > 0);
  if (parts != 1) {
    truncate.refuse("`every` must be one positive count and unit", "write it like 15m, 1d or 3mo");
  }
  // A date is already the start of any period that divides a day.
  const bool divides_day =
      every.nanoseconds > 0 && kSecondsPerDay * 1'000'000'000 % every.nanoseconds == 0;
  if (!type.is(TypeId::Date) || !divides_day) require_resolution(truncate, type, every);
  return type;
}

Expansion expand_truncate(Call& truncate) {
  const Expr& value = truncate[0];
  if (!is_zoned(value.type())) return std::nullopt;
  const Expr start = call("dt.truncate", {local(value), truncate.args()[1]});
  Expr earliest = in_zone_of(start, value.type());
  if (Interval::parse(truncate.option("every").as_string()).nanoseconds == 0) return earliest;
  // In an hour that occurs twice, a value stays in its own occurrence.
  const Expr latest = in_zone_of(start, value.type(), "latest");
  return when({{latest <= value, latest}}, earliest);
}

Type resolve_date_add(Call& add) {
  Type type = widen_time_unit(add);
  require_resolution(add, type, Interval::of_unit(add.option("unit").as_string()));
  add.cast(1, TypeId::Int64);
  return type;
}

Expansion expand_date_add(Call& add) {
  if (!is_zoned(add.type(0))) return std::nullopt;
  if (Interval::of_unit(add.option("unit").as_string()).nanoseconds != 0) return std::nullopt;
  const Expr moved =
      in_zone_of(call("date_add", {local(add[0]), add[1], add.args()[2]}), add.type(0));
  // Adding nothing must not move a value to the other occurrence of a repeated hour.
  return when({{add[1] == 0, add[0]}}, moved);
}

Expansion expand_offset_by(Call& offset) {
  const Interval by = Interval::parse(offset.option("by").as_string());
  Expr result = offset[0];
  if (by.months != 0) result = call("date_add", {result, by.months, "month"});
  const int64_t days = by.weeks * 7 + by.days;
  if (days != 0) result = call("date_add", {result, days, "day"});
  if (by.nanoseconds == 0) return result;
  const bool whole = by.nanoseconds % 1'000 == 0;
  const Int128 count = whole ? by.nanoseconds / 1'000 : by.nanoseconds;
  if (count != static_cast<int64_t>(count)) {
    offset.refuse("The offset is longer than a datetime can hold", "use a shorter one");
  }
  return call("date_add",
              {result, static_cast<int64_t>(count), whole ? "microsecond" : "nanosecond"});
}

Expr today(const Call& call) { return lit(call.environment().today.read()); }

Expansion expand_age(Call& age) {
  if (is_null_literal(age[1])) return call("dt.age_years", {age[0], today(age)});
  if (age.type(0).is(TypeId::Date) && age.type(1).is(TypeId::Date)) return std::nullopt;
  return call("dt.age_years", {date_of(age[0]), date_of(age[1])});
}

void declare_calendar_steps(Registry<Function>& registry) {
  registry.add({.name = "dt.truncate",
                .doc = "The start of the period of length `every`, such as `15m`, `1w` or `1q`. "
                       "Weeks start on Monday.",
                .params = {dated(), option("every", OptionType::Text)},
                .resolve = resolve_truncate,
                .expand = expand_truncate,
                .fallible = true});
  registry.add({.name = "date_add",
                .doc = "Adds `amount` of a unit. Days and longer units keep the local time of day, "
                       "and months clamp to the month's end.",
                .params = {dated(), operand("amount", accepts::kInteger),
                           choice("unit", Interval::unit_words())},
                .resolve = resolve_date_add,
                .expand = expand_date_add,
                .spelling = Spelling::Free,
                .fallible = true});
  registry.add({.name = "dt.offset_by",
                .doc = "Adds an interval such as `1mo15d` or `-2h`: months, then days, then time.",
                .params = {dated(), option("by", OptionType::Text)},
                .expand = expand_offset_by});
  registry.add(
      {.name = "dt.month_start",
       .doc = "The first day of the month, at the same time of day.",
       .params = {dated()},
       .expand = [](Call& of) { return call("date_add", {of[0], 1 - call("dt.day", {of[0]})}); }});
  registry.add({.name = "dt.month_end",
                .doc = "The last day of the month, at the same time of day.",
                .params = {dated()},
                .expand = [](Call& of) {
                  const Expr left = call("dt.days_in_month", {of[0]}) - call("dt.day", {of[0]});
                  return call("date_add", {of[0], left});
                }});
  registry.add({.name = "dt.age_years",
                .doc = "Completed calendar years at `reference`, or at the run's `as_of`.",
                .params = {dated("birth"), operand("reference", accepts::kDateOrDatetime, Value())},
                .resolve = returns(TypeId::Int64),
                .expand = expand_age});
  registry.add(
      {.name = "date",
       .sql = {"make_date"},
       .doc = "The date of a year, month and day.",
       .params = {operand("year", accepts::kInteger), operand("month", accepts::kInteger),
                  operand("day", accepts::kInteger), option("strict", OptionType::Boolean, true)},
       .resolve =
           [](Call& date) {
             for (size_t i = 0; i < date.size(); ++i) date.cast(i, TypeId::Int64);
             return Type(TypeId::Date);
           },
       .spelling = Spelling::Free,
       .fallible = true});
  registry.add({.name = "current_date",
                .doc = "The date of the run's `as_of`, in UTC.",
                .expand = today,
                .spelling = Spelling::Free});
  registry.add({.name = "current_timestamp",
                .sql = {"current_timestamp", "now"},
                .doc = "The run's `as_of`, as a datetime in UTC.",
                .expand =
                    [](Call& now) {
                      const Datetime& as_of = now.environment().as_of.read();
                      return lit(Datetime{as_of.ticks, as_of.unit, true});
                    },
                .spelling = Spelling::Free});
}

Type resolve_duration(Call& duration) {
  const Expr nanoseconds = duration[duration.size() - 1];
  const bool in_micros = nanoseconds.is(Expr::Kind::Literal) && nanoseconds.value() == Value(0);
  for (size_t i = 0; i < duration.size(); ++i) duration.cast(i, TypeId::Int64);
  return Type::duration(in_micros ? TimeUnit::Micro : TimeUnit::Nano);
}

void declare_durations(Registry<Function>& registry) {
  std::vector<FunctionParam> amounts = {operand("weeks", accepts::kInteger, 0)};
  for (const std::string units :
       {"days", "hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"}) {
    amounts.push_back(operand(units, accepts::kInteger, 0));
    registry.add({.name = "dt.total_" + units,
                  .doc = "The whole " + units + " in a duration, rounded toward zero.",
                  .params = {operand("value", kDuration)},
                  .resolve =
                      [](Call& total) {
                        widen_time_unit(total);
                        return Type(TypeId::Int64);
                      },
                  .fallible = units == "nanoseconds"});
  }
  registry.add({.name = "duration",
                .doc = "The sum of these amounts of elapsed time. A day is 24 hours.",
                .params = amounts,
                .resolve = resolve_duration,
                .spelling = Spelling::Free,
                .fallible = true});
  registry.add({.name = "duration_between",
                .doc = "The time elapsed from `start` to `end`, as a duration in `time_unit`.",
                .params = {dated("start"), dated("end"), choice("time_unit", time_unit_names())},
                .expand =
                    [](Call& between) {
                      const Expr elapsed = between[1] - between[0];
                      return call("dt.cast_time_unit", {elapsed, between.args()[2]});
                    },
                .spelling = Spelling::Free});
}

Type resolve_replace_zone(Call& replace) {
  const Value& zone = replace.option("time_zone");
  const TimeUnit unit = widen_time_unit(replace).unit();
  return Type::datetime(unit, zone.is_null() ? "" : known_zone(zone.as_string()));
}

Expansion expand_replace_zone(Call& replace) {
  const bool to_zone = !replace.option("time_zone").is_null();
  const Type& type = replace.type(0);
  if (!is_zoned(type)) {
    return to_zone ? std::nullopt : std::optional(replace[0]);
  }
  known_zone(type.zone());
  if (!to_zone) return std::nullopt;
  return call("dt.replace_time_zone", {local(replace[0]), replace.args()[1], replace.args()[2]});
}

Type resolve_convert_zone(Call& convert) {
  if (!is_zoned(convert.type(0))) {
    convert.refuse("The datetime has no time zone to convert from",
                   "say which zone it is in first, with dt.replace_time_zone");
  }
  return Type::datetime(convert.type(0).unit(),
                        known_zone(convert.option("time_zone").as_string()));
}

void declare_zones_and_units(Registry<Function>& registry) {
  registry.add(
      {.name = "dt.replace_time_zone",
       .doc = "The same local date and time in another zone, or in none for null. A time in a gap "
              "takes the offset from before the change.",
       .params = {operand("value", kDatetime), option("time_zone", OptionType::Text, Value()),
                  choice("ambiguous", {"earliest", "latest"})},
       .resolve = resolve_replace_zone,
       .expand = expand_replace_zone,
       .fallible = true});
  registry.add(
      {.name = "dt.convert_time_zone",
       .doc = "The same instant in another zone: an IANA name, or an offset like `+05:30`.",
       .params = {operand("value", kDatetime), option("time_zone", OptionType::Text)},
       .resolve = resolve_convert_zone});
  registry.add(
      {.name = "dt.cast_time_unit",
       .doc = "The value in another unit. Digits that the unit lacks are dropped.",
       .params = {operand("value", kWithUnit), choice("time_unit", time_unit_names())},
       .resolve =
           [](Call& cast) {
             return with_unit(cast.type(0), time_unit_named(cast.option("time_unit")));
           },
       .fallible = true,
       .is_safe =
           [](const Expr& cast) { return cast.type().unit() <= cast.args()[0].type().unit(); }});
}

}  // namespace

std::vector<std::string> time_unit_names() { return {"us", "ns", "ms", "s"}; }

TimeUnit time_unit_named(const Value& name) {
  for (const TimeUnit unit : {TimeUnit::Second, TimeUnit::Milli, TimeUnit::Nano}) {
    if (name.as_string() == unit_name(unit)) return unit;
  }
  return TimeUnit::Micro;
}

std::string known_zone(const std::string& name) {
  TimeZone::named(name);
  return name;
}

Type with_unit(const Type& type, TimeUnit unit) {
  if (type.is(TypeId::Date) || type.is(TypeId::Datetime)) return Type::datetime(unit, type.zone());
  return type.is(TypeId::Time) ? Type::time(unit) : Type::duration(unit);
}

Type widen_time_unit(Call& call) {
  const Type type = call.type(0);
  if (type.has_unit() && type.unit() < TimeUnit::Micro)
    call.cast(0, with_unit(type, TimeUnit::Micro));
  return call.type(0);
}

void declare_temporal_functions(Registry<Function>& registry) {
  declare_date_parts(registry);
  declare_time_parts(registry);
  declare_calendar_steps(registry);
  declare_durations(registry);
  declare_zones_and_units(registry);
  declare_time_text_functions(registry);
}

}  // namespace isoplan
