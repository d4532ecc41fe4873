#include "isoplan/sql/translation/aggregator.h"

#include <algorithm>

#include "isoplan/engine/faults.h"
#include "isoplan/expr/function.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

const Type& operand_type(const Expr& call) { return call.operands().front().type(); }

// Where a quantile lies among `count` sorted values: the place of the one below, from 1, and the
// share of the way to the next.
std::pair<Sql, Sql> quantile_place(Scope& sql, const Expr& call, const Sql& count) {
  const std::string& method = call.option("interpolation").as_string();
  const Sql q = sql.literal(call.option("quantile").as_double(), TypeId::Float64);
  const Sql none = sql.apply("float", {"0"});
  if (method == "equiprobable")
    return {sql.fill("greatest(@int(ceil({0} * {1})), 1)", {q, count}), none};
  const Sql exact = sql.share(sql.fill("{0} * ({1} - 1)", {q, count}));
  const Sql below = sql.fill("@int(floor({0})) + 1", {exact});
  const Sql share = sql.fill("{0} - floor({0})", {exact});
  if (method == "linear") return {below, share};
  if (method == "midpoint")
    return {below, sql.fill("@float(CASE WHEN {0} > 0 THEN 0.5 ELSE 0 END)", {share})};
  if (method == "lower") return {below, none};
  return {sql.fill(method == "nearest" ? "{0} + CASE WHEN {1} >= 0.5 THEN 1 ELSE 0 END"
                                       : "{0} + CASE WHEN {1} > 0 THEN 1 ELSE 0 END",
                   {below, share}),
          none};
}

Sql interpolate(Scope& sql, const Type& type, Sql low, Sql high, const Sql& share) {
  if (type.is_float()) {
    low = sql.share(std::move(low));
    high = sql.share(std::move(high));
    return sql.fill(
        "CASE WHEN {2} = 0 OR {0} = {1} THEN {0} WHEN abs({3}) < @float('Infinity') "
        "THEN {0} + @mul float({3}, {2}) ELSE {0} * (1 - {2}) + {1} * {2} END + 0",
        {low, high, share, sql.apply("sub float", {high, low})});
  }
  // The share has 62 bits, so that its product with any gap is a wide integer.
  const Sql ticks = sql.fill(
      "@int({0} + @wide_quotient((@wide(coalesce({1}, {0})) - {0}) * @int(floor({2} * {3})), {3}))",
      {low, high, share, number(Int128{1} << 62)});
  return from_ticks(sql, ticks, type);
}

}  // namespace

Aggregator::Aggregator(Translator& translator, Rows rows, std::vector<Sql> partition)
    : translator_(translator),
      rows_(std::move(rows)),
      partition_(std::move(partition)),
      before_(translator.scope(rows_)),
      after_(translator.scope(rows_)),
      origin_(translator.node().origin) {}

Sql Aggregator::add(Sql aggregate, std::string_view like) {
  const auto [entry, is_new] = columns_.try_emplace(aggregate);
  if (is_new)
    items_.push_back({entry->second = translator_.program().column(like), std::move(aggregate)});
  return entry->second;
}

Sql Aggregator::add_rule(std::string_view name, const Type& type, std::vector<Sql> operands,
                         const Sql& over) {
  const auto rule = before_.find(name, {type});
  for (Sql& operand : operands) operand = before_.share(std::move(operand));
  const Context context{.type = type, .over = over};
  const Sql column =
      add(rule ? before_.fill(*rule, std::move(operands), context) : before_.apply(name, {}), name);
  const auto finishing = after_.find(format("after {}", name), {type});
  return finishing ? after_.fill(*finishing, {column}, {type}) : column;
}

