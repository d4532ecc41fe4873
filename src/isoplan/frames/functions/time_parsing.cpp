// Dates, times and durations from text: a pattern finds the fields, and arithmetic does the rest.
#include <map>

#include "isoplan/expr/text/regex.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/expr/time/time_pattern.h"
#include "isoplan/frames/functions/calendar.h"
#include "isoplan/frames/functions/casts.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

using Code = TimeField::Code;
using Fields = std::map<Code, Term>;

Term integer(const Term& digits) { return as(digits, TypeId::Int64); }

Term filled_to(const Term& digits, int width) {
  return integer(op("str.pad_end", {digits, plain(width), plain("0")}));
}

Term field_value(Formula& f, Code code, const Term& characters) {
  if (code == Code::Fraction) return coalesce(filled_to(characters, 9), whole(0));
  if (code == Code::Offset) {
    const Term digits = op("replace_all", {characters, plain("[^0-9]"), plain(Value::List{""})});
    const Term clock = f.let(filled_to(digits, 6));
    const Term size = f.let(over(clock, 10'000) * whole(3'600) +
                            modulo(over(clock, 100), 100) * whole(60) + modulo(clock, 100));
    return choose(substring(characters, 0, 1) == text("-"), -size, size);
  }
  if (names_of(code).empty())
    return integer(op("str.strip_chars_start", {characters, plain(" +")}));
  Value::List names;
  Value::List numbers;
  for (const std::string_view name : names_of(code)) {
    names.emplace_back(ascii_lower(name.substr(0, 3)));
    numbers.emplace_back(names.size());
  }
  return op("lookup", {op("str.to_lowercase", {substring(characters, 0, 3)}),
                       cells(names, TypeId::String), cells(numbers, TypeId::Int64)});
}

// Most texts have every number at its full width. Cutting those up is far quicker than capturing.
struct Layout {
  std::string pattern;
  Fields cuts;
};

std::optional<Layout> layout_of(const Term& characters, const TimeFormat& spelling) {
  Layout layout;
  int64_t at = 0;
  for (const TimeField& field : spelling.fields()) {
    if (field.code == Code::Literal) {
      layout.pattern += escape_regex(field.text);
      at += static_cast<int64_t>(utf8::length(field.text));
      continue;
    }
    if (field.width == 0 || field.code == Code::Fraction || !names_of(field.code).empty())
      return std::nullopt;
    layout.pattern += format("[0-9]{{{}}}", field.width);
    layout.cuts[field.code] = substring(characters, at, field.width);
    at += field.width;
  }
  return layout;
}

Fields read_fields(Formula& f, const TimePattern& spelling, const std::optional<Layout>& layout) {
  Term others = f[0];
  Term usual;
  if (layout) {
    usual = f.let(op("matches", {f.let(f[0]), plain(format(R"(\A{}\z)", layout->pattern))}));
    others = only(!usual, f[0], TypeId::String);
  }
  const std::vector<Term> groups = match_groups(f, others, spelling.pattern);
  Fields fields;
  for (size_t i = 0; i < groups.size(); ++i) {
    const Code code = spelling.codes[i];
    Term value = field_value(f, code, groups[i]);
    if (layout && layout->cuts.contains(code))
      value = choose(usual, integer(only(usual, layout->cuts.at(code), TypeId::String)), value);
    fields[code] = f.let(value);
  }
  return fields;
}

// Turns the fields of a text into a value of the call's type.
class Assembly {
 public:
  Assembly(Formula& f, Fields fields, int64_t century_start = 2000)
      : f_(f), fields_(std::move(fields)), century_start_(century_start) {}

