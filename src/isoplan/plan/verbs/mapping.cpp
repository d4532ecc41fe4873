#include <algorithm>

#include "isoplan/expr/value_order.h"
#include "isoplan/plan/verbs/families.h"

namespace isoplan::declare {
namespace {

using Pairs = std::vector<std::pair<Value, Value>>;

constexpr Param kCategorical = column().of(accepts::kOrdered);
constexpr Param kDefault = literal("default").optional();

// The keys of a JSON object are text, whatever the column holds. A null key never matches.
Pairs typed_pairs(const Expansion& step, std::string_view name) {
  const Type& type = step.type_of();
  Pairs pairs;
  for (auto& [key, result] : step.pairs(name)) {
    if (key.is<std::string>() && !accepts::kString(type)) {
      if (key.as_string() == "null") continue;
      std::optional<Value> typed = key.as_type(type);
      if (!typed && type.is_numeric()) typed = key.as_type(TypeId::Float64);
      if (typed) key = *std::move(typed);
    }
    if (!key.is_null()) pairs.emplace_back(std::move(key), std::move(result));
  }
  return pairs;
}

Expr look_up(const Expansion& step, const Pairs& pairs, const Expr& otherwise) {
  if (pairs.empty() || step.type_of().is(TypeId::Null)) return otherwise;
  Value::List mapping;
  for (const auto& [key, result] : pairs) mapping.emplace_back(Value::List{key, result});
  return call("replace_strict", {step.column()},
              {{"mapping", mapping}, {"default", otherwise}, {"strict", false}});
}

Relation map_values(Expansion& step) {
  Pairs pairs = typed_pairs(step, "mapping");
  if (!step.flag("keep_unmapped")) return step.write(look_up(step, pairs, step.literal("default")));

  // Where text meets other values, text is what can hold them all.
  std::vector<Expr> results = {step.input().bind(step.column())};
  for (const auto& pair : pairs) results.push_back(step.input().bind(pair.second));
  const bool has_text = std::any_of(results.begin(), results.end(), [](const Expr& result) {
    return result.type().is(TypeId::String);
  });
  if (!has_text || common_type(results)) return step.write(look_up(step, pairs, step.column()));
  for (auto& [key, result] : pairs) {
    if (!result.is_null()) result = result.to_text();
  }
  return step.write(look_up(step, pairs, cast(step.column(), TypeId::String)));
}

const std::string& target(const Expansion& step) {
  return step.text(step.has("new_column") ? "new_column" : "column");
}

// Writes the value that a table with unique keys has for the step's column.
Relation join_lookup(const Expansion& step, const Relation& table, const std::string& key,
                     const Expr& value, const Expr& otherwise) {
  const Relation& input = step.input();
  const std::string own_key = input.unused_name(target(step) + "_key");
  const std::string found = input.unused_name(target(step) + "_found");
  const std::string looked_up = input.unused_name(target(step) + "_value");
  const Relation right = table.derive({{own_key, col(key)}, {found, true}, {looked_up, value}})
                             .select({own_key, found, looked_up});
  return input
      .join(right, {.how = ir::Join::How::Left,
                    .left_on = {step.text("column")},
                    .right_on = {own_key},
                    .nulls_equal = true})
      .derive(target(step), when({{col(found), col(looked_up)}}, otherwise))
      .drop({found, looked_up});
}

Relation map_from_column(Expansion& step) {
  const std::string& key = step.text("lookup_column");
  // Comparing them here names the caller's columns if their types do not go together.
  step.input().bind(step.column() == col(key));
  const Relation last = step.input().aggregate(
      {{"key", col(key)}}, {{"value", call("last", {step.column("value_column")})}});
  return join_lookup(step, last, "key", col("value"), step.literal("default"));
}

Relation distinct_values(const Expansion& step) {
  return step.input()
      .aggregate({{step.text("column"), step.column()}}, {})
      .filter(call("is_not_null", {step.column()}));
}

const Value::List& declared_categories(const Expansion& step) {
  const Value::List& categories = step.value("categories").as_list();
  if (std::count(categories.begin(), categories.end(), Value()) > 0) {
    refuse_arguments("A category cannot be null", "fill nulls first, with `map_null_to_value`");
  }
  return categories;
}

Relation encode(Expansion& step) {
  if (!step.value("unknown_value").as_type(TypeId::Int32)) {
    refuse_arguments("`unknown_value` must be a whole number that fits Int32, or null", "use -1");
  }
  const Expr unknown = cast(step.literal("unknown_value"), TypeId::Int32);
  const Relation encoded = [&] {
    if (!step.has("categories")) {
      const Expr code = cast(call("rank", {step.column(), "dense"}) - 1, TypeId::Int32);
      return join_lookup(step, distinct_values(step), step.text("column"), code, unknown);
    }
    Pairs codes;
    for (const Value& category : declared_categories(step))
      codes.emplace_back(category, codes.size());
    return step.write(cast(look_up(step, codes, unknown), TypeId::Int32));
  }();
  const bool drops = step.flag("drop_original") && target(step) != step.text("column");
  return drops ? encoded.drop({step.text("column")}) : encoded;
}

std::optional<size_t> dropped_category(const Expansion& step, const Value::List& categories) {
  if (!step.has("drop") || categories.empty()) return std::nullopt;
  const Value& drop = step.value("drop");
  const Value typed = drop.as_type(step.type_of()).value_or(drop);
  for (size_t i = 0; i < categories.size(); ++i) {
    if (categories[i] == drop || compare_values(categories[i], typed) == 0) return i;
  }
  if (drop == Value("first")) return 0;
  if (drop == Value("last")) return categories.size() - 1;
  if (step.has("categories")) {
    refuse_arguments("`drop` is not one of the categories", "name one, or `first` or `last`");
  }
  return std::nullopt;
}

Relation one_hot(Expansion& step) {
  step.require_few_categories();
  const std::string prefix = step.text(step.has("prefix") ? "prefix" : "column") + "_";
  const Value::List categories =
      step.has("categories")
          ? declared_categories(step)
          : step.discover_categories(distinct_values(step).sort({{step.column(), {}}}), prefix);
  const std::optional<size_t> dropped = dropped_category(step, categories);
  const Expr is_known = step.input().bind(call("is_in", {step.column(), categories}));

  std::vector<NamedExpr> flags;
  std::vector<Diagnostic> faults;
  for (size_t i = 0; i < categories.size(); ++i) {
    if (dropped == i) continue;
    const bool* boolean = categories[i].get_if<bool>();
    std::string name = prefix + (boolean ? *boolean ? "True" : "False" : categories[i].to_text());
    check_new_column(step.schema(), name, faults);
    const Expr flag = cast(call("eq_missing", {step.column(), categories[i]}), TypeId::Int32);
    flags.push_back({std::move(name),
                     step.text("unknown_value") == "ignore" ? when({{is_known, flag}}) : flag});
  }
  throw_if_any(std::move(faults));
  const Relation result = flags.empty() ? step.input() : step.input().derive(flags);
  return step.flag("drop_original") ? result.drop({step.text("column")}) : result;
}

void lookup_verbs(Verbs& verbs) {
  add(verbs, "map_values",
      "Replaces values by a mapping. Others, and nulls, stay, or become `default` if not "
      "`keep_unmapped`.",
      {each_column().of(accepts::kOrdered),
       {"mapping", Kind::Mapping},
       kDefault,
       flag("keep_unmapped", true).keyword()},
      map_values);
  add(verbs, "map_case",
      "The result of the first (value, result) pair whose value is equal, or else `default`.",
      {kCategorical, {"cases", Kind::Mapping}, kDefault, result().optional()}, [](Expansion& step) {
        return step.write(look_up(step, typed_pairs(step, "cases"), step.literal("default")));
      });
  add(verbs, "map_from_column",
      "The `value_column` of the table's last row whose `lookup_column` equals the value, or else "
      "`default`. Null matches null.",
      {column(), column("lookup_column"), column("value_column"), result().optional(), kDefault},
      map_from_column);
  add(verbs, "map_discretize",
      "The label of the bin that holds the value; there is one more bin than `bins` has edges. A "
      "value on an edge goes below it, or above if not `right`. NaN gives null.",
      {column().of(accepts::kNumeric), list("bins"), list("labels").optional(), result().optional(),
       flag("right", true).keyword()},
      [](Expansion& step) {
        return step.write(call("cut", {step.column(), step.literal("bins"), step.literal("labels"),
                                       !step.flag("right")}));
      });
}

void encoding_verbs(Verbs& verbs) {
  constexpr Param kCategories = list("categories").optional();
  constexpr Param kDropOriginal = flag("drop_original", true).keyword();
  add_reshaping(
      verbs, "map_onehot",
      "Adds a 0/1 column `{prefix}_{category}` for each of `categories`, or else for each "
      "value in sorted order. `drop` leaves out one category, or the `first` or `last`. "
      "Other values and nulls give zeros, or nulls with `ignore`.",
      {kCategorical, kCategories, text("prefix").optional(), literal("drop").optional().keyword(),
       kDropOriginal, choice("unknown_value", "all_zero ignore").by_default("all_zero").keyword()},
      one_hot);
  const Params ordinal = {kCategorical, kCategories, result().optional(), kDropOriginal,
                          literal("unknown_value").by_default(-1).keyword()};
  add(verbs, "map_ordinal",
      "The value's place, from 0, in `categories` or else among the sorted values. Other values "
      "and "
      "nulls give `unknown_value`.",
      ordinal, encode);
  add(verbs, "map_label", "Numbers categories as `map_ordinal` does.", ordinal, encode);
  add(verbs, "map_bool_to_int", "Converts true to 1 and false to 0.",
      {each_column().of(accepts::kBoolean)},
      [](Expansion& step) { return step.write(cast(step.column(), TypeId::Int64)); });
  add_call(verbs, "map_null_to_value", "Replaces nulls by a value.",
           {each_column(), literal("value")}, "fill_null");
  add_call(verbs, "map_value_to_null", "Replaces a value by null.",
           {each_column(), literal("value")}, "null_if");
}

}  // namespace

void mapping_verbs(Verbs& verbs) {
  lookup_verbs(verbs);
  encoding_verbs(verbs);
}

}  // namespace isoplan::declare
