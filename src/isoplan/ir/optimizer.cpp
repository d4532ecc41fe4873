#include "isoplan/ir/optimizer.h"

#include <algorithm>

#include "isoplan/ir/rules/registry.h"
#include "isoplan/types/format.h"

namespace isoplan::ir {
namespace {

constexpr int kMaxPasses = 8;

// Subplans are shared before pushdown makes them differ, and subexpressions after it, since a
// predicate cannot move below a column that it reads.
void declare_built_ins(Registry<OptimizerRule>& registry) {
  registry.add({"constant_folding", rules::fold_constants});
  registry.add({"boolean_simplification", rules::simplify_booleans});
  registry.add({"common_subplans", rules::share_subplans});
  registry.add({"predicate_pushdown", rules::push_predicates});
  registry.add({"top_k", rules::limit_sorts});
  registry.add({"projection_pruning", rules::prune_columns});
  registry.add({"dead_steps", rules::remove_dead_steps});
  registry.add({"common_subexpressions", rules::share_subexpressions});
}

bool have_same_columns(const NodePtr& a, const NodePtr& b) {
  return std::equal(a->schema.begin(), a->schema.end(), b->schema.begin(), b->schema.end(),
                    [](const Field& x, const Field& y) {
                      return x.name == y.name && x.type == y.type && x.nullable == y.nullable;
                    });
}

}  // namespace

Registry<OptimizerRule>& optimizer_rules() {
  static Registry<OptimizerRule> registry("rule", declare_built_ins);
  return registry;
}

Optimized optimize(std::span<const NodePtr> roots, ConstantEvaluator evaluate) {
  Optimized result{.roots = {roots.begin(), roots.end()}};
  const std::vector<const OptimizerRule*> all = optimizer_rules().all();
  std::vector<std::optional<std::set<int>>> touched(all.size());
  for (bool changed = true; changed && result.passes < kMaxPasses; ++result.passes) {
    changed = false;
    for (size_t i = 0; i < all.size(); ++i) {
      rules::Context context{evaluate};
      rules::Roots rewritten = all[i]->apply(result.roots, context);
      if (rewritten == result.roots) continue;
      if (!std::equal(roots.begin(), roots.end(), rewritten.begin(), have_same_columns)) {
        throw internal_error(format("The optimizer's rule {} changed a schema", all[i]->name));
      }
      result.roots = std::move(rewritten);
      (touched[i] ? *touched[i] : touched[i].emplace()).merge(context.steps);
      changed = true;
    }
  }
  for (size_t i = 0; i < all.size(); ++i) {
    if (!touched[i]) continue;
    result.applied.push_back({all[i]->name, {touched[i]->begin(), touched[i]->end()}});
  }
  return result;
}

}  // namespace isoplan::ir
