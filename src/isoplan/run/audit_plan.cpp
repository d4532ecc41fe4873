#include "isoplan/run/audit_plan.h"

#include <utility>

#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"
#include "isoplan/run/row_loss.h"
#include "isoplan/run/session.h"

namespace isoplan {
namespace {

// Whether it can be null in a row where no column that it reads is.
bool may_add_nulls(const Expr& expr) {
  return expr.nullable() && expr.contains([](const Expr& node) {
    if (!node.is(Expr::Kind::Call) || !node.nullable()) return false;
    const Function& function = node.function();
    const auto is_strict = [](const FunctionParam& param) { return param.name == "strict"; };
    if (std::any_of(function.params.begin(), function.params.end(), is_strict))
      return !node.option("strict").as_bool();
    const auto is_null = [](const Expr& operand) {
      return operand.is(Expr::Kind::Literal) && operand.value().is_null();
    };
    return function.nulls == Function::Nulls::Adds || node.is_call("null_if") ||
           std::any_of(node.operands().begin(), node.operands().end(), is_null);
  });
}

// The columns on which rows that are equal get their places from row order alone.
std::optional<std::vector<std::string>> tie_keys(const ir::Node& node) {
  std::vector<std::string> keys;
  const auto* sort = node.as<ir::Sort>();
  const auto* window = node.as<ir::Window>();
  if (const auto* distinct = node.as<ir::Distinct>();
      distinct && distinct->keep != ir::Distinct::Keep::None) {
    sort = node.input()->origin.step == node.origin.step ? node.input()->as<ir::Sort>() : nullptr;
    keys = distinct->keys;
  }
  if (window) {
    const auto sees_ties = [](const ir::Window::Column& column) {
      return column.call.function().ordered ||
             (column.frame.unit == WindowFrame::Unit::Rows && !column.frame.is_whole_partition());
    };
    if (window->order_by.empty() ||
        std::none_of(window->columns.begin(), window->columns.end(), sees_ties))
      return std::nullopt;
    keys = window->partition_by;
  } else if (!sort) {
    return std::nullopt;
  }
  for (const ir::OrderKey& key : window ? window->order_by : sort->keys) {
    if (std::find(keys.begin(), keys.end(), key.column) == keys.end()) keys.push_back(key.column);
  }
  return keys;
}

bool is_sorted(const ir::Node* node) {
  while (!node->inputs.empty() && !node->as<ir::Sort>()) {
    if (node->inputs.size() > 1 || node->as<ir::Aggregate>() || node->as<ir::Custom>())
      return false;
    node = node->input().get();
  }
  return node->as<ir::Sort>() != nullptr;
}

}  // namespace

bool have_same_names_and_types(const Schema& a, const Schema& b) {
  return a.is_copy_of(b) ||
         std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const Field& x, const Field& y) {
           return x.name == y.name && x.type == y.type;
         });
}

AuditPlan::AuditPlan(const Session& session, const Lowered& lowered)
    : graph_(session.pipeline().graph()), lowered_(lowered), level_(session.options().audit) {
  arguments_.reserve(graph_.steps.size());
  for (const Step& step : graph_.steps) arguments_.push_back(step.visible_arguments());
  if (level_ == AuditLevel::Off) return;
  if (level_ != AuditLevel::Counts) approximations_ = ir::find_approximations(lowered.outputs);
  for (size_t i = 0; i < lowered.scans.size(); ++i) {
    const auto source = session.sources().find(graph_.inputs[i].name);
    watch_table(*lowered.scans[i],
                source == session.sources().end() || source->second->is_ordered());
  }
  for (const ir::NodePtr& output : lowered.outputs) watch_table(*output, is_sorted(output.get()));
  if (level_ == AuditLevel::Ends) return;
  for (const LoweredStep& step : lowered.steps) {
    watch_step(step);
    // Counting ties holds every key in memory, which a chunked run must not.
    if (!session.options().chunking) watch_ties(step);
  }
}

ir::Observe& AuditPlan::watch(Watches& watches, const ir::Node& node) {
  const auto [entry, is_new] = watches.try_emplace(&node);
  if (is_new) entry->second.name = "audit " + std::to_string(results_.size() + entries_.size());
  return entry->second;
}

