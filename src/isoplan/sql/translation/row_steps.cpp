// The walk over the graph, and the operators that look at one row at a time.
#include <algorithm>

#include "isoplan/engine/support.h"
#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/sql/translation/translator.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// One read of a run carries each version of each column, and engines limit the columns of a query.
constexpr size_t kLongestRun = 32;
constexpr size_t kWidestRun = 800;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// A step's SELECT may list every column.
void require_modest_size(const std::vector<ir::NodePtr>& nodes) {
  constexpr size_t kMostListed = 5'000'000;
  size_t listed = 0;
  for (const ir::NodePtr& node : nodes) listed += node->as<ir::Observe>() ? 0 : node->schema.size();
  if (listed <= kMostListed) return;
  throw plan_error({.code = "limit_exceeded",
                    .message = format("The SQL for these steps would list more than {} columns",
                                      with_thousands(kMostListed)),
                    .suggestion = "on a table this wide, let one `derive` deal with many columns, "
                                  "rather than a step for each"});
}

bool is_column(const Sql& value) { return is_atom(value) && !Program::columns_in(value).empty(); }

// The column whose nulls are exactly those of an expression that cannot fail, if there is one.
const Expr* source_of_nulls(const Expr& expr) {
  if (expr.is(Expr::Kind::Column)) return &expr;
  if (!expr.is(Expr::Kind::Call) || expr.function().nulls != Function::Nulls::Propagate ||
      can_fail(expr) || is_lenient(expr.function(), expr.args()))
    return nullptr;
  const Expr* varying = nullptr;
  for (const Expr& operand : expr.operands()) {
    if (operand.is(Expr::Kind::Literal) && !operand.value().is_null()) continue;
    if (varying) return nullptr;
    varying = &operand;
  }
  return varying ? source_of_nulls(*varying) : nullptr;
}

// Whether the watches would make a query too wide, with so many more conditions.
bool are_too_wide(const Rows& rows, size_t conditions) {
  std::set<Sql> earlier;
  for (const Watch& watch : rows.watches) {
    conditions += watch.conditions.size();
    if (watch.is_hashed) earlier.insert(watch.columns.begin(), watch.columns.end());
  }
  for (const Sql& column : rows.columns) earlier.erase(column);
  return earlier.size() + conditions > kWidestRun - std::min(rows.columns.size(), kWidestRun / 2);
}

// The column of `column > 1`.
const Expr* compared_above_one(const Expr& condition) {
  if (!condition.is_call("gt")) return nullptr;
  const Expr& column = condition.operands()[0];
  const Expr& bound = condition.operands()[1];
  const bool is_one = bound.is(Expr::Kind::Literal) && bound.value() == Value(int64_t{1});
  return is_one && column.is(Expr::Kind::Column) ? &column : nullptr;
}

}  // namespace

Translation translate(const Job& job, Program& program, const TranslationOptions& options) {
  return Translator(job, program, options).run();
}

Translation Translator::run() && {
  std::vector<ir::NodePtr> roots;
  roots.reserve(job_.outputs.size());
  for (const Job::Output& output : job_.outputs) roots.push_back(output.node);
  check_support(program_.dialect().name, roots);
  const std::vector<ir::NodePtr> nodes = ir::inputs_first(roots);
  for (const ir::NodePtr& root : roots) ++readers_[root.get()];
  for (const ir::NodePtr& node : nodes) {
    for (const ir::NodePtr& input : node->inputs) {
      ++readers_[input.get()];
      last_reader_[input.get()] = node.get();
    }
  }
  require_modest_size(nodes);
  try {
    for (const ir::NodePtr& node : nodes) {
      node_ = node.get();
      Rows rows = translate(*node);
      if (readers_[node_] > 1 || rows.watches.size() + rows.checks.size() >= kLongestRun)
        settle(rows);
      rows_[node_] = std::move(rows);
    }
    for (size_t output = 0; output < roots.size(); ++output) deliver(output);
  } catch (const Error& error) {
    if (node_->origin.step == 0) throw;
    throw error.within({.step = node_->origin.step, .verb = node_->origin.verb});
  }
  return std::move(result_);
}

