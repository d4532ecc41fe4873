// Dates, times and durations from text: a regular expression finds the fields, and arithmetic does
// the rest. Engines' own parsers each accept other texts.
#include <algorithm>
#include <map>

#include "isoplan/expr/function.h"
#include "isoplan/sql/functions/moment.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

using Code = TimeField::Code;
using Values = std::map<Code, Sql>;

Sql field_value(Scope& sql, Code code, const Sql& text) {
  if (code == Code::Fraction) return sql.fill("coalesce(@int(rpad({0}, 9, '0')), 0)", {text});
  if (code == Code::Offset) {
    const Sql digits = sql.fill("@int(rpad(replace(substring({0}, 2), ':', ''), 6, '0'))", {text});
    return sql.fill(
        "CASE WHEN substring({0}, 1, 1) = '-' THEN -1 ELSE 1 END * "
        "(@quotient({1}, 10000) * 3600 + @quotient({1}, 100) % 100 * 60 + {1} % 100)",
        {text, digits});
  }
  if (names_of(code).empty()) return sql.apply("int", {text});
  Sql choice = sql.fill("CASE lower(substring({0}, 1, 3))", {text});
  for (size_t i = 0; i < names_of(code).size(); ++i)
    choice += format(" WHEN '{}' THEN {}", ascii_lower(names_of(code)[i].substr(0, 3)), i + 1);
  return choice + " END";
}

Values read_fields(Scope& sql, const Sql& text, const TimePattern& spelling) {
  const auto& [pattern, codes] = spelling;
  const std::vector<Sql> groups = match_groups(sql, text, pattern);
  Values values;
  for (size_t i = 0; i < codes.size(); ++i)
    values[codes[i]] = sql.share(field_value(sql, codes[i], groups[i]));
  return values;
}

// ISO 8601 is read in microseconds or less, whatever the unit: the condition that ticks fit those.
Sql fits_micros(Scope& sql, const Sql& ticks, const Type& type) {
  const int64_t micros = 1'000'000 / ticks_per_second(type.unit());
  const int64_t scale = std::max<int64_t>(micros, 1);
  return sql.fill("{0} BETWEEN {1} AND {2}",
                  {ticks, number(INT64_MIN / scale), number(INT64_MAX / scale)});
}

// Turns the fields of a text into a value.
class Assembly {
 public:
  Assembly(Scope& sql, Values values, int64_t century_start = 2000)
      : sql_(sql), values_(std::move(values)), century_start_(century_start) {}

