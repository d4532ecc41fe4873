// Lists, structs, and maps, which are held as lists of structs.
#include "isoplan/frames/functions/nested.h"

#include <algorithm>

#include "isoplan/expr/function.h"
#include "isoplan/expr/value_order.h"
#include "isoplan/frames/functions/casts.h"
#include "isoplan/frames/storage.h"

namespace isoplan::frames {
namespace {

bool has_map(const Type& type) {
  return type.is(TypeId::Map) ||
         (type.is_nested() && std::any_of(type.children().begin(), type.children().end(),
                                          [](const Field& part) { return has_map(part.type); }));
}

Term member(Sheet& sheet, const Term& value, size_t position) {
  return sheet.add(op("member", {sheet.add(value), plain(member_name(position))}));
}

// An operation whose operands cannot be constants.
Term of_columns(Sheet& sheet, const char* name, std::vector<Term> operands) {
  for (Term& operand : operands) operand = sheet.add(operand);
  return op(name, std::move(operands));
}

// A struct of other members, which is null where the given one is.
Term rebuilt(Sheet& sheet, const Term& given, std::vector<Term> members, const Type& type) {
  if (members.empty()) return given;
  return only(!is_null(given), of_columns(sheet, "struct", std::move(members)), type);
}

// The items of lists as the rows of a sheet of their own, on which any formula can be written. An
// empty or null list has one row, with a null.
class Items {
 public:
  // `beside` becomes a column that has the list's own value of it for each item.
  Items(Sheet& owner, const Term& lists, const Term& given = truth(true))
      : sheet(owner), owner_(owner) {
    const Term list = owner.add(lists);
    length_ = owner.add(op("list.len", {list}));
    position_ = owner.add_positions();
    const Names names{position_.name(), list.name(), length_.name(), owner.add(given).name()};
    owner.hold();
    Names own(names.size());
    for (std::string& name : own) name = owner.pass().new_name();
    sheet = owner;
    sheet.rename(names, own);
    sheet.apply("explode", {plain(own[1])});
    list_ = own[0];
    item = column(own[1]);
    exists = column(own[2]) > whole(0);
    beside = column(own[3]);
  }

  void sort_by(const Term& key) { sheet.sort({{list_}, {sheet.add(key).name()}}); }

  // Gives each list's row the reductions of its items' values. Call it once.
  std::vector<Term> reduce(const std::vector<std::pair<const char*, Term>>& reductions) {
    std::vector<Measure> measures;
    std::vector<Term> results;
    for (const auto& [how, values] : reductions) {
      measures.push_back({sheet.pass().new_name(), how, sheet.add(values).name()});
      results.push_back(column(measures.back().name));
    }
    sheet.group({list_}, measures);
    owner_.join(sheet, "left", {position_.name()}, {list_}, false);
    return results;
  }

  // The reduction "list", without the nulls that stood in for empty and null lists.
  Term as_given(const Term& lists, const Type& type) const {
    return choose(length_ > whole(0), lists,
                  only(length_ == whole(0), literal(Value::List{}, type), type));
  }

  Sheet sheet;
  Term item;
  Term exists;
  Term beside;

