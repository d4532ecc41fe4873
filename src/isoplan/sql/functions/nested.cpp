// Lists, structs, and maps, which are held as lists of structs.
#include <algorithm>

#include "isoplan/engine/support.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

using Part = FunctionRef<Sql(const Sql& value, size_t child)>;

bool has(const Type& type, FunctionRef<bool(const Type&)> test) {
  return test(type) || std::any_of(type.children().begin(), type.children().end(),
                                   [&](const Field& child) { return has(child.type, test); });
}

Sql unless_null(Scope& sql, const Sql& value, const Sql& result) {
  return sql.fill("CASE WHEN @is_not_null({0}) THEN {1} END", {value, result});
}

// A list or struct of another type, from each item or member.
Sql rebuild(Scope& sql, Sql value, const Type& from, const Type& to, Part part) {
  if (!from.is(TypeId::Struct))
    return sql.for_items("list_map", value, [&](const Sql& item) { return part(item, 0); });
  value = sql.share(std::move(value));
  std::vector<Sql> members;
  members.reserve(from.children().size());
  for (size_t i = 0; i < from.children().size(); ++i)
    members.push_back(part(sql.member(value, from, i), i));
  return unless_null(sql, value, sql.make_struct(to, members));
}

Sql entry_parts(Scope& sql, const Sql& map, const Type& type, size_t part) {
  return sql.for_items("list_map", map,
                       [&](const Sql& entry) { return sql.member(entry, type.element(), part); });
}

Sql item_at(Lowering& c) {
  constexpr int64_t kLongest = 1 << 30;
  if (const auto index = c.constant(1)) {
    const int64_t near = std::clamp(*index, -kLongest, kLongest);
    return c.fill(near < 0 ? "@list_from_end({0}, {2})" : "@list_at({0}, {2})",
                  {number(near < 0 ? -near : near + 1)});
  }
  c.operands[0] = c.sql.share(c[0]);
  return c.fill(
      "@list_at({0}, CASE WHEN {2} BETWEEN 0 AND {3} THEN @int32({2} + 1) END)",
      {c.fill("CASE WHEN {1} < 0 THEN {1} + @list.len({0}) ELSE {1} END"), number(kLongest)});
}

// Null where either operand is.
Sql keep_equal(Lowering& c, const Type& type, FunctionRef<Sql(const Sql&)> part_of_item) {
  const Sql sought = c.sql.share(key_of(c.sql, c[1], type));
  const Sql kept = c.sql.for_items("list_filter", c[0], [&](const Sql& item) {
    return joined({key_of(c.sql, part_of_item(item), type), sought}, "=");
  });
  return unless_null(c.sql, sought, kept);
}

Sql map_get(Lowering& c) {
  const Type& entry = c.type().element();
  const Sql found =
      keep_equal(c, c.type(1), [&](const Sql& item) { return c.sql.member(item, entry, 0); });
  return c.sql.member(c.sql.apply("list_at", {found, "1"}), entry, 1);
}

Sql make_map(Lowering& c) {
  std::vector<Sql> entries;
  std::vector<Sql> keys;
  for (size_t i = 0; i < c.operands.size(); i += 2) {
    const Sql key = c.sql.share(c[i]);
    entries.push_back(c.sql.make_struct(c.call.type().element(), {key, c[i + 1]}));
    keys.push_back(key_of(c.sql, key, c.type(i)));
  }
  c.bad = keys.empty() ? "FALSE"
                       : c.sql.fill("@list_count_distinct({0}) < {1}",
                                    {c.sql.apply("make_list", keys), number(keys.size())});
  return c.sql.fill("CAST({0} AS {type})", {c.sql.apply("make_list", entries)}, {c.call.type()});
}

Sql join_lists(Lowering& c) {
  std::vector<Sql> present;
  for (Sql& list : c.operands) {
    list = c.sql.share(std::move(list));
    present.push_back(c.sql.apply("is_not_null", {list}));
  }
  Sql all = c[0];
  for (size_t i = 1; i < c.operands.size(); ++i) all = c.sql.apply("list_concat", {all, c[i]});
  return c.sql.fill("CASE WHEN {0} THEN {1} END", {joined(present, "AND"), all});
}

