#include "isoplan/expr/expr.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "isoplan/expr/function.h"
#include "isoplan/expr/node.h"
#include "isoplan/types/format.h"
#include "isoplan/types/limits.h"
#include "isoplan/types/valid_utf8.h"

namespace isoplan {
namespace {

// Casts and expansions make a bound tree deeper than the one that was written.
constexpr size_t kBoundDepth = 4 * limits::kExpressionDepth;

size_t combine(size_t hash, size_t part) {
  return (hash ^ part ^ hash >> 29) * 0x9E3779B97F4A7C15 + 1;
}

template <class T>
bool same_content(const std::shared_ptr<T>& a, const std::shared_ptr<T>& b) {
  return a == b || (a && b && *a == *b);
}

using NodePairs = std::set<std::pair<const Expr::Node*, const Expr::Node*>>;

bool same_tree(const Expr& left, const Expr& right, NodePairs& compared) {
  const Expr::Node& a = *left.node();
  const Expr::Node& b = *right.node();
  if (&a == &b) return true;
  if (a.hash != b.hash || a.kind != b.kind || a.bound != b.bound || a.function != b.function ||
      a.args.size() != b.args.size() || a.name != b.name || a.type != b.type ||
      a.value != b.value || !same_content(a.param, b.param) || !same_content(a.window, b.window)) {
    return false;
  }
  // A pair met before was equal, or the walk would have ended there.
  if ((may_be_shared(left) || may_be_shared(right)) && !compared.emplace(&a, &b).second) {
    return true;
  }
  for (size_t i = 0; i < a.args.size(); ++i) {
    if (!same_tree(a.args[i], b.args[i], compared)) return false;
  }
  return true;
}

Expr substitute_in(const Expr& expr, FunctionRef<std::optional<Expr>(const Expr&)> replace,
                   NodeMemo<Expr>& memo) {
  return memo.get(expr, [&] {
    if (std::optional<Expr> replacement = replace(expr)) return std::move(*replacement);
    std::vector<Expr> args;
    args.reserve(expr.args().size());
    bool changed = false;
    for (const Expr& arg : expr.args()) {
      changed |= args.emplace_back(substitute_in(arg, replace, memo)).node() != arg.node();
    }
    return changed ? expr.with_args(std::move(args)) : expr;
  });
}

bool any_node(const Expr& expr, FunctionRef<bool(const Expr&)> test, NodeMemo<bool>& memo) {
  return memo.get(expr, [&] {
    return test(expr) || std::any_of(expr.args().begin(), expr.args().end(),
                                     [&](const Expr& arg) { return any_node(arg, test, memo); });
  });
}

// Neither fault could be saved and read back.
void check_literal(const Value& value, size_t depth = 0) {
  if (depth > limits::kJsonDepth) throw value_too_deep_error();
  if (const auto* text = value.get_if<std::string>()) {
    if (!is_valid_utf8(*text)) throw invalid_text_error();
  } else if (const auto* items = value.get_if<Value::List>()) {
    for (const Value& item : *items) check_literal(item, depth + 1);
  } else if (const auto* members = value.get_if<Value::Object>()) {
    for (const auto& [name, member] : *members) {
      if (!is_valid_utf8(name)) throw invalid_text_error();
      check_literal(member, depth + 1);
    }
  }
}

}  // namespace

Error invalid_text_error() {
  return plan_error({.code = "invalid_utf8",
                     .message = "The text is not valid UTF-8",
                     .suggestion = "convert it to UTF-8; other bytes are written as X'00ff'"});
}

Error too_deep_error() {
  return plan_error(
      {.code = "limit_exceeded",
       .message = format("The expression is nested more than {} deep", limits::kExpressionDepth),
       .suggestion = "derive parts of it as columns, or use a function of many operands such as "
                     "sum_horizontal or coalesce"});
}

Error value_too_deep_error() {
  return plan_error({.code = "limit_exceeded",
                     .message = format("A value is nested more than {} deep", limits::kJsonDepth),
                     .suggestion = "flatten it"});
}

Error too_large_error() {
  return plan_error({.code = "limit_exceeded",
                     .message = format("The expression has more than {} parts",
                                       with_thousands(limits::kExpressionNodes)),
                     .suggestion = "derive the parts that it repeats as columns"});
}

Expr make_expr(Expr::Node&& node) {
  check_literal(node.value);
  if (!node.bound && !is_valid_utf8(node.name)) throw invalid_text_error();
  node.hash = combine(static_cast<size_t>(node.kind), static_cast<size_t>(node.type.id()));
  node.hash =
      combine(node.hash, std::hash<std::string>()(node.function ? node.function->name : node.name));
  if (node.kind == Expr::Kind::Literal) node.hash = combine(node.hash, node.value.hash());
  node.depth = node.written_depth = node.written_size = 1;
  for (const Expr& arg : node.args) {
    const Expr::Node& child = *arg.node();
    node.hash = combine(node.hash, child.hash);
    node.depth = std::max(node.depth, child.depth + 1);
    if (node.bound) continue;
    node.written_depth = std::max(node.written_depth, child.written_depth + 1);
    node.written_size += child.written_size;
  }
  if (node.written_depth > limits::kExpressionDepth || node.depth > kBoundDepth) {
    throw too_deep_error();
  }
  if (node.written_size > limits::kExpressionNodes) throw too_large_error();
  return Expr(std::make_shared<const Expr::Node>(std::move(node)));
}

Expr::Expr(Value value) : Expr(make_expr({.value = std::move(value)})) {}

Expr Expr::bound_column(const Field& field) {
  return make_expr({.kind = Kind::Column,
                    .bound = true,
                    .nullable = field.nullable || field.type.is(TypeId::Null),
                    .type = field.type,
                    .name = field.name});
}

Expr Expr::bound_literal(Value value, Type type, std::string param) {
  return make_expr({.bound = true,
                    .nullable = value.is_null(),
                    .type = std::move(type),
                    .name = std::move(param),
                    .value = std::move(value)});
}

Expr Expr::bound_call(const Function& function, std::vector<Expr> args, Type type, bool nullable) {
  return make_expr({.kind = Kind::Call,
                    .bound = true,
                    .nullable = nullable || type.is(TypeId::Null),
                    .type = std::move(type),
                    .function = &function,
                    .args = std::move(args)});
}

Expr::Kind Expr::kind() const { return node_->kind; }

bool Expr::is_call(std::string_view function_name) const {
  return node_->function && node_->function->name == function_name;
}

const std::string& Expr::name() const { return node_->name; }
const Value& Expr::value() const { return node_->value; }

const ParamSpec& Expr::param() const {
  if (!node_->param) throw internal_error("The expression is not a parameter");
  return *node_->param;
}

const Function& Expr::function() const {
  if (!node_->function) throw internal_error("The expression is not a call");
  return *node_->function;
}

WindowSpec Expr::window() const {
  if (!node_->window) throw internal_error("The expression is not a window");
  const WindowShape& shape = *node_->window;
  const auto partition = args().subspan(1, shape.partition_keys);
  WindowSpec spec{.partition_by = {partition.begin(), partition.end()}, .frame = shape.frame};
  for (size_t i = 0; i < shape.orders.size(); ++i) {
    spec.order_by.push_back({args()[1 + shape.partition_keys + i], shape.orders[i]});
  }
  return spec;
}

std::span<const Expr> Expr::args() const { return node_->args; }

std::span<const Expr> Expr::operands() const {
  return node_->function ? args().first(args().size() - option_count(*node_->function)) : args();
}

const Value& Expr::option(std::string_view name) const {
  return args()[option_position(function(), name, args().size())].value();
}

bool Expr::is_bound() const { return node_->bound; }
const Type& Expr::type() const { return node_->type; }
bool Expr::nullable() const { return node_->nullable; }
size_t Expr::hash() const { return node_->hash; }

Expr Expr::with_args(std::vector<Expr> args) const {
  const bool bound = node_->bound && std::all_of(args.begin(), args.end(),
                                                 [](const Expr& arg) { return arg.is_bound(); });
  return make_expr({.kind = node_->kind,
                    .bound = bound,
                    .nullable = node_->nullable || !bound,
                    .type = bound ? node_->type : Type(),
                    .name = node_->name,
                    .value = node_->value,
                    .function = node_->function,
                    .args = std::move(args),
                    .param = node_->param,
                    .window = node_->window});
}

Expr Expr::substitute(FunctionRef<std::optional<Expr>(const Expr&)> replace) const {
  NodeMemo<Expr> memo;
  return substitute_in(*this, replace, memo);
}

bool Expr::contains(FunctionRef<bool(const Expr&)> test) const {
  NodeMemo<bool> memo;
  return any_node(*this, test, memo);
}

std::vector<std::string> Expr::columns() const {
  if (is(Kind::Column)) return {name()};
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  contains([&](const Expr& node) {
    if (node.is(Kind::Column) && seen.insert(node.name()).second) names.push_back(node.name());
    return false;
  });
  return names;
}

bool Expr::same_as(const Expr& other) const {
  NodePairs compared;
  return same_tree(*this, other, compared);
}

}  // namespace isoplan