Sql Aggregator::sum(const Expr& call, const Sql& operand, const Reach& reach) {
  // With fewer digits than this, no count of rows takes a sum past 38.
  constexpr int kSafeDigits = 25;
  const Type& type = operand_type(call);
  const auto total_of = [&](const Sql& value) {
    return add_rule("sum", type.has_unit() ? TypeId::Int64 : type, {value}, reach.over);
  };
  if (type.is_float() || (type.is(TypeId::Decimal) && type.precision() <= kSafeDigits))
    return type.is_float() ? total_of(operand)
                           : after_.fill("CAST({0} AS {type})", {total_of(operand)}, {call.type()});

  Sql total;
  Sql value;
  if (type.is(TypeId::Decimal)) {
    // In two halves, so that only the true total can overflow.
    const Sql digits = before_.share(unscaled(before_, operand, type));
    const Sql half = wide(before_, kPowersOfTen[kMaxDecimalDigits / 2]);
    const Sql low = total_of(before_.fill("{0} % {1}", {digits, half}));
    total = after_.fill("{0} + @wide_quotient({1}, {2})",
                        {total_of(before_.apply("wide_quotient", {digits, half})), low, half});
    total = after_.share(std::move(total));
    // No step reaches 39 digits.
    value = after_.fill(
        "CASE WHEN @wide_abs({0}) < {2} OR (@wide_abs({0}) = {2} AND sign({0}) = -sign({1})) THEN "
        "{0} * ({2} - 1) + ({0} + {1}) END",
        {total, after_.fill("{0} % {1}", {low, half}), half});
    value = scaled(after_, value, call.type());
  } else {
    total = total_of(operand);
    value = after_.apply("fit", {total}, {call.type()});
  }
  value = after_.compute(std::move(value), "total");
  const std::vector<std::string> read = call.columns();
  Site site{{.diagnostic = at_step(sum_overflow(call.type(), read.size() == 1 ? read.front() : ""),
                                   origin_)}};
  overflows_.push_back({value, call.type(),
                        after_.fill("{0} IS NULL AND {1} IS NOT NULL", {value, total}),
                        std::move(site)});
  return value;
}

Sql Aggregator::mean(const Expr& call, const Sql& operand, const Reach& reach) {
  const Type& type = operand_type(call);
  if (type.is_numeric()) {
    const Type averaged = type.is_integer() ? type : TypeId::Float64;
    return after_.apply(
        "float", {add_rule("mean", averaged, {convert(before_, operand, type, averaged, true)},
                           reach.over)});
  }
  const Sql total = add_rule("sum", TypeId::Int64, {ticks_of(before_, operand, type)}, reach.over);
  const Sql count = after_.fill("NULLIF({0}, 0)", {add_rule("count", type, {operand}, reach.over)});
  return from_ticks(
      after_, after_.fill("@int(@wide_quotient({0} - @floor_mod({0}, {1}), {1}))", {total, count}),
      type);
}

Sql Aggregator::pick(const Expr& call, const Sql& operand, const Reach& reach) {
  const std::string& name = call.function().name;
  const Type& type = operand_type(call);
  const bool skips_nulls = call.option("ignore_nulls").as_bool();
  const std::string rule = name + (skips_nulls ? "_present" : "_value");
  if (!reach.ordered_over.empty() && before_.find(rule, {type}))
    return add_rule(rule, type, {operand}, reach.ordered_over);

  Ties ties{name == "first" ? Ties::Matter::AtStart : Ties::Matter::AtEnd};
  if (reach.is_moving) ties.matter = Ties::Matter::Anywhere;
  if (skips_nulls && !reach.is_moving) ties.among = before_.apply("is_not_null", {operand});
  const std::vector<OrderTerm> terms =
      translator_.require_order(rows_, partition_, reach.order, ties);
  Sql place =
      terms.size() == 1 && terms.front().is_number
          ? terms.front().column
          : before_.compute(
                before_.apply("row_number", {}, {.over = ranked_over(before_, partition_, terms)}),
                "place");
  if (skips_nulls)
    place = before_.fill("CASE WHEN @is_not_null({0}) THEN {1} END", {operand, place});
  return add_rule(name, type, {operand, place}, reach.over);
}