Sql join_items(Lowering& c) {
  if (c.type().element().is(TypeId::Null))
    c.operands[0] = c.sql.fill("CAST({0} AS {type})", {c[0]}, {Type::list(TypeId::String)});
  return c.fill(c.option("ignore_nulls").as_bool()
                    ? "@list_join({0}, {1})"
                    : "CASE WHEN @list_count({0}) = @list.len({0}) THEN @list_join({0}, {1}) END");
}

// A time's rule is by its unit: "load Duration(us)", "store zoned Datetime(ns)".
std::optional<std::string_view> boundary_rule(Scope& sql, std::string_view name, const Type& type) {
  if (!type.has_unit()) return sql.find(name, {type});
  const bool is_zoned = !type.zone().empty();
  const std::string kind = format("{}{}({})", is_zoned ? "zoned " : "",
                                  type.is(TypeId::Datetime) ? "Datetime" : type_tags(type).front(),
                                  unit_name(type.unit()));
  const auto rule = sql.dialect().rule(format("{} {}", name, kind));
  if (rule || (is_timestamp(type) && !is_zoned)) return rule;
  throw refusal(sql.dialect().name, kind + " in its own tables");
}

// Whether the database's own form of the type differs from the held one.
bool needs_rule(Scope& sql, std::string_view name, const Type& type) {
  return has(type, [&](const Type& part) {
    if (boundary_rule(sql, name, part)) return true;
    if (!part.is(TypeId::Struct)) return false;
    const std::vector<Field> held = held_type(sql.dialect(), part).children();
    return !std::equal(held.begin(), held.end(), part.children().begin(),
                       [](const Field& a, const Field& b) { return a.name == b.name; });
  });
}

// A member of the database's own struct, which has the caller's names.
Sql own_member(Scope& sql, const Sql& value, const Field& field) {
  const Sql quoted = sql.program().verbatim(sql.dialect().quote_text(field.name));
  return sql.apply("member", {value, sql.program().name(field.name), quoted}, {field.type});
}

Sql apply_boundary_rule(Scope& sql, std::string_view name, const Sql& value, const Type& type) {
  const auto rule = boundary_rule(sql, name, type);
  return rule ? sql.fill(*rule, {value}, {type}) : value;
}

}  // namespace

Sql key_of(Scope& sql, const Sql& value, const Type& type) {
  const auto needs_key = [&](const Type& part) { return sql.find("key", {part}).has_value(); };
  if (!has(type, needs_key)) return value;
  Sql key = value;
  const auto& children = type.children();
  if (std::any_of(children.begin(), children.end(),
                  [&](const Field& child) { return has(child.type, needs_key); })) {
    key = rebuild(sql, value, type, type, [&](const Sql& part, size_t child) {
      return key_of(sql, part, children[child].type);
    });
  }
  return needs_key(type) ? sql.apply_for("key", type, {key}) : key;
}

Sql convert_nested(Scope& sql, const Sql& given, const Type& from, const Type& to, bool strict) {
  const Sql value = sql.share(given);
  Sql result = rebuild(sql, value, from, to, [&](const Sql& part, size_t child) {
    return convert(sql, part, from.children()[child].type, to.children()[child].type, strict);
  });
  if (!strict && std::all_of(to.children().begin(), to.children().end(),
                             [](const Field& child) { return child.nullable; }))
    return result;
  const Sql shared = sql.share(result);
  std::vector<Sql> good;
  for (size_t i = 0; i < to.children().size(); ++i) {
    const bool may_be_null = to.children()[i].nullable;
    if (may_be_null && !strict) continue;
    if (to.is(TypeId::Struct)) {
      good.push_back(
          sql.fill(may_be_null ? "@is_not_null({0}) OR @is_null({1})" : "@is_not_null({0})",
                   {sql.member(shared, to, i), sql.member(value, from, i)}));
    } else {
      good.push_back(sql.fill(
          may_be_null ? "@list_count({0}) = @list_count({1})" : "@list_count({0}) = @list.len({0})",
          {shared, value}));
    }
  }
  if (to.is(TypeId::Map)) {
    const Type& key = to.element().children()[0].type;
    const Sql keys = key_of(sql, entry_parts(sql, shared, to, 0), Type::list(key));
    good.push_back(sql.fill("@list_count_distinct({0}) = @list.len({1})", {keys, shared}));
  }
  return sql.fill("CASE WHEN {0} THEN {1} END", {joined(good, "AND"), shared});
}

