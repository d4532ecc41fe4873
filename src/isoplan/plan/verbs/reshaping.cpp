#include <algorithm>

#include "isoplan/plan/verbs/families.h"
#include "isoplan/types/format.h"

namespace isoplan::declare {
namespace {

std::vector<NamedExpr> as_keys(const std::vector<std::string>& names) {
  std::vector<NamedExpr> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) keys.push_back({name, col(name)});
  return keys;
}

// Where text meets other values, text is what can hold them all.
Type melted_type(const Schema& schema, const std::vector<std::string>& names) {
  const bool has_text = std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return schema.at(name).type.is(TypeId::String);
  });
  Type common = has_text ? TypeId::String : TypeId::Null;
  for (const std::string& name : names) {
    const Type& type = schema.at(name).type;
    const auto wider = has_text && !type.is_nested() ? common : common_type(common, type);
    if (!wider) {
      throw plan_error({.code = "wrong_type",
                        .message = format("Column '{}' is {}, which cannot share a column with {}",
                                          name, type.to_string(), common.to_string()),
                        .suggestion = "cast it first, or melt it in a step of its own",
                        .column = name});
    }
    common = *wider;
  }
  return common;
}

Relation melt(Expansion& step) {
  const std::vector<std::string> ids = step.key_names("id_columns");
  std::vector<std::string> melted = step.texts("value_columns");
  if (melted.empty()) melted = step.input().drop(ids).schema().names();
  if (melted.empty())
    refuse_arguments("There is no column to melt", "name some in `value_columns`");
  const Type type = melted_type(step.schema(), melted);

  const std::string& variable = step.text("variable_name");
  const std::string& value = step.text("value_name");
  std::vector<Relation> parts;
  for (const std::string& name : melted) {
    // The variable starts as a second copy, which gives it its place and checks its name.
    ir::Select picked;
    for (const std::string& id : ids) picked.columns.push_back({id, id});
    picked.columns.push_back({variable, name});
    picked.columns.push_back({value, name});
    parts.push_back(step.input()
                        .then(std::move(picked))
                        .derive({{variable, name}, {value, cast(col(value), type)}}));
  }
  return parts.size() == 1 ? parts.front() : parts.front().concat({parts.begin() + 1, parts.end()});
}

Relation pivot(Expansion& step) {
  step.require_few_categories();
  const Relation& input = step.input();
  const std::string& function = step.text("aggregate_function");
  const std::vector<NamedExpr> index = as_keys(step.key_names("index"));
  const std::string key = input.unused_name("category");
  const std::string cell = input.unused_name("cell");

  // Each cell is computed once, so that only cells, not rows, are tested against every category.
  std::vector<NamedExpr> cell_keys = index;
  cell_keys.push_back({key, step.column("columns")});
  const Relation cells =
      input.aggregate(cell_keys, {{cell, aggregate_named(step, function, step.column("values"))}});

  const Value::List categories =
      step.has("categories")
          ? step.value("categories").as_list()
          : step.discover_categories(input.aggregate(as_keys({step.text("columns")}), {}), "");
  const bool counts = function == "count" || function == "len";
  const Expr fill = counts && !step.has("fill_value") ? lit(0) : step.literal("fill_value");
  // A row has at most one cell of a category. `max` takes it on tables that have no order too, but
  // would turn a row's own -0.0 into 0.0.
  const Type& type = cells.schema().at(cell).type;
  const bool is_picked =
      type.is_nested() || (type.is_float() && (function == "first" || function == "last"));
  std::vector<NamedExpr> columns;
  for (const Value& category : categories) {
    const Expr own = when({{call("eq_missing", {col(key), category}), col(cell)}});
    Expr value = is_picked ? call("first", {own, true}) : call("max", {own});
    if (counts || step.has("fill_value")) value = call("coalesce", {value, fill});
    columns.push_back({category.is_null() ? "null" : category.to_text(), value});
  }
  if (index.empty() && columns.empty()) return input.select({}).then(ir::Slice{0, 0});
  return cells.aggregate(index, columns);
}

Relation flatten(Expansion& step) {
  const std::string& name = step.text("column");
  const std::string prefix = step.has("prefix") ? step.text("prefix") : name + "_";
  std::vector<NamedExpr> members;
  std::vector<std::string> order;
  std::vector<Diagnostic> faults;
  for (const Field& field : step.schema()) {
    if (field.name != name) {
      order.push_back(field.name);
      continue;
    }
    if (field.type.is(TypeId::Null)) refuse_arguments("The column has no members", "cast it first");
    for (const Field& member : field.type.children()) {
      order.push_back(prefix + member.name);
      if (order.back() != name) check_new_column(step.schema(), order.back(), faults);
      members.push_back({order.back(), call("struct.field", {step.column(), member.name})});
    }
  }
  throw_if_any(std::move(faults));
  return step.input().derive(members).select(order);
}

Relation aggregate(Expansion& step) {
  if (step.expressions("by").empty()) step.require_some("exprs");
  return step.input().aggregate(step.expressions("by"), step.expressions("exprs"));
}

}  // namespace

void reshaping_verbs(Verbs& verbs) {
  add(verbs, "rows_explode",
      "Makes a row for each item of a list. An empty or null list gives one null.",
      {column().of(accepts::kList)},
      [](Expansion& step) { return step.input().then(ir::Explode{step.text("column")}); });
  add_reshaping(
      verbs, "rows_melt",
      "Wide to long: the rows for each of `value_columns` in turn, or for each column "
      "that is not an id. Values take their common type, or String if any is text.",
      {columns("id_columns"), columns("value_columns").optional(),
       result("variable_name").by_default("variable"), result("value_name").by_default("value")},
      melt);
  add_reshaping(
      verbs, "rows_pivot",
      "Long to wide: a row for each `index`, and a column for each of `categories`, or else for "
      "each value of `columns` as first seen. An empty cell is `fill_value`, or 0 for a count.",
      {columns("index"), column("columns").of(accepts::kOrdered), column("values"),
       choice("aggregate_function", "first last sum mean median min max count len")
           .by_default("first"),
       list("categories").optional().keyword(), literal("fill_value").optional().keyword(),
       flag("ignore_nulls", true).keyword()},
      pivot);
  add_reshaping(verbs, "flatten",
                "Puts a struct's members in its place, named with `prefix`: by default the "
                "column's name and `_`.",
                {column().of(accepts::kStruct), text("prefix").optional()}, flatten);
  add_reshaping(verbs, "aggregate",
                "Gives the keys and the aggregates for each group, in order of first appearance. "
                "Without keys it gives one row.",
                {keys("by").by_default("[]"), Param{"exprs", Kind::NamedExpressions, "[]"}},
                aggregate);
}

}  // namespace isoplan::declare
