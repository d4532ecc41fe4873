// Dates, times and durations from text: a regular expression finds the fields, and arithmetic does
// the rest. Engines' own parsers each accept other texts.
#include <map>

#include "isoplan/expr/function.h"
#include "isoplan/sql/functions/moment.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

using Code = TimeField::Code;
using Values = std::map<Code, Sql>;

constexpr std::string_view kHours = "(?:[01]\\d|2[0-3])";

bool is_number(const TimeField& field) {
  return field.text.empty() && names_of(field.code).empty() && field.code != Code::Offset;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_blank(text[i])) {
      pattern += escape_regex(text.substr(i, 1));
    } else if (i == 0 || !is_blank(text[i - 1])) {
      pattern += R"((?:[\t-\r ]+|^|$))";
    }
  }
  return pattern;
}

// In full or by three letters. Not by (?i), under which letters outside ASCII would match too.
std::string name_pattern(std::span<const std::string_view> names) {
  std::vector<std::string> choices;
  for (const std::string_view name : names) {
    std::string& choice = choices.emplace_back();
    for (size_t i = 0; i < name.size(); ++i) {
      choice += format("{}[{}{}]", i == 3 ? "(?:" : "", static_cast<char>(name[i] | 0x20),
                       static_cast<char>(name[i] & ~0x20));
    }
    if (name.size() > 3) choice += ")?";
  }
  return "(" + join(choices, "|") + ")";
}

// With one group, unless it is a literal. A `packed` number touches another.
std::string field_pattern(const TimeField& field, bool packed) {
  if (!names_of(field.code).empty()) return name_pattern(names_of(field.code));
  switch (field.code) {
    case Code::Literal:
      return literal_pattern(field.text);
    case Code::Fraction:
      if (field.width > 0) return format("{}(\\d{{{}}})", escape_regex(field.text), field.width);
      return field.text.empty() ? "(\\d{1,9})" : R"((?:\.(\d{1,9}))?)";
    case Code::Offset:
      return format("([Zz]|[+-]{}(?::?[0-5]\\d){{0,2}})", kHours);
    case Code::Epoch:
      return "([+-]?\\d{1,12})";
    case Code::Year:
    case Code::IsoYear:
      return packed ? "([+-]?\\d{4})" : R"(([+-]\d{4,6}|\d{4}))";
    default:
      const bool is_whole = packed || (field.code == Code::ShortYear && field.pad == '0');
      const std::string digits = format("\\d{{{},{}}}", is_whole ? field.width : 1, field.width);
      if (field.pad != ' ' || field.width < 2) return "(" + digits + ")";
      return format("( \\d{{1,{}}}|{})", field.width - 1, digits);
  }
}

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

Values read_fields(Scope& sql, const Sql& text, std::string_view pattern,
                   const std::vector<Code>& codes) {
  const std::vector<Sql> groups = match_groups(sql, text, pattern);
  Values values;
  for (size_t i = 0; i < codes.size(); ++i)
    values[codes[i]] = sql.share(field_value(sql, codes[i], groups[i]));
  return values;
}

// Turns the fields of a text into a value.
class Assembly {
 public:
  Assembly(Scope& sql, Values values, int64_t century_start = 2000)
      : sql_(sql), values_(std::move(values)), century_start_(century_start) {}

  Sql value(const Type& type) {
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
  const TimeFormat spelling(c.option("format").as_string());
  const std::vector<TimeField>& fields = spelling.fields();
  std::string pattern;
  std::vector<Code> codes;
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool packed =
        (i > 0 && is_number(fields[i - 1])) || (i + 1 < fields.size() && is_number(fields[i + 1]));
    pattern += field_pattern(fields[i], packed);
    if (fields[i].code != Code::Literal) codes.push_back(fields[i].code);
  }
  const Value start = c.call.is_call("str.to_time") ? Value() : c.option("century_start");
  return Assembly(c.sql, read_fields(c.sql, c[0], pattern, codes),
                  start.is_null() ? 2000 : start.as_int())
      .value(c.call.type());
}

Sql parse_duration(Scope& sql, const Sql& text, const Type& type) {
  const auto count = [](std::string_view letters) {
    return format("(?:(\\d{{1,18}})[{}])?", letters);
  };
  const std::vector<Sql> groups = match_groups(
      sql, text,
      format(R"(([+-]?)[Pp]{}{}(?:([Tt]){}{}(?:(\d{{1,18}})(?:[.,](\d{{1,9}}))?[Ss])?)?)",
             count("Ww"), count("Dd"), count("Hh"), count("Mm")));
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
  return sql.fill(
      "CASE WHEN {0} AND {1} % {2} = 0 THEN @fit(CASE WHEN {3} = '-' THEN -1 ELSE 1 END * {4}) END",
      {has_part, nanos, tick, groups[0], joined(terms, "+")}, {TypeId::Int64});
}

}  // namespace

Sql text_to_time(Scope& sql, const Sql& text, const Type& to) {
  constexpr std::string_view kDate = R"(([+-]\d{4,6}|\d{4})-(\d\d)-(\d\d))";
  constexpr std::string_view kTime = R"((\d\d):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)";
  if (to.is(TypeId::Duration)) return parse_duration(sql, text, to);
  Values values;
  if (to.is(TypeId::Date)) {
    values = read_fields(sql, text, kDate, {Code::Year, Code::Month, Code::Day});
  } else if (to.is(TypeId::Time)) {
    values =
        read_fields(sql, text, kTime, {Code::Hour, Code::Minute, Code::Second, Code::Fraction});
  } else {
    values = read_fields(
        sql, text,
        format("{}(?:[Tt ]{}(?: ?([Zz]|[+-]{}(?::?[0-5]\\d)?))?)?", kDate, kTime, kHours),
        {Code::Year, Code::Month, Code::Day, Code::Hour, Code::Minute, Code::Second, Code::Fraction,
         Code::Offset});
  }
  for (const Code optional : {Code::Hour, Code::Minute, Code::Second}) {
    if (!values.contains(optional) || (to.is(TypeId::Time) && optional == Code::Hour)) continue;
    values[optional] = sql.share(sql.fill("coalesce({0}, 0)", {values[optional]}));
  }
  return Assembly(sql, std::move(values)).value(to);
}

void add_time_text(Lowerings& table) {
  for (const char* name : {"str.to_date", "str.to_datetime", "str.to_time"})
    table[name] = parse_time;
  table["dt.to_string"] = print_time;
}

}  // namespace isoplan::sql
