// Dates, times and durations as text. No engine's own formats are used: each has other codes.
#include <algorithm>

#include "isoplan/sql/functions/moment.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

using Code = TimeField::Code;

// Over the date {0}, the seconds {1}, the nanoseconds {2} and the offset {3}.
constexpr std::pair<Code, std::string_view> kFields[] = {
    {Code::Year, "@dt.year({0})"},
    {Code::Century, "@floor_div(@dt.year({0}), 100)"},
    {Code::ShortYear, "@floor_mod(@dt.year({0}), 100)"},
    {Code::IsoYear, "@dt.iso_year({0})"},
    {Code::ShortIsoYear, "@floor_mod(@dt.iso_year({0}), 100)"},
    {Code::Quarter, "@dt.quarter({0})"},
    {Code::Month, "@dt.month({0})"},
    {Code::MonthName, "@dt.month({0})"},
    {Code::Day, "@dt.day({0})"},
    {Code::OrdinalDay, "@dt.ordinal_day({0})"},
    {Code::IsoWeek, "@dt.week({0})"},
    {Code::SundayWeek, "@quotient(@dt.ordinal_day({0}) + 6 - @dt.weekday({0}) % 7, 7)"},
    {Code::MondayWeek, "@quotient(@dt.ordinal_day({0}) + 7 - @dt.weekday({0}), 7)"},
    {Code::Weekday, "@dt.weekday({0})"},
    {Code::WeekdayName, "@dt.weekday({0})"},
    {Code::SundayWeekday, "@dt.weekday({0}) % 7"},
    {Code::Hour, "@quotient({1}, 3600)"},
    {Code::Hour12, "(@quotient({1}, 3600) + 11) % 12 + 1"},
    {Code::Meridiem, "@quotient({1}, 43200) + 1"},
    {Code::Minute, "@quotient({1}, 60) % 60"},
    {Code::Second, "{1} % 60"},
    {Code::Fraction, "{2}"},
    {Code::Offset, "{3}"},
    {Code::Epoch, "@days({0}) * 86400 + {1} - {3}"},
};

