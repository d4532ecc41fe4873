#include <algorithm>
#include <array>

#include "isoplan/audit/protocol.h"
#include "isoplan/audit/wording.h"
#include "isoplan/plan/step_text.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

// Figures in aligned columns, then words.
class Ledger {
 public:
  enum Figure { Number, Rows, RowChange, Columns, ColumnChange, Time, Hash, kFigures };
  using Figures = std::array<std::string, kFigures>;

  void add(Figures figures, std::string words) {
    lines_.push_back({std::move(figures), std::move(words)});
  }
  void note(const std::string& words) { add({}, "  " + words); }
  void heading(std::string words) { lines_.push_back({{}, std::move(words), true}); }

  std::string text() const {
    std::array<size_t, kFigures> widths{};
    for (const Line& line : lines_) {
      // The titles are the first line, and do not keep an empty column open.
      for (size_t i = 0; i < kFigures; ++i) {
        if (&line != lines_.data() && !line.figures[i].empty()) {
          widths[i] =
              std::max({widths[i], line.figures[i].size(), lines_.front().figures[i].size()});
        }
      }
    }
    std::string out;
    for (const Line& line : lines_) {
      for (size_t i = 0; i < kFigures && !line.is_heading; ++i) {
        if (widths[i] == 0) continue;
        const bool left_aligned = i == RowChange || i == ColumnChange || i == Hash;
        const std::string padding(widths[i] - line.figures[i].size(), ' ');
        out += left_aligned ? line.figures[i] + padding : padding + line.figures[i];
        out += i == Rows || i == Columns ? " " : "  ";
      }
      out += printable(line.words) + '\n';
    }
    return out;
  }

 private:
  struct Line {
    Figures figures;
    std::string words;
    bool is_heading = false;
  };
  std::vector<Line> lines_;
};

void add_table(Ledger& ledger, std::string_view role, const TableRecord& table) {
  const Value* path = table.resource.find("path");
  ledger.add({"", table.rows ? with_thousands(*table.rows) : "", "",
              std::to_string(table.shape().columns), "", "", table.hash.value_or("")},
             format("{} {}{}", role, table.name, path ? ": " + path->to_text() : ""));
}

void add_gate(Ledger& ledger, const GateResult& gate) {
  ledger.note(format("gate {}: {}", gate.name, gate.to_value().at("status").to_text()));
  for (const auto& rule : gate.rules) {
    if (rule.violations == 0) continue;
    ledger.note(format("  {}: {} of {} in violation", rule.name, with_thousands(rule.violations),
                       with_thousands(rule.evaluated)));
  }
}

void add_step(Ledger& ledger, const StepRecord& step, bool show_params) {
  const bool has_params =
      show_params && step.params.is<Value::Object>() && !step.params.as_object().empty();
  ledger.add(
      {std::to_string(step.step), step.new_shape.rows ? with_thousands(*step.new_shape.rows) : "",
       signed_count(-step.rows_changed().value_or(0)), std::to_string(step.new_shape.columns),
       signed_count(-step.columns_changed()), duration_text(step.elapsed_seconds),
       step.output_hash.value_or("")},
      has_params
          ? format("{}({})", step.operation, arguments_text(step.operation, step.params, 120))
          : step.operation);
  if (step.reason) ledger.note("because: " + *step.reason);
}

}  // namespace

std::string Protocol::summary(bool show_params) const {
  Ledger ledger;
  ledger.add({"#", "Rows", "", "Cols", "", "Time", "Hash"}, "Step");
  for (const TableRecord& input : inputs) add_table(ledger, "input", input);
  std::optional<std::string> section;
  for (const StepRecord& step : steps) {
    if (step.section != section) ledger.heading(step.section.value_or(""));
    section = step.section;
    add_step(ledger, step, show_params);
    for (const std::string& note : step_notes(*this, step)) ledger.note(note);
    for (const GateResult& gate : gates) {
      if (gate.step == step.step) add_gate(ledger, gate);
    }
  }
  if (section) ledger.heading("");
  for (const TableRecord& output : outputs) add_table(ledger, "output", output);

  std::string out = format("TRANSFORM PROTOCOL\nplan {}, engine {}, audit {}, as of {}, seed {}\n",
                           printable(fingerprint.substr(0, 16)), printable(engine),
                           audit_level_name(audit), Value(as_of).to_text(), seed);
  if (broken_seal) out += "EDITED: this record does not have the SHA-256 that it states\n";
  if (!params.empty()) out += printable("params: " + pairs_text(params)) + '\n';
  if (!metadata.empty()) out += printable("metadata: " + pairs_text(metadata)) + '\n';
  out += '\n' + ledger.text() + '\n';
  for (const Diagnostic& diagnostic : diagnostics) {
    out += printable(diagnostic.to_value().at("severity").as_string() + ": " +
                     diagnostic.to_string()) +
           '\n';
  }
  return out + format("{} in {}", status_name(), duration_text(elapsed_seconds));
}

}  // namespace isoplan