Rows Translator::translate(const ir::Node& node) {
  return std::visit(
      Overloaded{[&](const ir::Scan& op) { return scan(op); },
                 [&](const ir::Select& op) { return select(op); },
                 [&](const ir::Derive& op) { return derive(op); },
                 [&](const ir::Filter& op) { return filter(op); },
                 [&](const ir::Aggregate& op) { return aggregate(op.keys, op.aggregates); },
                 [&](const ir::Window& op) { return window(op); },
                 [&](const ir::Join& op) { return join(op); },
                 [&](const ir::Union&) { return concatenate(); },
                 [&](const ir::Sort& op) { return sort(op); },
                 [&](const ir::Slice& op) { return slice(settled(), op); },
                 [&](const ir::Distinct& op) { return distinct(op); },
                 [&](const ir::Explode& op) { return explode(op); },
                 [&](const ir::Assert& op) { return require(op); },
                 [&](const ir::Custom&) { return custom(); },
                 [&](const ir::Observe& op) { return observe(op); }},
      node.op);
}

Rows Translator::take(const ir::NodePtr& node) {
  if (--readers_.at(node.get()) > 0) return rows_.at(node.get());
  return std::move(rows_.extract(node.get()).mapped());
}

Rows Translator::settled(size_t input) {
  Rows rows = take(node_->inputs[input]);
  settle(rows);
  return rows;
}

ExpressionWriter Translator::writer(Scope& scope, const Rows& rows) const {
  return {scope,        (node_->inputs.empty() ? *node_ : *node_->input()).schema,
          rows.columns, options_.faults,
          rows.alive,   node_->origin};
}

void Translator::take_checks(Rows& rows, Scope& scope, ExpressionWriter& writer) {
  result_.can_raise |= writer.can_raise();
  if (Trouble trouble = writer.trouble(); !trouble.condition.empty()) {
    trouble.condition = scope.compute(std::move(trouble.condition), "is_bad");
    rows.checks.push_back({std::move(trouble), writer.sites(), rows.order});
  }
}

std::vector<Sql> Translator::finish(Rows& rows, Scope& scope, ExpressionWriter& writer,
                                    const std::vector<std::pair<std::string, Sql>>& values) {
  std::vector<Sql> columns;
  std::vector<Item> items;
  for (const auto& [name, value] : values) {
    columns.push_back(is_column(value) ? value : program_.column(name));
    if (!is_column(value)) items.push_back({columns.back(), value});
  }
  take_checks(rows, scope, writer);
  rows.block = scope.finish(std::move(items));
  return columns;
}

std::vector<Sql> Translator::compute(Rows& rows, const std::vector<NamedExpr>& expressions) {
  Scope sql = scope(rows);
  ExpressionWriter expression = writer(sql, rows);
  std::vector<std::pair<std::string, Sql>> values;
  values.reserve(expressions.size());
  for (const auto& [name, expr] : expressions)
    values.emplace_back(name.empty() ? "t" : name, expression.write(expr, name));
  return finish(rows, sql, expression, values);
}

std::vector<Sql> Translator::keys(Rows& rows, const std::vector<std::string>& names, size_t input) {
  const Schema& schema = node_->inputs[input]->schema;
  Scope sql = scope(rows);
  std::vector<Sql> columns;
  for (const std::string& name : names) {
    const size_t index = schema.index(name);
    columns.push_back(sql.share(key_of(sql, rows.columns[index], schema[index].type), name));
  }
  rows.block = sql.finish(Block{});
  return columns;
}

Rows Translator::select(const ir::Select& select) {
  Rows rows = take(node_->input());
  std::vector<Sql> columns;
  columns.reserve(select.columns.size());
  for (const auto& [name, source] : select.columns)
    columns.push_back(rows.columns[node_->input()->schema.index(source)]);
  rows.columns = std::move(columns);
  return rows;
}

Rows Translator::derive(const ir::Derive& derive) {
  Rows rows = take(node_->input());
  std::vector<Sql> columns = compute(rows, derive.columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Expr* source = source_of_nulls(derive.columns[i].expr);
    if (!source) continue;
    const Sql& read = rows.columns[node_->input()->schema.index(source->name())];
    std::map<Sql, Sql>& twins = rows.twins.nulls;
    twins.try_emplace(columns[i], twins.contains(read) ? twins.at(read) : read);
  }
  rows.columns.resize(node_->schema.size());
  for (size_t i = 0; i < columns.size(); ++i)
    rows.columns[node_->schema.index(derive.columns[i].name)] = std::move(columns[i]);
  return rows;
}

void Translator::keep_where(Rows& rows, const Sql& condition) {
  rows.block = scope(rows).finish_where(condition);
  if (rows.order.place.empty()) rows.order.counted_step = node_->origin.step;
}