Sql load(Scope& sql, const Sql& given, const Type& type) {
  Sql value = apply_boundary_rule(sql, "load", given, type);
  if (!type.is(TypeId::Struct)) {
    if (!type.is_nested() || !needs_rule(sql, "load", type.element())) return value;
    return sql.for_items("list_map", value,
                         [&](const Sql& item) { return load(sql, item, type.element()); });
  }
  if (!needs_rule(sql, "load", type)) return value;
  std::vector<Sql> members;
  for (const Field& field : type.children())
    members.push_back(load(sql, own_member(sql, value, field), field.type));
  return unless_null(sql, value, sql.make_struct(type, members));
}

Sql has_misfit(Scope& sql, const Sql& value, const Type& type, const Misfit& misfit) {
  const auto is_meant = [&](const Type& part) {
    return part.to_string() == misfit.type || std::ranges::count(type_tags(part), misfit.type) > 0;
  };
  if (!has(type, is_meant)) return {};
  if (is_meant(type)) return sql.fill(misfit.condition, {value}, {type});
  if (type.is(TypeId::Struct)) {
    std::vector<Sql> conditions;
    for (const Field& field : type.children())
      conditions.push_back(has_misfit(sql, own_member(sql, value, field), field.type, misfit));
    return joined(conditions, "OR");
  }
  const Sql found =
      sql.for_items("list_filter", apply_boundary_rule(sql, "load", value, type),
                    [&](const Sql& item) { return has_misfit(sql, item, type.element(), misfit); });
  return sql.fill("@list.len({0}) > 0", {found});
}

Sql store(Scope& sql, const Sql& given, const Type& type) {
  Sql value = given;
  if (type.is(TypeId::Struct) && needs_rule(sql, "store", type)) {
    std::vector<Sql> members;
    for (const Field& field : type.children())
      members.push_back(store(sql, sql.member(given, type, members.size()), field.type));
    value = unless_null(sql, given, sql.make_named(type.children(), members));
  } else if (type.is_nested() && !type.is(TypeId::Struct) &&
             needs_rule(sql, "store", type.element())) {
    value = sql.for_items("list_map", given,
                          [&](const Sql& item) { return store(sql, item, type.element()); });
  }
  return apply_boundary_rule(sql, "store", value, type);
}

void add_nested(Lowerings& table) {
  table["concat_list"] = join_lists;
  table["list.get"] = item_at;
  table["list.contains"] = [](Lowering& c) {
    return c.fill("@list.len({2}) > 0",
                  {keep_equal(c, c.type(1), [](const Sql& item) { return item; })});
  };
  table["list.join"] = join_items;
  table["struct"] = [](Lowering& c) { return c.sql.make_struct(c.call.type(), c.operands); };
  table["struct.field"] = [](Lowering& c) {
    const std::vector<Field>& members = c.type().children();
    const auto member = std::ranges::find(members, c.option("name").as_string(), &Field::name);
    return c.sql.member(c[0], c.type(), member - members.begin());
  };
  table["make_map"] = make_map;
  table["map.keys"] = [](Lowering& c) { return entry_parts(c.sql, c[0], c.type(), 0); };
  table["map.values"] = [](Lowering& c) { return entry_parts(c.sql, c[0], c.type(), 1); };
  table["map.get"] = map_get;
}

}  // namespace isoplan::sql