 private:
  Sheet& owner_;
  Term length_;
  Term position_;
  std::string list_;
};

// Whether a map has a null key, or one twice.
Term has_bad_key(Sheet& sheet, const Term& maps, const Type& type) {
  Items entries(sheet, maps);
  const Term key = key_of(entries.sheet, member(entries.sheet, entries.item, 0),
                          type.element().children()[0].type);
  return entries.reduce({{"n_unique", key}})[0] < op("list.len", {maps});
}

Term make_map(Formula& f) {
  std::vector<Term> entries;
  std::vector<Value> known;
  for (size_t i = 0; i < f.operands().size(); i += 2) {
    entries.push_back(of_columns(f.sheet, "struct", {f[i], f[i + 1]}));
    const Value& key = f.call.operands()[i].value();
    const auto is_same = [&](const Value& other) { return compare_values(key, other) == 0; };
    if (!key.is_null() && !f.type(i).is_nested() && std::ranges::none_of(known, is_same))
      known.push_back(key);
  }
  Term map = f.let(of_columns(f.sheet, "list", entries));
  if (known.size() < entries.size()) f.reject(has_bad_key(f.sheet, map, f.call.type()));
  return map;
}

Term map_get(Formula& f) {
  Items entries(f.sheet, f[0], f[1]);
  Sheet& sheet = entries.sheet;
  const Term matches = equal(sheet, member(sheet, entries.item, 0), entries.beside, f.type(1));
  const Term value = only(matches, member(sheet, entries.item, 1), f.call.type());
  return entries.reduce({{"first_value", value}})[0];
}

Term list_contains(Formula& f) {
  const Term known = !is_null(f[0]) && !is_null(f[1]);
  if (!f.type(1).is_nested())
    return only(known, of_columns(f.sheet, "has_item", f.operands()), TypeId::Boolean);
  Items items(f.sheet, f[0], f[1]);
  const Term matches = is_true(equal(items.sheet, items.item, items.beside, f.type(1)));
  return only(known, items.reduce({{"max", matches}})[0], TypeId::Boolean);
}

Term list_get(Formula& f) {
  const Term list = f.let(f[0]);
  const Term length = f.let(op("list.len", {list}));
  const Term place = f.let(choose(f[1] < whole(0), f[1] + length, f[1]));
  return op("item", {list, f.let(only(place >= whole(0) && place < length, place, TypeId::Int64))});
}

// One item or member. In a lenient cast a bad one is null, where its field allows that.
Converted cast_part(Formula& f, Sheet& sheet, const Term& value, size_t child) {
  const Field& to = f.call.type().children()[child];
  const bool strict = f.call.option("strict").as_bool();
  Converted part = convert(sheet, value, f.type(0).children()[child].type, to.type, strict);
  if (!to.nullable) part.bad = part.bad.value_or(truth(false)) || is_null(part.value);
  return part;
}

}  // namespace

Term key_of(Sheet& sheet, const Term& value, const Type& type) {
  if (!has_map(type)) return value;
  if (type.is(TypeId::Struct)) {
    std::vector<Term> members;
    for (const Field& field : type.children())
      members.push_back(key_of(sheet, member(sheet, value, members.size()), field.type));
    return sheet.add(rebuilt(sheet, value, std::move(members), type));
  }
  Items items(sheet, value);
  const Term item = key_of(items.sheet, items.item, type.element());
  if (type.is(TypeId::Map)) items.sort_by(member(items.sheet, item, 0));
  return sheet.add(items.as_given(items.reduce({{"list", item}})[0], type));
}

Term equal(Sheet& sheet, const Term& a, const Term& b, const Type& type) {
  if (!type.is_nested()) return a == b;
  return of_columns(sheet, "eq_nested", {key_of(sheet, a, type), key_of(sheet, b, type)});
}

Term cast_nested(Formula& f) {
  const Type& to = f.call.type();
  if (to.is(TypeId::Struct)) {
    std::vector<Term> members;
    for (size_t i = 0; i < to.children().size(); ++i) {
      const Converted part = cast_part(f, f.sheet, member(f.sheet, f[0], i), i);
      if (part.bad) f.reject(!is_null(f[0]) && *part.bad);
      members.push_back(part.value);
    }
    return rebuilt(f.sheet, f[0], std::move(members), to);
  }
  Items items(f.sheet, f[0]);
  const Converted part = cast_part(f, items.sheet, items.item, 0);
  const Term is_bad = is_true(items.exists && part.bad.value_or(truth(false)));
  const std::vector<Term> found = items.reduce({{"list", part.value}, {"max", is_bad}});
  if (part.bad) f.reject(found[1]);
  Term lists = f.let(items.as_given(found[0], to));
  if (to.is(TypeId::Map) &&
      f.type(0).element().children()[0].type != to.element().children()[0].type)
    f.reject(has_bad_key(f.sheet, lists, to));
  return lists;
}

void add_nested_formulas(FormulaTable& table) {
  add_direct_formulas(table, {"list.len"});
  table["struct"] = [](Formula& f) { return of_columns(f.sheet, "struct", f.operands()); };
  table["struct.field"] = [](Formula& f) {
    const std::string& name = f.call.option("name").as_string();
    return member(f.sheet, f[0], Schema(f.type(0).children()).index(name));
  };
  table["make_list"] = [](Formula& f) { return of_columns(f.sheet, "list", f.operands()); };
  table["concat_list"] = [](Formula& f) {
    return of_columns(f.sheet, "concat_lists", f.operands());
  };
  table["list.get"] = list_get;
  table["list.contains"] = list_contains;
  table["list.join"] = [](Formula& f) {
    const Term lists = convert(f.sheet, f[0], f.type(0), Type::list(TypeId::String), true).value;
    return op("join_items", {lists, f.let(f[1]), plain(f.call.option("ignore_nulls"))});
  };
  table["make_map"] = make_map;
  table["map.get"] = map_get;
  for (const size_t part : {0, 1}) {
    table[part == 0 ? "map.keys" : "map.values"] = [part](Formula& f) {
      return op("each_member", {f.let(f[0]), plain(member_name(part))});
    };
  }
}

}  // namespace isoplan::frames