Rows Translator::filter(const ir::Filter& filter) {
  Rows rows = take(node_->input());
  Scope sql = scope(rows);
  ExpressionWriter expression = writer(sql, rows);
  expression.prefer(rows.twins);
  const Sql condition = expression.write(filter.predicate);
  finish(rows, sql, expression, {});
  if (!rows.is_waiting()) {
    keep_where(rows, condition);
    return rows;
  }
  const Sql alive = joined({rows.alive, sql.fill("coalesce({0}, FALSE)", {condition})}, "AND");
  rows.alive = program_.column("alive");
  rows.block = sql.finish({{rows.alive, alive}});
  return rows;
}

// Never left to Faults::Raise, under which an engine may skip what nothing needs.
Rows Translator::require(const ir::Assert& assertion) {
  Rows rows = take(node_->input());
  const bool forbids_nulls = assertion.condition.is_call("is_not_null");
  if (node_->origin.step == 0 && forbids_nulls) {
    const Expr& tested = assertion.condition.operands().front();
    if (tested.is(Expr::Kind::Column) &&
        complete_inputs_.contains(rows.columns[node_->schema.index(tested.name())]))
      return rows;
  }
  Scope sql = scope(rows);
  ExpressionWriter expression = writer(sql, rows);
  const Sql broken =
      forbids_nulls
          ? sql.apply("is_null", {expression.write(assertion.condition.operands().front())})
          : sql.fill("NOT coalesce({0}, FALSE)", {expression.write(assertion.condition)});
  finish(rows, sql, expression, {});
  Site site{{.diagnostic = at_step(assertion.failure, node_->origin)}};
  if (program_.is_script()) {
    keep_where(rows, raise_where(sql, broken, site.fault.diagnostic, "TRUE", TypeId::Boolean));
    return rows;
  }
  const auto& column = assertion.failure.column;
  if (const auto index = column ? node_->schema.find(*column) : std::nullopt) {
    site.fault.shown = {node_->schema[*index].type};
    site.shown = {rows.columns[*index]};
  }
  const Sql flag = program_.column("is_bad");
  rows.block = sql.finish({{flag, joined({rows.alive, broken}, "AND")}});
  rows.checks.push_back({{flag, "0"}, {std::move(site)}, rows.order});
  return rows;
}

std::vector<std::vector<Sql>> Translator::operands_of(Rows& rows, const std::vector<Expr>& calls) {
  std::vector<NamedExpr> all;
  for (const Expr& call : calls) {
    for (const Expr& operand : call.operands()) all.push_back({"", operand});
  }
  const std::vector<Sql> columns = compute(rows, all);
  std::vector<std::vector<Sql>> operands;
  auto next = columns.begin();
  for (const Expr& call : calls) {
    operands.emplace_back(next, next + std::ssize(call.operands()));
    next += std::ssize(call.operands());
  }
  return operands;
}

Rows Translator::observe(const ir::Observe& observe) {
  Rows rows = take(node_->input());
  if (program_.is_script()) {
    result_.notes.push_back(
        format("Step {} ({}) is not enforced here.", node_->origin.step, node_->origin.verb));
    return rows;
  }
  Watch watch{.node = node_, .columns = rows.columns, .is_hashed = observe.hash};
  // Rows that come from this process are hashed on their way in.
  if (observe.hash && node_->input()->as<ir::Scan>()) {
    Feed& feed = std::get<Feed>(result_.tasks.at(feeds_.at(node_->input().get())));
    watch.is_hashed = feed.kind == Feed::Kind::Handle;
    if (!watch.is_hashed)
      feed.hashed.push_back(
          {observe.name, {node_->schema}, observe.order_hash, observe.approximate_columns});
    if (!watch.is_hashed && observe.counts.empty() && observe.measures.empty()) return rows;
  }
  // Hashing elsewhere tells a row's place from its place in the query.
  if (watch.is_hashed && observe.order_hash && program_.dialect().hashes_remotely) settle(rows);

  if (are_too_wide(rows, observe.counts.size())) settle(rows);

  std::vector<NamedExpr> conditions;
  conditions.reserve(observe.counts.size());
  for (const Expr& condition : observe.counts) conditions.push_back({"", condition});
  if (!conditions.empty()) watch.conditions = compute(rows, conditions);
  for (size_t i = 0; i < observe.counts.size() && rows.alive.empty(); ++i) {
    const Expr* column = compared_above_one(observe.counts[i]);
    if (!column) continue;
    const auto key = rows.numbered.find(rows.columns[node_->schema.index(column->name())]);
    if (key != rows.numbered.end()) watch.repeated[i] = key->second;
  }
  if (!observe.measures.empty()) watch.measured = operands_of(rows, observe.measures);
  watch.alive = rows.alive;
  rows.watches.push_back(std::move(watch));
  return rows;
}

}  // namespace isoplan::sql
