#include <algorithm>

#include "isoplan/audit/report.h"
#include "isoplan/audit/report/parts.h"
#include "isoplan/audit/wording.h"
#include "isoplan/plan/step_text.h"
#include "isoplan/plan/verb.h"
#include "isoplan/types/display.h"

namespace isoplan {
namespace report {
namespace {

Markup titled(std::string_view title, const Markup& body) {
  return body.empty() ? body : html("<h2>{}</h2>{}", title, body);
}

Markup badge(std::string_view status) {
  return html(R"(<span class="badge {0}">{0}</span>)", status);
}

Markup finding(std::string_view severity, const std::string& text) {
  return html(R"(<div class="finding {}">{}</div>)", severity, text);
}

Markup header(const Protocol& protocol) {
  Markup markup = html(
      R"(<h1>Transform protocol {}</h1><p class="note">Run {}, started {}, on the {} engine, in {}</p>)",
      badge(protocol.status_name()), protocol.run_id,
      Value(protocol.created_at).to_text().substr(0, 19) + " UTC", protocol.engine,
      duration_text(protocol.elapsed_seconds));
  if (protocol.broken_seal)
    markup +=
        finding("error", "This record was edited: it does not have the SHA-256 that it states.");
  for (const Diagnostic& diagnostic : protocol.diagnostics) {
    markup += finding(diagnostic.severity == Severity::Error ? "error" : "warning",
                      diagnostic.to_string());
  }
  return markup;
}

// Adds a heading row wherever the section changes.
class StepRows {
 public:
  void add(const std::optional<std::string>& section, int number, const Markup& step,
           const Markup& figures) {
    if (section != section_)
      rows_ += html(R"(<tr class="section"><td colspan="7">{}</td></tr>)", section.value_or(""));
    section_ = section;
    rows_ += html(R"(<tr><td class="figure">{}</td><td>{}</td>{}</tr>)", number, step, figures);
  }
  const Markup& rows() const { return rows_; }