Moment moment_of(Scope& sql, const Sql& value, const Type& type, const std::string& zone) {
  if (type.is(TypeId::Date)) return {sql.share(value), "0", "0", "0"};
  const int64_t per_second = ticks_per_second(type.unit());
  const Sql ticks = sql.share(ticks_of(sql, value, type));
  Sql seconds = sql.share(sql.apply("floor_div", {ticks, number(per_second)}));
  const Sql offset = zone.empty() ? "0" : sql.share(offset_at(sql, seconds, zone));
  if (!zone.empty()) seconds = sql.share(joined({seconds, offset}, "+"));
  return {sql.share(sql.fill("@date_of_days(@floor_div({0}, 86400))", {seconds})),
          sql.share(sql.fill("@floor_mod({0}, 86400)", {seconds})),
          sql.share(sql.fill("@floor_mod({0}, {1}) * {2}",
                             {ticks, number(per_second), number(1'000'000'000 / per_second)})),
          offset};
}

Sql print_number(Scope& sql, const Sql& value, const TimeField& field) {
  const bool is_year = field.code == Code::Year || field.code == Code::IsoYear;
  const bool has_sign = is_year || field.code == Code::Century || field.code == Code::Epoch;
  const std::vector<Sql> operands{value, number(field.pad == 0 ? 0 : field.width),
                                  field.pad == ' ' ? "' '" : "'0'"};
  if (!has_sign)
    return sql.fill(
        field.pad == 0 || field.width == 0 ? "@text({0})" : "lpad(@text({0}), {1}, {2})", operands);
  return sql.fill(
      format("CASE WHEN {{0}} < 0 THEN '-' {}ELSE '' END || "
             "lpad(@text(abs({{0}})), @int32(greatest({{1}}, length(@text(abs({{0}}))))), {{2}})",
             is_year ? "WHEN {0} > 9999 THEN '+' " : ""),
      operands);
}

// "", or a dot and three, six or nine digits; with `least`, at least that many.
Sql print_fraction(Scope& sql, const Sql& nanos, int least) {
  return sql.fill(
      "CASE WHEN {0} = 0 THEN '' ELSE '.' || substring(lpad(@text({0}), 9, '0'), 1, "
      "CASE WHEN {0} % 1000 <> 0 THEN 9 WHEN {0} % 1000000 <> 0 THEN 6 ELSE {1} END) END",
      {nanos, number(least)});
}

Sql print_name(const Sql& value, const TimeField& field) {
  std::vector<std::string_view> names(names_of(field.code).begin(), names_of(field.code).end());
  if (field.code == Code::Meridiem)
    names = {std::string_view(field.text).substr(0, 2), std::string_view(field.text).substr(2)};
  Sql text = "CASE " + parenthesized(value);
  for (size_t i = 0; i < names.size(); ++i)
    text += format(" WHEN {} THEN '{}'", i + 1,
                   names[i].substr(0, field.width > 0 ? field.width : SIZE_MAX));
  return text + " END";
}

Sql print_field(Scope& sql, const Moment& moment, const TimeField& field) {
  if (field.code == Code::Literal) return sql.text(field.text);
  const Sql value = moment.field(sql, field.code);
  if (!names_of(field.code).empty()) return print_name(value, field);
  if (field.code == Code::Offset) {
    return sql.fill(
        "CASE WHEN {0} < 0 THEN '-' ELSE '+' END || lpad(@text(@quotient(abs({0}), 3600)), 2, '0') "
        "|| {1} || lpad(@text(@quotient(abs({0}), 60) % 60), 2, '0') "
        "|| CASE WHEN {0} % 60 = 0 THEN '' ELSE {1} || lpad(@text(abs({0}) % 60), 2, '0') END",
        {value, sql.text(field.text)});
  }
  if (field.code != Code::Fraction) return print_number(sql, value, field);
  if (!field.text.empty() && field.width == 0) return print_fraction(sql, value, 3);
  return sql.fill(
      "{2} || substring(lpad(@text({0}), 9, '0'), 1, {1})",
      {value, number(field.width == 0 ? 9 : field.width), field.text.empty() ? "''" : "'.'"});
}

std::vector<Sql> print_fields(Scope& sql, const Moment& moment, std::string_view spelling) {
  const TimeFormat parsed(spelling);
  std::vector<Sql> parts;
  for (const TimeField& field : parsed.fields()) parts.push_back(print_field(sql, moment, field));
  return parts;
}

Sql print_duration(Scope& sql, const Sql& given, const Type& type) {
  const int64_t per_second = ticks_per_second(type.unit());
  const Sql ticks = sql.share(given);
  const Sql seconds =
      sql.share(sql.fill("abs(@wide(@quotient({0}, {1})))", {ticks, number(per_second)}));
  const Sql nanos = sql.share(sql.fill(
      "abs({0} % {1}) * {2}", {ticks, number(per_second), number(1'000'000'000 / per_second)}));
  const auto part = [&](std::string_view count, char letter) {
    return sql.fill(format("CASE WHEN {{0}} = 0 THEN '' ELSE @text({{0}}) || '{}' END", letter),
                    {sql.apply("int", {sql.fill(count, {seconds})})});
  };
  const Sql time = joined(
      {part("@wide_quotient({0} % 86400, 3600)", 'H'), part("@wide_quotient({0} % 3600, 60)", 'M'),
       sql.fill("CASE WHEN {0} = 0 AND {1} = 0 THEN '' ELSE @text({0}) || {2} || 'S' END",
                {sql.fill("@int({0} % 60)", {seconds}), nanos, print_fraction(sql, nanos, 6)})},
      "||");
  return sql.fill(
      "CASE WHEN {0} = 0 THEN 'PT0S' ELSE CASE WHEN {0} < 0 THEN '-P' ELSE 'P' END || {1} || "
      "CASE WHEN {2} = '' THEN '' ELSE 'T' || {2} END END",
      {ticks, part("@wide_quotient({0}, 86400)", 'D'), time});
}

}  // namespace

Sql Moment::field(Scope& sql, TimeField::Code code) const {
  const auto* found = std::ranges::find(kFields, code, &std::pair<Code, std::string_view>::first);
  return sql.fill(found->second, {date, seconds, nanos, offset});
}

Sql time_to_text(Scope& sql, const Sql& given, const Type& from) {
  if (from.is(TypeId::Duration)) return print_duration(sql, given, from);
  // A coarse unit reaches past any engine's dates, but the calendar repeats every 400 years.
  const bool may_be_far = from.is(TypeId::Datetime) && from.unit() < TimeUnit::Micro;
  const Sql era =
      may_be_far ? number(kDaysPerEra * kSecondsPerDay * ticks_per_second(from.unit())) : "";
  const Sql value = may_be_far ? sql.share(given) : given;
  const Moment moment =
      moment_of(sql, may_be_far ? sql.apply("floor_mod", {value, era}) : value, from, "");
  std::vector<Sql> parts = print_fields(sql, moment,
                                        from.is(TypeId::Date)   ? "%F"
                                        : from.is(TypeId::Time) ? "%T"
                                                                : "%F %T");
  if (may_be_far) {
    const Sql year =
        sql.fill("@floor_div({0}, {1}) * 400 + @dt.year({2})", {value, era, moment.date});
    parts.front() = print_number(sql, year, TimeFormat("%Y").fields().front());
  }
  if (from.has_unit()) parts.push_back(print_fraction(sql, moment.nanos, 6));
  if (!from.zone().empty()) parts.emplace_back("'Z'");
  return joined(parts, "||");
}

Sql print_time(Lowering& c) {
  const Sql value = c.sql.share(c[0]);
  const std::vector<Sql> parts = print_fields(
      c.sql, moment_of(c.sql, value, c.type(), c.type().zone()), c.option("format").as_string());
  return c.sql.fill("CASE WHEN {0} IS NOT NULL THEN {1} END",
                    {value, parts.empty() ? "''" : joined(parts, "||")});
}

}  // namespace isoplan::sql
