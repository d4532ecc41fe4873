// Rules that rewrite each expression by itself.
#include <unordered_set>

#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"
#include "isoplan/ir/rules/rules.h"

namespace isoplan::ir::rules {
namespace {

// Applies a rewrite to every call in a tree, operands first.
class BottomUp {
 public:
  explicit BottomUp(FunctionRef<Expr(const Expr&)> rewrite_call) : rewrite_call_(rewrite_call) {}

  // A column's nullability is part of the schema, so a rewrite of its root may not change that.
  Expr root(const Expr& expr, bool is_column) {
    const Expr result = visit(expr);
    return is_column && result.nullable() != expr.nullable() ? with_visited_args(expr) : result;
  }

 private:
  Expr with_visited_args(const Expr& call) {
    std::vector<Expr> args;
    bool changed = false;
    for (const Expr& arg : call.args()) {
      args.push_back(visit(arg));
      changed = changed || args.back().hash() != arg.hash();
    }
    return changed ? call.with_args(std::move(args)) : call;
  }

  Expr visit(const Expr& expr) {
    if (!expr.is(Expr::Kind::Call)) return expr;
    if (const auto found = done_.find(expr); found != done_.end()) return found->second;
    const Expr call = with_visited_args(expr);
    const bool is_scalar = call.function().kind == Function::Kind::Scalar;
    return done_.emplace(expr, is_scalar ? rewrite_call_(call) : call).first->second;
  }

  FunctionRef<Expr(const Expr&)> rewrite_call_;
  std::unordered_map<Expr, Expr, ExprHash, ExprSame> done_;
};

}  // namespace

Roots rewrite_calls(const Roots& roots, Context& context,
                    FunctionRef<Expr(const Expr&)> rewrite_call) {
  BottomUp rewriter(rewrite_call);
  return rewrite(roots, [&](const NodePtr&, const NodePtr& node) {
    const auto rewritten = [&](const Expr& expr) {
      return rewriter.root(expr, node->as<Derive>() != nullptr);
    };
    bool changes = false;
    for_each_expr(node->op,
                  [&](const Expr& expr) { changes |= rewritten(expr).hash() != expr.hash(); });
    return changes ? context.replace(*node, map_exprs(node->op, rewritten)) : node;
  });
}

namespace {

// A parameter's value may be a secret, which a folded literal would print.
bool is_plain_literal(const Expr& expr) {
  return expr.is(Expr::Kind::Literal) && expr.name().empty();
}

bool is_literal(const Expr& expr, const Value& value) {
  return is_plain_literal(expr) && expr.value() == value;
}

// `deciding` is the operand that settles the result: false for `and`, true for `or`.
Expr simplify_connective(const Expr& call, bool deciding) {
  std::vector<Expr> kept;
  std::unordered_set<Expr, ExprHash, ExprSame> seen;
  for (const Expr& operand : call.operands()) {
    if (is_literal(operand, deciding)) return operand;
    if (!is_literal(operand, !deciding) && seen.insert(operand).second) kept.push_back(operand);
  }
  if (kept.empty()) return call.operands().front();
  if (kept.size() == 1) return kept.front();
  return kept.size() == call.operands().size() ? call : call.with_args(std::move(kept));
}

Expr simplify_when(const Expr& call) {
  const std::span<const Expr> operands = call.operands();
  if (operands.size() % 2 == 0) return call;
  std::vector<Expr> kept;
  Expr otherwise = operands.back();
  for (size_t i = 0; i + 1 < operands.size(); i += 2) {
    if (is_literal(operands[i], true)) {
      otherwise = operands[i + 1];
      break;
    }
    if (is_plain_literal(operands[i])) continue;
    kept.insert(kept.end(), {operands[i], operands[i + 1]});
  }
  if (kept.empty()) return otherwise;
  kept.push_back(otherwise);
  return kept.size() == operands.size() ? call : call.with_args(std::move(kept));
}

Expr simplify(const Expr& call) {
  if (call.is_call("and")) return simplify_connective(call, false);
  if (call.is_call("or")) return simplify_connective(call, true);
  if (call.is_call("when")) return simplify_when(call);
  if (call.is_call("not") && call.args()[0].is_call("not")) return call.args()[0].args()[0];
  return call;
}

}  // namespace

Roots fold_constants(const Roots& roots, Context& context) {
  return rewrite_calls(roots, context, [&](const Expr& call) {
    for (const Expr& arg : call.args()) {
      if (!is_plain_literal(arg)) return call;
    }
    std::optional<Value> value = context.evaluate(call);
    return value ? Expr::bound_literal(std::move(*value), call.type()) : call;
  });
}

Roots simplify_booleans(const Roots& roots, Context& context) {
  return rewrite_calls(roots, context, [](const Expr& call) {
    const Expr simpler = simplify(call);
    return simpler.type() == call.type() ? simpler : call;
  });
}

}  // namespace isoplan::ir::rules