void AuditPlan::watch_table(const ir::Node& node, bool order_hash) {
  ir::Observe& observe = watch(results_, node);
  if (level_ == AuditLevel::Counts) return;
  if (!std::exchange(observe.hash, true)) make_seal(node);
  observe.order_hash |= order_hash;
  const auto approximation = approximations_.find(&node);
  if (approximation != approximations_.end() && !approximation->second.rows) {
    observe.approximate_columns = approximation->second.columns;
  }
}

void AuditPlan::make_seal(const ir::Node& node) {
  const ir::Node* last = std::exchange(last_sealed_, &node);
  const bool is_same = last && have_same_names_and_types(last->schema, node.schema);
  seals_.emplace(&node, is_same ? seals_.at(last) : std::make_shared<HashSeal>(node.schema));
}

void AuditPlan::watch_step(const LoweredStep& step) {
  static const Environment no_params;
  watch_table(*step.input, false);
  watch_table(*step.output, false);

  if (step.tracked.subjects || !step.tracked.totals.empty()) {
    auto& measures = watch(results_, *step.output).measures;
    const auto measure = [&](std::string_view function, const std::string& column) {
      // Evidence must not be what makes a run overflow.
      const Type& type = step.output->schema.at(column).type;
      const bool is_wide = function == "sum" && (type.is(TypeId::Int64) || type.is(TypeId::UInt64));
      const Expr operand = is_wide ? cast(col(column), Type::decimal(20, 0)) : col(column);
      const Expr wanted = bind(call(function, {operand}), step.output->schema, no_params);
      if (std::none_of(measures.begin(), measures.end(),
                       [&](const Expr& other) { return other.same_as(wanted); }))
        measures.push_back(wanted);
    };
    if (step.tracked.subjects) measure("n_unique", *step.tracked.subjects);
    for (const std::string& column : step.tracked.totals) measure("sum", column);
  }

  for_each_node(step, [&](const ir::Node& node) {
    const auto count = [&](const Expr& condition) {
      watch(entries_, node).counts.push_back(bind(condition, node.input()->schema, no_params));
    };
    if (!cause_of_loss(node).empty()) {
      watch(results_, node);
      watch(results_, *node.input());
    }
    if (loses_unknown_rows(node)) count(call("is_null", {node.as<ir::Filter>()->predicate}));
    if (const auto* derive = node.as<ir::Derive>()) {
      for (const auto& [name, expr] : derive->columns) {
        if (!may_add_nulls(expr)) continue;
        std::vector<Expr> conditions{call("is_null", {expr})};
        for (const std::string& column : expr.columns())
          conditions.push_back(call("is_not_null", {col(column)}));
        count(all_of(std::move(conditions)));
        nulled_columns_[&node].push_back(name);
      }
    }
  });
}

void AuditPlan::watch_ties(const LoweredStep& step) {
  for_each_node(step, [&](const ir::Node& node) {
    auto keys = ties_.contains(node.origin.step) ? std::nullopt : tie_keys(node);
    if (!keys) return;
    const ir::Node* rows = node.as<ir::Distinct>() ? node.input().get() : &node;
    watch(results_, *rows);
    ties_.emplace(node.origin.step,
                  Ties{rows, *std::move(keys), "ties " + std::to_string(node.origin.step)});
  });
}

std::vector<ir::NodePtr> AuditPlan::observed(const std::vector<ir::NodePtr>& roots) const {
  if (results_.empty()) return roots;
  std::vector<ir::NodePtr> tie_counters;
  std::vector<ir::NodePtr> rebuilt =
      ir::rewrite(roots, [&](const ir::NodePtr& original, ir::NodePtr node) {
        if (const auto ties = ties_.find(node->origin.step);
            ties != ties_.end() && ties->second.rows == original.get()) {
          const ir::NodePtr groups =
              ir::make_node(ir::Aggregate{ties->second.keys}, {node}, node->origin);
          tie_counters.push_back(
              count_only(ir::make_node(ir::Observe{ties->second.name}, {groups}, node->origin)));
        }
        if (const auto entry = entries_.find(original.get()); entry != entries_.end()) {
          node = ir::with_inputs(*node, {ir::make_node(entry->second, node->inputs, node->origin)});
        }
        const auto result = results_.find(original.get());
        return result == results_.end() ? node
                                        : ir::make_node(result->second, {node}, node->origin);
      });
  rebuilt.insert(rebuilt.end(), tie_counters.begin(), tie_counters.end());
  return rebuilt;
}

}  // namespace isoplan
