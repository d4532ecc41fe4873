#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "isoplan/ir/optimizer.h"

// The optimizer's rewrites. Each gives back the same pointers when it has nothing to do.
namespace isoplan::ir::rules {

using Roots = std::vector<NodePtr>;

struct Context {
  ConstantEvaluator evaluate;
  std::set<int> steps;  // Those that the rule changed.

  void touch(const Origin& origin) {
    if (origin.step > 0) steps.insert(origin.step);
  }
  // The node with another operator.
  NodePtr replace(const Node& node, Operator op) {
    touch(node.origin);
    return make_node(std::move(op), node.inputs, node.origin);
  }
};

// Applies a rewrite to every scalar call, operands first.
Roots rewrite_calls(const Roots& roots, Context& context,
                    FunctionRef<Expr(const Expr&)> rewrite_call);

Roots fold_constants(const Roots& roots, Context& context);
Roots simplify_booleans(const Roots& roots, Context& context);
Roots share_subplans(const Roots& roots, Context& context);
Roots push_predicates(const Roots& roots, Context& context);
Roots limit_sorts(const Roots& roots, Context& context);
Roots prune_columns(const Roots& roots, Context& context);
Roots remove_dead_steps(const Roots& roots, Context& context);
Roots share_subexpressions(const Roots& roots, Context& context);

}  // namespace isoplan::ir::rules