Sql Aggregator::quantile(const Expr& call, const Sql& operand, const Reach& reach) {
  const Type& type = call.type();
  const Sql value = before_.share(ticks_of(before_, operand, type));
  const Type held = type.is_float() ? type : TypeId::Int64;
  const auto [place, share] =
      quantile_place(after_, call, add_rule("count", held, {value}, reach.over));
  if (reach.is_moving) {
    const Sql sorted = add_rule("sorted_list", held, {value}, reach.over);
    const Sql first = after_.share(after_.fill("@int32(greatest({0}, 1))", {place}));
    return interpolate(after_, type, after_.apply("list_at", {sorted, first}),
                       after_.fill("@list_at({0}, {1} + 1)", {sorted, first}), share);
  }
  const Sql rank = before_.compute(
      before_.apply("row_number", {}, {.over = over(partition_, order_by({{value}}))}), "rank");
  const Sql count =
      before_.compute(before_.apply("count", {value}, {.over = over(partition_, "")}), "count");
  const Sql wanted = before_.share(quantile_place(before_, call, count).first);
  const auto at = [&](std::string_view offset) {
    return add_rule("max", held,
                    {format("CASE WHEN {} = {}{} THEN {} END", rank, wanted, offset, value)},
                    reach.over);
  };
  return interpolate(after_, type, at(""), at(" + 1"), share);
}

// Few engines count distinct values over a window.
Sql Aggregator::distinct_count(const Expr& call, const Sql& operand, const Reach& reach) {
  const Type& type = operand_type(call);
  const Sql key = before_.share(key_of(before_, operand, type));
  if (reach.over.empty() || reach.is_moving)
    return add_rule(reach.is_moving ? "moving n_unique" : "n_unique", type, {key}, reach.over);
  std::vector<Sql> same = partition_;
  same.push_back(key);
  const Sql place = before_.compute(
      before_.apply("row_number", {}, {.over = ranked_over(before_, same, {})}), "place");
  return add_rule(
      "count", TypeId::Int64,
      {before_.fill("CASE WHEN {0} = 1 AND @is_not_null({1}) THEN 1 END", {place, key})},
      reach.over);
}

Sql Aggregator::value(const Expr& call, const std::vector<Sql>& operands, const Reach& reach) {
  const std::string& name = call.function().name;
  if (name == "len") return add_rule(name, TypeId::Int64, {}, reach.over);
  const Type& type = operand_type(call);
  if (name == "count") return add_rule(name, type, operands, reach.over);
  if (name == "n_unique") return distinct_count(call, operands[0], reach);
  if (name == "sum") return sum(call, operands[0], reach);
  if (name == "mean") return mean(call, operands[0], reach);
  if (name == "first" || name == "last") return pick(call, operands[0], reach);
  if (name == "quantile") return quantile(call, operands[0], reach);
  if (name == "min" || name == "max") {
    const Type compared = type.is(TypeId::Null) ? TypeId::Boolean : type;
    const Sql extreme = add_rule(name, compared, {key_of(before_, operands[0], type)}, reach.over);
    // -0.0 becomes 0.0.
    return type.is_float() ? after_.fill("CAST({0} + 0 AS {type})", {extreme}, {type}) : extreme;
  }
  if (name == "corr") {
    const Sql pairs =
        add_rule("count", type, {before_.fill("CASE WHEN {0} IS NOT NULL THEN {1} END", operands)},
                 reach.over);
    return after_.fill("CASE WHEN {0} > 1 THEN coalesce({1}, @float('NaN')) END",
                       {pairs, add_rule(name, type, operands, reach.over)});
  }
  if (name != "var" && name != "std") throw unknown_function(before_.dialect().name, name);
  const Sql variance = after_.fill(
      "CASE WHEN {0} > {2} THEN @mul float({1}, @float({0}) / NULLIF({0} - {2}, 0)) END",
      {add_rule("count", type, operands, reach.over),
       add_rule("var_pop", type, operands, reach.over), number(call.option("ddof").as_int())});
  return name == "std" ? after_.apply("sqrt", {variance}) : variance;
}

