#include "isoplan/types/json_tags.h"

#include <cmath>

#include "isoplan/types/error.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/parse.h"
#include "isoplan/types/suggest.h"

namespace isoplan {
namespace {

struct JsonTag {
  std::string_view name;
  bool (*marks)(const Value&);
  Value (*read)(std::string_view);  // Null for bad text.
};

template <class T, std::optional<T> (*Parse)(std::string_view)>
constexpr JsonTag tag(std::string_view name) {
  return {name,
          [](const Value& value) {
            if constexpr (std::is_same_v<T, double>) {
              return value.is<double>() && !std::isfinite(value.as_double());
            } else {
              return value.is<T>();
            }
          },
          [](std::string_view text) { return Value(Parse(text)); }};
}

constexpr JsonTag kTags[] = {
    tag<double, parse_float64>("$float"),
    tag<Decimal, parse_decimal>("$decimal"),
    tag<Bytes, parse_hex>("$bytes"),
    tag<Date, parse_date>("$date"),
    tag<Time, parse_time>("$time"),
    tag<Datetime, parse_datetime>("$datetime"),
    tag<Duration, parse_duration>("$duration"),
};

Value read_tagged(const std::string& name, const Value& content, bool is_alone) {
  std::vector<std::string> names;
  for (const JsonTag& tag : kTags) {
    names.emplace_back(tag.name);
    if (tag.name != name) continue;
    Value value = is_alone && content.is<std::string>() ? tag.read(content.as_string()) : Value();
    if (!value.is_null()) return value;
    throw plan_error(
        {.code = "bad_tag",
         .message = format("Cannot read the value tagged `{}`", name),
         .suggestion = R"(write it as text, alone in its object, as in {"$date": "2024-01-05"})"});
  }
  throw plan_error(
      {.code = "unknown_tag",
       .message = format("Unknown tag `{}`", name),
       .suggestion = format("write `${}` for a plain key, or {}", name, suggest(name, names))});
}

template <class OnItem, class OnObject>
Value map_children(const Value& value, OnItem on_item, OnObject on_object) {
  if (const auto* items = value.get_if<Value::List>()) {
    Value::List result;
    result.reserve(items->size());
    for (const Value& item : *items) result.push_back(on_item(item));
    return result;
  }
  if (const auto* members = value.get_if<Value::Object>()) {
    Value::Object result;
    result.reserve(members->size());
    for (const auto& [key, member] : *members) result.emplace_back(key, on_item(member));
    return on_object(std::move(result));
  }
  return value;
}

Value decode_member(const Value& value) {
  return map_children(value, decode_member, decode_object);
}

}  // namespace

std::string_view json_tag(const Value& value) {
  for (const JsonTag& tag : kTags) {
    if (tag.marks(value)) return tag.name;
  }
  return {};
}

std::string escape_key(const std::string& key) { return key.starts_with('$') ? '$' + key : key; }

Value decode_object(Value::Object members) {
  for (auto& [key, member] : members) {
    if (!key.starts_with('$')) continue;
    if (!key.starts_with("$$")) return read_tagged(key, member, members.size() == 1);
    key.erase(0, 1);
  }
  return members;
}

Value encode_tags(const Value& value) {
  if (const std::string_view tag = json_tag(value); !tag.empty()) {
    return Value::Object{{std::string(tag), value.to_text()}};
  }
  return map_children(value, encode_tags, [](Value::Object members) {
    for (auto& member : members) member.first = escape_key(member.first);
    return members;
  });
}

Value decode_document(Value::Object members) {
  std::erase_if(members, [](const auto& member) { return member.first == "$schema"; });
  return decode_object(std::move(members));
}

Value decode_tags(const Value& value) {
  return map_children(value, decode_member, decode_document);
}

}  // namespace isoplan