 private:
  std::optional<std::string> section_;
  Markup rows_;
};

Markup with_reason(Markup step, const std::optional<std::string>& reason) {
  return reason ? step += html("<p><i>{}</i></p>", *reason) : step;
}

Markup step_table(const Protocol& protocol) {
  StepRows table;
  for (const StepRecord& step : protocol.steps) {
    Markup described = with_reason(step_call(step.operation, step.params), step.reason);
    if (const std::vector<std::string> notes = step_notes(protocol, step); !notes.empty())
      described += html(R"(<p class="note">{}</p>)", join(notes, "; "));
    table.add(
        step.section, step.step, described,
        html(
            R"(<td class="figure">{}</td><td class="figure">{}</td><td class="figure">{}</td><td class="figure">{}</td><td class="figure"><code>{}</code></td>)",
            step.new_shape.rows ? with_thousands(*step.new_shape.rows) : "",
            signed_count(-step.rows_changed().value_or(0)), step.new_shape.columns,
            duration_text(step.elapsed_seconds), step.output_hash.value_or("")));
  }
  if (table.rows().empty()) return {};
  return html(
      R"(<table><thead><tr><th class="figure">#</th><th>Step</th><th class="figure">Rows</th><th class="figure">Change</th>)"
      R"(<th class="figure">Columns</th><th class="figure">Time</th><th class="figure">Hash</th></tr></thead>{}</table>)",
      table.rows());
}

std::string allowance(const GateResult::RuleResult& rule) {
  std::vector<std::string> limits;
  if (rule.max_violations) limits.push_back(with_thousands(*rule.max_violations));
  if (rule.max_violation_rate) limits.push_back(format("{:g}%", 100 * *rule.max_violation_rate));
  return join(limits, " and ");
}

Markup gate_table(const Protocol& protocol) {
  Markup rows;
  for (const GateResult& gate : protocol.gates) {
    const Value document = gate.to_value();
    rows += html(
        R"(<tr class="section"><td colspan="4">{} <small>step {}, {}</small></td><td class="figure">{}</td></tr>)",
        gate.name, gate.step, document.at("policy").as_string(),
        badge(document.at("status").as_string()));
    for (const auto& rule : gate.rules) {
      rows += html(
          R"(<tr><td><code>{}</code></td><td class="figure">{}</td><td class="figure">{}</td><td class="figure">{}</td><td class="figure">{}</td></tr>)",
          rule.name, with_thousands(rule.evaluated), with_thousands(rule.violations),
          allowance(rule), badge(rule.passed ? "passed" : "failed"));
    }
  }
  if (rows.empty()) return {};
  return html(
      R"(<table><thead><tr><th>Rule</th><th class="figure">Checked</th><th class="figure">Violations</th><th class="figure">Allowed</th><th></th></tr></thead>{}</table>)",
      rows);
}

Markup table_row(std::string_view role, const TableRecord& table) {
  Markup files;
  const Value* listed = table.resource.find("files");
  for (const Value& file : listed ? listed->as_list() : Value::List{table.resource}) {
    const Value* path = file.find("path");
    const Value* digest = file.find("sha256");
    if (path) files += html("<p><code>{}</code></p>", path->to_text());
    if (digest && !digest->is_null())
      files += html(R"(<p class="note"><code>SHA-256 {}</code></p>)", digest->to_text());
  }
  return html(
      R"(<tr><td><small>{}</small> <b>{}</b>{}</td><td class="figure">{}</td><td class="figure">{}</td><td class="figure"><code>{}</code></td></tr>)",
      role, table.name, files, table.rows ? with_thousands(*table.rows) : "", table.shape().columns,
      table.hash.value_or(""));
}

Markup data_table(const Protocol& protocol) {
  Markup rows;
  for (const TableRecord& input : protocol.inputs) rows += table_row("input", input);
  for (const TableRecord& output : protocol.outputs) rows += table_row("output", output);
  return html(
      R"(<table><thead><tr><th>Table</th><th class="figure">Rows</th><th class="figure">Columns</th><th class="figure">Hash</th></tr></thead>{}</table>)",
      rows);
}

Markup facts(const Protocol& protocol) {
  const std::pair<std::string_view, std::string> all[] = {
      {"Plan", protocol.fingerprint},
      {"Parameters", pairs_text(protocol.params)},
      {"As of", Value(protocol.as_of).to_text()},
      {"Seed", std::to_string(protocol.seed)},
      {"Audit level", std::string(audit_level_name(protocol.audit))},
      {"Versions", pairs_text(protocol.versions)},
      {"Correlation", pairs_text(protocol.correlation)},
      {"Notes", pairs_text(protocol.metadata)},
      {"Seal", protocol.to_value().at("sha256").as_string()}};
  Markup rows;
  for (const auto& [name, text] : all) {
    if (!text.empty()) rows += html("<tr><th>{}</th><td><code>{}</code></td></tr>", name, text);
  }
  return html(
      R"(<table class="facts">{}</table><p class="note">This page holds no cell values. To check it, run <code>isoplan verify</code> on the JSON protocol that has this seal.</p>)",
      rows);
}

}  // namespace

Markup step_call(std::string_view verb, const Value& arguments) {
  return html("<code><b>{}</b> {}</code>", verb, arguments_text(verb, arguments, 2'000));
}

}  // namespace report

std::string report_fragment(const Protocol& protocol) {
  using namespace report;
  Markup body = header(protocol);
  body += titled("Rows kept and excluded", attrition_chart(protocol));
  body += titled("Steps", step_table(protocol));
  body += titled("Quality gates", gate_table(protocol));
  if (protocol.lineage)
    body += titled("Column lineage", lineage_picture(Lineage::from_value(protocol.lineage())));
  body += titled("Inputs and outputs", data_table(protocol));
  body += titled("To repeat this run", facts(protocol));
  return html(R"({}<div class="isoplan">{}</div>)", style(), body).text();
}

std::string report_page(const Protocol& protocol) {
  return format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Transform protocol {}</title>
{}
</html>
)",
                report::escaped(protocol.run_id), report_fragment(protocol));
}

std::string plan_fragment(const Pipeline& pipeline) {
  using namespace report;
  StepRows table;
  int number = 0;
  for (const Step& step : pipeline.steps()) {
    table.add(step.section, ++number,
              with_reason(step_call(step.verb->name, step.visible_arguments()), step.reason), {});
  }
  std::vector<std::string> inputs;
  for (const Pipeline::Input& input : pipeline.inputs()) inputs.push_back(input.name);
  return html(
             R"({}<div class="isoplan" style="padding: 8px; margin: 0"><b>Plan</b> <small>{}, {} on {}</small><table>{}</table></div>)",
             style(), pipeline.fingerprint().substr(0, 16), counted(number, "step"),
             join(inputs, ", "), table.rows())
      .text();
}

}  // namespace isoplan
