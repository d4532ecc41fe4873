// Dates, times and durations as text. No library's own formats are used: each has other codes.
#include "isoplan/expr/time/time_pattern.h"
#include "isoplan/frames/functions/calendar.h"
#include "isoplan/frames/functions/casts.h"

namespace isoplan::frames {
namespace {

using Code = TimeField::Code;

Term text_if(const Term& condition, const Term& characters) {
  return choose(condition, characters, text(""));
}

Moment moment_of(Formula& f, const std::string& zone) {
  const Term ticks = f.let(as(f[0], TypeId::Int64));
  if (f.type(0).is(TypeId::Date)) return {f, ticks * whole(kSecondsPerDay), whole(0), whole(0)};
  const int64_t per_second = ticks_per_second(f.type(0).unit());
  const Term seconds = f.let(over(ticks, per_second));
  const Term offset = zone.empty() ? whole(0) : offset_at(f, seconds, zone);
  return {f, seconds + offset, modulo(ticks, per_second) * whole(nanos_per_tick(f.type(0))),
          offset};
}

Term print_number(const Term& value, const TimeField& field) {
  const bool is_year = field.code == Code::Year || field.code == Code::IsoYear;
  const int width = field.pad == 0 ? 0 : field.width;
  const char fill = field.pad == ' ' ? ' ' : '0';
  if (!is_year && field.code != Code::Century && field.code != Code::Epoch)
    return padded(value, width, fill);
  const Term plus = is_year ? text_if(value > whole(9'999), text("+")) : text("");
  return concat({choose(value < whole(0), text("-"), plus), padded(size_of(value), width, fill)});
}

// Nothing, or a dot and three, six or nine digits; with `least`, at least that many.
Term print_fraction(Formula& f, const Term& given, int least) {
  const Term nanos = f.let(given);
  const Term digits = f.let(padded(nanos, 9));
  const Term needed = choose(modulo(nanos, 1'000) != whole(0), digits,
                             choose(modulo(nanos, 1'000'000) != whole(0), substring(digits, 0, 6),
                                    substring(digits, 0, least)));
  return text_if(nanos != whole(0), concat({text("."), needed}));
}

Term print_name(const Term& value, const TimeField& field) {
  Value::List names;
  for (std::string_view name : names_of(field.code)) {
    if (field.code == Code::Meridiem) name = std::string_view(field.text).substr(2 * names.size());
    names.emplace_back(name.substr(0, field.width > 0 ? field.width : name.size()));
  }
  return pick(std::move(names), TypeId::String, value - whole(1));
}

Term print_offset(Formula& f, const Term& offset, const Term& colon) {
  const Term size = f.let(size_of(offset));
  return concat(
      {choose(offset < whole(0), text("-"), text("+")), padded(over(size, 3'600), 2), colon,
       padded(modulo(over(size, 60), 60), 2),
       text_if(modulo(size, 60) != whole(0), concat({colon, padded(modulo(size, 60), 2)}))});
}

Term print_field(Formula& f, const Moment& moment, const TimeField& field) {
  if (field.code == Code::Literal) return text(field.text);
  const Term value = f.let(moment.field(field.code));
  if (!names_of(field.code).empty()) return print_name(value, field);
  if (field.code == Code::Offset) return print_offset(f, value, text(field.text));
  if (field.code != Code::Fraction) return print_number(value, field);
  if (!field.text.empty() && field.width == 0) return print_fraction(f, value, 3);
  return concat(
      {text(field.text), substring(padded(value, 9), 0, field.width == 0 ? 9 : field.width)});
}

Term print_fields(Formula& f, const Moment& moment, const TimeFormat& format) {
  std::vector<Term> parts{only(!is_null(f[0]), text(""), TypeId::String)};
  for (const TimeField& field : format.fields()) parts.push_back(print_field(f, moment, field));
  return concat(std::move(parts));
}

Term print_duration(Formula& f) {
  const int64_t per_second = ticks_per_second(f.type(0).unit());
  // The lowest Int64 has no size in Int64.
  const Term size = f.let(op("wrap", {size_of(f[0]), cells({}, TypeId::UInt64)}));
  const auto count = [&](int64_t ticks, int64_t within) {
    const Term units = floor_quotient(size, literal(ticks, TypeId::UInt64));
    return f.let(as(floor_remainder(units, literal(within, TypeId::UInt64)), TypeId::Int64));
  };
  const auto part = [&](int64_t seconds, int64_t within, const char* letter) {
    const Term units = count(seconds * per_second, within);
    return text_if(units != whole(0), concat({padded(units, 0), text(letter)}));
  };
  const Term seconds = count(per_second, 60);
  const Term fraction =
      f.let(print_fraction(f, count(1, per_second) * whole(nanos_per_tick(f.type(0))), 6));
  const Term time = f.let(concat({part(3'600, 24, "H"), part(60, 60, "M"),
                                  text_if(seconds != whole(0) || fraction != text(""),
                                          concat({padded(seconds, 0), fraction, text("S")}))}));
  const Term written =
      concat({choose(f[0] < whole(0), text("-P"), text("P")), part(kSecondsPerDay, INT64_MAX, "D"),
              text_if(time != text(""), text("T")), time});
  return only(!is_null(f[0]), choose(f[0] == whole(0), text("PT0S"), written), TypeId::String);
}

}  // namespace

Term time_to_text(Formula& f) {
  const Type& from = f.type(0);
  if (from.is(TypeId::Duration)) return print_duration(f);
  const Moment moment = moment_of(f, "");
  if (from.is(TypeId::Date)) return print_fields(f, moment, TimeFormat("%F"));
  return concat({print_fields(f, moment, TimeFormat(from.is(TypeId::Time) ? "%T" : "%F %T")),
                 print_fraction(f, moment.field(Code::Fraction), 6),
                 text(from.zone().empty() ? "" : "Z")});
}

Term print_time(Formula& f) {
  return print_fields(f, moment_of(f, f.type(0).zone()),
                      TimeFormat(f.call.option("format").as_string()));
}

}  // namespace isoplan::frames
