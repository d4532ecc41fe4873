#include "isoplan/sql/dialect.h"

#include <set>

#include "isoplan/expr/text/unicode.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {

void Dialect::add(std::span<const Rule> more) {
  for (const auto& [key, text] : more) rules[key] = text;
}

std::optional<std::string_view> Dialect::rule(std::string_view key) const {
  static const Dialect portable = [] {
    Dialect all{};
    all.add(portable_rules());
    return all;
  }();
  for (const Dialect* table : {this, &portable}) {
    if (const auto found = table->rules.find(key); found != table->rules.end())
      return found->second;
  }
  return std::nullopt;
}

Registry<Dialect>& dialects() {
  static Registry<Dialect> registry("dialect", [](Registry<Dialect>& built_in) {
    built_in.add(duckdb_dialect());
    built_in.add(spark_dialect());
    built_in.add(postgres_dialect());
  });
  return registry;
}

bool is_timestamp(const Type& type) {
  return type.is(TypeId::Datetime) && type.unit() == TimeUnit::Micro;
}

std::vector<std::string> type_tags(const Type& type) {
  std::string family = type.to_string();
  family.resize(std::min(family.find('('), family.size()));
  if (is_timestamp(type)) return {"timestamp", family};
  if (type.has_unit()) return {family, "ticks"};
  if (type.is_integer()) return {family, "integer"};
  if (type.is_float()) return {family, "float"};
  return {family};
}

Type held_type(const Dialect& dialect, const Type& type) {
  if (const auto wider = dialect.widened.find(type.id()); wider != dialect.widened.end())
    return wider->second;
  if (type.is(TypeId::Null)) return TypeId::Boolean;
  if (type.has_unit()) return is_timestamp(type) ? TypeId::Datetime : TypeId::Int64;
  if (!type.is_nested()) return type;
  if (!type.is(TypeId::Struct)) return Type::list(held_type(dialect, type.element()));
  std::vector<Field> members;
  std::set<std::string> taken;
  for (const Field& member : type.children()) {
    std::string name = plain_name(member.name);
    while (!taken.insert(name).second) name += format("_{}", members.size());
    members.push_back({name, held_type(dialect, member.type)});
  }
  return Type::structure(std::move(members));
}

void for_each_character(std::string_view text, FunctionRef<void(std::string_view, char32_t)> take) {
  while (!text.empty()) {
    size_t size = 1;
    while (size < text.size() && utf8::is_continuation(text[size])) ++size;
    // Decoding may read past a character that was cut short.
    char padded[4] = {};
    text.copy(padded, std::min(size, sizeof padded));
    const char* at = padded;
    take(text.substr(0, size), utf8::decode(at));
    text.remove_prefix(size);
  }
}

bool is_invisible(char32_t code) {
  return code < ' ' || (code > ' ' && unicode::white_space().contains(code));
}

std::string plain_name(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string name;
  for (const char c : ascii_lower(text.substr(0, kLongest))) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    if (is_plain || !name.ends_with('_')) name += is_plain ? c : '_';
  }
  return name.empty() ? "_" : name;
}

}  // namespace isoplan::sql