  Term value(bool is_iso = false) {
    const Type& type = f_.call.type();
    const Term local = f_.let(local_seconds());
    const Term nanos = given(Code::Fraction, 0);
    const Moment moment(f_, local, nanos, given(Code::Offset, 0));
    // A field that is out of range, or at odds with another, does not come back as it was read.
    Term good = !is_null(local);
    for (const auto& [code, read] : fields_) {
      if (code < Code::Fraction) good = good && moment.field(code) == read;
    }
    Term ticks = moment.days();
    if (type.has_unit()) {
      const int64_t tick = nanos_per_tick(type);
      good = good && modulo(nanos, tick) == whole(0);
      if (type.is(TypeId::Datetime) && type.zone().empty() && has(Code::Offset))
        good = good && is_null(fields_.at(Code::Offset));
      const Term seconds = type.is(TypeId::Time) ? moment.seconds() : instant(local, type.zone());
      ticks = f_.checked_total({{seconds, ticks_per_second(type.unit())}, {over(nanos, tick), 1}});
      if (is_iso && type.is(TypeId::Datetime) && (tick > 1'000 || !type.zone().empty())) {
        // The time as written must fit microseconds too, before a zone moves it.
        const int64_t fine = std::min<int64_t>(tick, 1'000);
        const Term written = local - coalesce(given(Code::Offset, 0), whole(0));
        f_.checked_total({{written, kNanosPerSecond / fine}, {over(nanos, fine), 1}});
      }
    }
    return f_.required(as(only(good, ticks, TypeId::Int64), type));
  }

 private:
  bool has(Code code) const { return fields_.contains(code); }
  Term given(Code code, const Term& otherwise) const {
    return has(code) ? fields_.at(code) : otherwise;
  }
  Term given(Code code, int64_t otherwise) const { return given(code, whole(otherwise)); }

  Term local_seconds() {
    if (has(Code::Epoch)) return fields_.at(Code::Epoch) + given(Code::Offset, 0);
    const Term hour = has(Code::Hour12) ? modulo(fields_.at(Code::Hour12), 12) +
                                              (fields_.at(Code::Meridiem) - whole(1)) * whole(12)
                                        : given(Code::Hour, 0);
    return days() * whole(kSecondsPerDay) + hour * whole(3'600) +
           given(Code::Minute, 0) * whole(60) + given(Code::Second, 0);
  }

  // What the text leaves out is the first of its kind.
  Term days() {
    if (has(Code::IsoYear)) {
      const Term from_sunday = modulo(given(Code::SundayWeekday, 1) + whole(6), 7) + whole(1);
      // 4 January is in the first week, and day 0 was a Thursday.
      const Term fourth = first_of_month(f_, fields_.at(Code::IsoYear) * whole(12)) + whole(3);
      return fourth - modulo(fourth + whole(3), 7) + given(Code::IsoWeek, 1) * whole(7) +
             given(Code::Weekday, given(Code::WeekdayName, from_sunday)) - whole(8);
    }
    const Term start = whole(century_start_);
    const Term year = given(Code::Year, start + modulo(given(Code::ShortYear, 0) - start, 100));
    const Term of_quarter = given(Code::Quarter, 1) * whole(3) - whole(2);
    const Term month =
        has(Code::OrdinalDay) ? whole(1) : given(Code::Month, given(Code::MonthName, of_quarter));
    return first_of_month(f_, year * whole(12) + month - whole(1)) +
           given(Code::OrdinalDay, given(Code::Day, 1)) - whole(1);
  }

  // An offset may be null where the text is ISO 8601.
  Term instant(const Term& local, const std::string& zone) {
    if (zone.empty()) return local;
    if (has(Code::Epoch)) return fields_.at(Code::Epoch);
    const Term own = offset_of_local(f_, local, zone);
    return local - (has(Code::Offset) ? coalesce(fields_.at(Code::Offset), own) : own);
  }

  Formula& f_;
  Fields fields_;
  int64_t century_start_;
};

Term parse_time(Formula& f) {
  const TimeFormat spelling(f.call.option("format").as_string());
  const Value start = f.call.is_call("str.to_time") ? Value() : f.call.option("century_start");
  return Assembly(f, read_fields(f, time_pattern(spelling), layout_of(f.let(f[0]), spelling)),
                  start.is_null() ? 2000 : start.as_int())
      .value();
}

Term parse_duration(Formula& f) {
  const std::vector<Term> groups = match_groups(f, f[0], duration_pattern());
  const int64_t tick = nanos_per_tick(f.call.type());
  const Term nanos = f.let(field_value(f, Code::Fraction, groups[7]));
  const Term sign = f.let(choose(groups[0] == text("-"), whole(-1), whole(1)));
  std::vector<std::pair<Term, int64_t>> parts{{over(nanos, tick) * sign, 1}};
  for (const auto& [group, seconds] :
       {std::pair{1, 604'800}, {2, 86'400}, {4, 3'600}, {5, 60}, {6, 1}})
    parts.emplace_back(coalesce(integer(groups[group]), whole(0)) * sign,
                       seconds * (kNanosPerSecond / tick));
  const Term last_part = choose(is_null(groups[3]), coalesce(groups[1], groups[2]),
                                coalesce(groups[4], coalesce(groups[5], groups[6])));
  return f.required(only(!is_null(last_part) && modulo(nanos, tick) == whole(0),
                         f.checked_total(parts), TypeId::Int64));
}

Term parse_iso(Formula& f) {
  const Type& to = f.call.type();
  const TimeFormat usual(to.is(TypeId::Date) ? "%F" : to.is(TypeId::Time) ? "%T" : "%F %T");
  std::optional<Layout> layout = layout_of(f.let(f[0]), usual);
  if (layout && to.is(TypeId::Datetime))
    layout->pattern.replace(layout->pattern.find(' '), 1, "[T ]");
  Fields fields = read_fields(f, iso_pattern(to), layout);
  for (auto& [code, read] : fields) {
    const bool may_lack = code == Code::Minute || code == Code::Second ||
                          (code == Code::Hour && to.is(TypeId::Datetime));
    if (may_lack) read = f.let(coalesce(read, whole(0)));
  }
  return Assembly(f, std::move(fields)).value(true);
}

}  // namespace

Term text_to_time(Formula& f) {
  const Type& to = f.call.type();
  Term ticks = f.let(to.is(TypeId::Duration) ? parse_duration(f) : parse_iso(f));
  // Text is read in microseconds or less, whatever the unit.
  if (to.is(TypeId::Duration) && to.unit() < TimeUnit::Micro)
    f.checked_scaling(ticks, nanos_per_tick(to) / 1'000);
  return ticks;
}

void add_time_text_formulas(FormulaTable& table) {
  table["str.to_date"] = table["str.to_datetime"] = table["str.to_time"] = parse_time;
  table["dt.to_string"] = print_time;
}

}  // namespace isoplan::frames
