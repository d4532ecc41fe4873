#include "isoplan/plan/dry_run.h"

#include <map>

#include "isoplan/plan/step_text.h"
#include "isoplan/plan/verb.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using NamedSchemas = std::vector<std::pair<std::string, std::optional<Schema>>>;

constexpr size_t kWidth = 78;
constexpr size_t kLongestArgument = 500;

void compare_columns(DryRun::Step& step) {
  if (!step.before || !step.after || step.after->is_copy_of(*step.before)) return;
  for (const Field& field : *step.after) {
    const auto index = step.before->find(field.name);
    if (!index) {
      step.added.push_back(field.name);
    } else if ((*step.before)[*index].type != field.type) {
      step.modified.push_back(field.name);
    }
  }
  for (const Field& field : *step.before) {
    if (!step.after->find(field.name)) step.removed.push_back(field.name);
  }
}

Value schema_value(const std::optional<Schema>& schema) {
  return schema ? schema->to_value() : Value();
}

Value tables_value(const NamedSchemas& tables) {
  Value::List list;
  for (const auto& [name, schema] : tables) {
    list.emplace_back(Value::Object{{"name", name}, {"schema", schema_value(schema)}});
  }
  return list;
}

std::string column_count(const std::optional<Schema>& schema) {
  return schema ? std::to_string(schema->size()) : "?";
}

std::string list_columns(const std::optional<Schema>& schema, std::string_view indent) {
  std::string text;
  for (const Field& field : schema.value_or(Schema())) {
    text += format("{}{}: {}\n", indent, field.name, field.type.to_string());
  }
  return text;
}

std::string list_tables(std::string_view role, const NamedSchemas& tables, bool show_schema) {
  std::string text;
  for (const auto& [name, schema] : tables) {
    text += format("{}{}: {} columns\n", role, tables.size() > 1 ? " " + name : "",
                   column_count(schema));
    if (show_schema) text += list_columns(schema, "  ");
  }
  return text;
}

std::string changes(const DryRun::Step& step) {
  constexpr size_t kListed = 6;
  std::vector<std::string> parts;
  for (const auto& [sign, names] : {std::pair('+', &step.added), std::pair('-', &step.removed),
                                    std::pair('~', &step.modified)}) {
    const size_t shown = names->size() > kListed + 1 ? kListed : names->size();
    for (size_t i = 0; i < shown; ++i) parts.push_back(sign + printable((*names)[i]));
    if (shown < names->size()) parts.push_back(format("{}({} more)", sign, names->size() - shown));
  }
  return join(parts, " ");
}

std::string describe(Diagnostic diagnostic) {
  constexpr std::string_view kLabels[] = {"ERROR", "WARNING", "NOTE"};
  diagnostic.step.reset();
  return format("{}: {}\n", kLabels[static_cast<int>(diagnostic.severity)], diagnostic.to_string());
}

}  // namespace

bool DryRun::is_valid() const { return !has_errors(diagnostics); }

std::string DryRun::summary(bool show_params, bool show_schema) const {
  const std::string heavy = std::string(kWidth, '=') + "\n";
  const std::string light = std::string(kWidth, '-') + "\n";
  std::map<int, std::string> findings;
  size_t errors = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    const int step = diagnostic.step.value_or(0);
    findings[step] += (step == 0 ? "" : "     ") + describe(diagnostic);
    errors += diagnostic.severity == Severity::Error ? 1 : 0;
  }

  std::string text = heavy + "DRY RUN PREVIEW\n" + heavy;
  text += errors == 0 ? "Validation: PASSED\n"
                      : format("Validation: FAILED ({} error{})\n", errors, errors == 1 ? "" : "s");
  text += findings[0] + list_tables("Input", inputs, show_schema) + light;
  text += format("{:<4} {:<22} {:<10} {}\n", "#", "Operation", "Columns", "Changes") + light;
  std::optional<std::string> section;
  for (const Step& step : steps) {
    if (step.section && step.section != section) text += format("[{}]\n", *step.section);
    section = step.section;
    text += format("{:<4} {:<22} {:<10} {}", step.number, step.verb,
                   column_count(step.before) + " -> " + column_count(step.after), changes(step));
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
    const std::string arguments =
        show_params ? printable(arguments_text(step.verb, step.arguments, kLongestArgument)) : "";
    if (!arguments.empty()) text += format("     {}\n", arguments);
    if (step.reason) text += format("     because {}\n", *step.reason);
    text += findings[step.number];
    if (show_schema) text += list_columns(step.after, "       ");
  }
  return text + heavy + list_tables("Output", outputs, show_schema);
}

Value DryRun::to_value() const {
  constexpr size_t kMostListed = 1'000'000;
  size_t listed = 0;
  for (const Step& step : steps) listed += step.after ? step.after->size() : 0;
  if (listed > kMostListed) {
    throw plan_error(
        {.code = "limit_exceeded",
         .message = format("The schemas of all steps have more than {} columns to list",
                           with_thousands(kMostListed)),
         .suggestion = "ask for the preview as text, which gives only what each step changes"});
  }
  Value::List step_values;
  for (const Step& step : steps) {
    step_values.emplace_back(Value::Object{{"step", step.number},
                                           {"operation", step.verb},
                                           {"params", step.arguments},
                                           {"section", step.section},
                                           {"reason", step.reason},
                                           {"schema_before", schema_value(step.before)},
                                           {"schema_after", schema_value(step.after)},
                                           {"columns_added", step.added},
                                           {"columns_removed", step.removed},
                                           {"columns_modified", step.modified}});
  }
  Value::List findings;
  for (const Diagnostic& diagnostic : diagnostics) findings.push_back(diagnostic.to_value());
  return Value::Object{{"is_valid", is_valid()},
                       {"inputs", tables_value(inputs)},
                       {"steps", std::move(step_values)},
                       {"outputs", tables_value(outputs)},
                       {"diagnostics", std::move(findings)}};
}

DryRun describe_dry_run(const Pipeline& pipeline, const Lowered& lowered) {
  DryRun result{.diagnostics = lowered.diagnostics};
  for (size_t i = 0; i < pipeline.inputs().size(); ++i) {
    const ir::NodePtr& scan = lowered.scans[i];
    result.inputs.emplace_back(pipeline.inputs()[i].name,
                               scan ? std::optional(scan->schema) : std::nullopt);
  }
  for (size_t i = 0; i < pipeline.steps().size(); ++i) {
    const Step& step = pipeline.steps()[i];
    result.steps.push_back({.number = static_cast<int>(i) + 1,
                            .verb = step.verb->name,
                            .arguments = step.visible_arguments(),
                            .section = step.section,
                            .reason = step.reason,
                            .before = lowered.steps[i].schema_before,
                            .after = lowered.steps[i].schema_after});
    compare_columns(result.steps.back());
  }
  for (size_t i = 0; i < pipeline.outputs().size(); ++i) {
    result.outputs.emplace_back(pipeline.outputs()[i].name, lowered.output_schemas[i]);
  }
  return result;
}

}  // namespace isoplan
