// The types, literals and structs of a Scope.
#include "isoplan/engine/support.h"
#include "isoplan/sql/text/scope.h"
#include "isoplan/types/format.h"
#include "isoplan/types/print.h"

namespace isoplan::sql {
namespace {

std::string with_parts(std::string_view text, const std::vector<std::string>& parts) {
  std::string filled;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '{') {
      filled += text[at];
      continue;
    }
    filled += text[at + 1] == '*' ? join(parts, ", ") : parts.at(text[at + 1] - '0');
    at += 2;
  }
  return filled;
}

int64_t ticks_of(const Value& value) {
  if (const auto* date = value.get_if<Date>()) return date->days;
  if (const auto* time = value.get_if<Time>()) return time->ticks;
  if (const auto* duration = value.get_if<Duration>()) return duration->ticks;
  return std::get<Datetime>(value.variant()).ticks;
}

// Every engine reads these as they are written; others have signs, eras or longer years.
bool has_common_year(const std::string& text) { return text[0] >= '1' && text[0] <= '9'; }

}  // namespace

std::string Scope::type_text(const Type& held) {
  std::vector<std::string> parts;
  if (held.is(TypeId::Decimal)) parts = {number(held.precision()), number(held.scale())};
  for (const Field& child : held.children()) {
    parts.push_back(type_text(child.type));
    if (!held.is(TypeId::Struct)) continue;
    parts.back() = with_parts(dialect().rule("type member").value(),
                              {quote(child.name, dialect().name_quote), parts.back()});
  }
  const auto text = find("type", {held});
  return text ? with_parts(*text, parts) : apply("type " + held.to_string(), {});
}

Sql Scope::type_name(const Type& type) {
  return program_.verbatim(type_text(held_type(dialect(), type)));
}

Sql Scope::literal(const Value& given, const Type& type, bool is_bound) {
  if (given.is_null()) return fill("CAST(NULL AS {type})", {}, {type});
  if (type.is_nested()) {
    std::vector<Sql> parts;
    if (!type.is(TypeId::Struct)) {
      for (const Value& item : given.as_list())
        parts.push_back(literal(item, type.element(), is_bound));
      return fill("CAST({0} AS {type})", {apply("make_list", std::move(parts))}, {type});
    }
    for (const Field& field : type.children()) {
      // A map's entry is a pair.
      const Value* part =
          given.is<Value::List>() ? &given.as_list().at(parts.size()) : given.find(field.name);
      parts.push_back(literal(part ? *part : Value(), field.type, is_bound));
    }
    return make_struct(type, parts);
  }

  const Value value = given.as_type(type).value_or(given);
  if (type.is(TypeId::String)) return apply_for("literal", type, {text(value.as_string())});
  if (const auto* bytes = value.get_if<Bytes>())
    return apply_for("literal", type, {text(to_hex(bytes->data))});
  if (type.is(TypeId::Boolean) && !is_bound) return value.as_bool() ? "TRUE" : "FALSE";

  std::string written = value.to_text();
  if (written.ends_with('Z')) written.pop_back();
  if (type.is_float() && written.ends_with("inf")) written += "inity";
  if (type.is_temporal()) {
    const bool is_date = type.is(TypeId::Date);
    if ((!is_date && !is_timestamp(type)) || !has_common_year(written)) {
      Sql ticks = literal(ticks_of(value), TypeId::Int64, is_bound);
      if (!is_date && !is_timestamp(type)) return ticks;
      if (!dialect().calendar.has(ticks_of(value), is_date))
        throw refusal(dialect().name, dialect().calendar.limit);
      return apply(is_date ? "date_of_days" : "timestamp_of_micros", {ticks});
    }
  }
  const Sql spelled = is_bound ? text(written) : type.is_integer() ? written : "'" + written + "'";
  return apply_for("literal", type, {spelled});
}

Sql Scope::make_named(const std::vector<Field>& fields, const std::vector<Sql>& members) {
  std::vector<Sql> parts;
  parts.reserve(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string& name = fields[i].name;
    parts.push_back(apply("make_member", {program_.name(name), members[i],
                                          program_.verbatim(dialect().quote_text(name))}));
  }
  return apply("make_struct", std::move(parts), {Type::structure(fields)});
}

Sql Scope::make_struct(const Type& type, const std::vector<Sql>& members) {
  return make_named(held_type(dialect(), type).children(), members);
}

Sql Scope::member(const Sql& value, const Type& type, size_t index) {
  const std::string name = held_type(dialect(), type).children()[index].name;
  return apply("member",
               {value, program_.name(name), program_.verbatim(dialect().quote_text(name))},
               {type.children()[index].type});
}

}  // namespace isoplan::sql
