#include <algorithm>

#include "isoplan/plan/verbs/families.h"

namespace isoplan::declare {
namespace {

constexpr Accepts kPrintable{"a type that has a text form",
                             [](const Type& t) { return !t.is_nested() && !t.is(TypeId::Binary); }};

Relation derive(Expansion& step) {
  step.require_some("exprs");
  try {
    return step.input().derive(step.expressions("exprs"));
  } catch (const Error& error) {
    std::vector<Diagnostic> faults = error.diagnostics();
    for (Diagnostic& fault : faults) {
      for (const auto& [name, body] : step.expressions("exprs")) {
        if (fault.code != "unknown_column" || fault.column != name) continue;
        const std::vector<std::string> read = body.columns();
        if (std::count(read.begin(), read.end(), name) == 0)
          fault.suggestion = "this step makes it, so use it in another `derive` after this one";
      }
    }
    throw Error(error.kind(), std::move(faults));
  }
}

Relation rename(Expansion& step) {
  const std::string& name = step.text("column");
  const std::string& new_name = step.text("new_name");
  Tracked& tracked = step.effects().tracked;
  if (tracked.subjects == name) tracked.subjects = new_name;
  const bool was_awaited = std::count(tracked.totals.begin(), tracked.totals.end(), new_name) > 0;
  if (!was_awaited) std::replace(tracked.totals.begin(), tracked.totals.end(), name, new_name);
  return step.input().rename(name, new_name);
}

Relation select(Expansion& step) {
  step.require_some("columns");
  const std::vector<NamedExpr>& columns = step.expressions("columns");
  ir::Select picked;
  std::vector<Diagnostic> faults;
  for (const auto& [name, source] : columns) {
    if (!source.is(Expr::Kind::Column)) continue;
    check_column(step.schema(), source.name(), accepts::kAny, faults);
    picked.columns.push_back({name, source.name()});
  }
  if (picked.columns.size() == columns.size()) {
    throw_if_any(std::move(faults));
    return step.input().then(std::move(picked));
  }
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const NamedExpr& column : columns) names.push_back(column.name);
  return step.input().derive(columns).select(names);
}

Relation fill_null(Expansion& step) {
  if (step.has("strategy")) {
    return step.write(call("fill_null", {step.column()}, {{"strategy", step.text("strategy")}}));
  }
  if (!step.has("value")) {
    refuse_arguments("There is nothing to fill nulls with", "give a `value` or a `strategy`");
  }
  return step.write(call("fill_null", {step.column(), step.literal("value")}));
}

// Values joined by "|" are ambiguous where one is null or holds a "|". Such rows are hashed with
// each value's length, and take other digits of the digest, so that they match no other row.
Relation hash(Expansion& step) {
  step.require_some("columns");
  std::vector<Expr> values;
  std::vector<Expr> measured;
  std::vector<Expr> ambiguities;
  const std::vector<Expr> columns = step.columns("columns");
  for (const Expr& column : columns) {
    const Expr value = cast(column, TypeId::String);
    const Field& field = step.schema().at(column.name());
    values.push_back(value);
    const Expr with_length = call("concat_str", {call("str.len_chars", {value}), ":", value});
    measured.push_back(call("coalesce", {with_length, "null"}));
    ambiguities.push_back(call("is_null", {column}));
    if (columns.size() > 1 && field.type.is(TypeId::String)) {
      ambiguities.push_back(call("str.contains", {column, "|"}, {{"literal", true}}));
    }
  }
  const auto digits = [&](std::vector<Expr> parts, int offset) {
    const Expr joined = call("concat_str", std::move(parts), {{"separator", "|"}});
    const Expr salted = call("concat_str", {joined, step.literal("salt")});
    return call("str.slice", {call("str.sha256", {salted}), offset, 16});
  };
  return step.write(when({{any_of(std::move(ambiguities)), digits(std::move(measured), 16)}},
                         digits(std::move(values), 0)));
}

void shaping_verbs(Verbs& verbs) {
  add(verbs, "col_drop", "Removes a column.", {each_column()},
      [](Expansion& step) { return step.input().drop({step.text("column")}); });
  add(verbs, "col_rename", "Renames a column, which keeps its place.",
      {column(), new_column("new_name")}, rename);
  add_reshaping(verbs, "col_select",
                "Keeps these columns, in this order. An expression computes one.",
                {keys("columns")}, select);
  add_reshaping(verbs, "col_reorder", "Puts these columns in this order, and drops the others.",
                {keys("columns")}, select);
  add(verbs, "col_duplicate", "Copies a column under a new name.",
      {column(), new_column("new_name")},
      [](Expansion& step) { return step.input().derive(step.text("new_name"), step.column()); });
}

void value_verbs(Verbs& verbs) {
  add(verbs, "col_cast",
      "Converts a column to a type. A bad value is an error, or null if not `strict`.",
      {each_column(), {"dtype", Kind::TypeName}, flag("strict", true).keyword()},
      [](Expansion& step) {
        return step.write(
            cast(step.column(), Type::parse(step.text("dtype")), step.flag("strict")));
      });
  add(verbs, "col_fill_null",
      "Replaces nulls by a `strategy`, or else by a `value`. The type widens to hold the result.",
      {each_column(), literal("value").optional(),
       choice("strategy", "forward backward min max mean zero one").optional()},
      fill_null);
  add(verbs, "col_drop_null",
      "Removes the rows with a null in any of the columns, or in any at all.",
      {columns().optional()}, drop_null_rows);
  add(verbs, "col_drop_zero", "Removes the rows where the column is 0. Nulls stay.",
      {each_column().of(accepts::kNumeric)}, [](Expansion& step) {
        return step.input().with_cause("zero").filter(!call("eq_missing", {step.column(), 0}));
      });
}

void adding_verbs(Verbs& verbs) {
  add(verbs, "col_add", "Adds a copy of the column that `expr` names, or else a constant `value`.",
      {new_column(), column("expr").optional(), literal("value").optional()}, [](Expansion& step) {
        return step.write(step.has("expr") ? step.column("expr")
                                           : narrowed(step, step.literal("value"), {"value"}));
      });
  add(verbs, "col_add_uuid",
      "Adds random letters and digits, drawn from `seed` or the run's seed. They are not secret.",
      {new_column("column"), integer("length").by_default(16),
       integer("seed").optional().keyword()},
      [](Expansion& step) {
        return step.write(
            call("rand_text", {step.literal("length"), seed_for(step, step.text("column"))}));
      });
  add(verbs, "col_hash",
      "Adds 16 hex digits of the SHA-256 of the columns' text, joined by `|`, and then the salt. "
      "The result is never null.",
      {columns().of(kPrintable), new_column(), text("salt").by_default("").hidden()}, hash);
  add(verbs, "col_coalesce", "Writes the first of the columns' values that is not null.",
      {columns(), result()}, [](Expansion& step) {
        step.require_some("columns");
        return step.write(call("coalesce", step.columns("columns")));
      });
  add(verbs, "col_expr",
      "Adds the value of an expression. Its type is inferred: `dtype` is only a note for readers.",
      {new_column(), expression("expr"),
       choice("dtype", "float string integer boolean date").optional()},
      [](Expansion& step) { return step.write(step.expression("expr")); });
  add(verbs, "derive",
      "Computes columns, all from the step's input. Each replaces its namesake, or else goes last.",
      {{"exprs", Kind::NamedExpressions}}, derive);
}

}  // namespace

void column_verbs(Verbs& verbs) {
  shaping_verbs(verbs);
  value_verbs(verbs);
  adding_verbs(verbs);
}

}  // namespace isoplan::declare