  Sql value(const Type& type, bool is_iso = false) {
    const Moment moment = this->moment();
    // A field that is out of range, or at odds with another, does not come back as it was read.
    std::vector<Sql> good{joined({moment.seconds, "86400"}, "<")};
    for (const auto& [code, value] : values_) {
      if (code != Code::Fraction && code != Code::Offset && code != Code::Epoch)
        good.push_back(joined({moment.field(sql_, code), value}, "="));
    }
    Sql result = moment.date;
    if (type.has_unit()) {
      const int64_t per_second = ticks_per_second(type.unit());
      const Sql tick = number(1'000'000'000 / per_second);
      if (has(Code::Fraction)) good.push_back(sql_.fill("{0} % {1} = 0", {moment.nanos, tick}));
      const Sql fraction = has(Code::Fraction) ? sql_.apply("quotient", {moment.nanos, tick}) : "0";
      const Sql seconds = type.is(TypeId::Time) ? moment.seconds : instant(moment, type.zone());
      if (is_iso && type.is(TypeId::Datetime) &&
          (type.unit() < TimeUnit::Micro || !type.zone().empty())) {
        const Sql written =
            sql_.fill("@wide(@days({0}) * 86400 + {1} - coalesce({2}, 0)) * {3} + {4}",
                      {moment.date, moment.seconds, moment.offset, number(per_second), fraction});
        good.push_back(fits_micros(sql_, written, type));
      }
      result = from_ticks(sql_, add_scaled(sql_, fraction, seconds, per_second), type);
    }
    return sql_.fill("CASE WHEN {0} THEN {1} END", {joined(good, "AND"), result});
  }

 private:
  bool has(Code code) const { return values_.contains(code); }
  Sql given(Code code, const Sql& otherwise) const {
    return has(code) ? values_.at(code) : otherwise;
  }

  Moment moment() {
    const Sql nanos = given(Code::Fraction, "0");
    const Sql offset = given(Code::Offset, "0");
    if (has(Code::Epoch)) {
      const Sql local = sql_.share(joined({values_.at(Code::Epoch), offset}, "+"));
      return {sql_.share(sql_.fill("@date_of_days(@floor_div({0}, 86400))", {local})),
              sql_.share(sql_.fill("@floor_mod({0}, 86400)", {local})), nanos, offset};
    }
    const Sql hour = has(Code::Hour12)
                         ? sql_.fill("{0} % 12 + 12 * ({1} - 1)",
                                     {values_.at(Code::Hour12), values_.at(Code::Meridiem)})
                         : given(Code::Hour, "0");
    const Sql seconds = sql_.fill("{0} * 3600 + {1} * 60 + {2}",
                                  {hour, given(Code::Minute, "0"), given(Code::Second, "0")});
    return {sql_.share(sql_.apply("date_of_days", {days()})), sql_.share(seconds), nanos, offset};
  }

  // What the text leaves out is the first of its kind.
  Sql days() {
    if (has(Code::IsoYear)) {
      const Sql weekday = given(
          Code::Weekday, given(Code::WeekdayName,
                               sql_.fill("({0} + 6) % 7 + 1", {given(Code::SundayWeekday, "1")})));
      // 4 January is in the first week, and day 0 was a Thursday.
      const Sql fourth = sql_.fill("@days(@month_start({0}, 1)) + 3", {values_.at(Code::IsoYear)});
      return sql_.fill("{0} - @floor_mod({0} + 3, 7) + 7 * ({1} - 1) + {2} - 1",
                       {fourth, given(Code::IsoWeek, "1"), weekday});
    }
    const Sql year = has(Code::Year)
                         ? values_.at(Code::Year)
                         : sql_.fill("{1} + @floor_mod({0} - {1}, 100)",
                                     {given(Code::ShortYear, "0"), number(century_start_)});
    const Sql of_quarter =
        has(Code::Quarter) ? sql_.fill("3 * {0} - 2", {values_.at(Code::Quarter)}) : "1";
    const Sql month =
        has(Code::OrdinalDay) ? "1" : given(Code::Month, given(Code::MonthName, of_quarter));
    return sql_.fill("@days(@month_start({0}, {1})) + {2} - 1",
                     {year, month, given(Code::OrdinalDay, given(Code::Day, "1"))});
  }

  // An offset may be null where the text is ISO 8601. It then needs a type that has a zone.
  Sql instant(const Moment& moment, const std::string& zone) {
    const Sql local =
        sql_.share(sql_.fill("@days({0}) * 86400 + {1}", {moment.date, moment.seconds}));
    if (zone.empty())
      return has(Code::Offset)
                 ? sql_.fill("CASE WHEN {1} IS NULL THEN {0} END", {local, moment.offset})
                 : local;
    if (has(Code::Epoch)) return values_.at(Code::Epoch);
    const Sql offset = offset_of_local(sql_, local, zone);
    return sql_.fill(has(Code::Offset) ? "{0} - coalesce({2}, {1})" : "{0} - {1}",
                     {local, offset, moment.offset});
  }

  Scope& sql_;
  Values values_;
  int64_t century_start_;
};

Sql parse_time(Lowering& c) {
  const TimePattern pattern = time_pattern(TimeFormat(c.option("format").as_string()));
  const Value start = c.call.is_call("str.to_time") ? Value() : c.option("century_start");
  return Assembly(c.sql, read_fields(c.sql, c[0], pattern), start.is_null() ? 2000 : start.as_int())
      .value(c.call.type());
}

Sql parse_duration(Scope& sql, const Sql& text, const Type& type) {
  const std::vector<Sql> groups = match_groups(sql, text, duration_pattern());
  const int64_t per_second = ticks_per_second(type.unit());
  std::vector<Sql> terms;
  for (const auto& [group, seconds] :
       {std::pair{1, 604'800}, {2, 86'400}, {4, 3'600}, {5, 60}, {6, 1}})
    terms.push_back(sql.fill("coalesce(@wide({0}), 0) * {1}",
                             {groups[group], number(Int128{seconds} * per_second)}));
  const Sql nanos = sql.share(field_value(sql, Code::Fraction, groups[7]));
  const Sql tick = number(1'000'000'000 / per_second);
  terms.push_back(sql.apply("quotient", {nanos, tick}));
  const Sql has_part = sql.fill(
      "CASE WHEN {3} IS NULL THEN coalesce({1}, {2}) ELSE coalesce({4}, {5}, {6}) END IS NOT NULL",
      groups);
  const Sql ticks = sql.share(
      sql.fill("CASE WHEN {0} = '-' THEN -1 ELSE 1 END * {1}", {groups[0], joined(terms, "+")}));
  return sql.fill("CASE WHEN {0} AND {1} % {2} = 0 AND {3} THEN @int({4}) END",
                  {has_part, nanos, tick, fits_micros(sql, ticks, type), ticks});
}

}  // namespace

Sql text_to_time(Scope& sql, const Sql& text, const Type& to) {
  if (to.is(TypeId::Duration)) return parse_duration(sql, text, to);
  Values values = read_fields(sql, text, iso_pattern(to));
  for (const Code optional : {Code::Hour, Code::Minute, Code::Second}) {
    if (!values.contains(optional) || (to.is(TypeId::Time) && optional == Code::Hour)) continue;
    values[optional] = sql.share(sql.fill("coalesce({0}, 0)", {values[optional]}));
  }
  return Assembly(sql, std::move(values)).value(to, true);
}

void add_time_text(Lowerings& table) {
  for (const char* name : {"str.to_date", "str.to_datetime", "str.to_time"})
    table[name] = parse_time;
  table["dt.to_string"] = print_time;
}

}  // namespace isoplan::sql