Sql Aggregator::measure(const Expr& call, std::vector<Sql> operands, const Sql& alive,
                        const ir::Origin& origin) {
  origin_ = origin;
  if (alive.empty()) return value(call, operands, {});
  if (call.function().ordered) throw internal_error("A measure depends on the order of the rows");
  if (operands.empty()) return add(format("count(CASE WHEN {} THEN 1 END)", alive));
  for (Sql& operand : operands)
    operand = before_.compute(format("CASE WHEN {} THEN {} END", alive, operand));
  return value(call, operands, {});
}

BlockId Aggregator::finish(Block block) {
  block.items = std::move(items_);
  return before_.finish(std::move(block));
}

std::vector<Sql> Aggregator::conclude(Rows& rows, const std::vector<Sql>& values,
                                      const std::vector<std::string>& names) {
  after_.set_input(rows.block);
  ExpressionWriter writer = translator_.writer(after_, rows);
  std::vector<std::pair<std::string, Sql>> named;
  for (Sql value : values) {
    if (const auto sum = std::ranges::find(overflows_, value, &Overflow::value);
        sum != overflows_.end())
      value = writer.checked(value, sum->type, sum->condition, sum->site);
    named.emplace_back(named.size() < names.size() ? names[named.size()] : "t", std::move(value));
  }
  // The native engine names no row for these, since the fault is in many.
  const Order order = std::exchange(rows.order, {});
  std::vector<Sql> columns = translator_.finish(rows, after_, writer, named);
  rows.order = order;
  return columns;
}

Rows Translator::aggregate(const std::vector<std::string>& names,
                           const std::vector<NamedExpr>& calls, bool is_by_last_row) {
  Rows rows = take(node_->input());
  std::vector<Expr> expressions;
  expressions.reserve(calls.size());
  for (const NamedExpr& call : calls) expressions.push_back(call.expr);
  const std::vector<std::vector<Sql>> operands = operands_of(rows, expressions);
  settle(rows);
  const std::vector<Sql> partition = keys(rows, names);
  const bool has_order = !partition.empty() && (rows.order.is_total || !rows.order.terms.empty());
  const Sql place = has_order ? numbered(rows) : "";

  Aggregator aggregator(*this, rows, partition);
  std::vector<Sql> values;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t index = node_->input()->schema.index(names[i]);
    const Type& type = node_->input()->schema[index].type;
    const Sql& column = rows.columns[index];
    // Equal keys may look different: maps with their entries in other orders.
    // And an engine with this rule shows -0.0 as 0.0 in a key.
    const bool may_lose_sign =
        program_.dialect().rule("groups_unsign_zero") && (type.is_float() || type.is_nested());
    if (!may_lose_sign && (partition[i] == column || !type.is_nested())) {
      values.push_back(partition[i]);
    } else if (has_order) {
      values.push_back(
          aggregator.add_rule(is_by_last_row ? "last" : "first", type, {column, place}, ""));
    } else {
      values.push_back(aggregator.add_rule("any_value", type, {column}, ""));
    }
  }
  for (size_t i = 0; i < calls.size(); ++i)
    values.push_back(aggregator.value(calls[i].expr, operands[i], {}));

  Rows groups{.order = {.is_total = partition.empty() || rows.order.is_total,
                        .is_promised = rows.order.is_promised}};
  if (has_order) {
    const Sql first =
        aggregator.add_rule(is_by_last_row ? "max" : "min", TypeId::Int64, {place}, "");
    groups.order.terms = {{.column = first, .is_number = true}};
  }
  renumber(groups);
  groups.block = aggregator.finish(
      {.clauses = partition.empty() ? "" : "GROUP BY " + isoplan::join(partition, ", "),
       .is_plain = false,
       .is_costly = true,
       .filler = "count(*)"});
  groups.columns = aggregator.conclude(groups, values, node_->schema.names());
  groups.unique.assign(groups.columns.begin(), groups.columns.begin() + std::ssize(names));
  return groups;
}

}  // namespace isoplan::sql
