#include "isoplan/ir/graph.h"
#include "isoplan/ir/optimizer.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/plan/step_text.h"
#include "isoplan/plan/verb.h"
#include "isoplan/run/audit_plan.h"
#include "isoplan/run/session.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/sha256.h"

namespace isoplan {
namespace {

// The literal of a parameter has its name, and a secret's is not among the values in force.
bool has_secrets(const Lowered& lowered) {
  const Value known = lowered.params;
  bool found = false;
  for (const ir::NodePtr& node : ir::inputs_first(lowered.outputs)) {
    ir::for_each_expr(node->op, [&](const Expr& expr) {
      found |= expr.contains([&](const Expr& part) {
        return part.is(Expr::Kind::Literal) && !part.name().empty() && !known.find(part.name());
      });
    });
  }
  return found;
}

// Builds the report and its text side by side.
class Explainer {
 public:
  void add_header(const Session& session) {
    const std::string_view audit = audit_level_name(session.options().audit);
    report_.set("fingerprint", session.pipeline().fingerprint())
        .set("engine", session.engine().name())
        .set("audit", audit);
    text_ = format("plan {}, engine {}, audit {}\n", session.pipeline().fingerprint().substr(0, 16),
                   session.engine().name(), audit);
  }

  void add_steps(const Pipeline& pipeline, const Lowered& lowered) {
    Value::List steps;
    text_ += "\nSteps\n";
    for (const LoweredStep& step : lowered.steps) {
      const Step& written = pipeline.steps()[steps.size()];
      Value::Object entry{{"step", steps.size() + 1},
                          {"verb", written.verb->name},
                          {"args", written.visible_arguments()}};
      text_ += format(
          "  {} {}({})\n", steps.size() + 1, written.verb->name,
          printable(arguments_text(written.verb->name, written.visible_arguments(), SIZE_MAX)));
      for (const auto& note : step.notes) {
        entry.push_back(note);
        text_ += format("      {}: {}\n", note.first, note.second.to_text());
      }
      steps.emplace_back(std::move(entry));
    }
    report_.set("steps", std::move(steps));
  }

  void add_graph(std::string_view key, std::string_view title,
                 const std::vector<ir::NodePtr>& roots) {
    const std::string graph = ir::to_text(roots);
    report_.set(key, Value::Object{{"ir", graph}, {"fingerprint", sha256_hex(graph)}});
    text_ += format("\n{}\n{}{}", title, graph, graph.ends_with('\n') ? "" : "\n");
  }

  void add_rules(const ir::Optimized& optimized) {
    Value::List rules;
    text_ += optimized.applied.empty() ? "\nNo rule fired\n" : "\nRules that fired\n";
    for (const auto& [rule, steps] : optimized.applied) {
      const Value numbers = Value::List(steps.begin(), steps.end());
      rules.emplace_back(Value::Object{{"rule", rule}, {"steps", numbers}});
      text_ += format("  {}: steps {}\n", rule, numbers.to_text());
    }
    report_.set("passes", optimized.passes).set("rules", std::move(rules));
  }

  void add_pushdown(const Session& session, const std::vector<ir::NodePtr>& roots) {
    Value::List scans;
    text_ += "\nPushed to the sources\n";
    for (const ir::NodePtr& node : ir::inputs_first(roots)) {
      const auto* scan = node->as<ir::Scan>();
      if (!scan) continue;
      const auto source = session.sources().find(scan->input);
      const Value entry = Value::Object{
          {"input", scan->input},
          {"columns", scan->schema.names()},
          {"predicate", scan->predicate ? Value(scan->predicate->to_string()) : Value()},
          {"source",
           source == session.sources().end()
               ? Value()
               : source->second->describe_pushdown({scan->schema.names(), scan->predicate})}};
      for (const auto& [key, member] : entry.as_object()) {
        if (!member.is_null())
          text_ += format("{}{}: {}\n", key == "input" ? "  " : "    ", key, member.to_text());
      }
      scans.push_back(entry);
    }
    report_.set("pushdown", std::move(scans));
  }

  void add_engine(const Session& session, const std::vector<ir::NodePtr>& roots, bool has_secrets) {
    const RunOptions& options = session.options();
    Job job{.inputs = session.sources(), .count_joins = options.audit >= AuditLevel::Counts};
    for (const ir::NodePtr& root : roots) job.outputs.push_back({root});
    std::string text = session.engine().explain(job, options.engine_plan);
    if (text.empty()) return;
    if (has_secrets) text = "Left out, since it could show a secret.";
    report_.set("engine_plan", text);
    text_ += format("\nOn {}\n{}\n", session.engine().name(), text);
  }

  void add_diagnostics(const std::vector<Diagnostic>& diagnostics) {
    Value::List list;
    for (const Diagnostic& diagnostic : diagnostics) {
      list.push_back(diagnostic.to_value());
      text_ += format("\n{}\n", diagnostic.to_string());
    }
    report_.set("diagnostics", std::move(list));
  }

  Explanation finish() && {
    text_.pop_back();
    return {std::move(report_), std::move(text_)};
  }

 private:
  Value report_;
  std::string text_;
};

}  // namespace

Explanation explain(const Pipeline& pipeline, const Inputs& inputs, const RunOptions& options) {
  Session session(pipeline, inputs, options);
  const Lowered lowered = session.lower(false);
  lowered.throw_if_invalid();
  Explainer explainer;
  explainer.add_header(session);
  explainer.add_steps(pipeline, lowered);
  // Past a step whose columns depend on the data there is no IR yet; a diagnostic says so.
  if (std::find(lowered.outputs.begin(), lowered.outputs.end(), nullptr) == lowered.outputs.end()) {
    ir::Optimized optimized{.roots = AuditPlan(session, lowered).observed(lowered.outputs)};
    explainer.add_graph("before", "Before the optimizer", optimized.roots);
    if (options.optimize.value_or(true)) {
      optimized =
          ir::optimize(optimized.roots, [](const Expr& expr) { return evaluate_constant(expr); });
    }
    explainer.add_rules(optimized);
    explainer.add_graph("after", "After the optimizer", optimized.roots);
    explainer.add_pushdown(session, optimized.roots);
    explainer.add_engine(session, optimized.roots, has_secrets(lowered));
  }
  explainer.add_diagnostics(lowered.diagnostics);
  return std::move(explainer).finish();
}

}  // namespace isoplan
