#include <algorithm>

#include "isoplan/audit/report/parts.h"
#include "isoplan/types/parse.h"

namespace isoplan::report {
namespace {

std::string_view in_words(std::string_view cause) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"false", "did not meet the condition"},
      {"true", "met the condition"},
      {"null", "had a missing value (null)"},
      {"zero", "had a zero"},
      {"no match", "had no match"},
      {"match", "had a match"},
      {"duplicate", "repeated another's key"},
      {"limit", "fell outside the limit"},
      {"failed rule", "failed a rule"}};
  const auto* found = std::find_if(std::begin(kWords), std::end(kWords),
                                   [&](const auto& entry) { return entry.first == cause; });
  return found == std::end(kWords) ? cause : found->second;
}

// The rows, and whatever is tracked, at one point of a branch.
struct Stock {
  int64_t rows = 0;
  Value subjects;
  Value::Object totals;

  static Stock after(const StepRecord& step) {
    const Value details = step.details;
    const Value* subjects = details.find("subjects");
    const Value* totals = details.find("totals");
    return {step.new_shape.rows.value_or(0), subjects ? *subjects : Value(),
            totals ? totals->as_object() : Value::Object()};
  }
};

Markup change_from(const Value* before, const Value& after) {
  const auto was = before ? parse_float64(before->to_text()) : std::nullopt;
  const auto now = parse_float64(after.to_text());
  if (!was || !now || *was == *now || *was <= 0) return {};
  return html(" <small>{}</small>", format("{:+.1f}%", 100 * (*now - *was) / *was));
}

Markup stock_box(const std::string& title, const Stock& stock, const Stock& before,
                 std::string_view kind) {
  const Value rows_before = before.rows;
  const Value totals_before = before.totals;
  Markup figures = html("<span><b>{}</b>{}</span>", counted(stock.rows, "row"),
                        change_from(&rows_before, stock.rows));
  if (!stock.subjects.is_null())
    figures += html("<span>{}</span>", counted(stock.subjects.as_int(), "subject"));
  for (const auto& [column, total] : stock.totals) {
    figures += html("<span>{} {}{}</span>", column, figure(total),
                    change_from(totals_before.find(column), total));
  }
  return html(R"(<div class="stock {}"><div class="label">{}</div>{}</div>)", kind, title, figures);
}

Markup change_box(const StepRecord& step, const Stock& before, const Stock& after) {
  int64_t lost = 0;
  Markup causes;
  for (const auto& [cause, rows] : step.dropped) {
    lost += rows;
    // A filter that loses rows to nulls is rarely meant to, so it must not be overlooked.
    const bool is_unknown = cause == "null" && step.params.find("filter") != nullptr;
    causes +=
        html(R"(<li class="{}"><b>{}</b> {}</li>)", is_unknown ? "alert" : "", with_thousands(rows),
             is_unknown ? "lost because the condition was unknown (null)" : in_words(cause));
  }
  if (const int64_t made = after.rows + lost - before.rows; made != 0) {
    causes += html("<li><b>{}</b> {}</li>", with_thousands(std::abs(made)),
                   made > 0 ? "added" : "merged into others");
  }
  std::string title = lost > 0 ? "Excluded: " + counted(lost, "row") : "Reshaped";
  if (!before.subjects.is_null() && !after.subjects.is_null() && after.subjects.as_int() >= 0 &&
      after.subjects.as_int() < before.subjects.as_int()) {
    title += ", " + counted(before.subjects.as_int() - after.subjects.as_int(), "subject");
  }
  return html(
      R"(<div class="passage"><div class="change {}"><div><b>{}</b><small>step {}</small></div>{}<ul>{}</ul></div></div>)",
      lost > 0 ? "loss" : "", title, step.step,
      step.reason ? html("<p>{}</p>", *step.reason)
                  : html("<p>{}</p>", step_call(step.operation, step.params)),
      causes);
}

using Branch = std::vector<const StepRecord*>;

std::vector<Branch> branches_of(const Protocol& protocol) {
  std::vector<Branch> branches;
  for (const StepRecord& step : protocol.steps) {
    const auto continued =
        std::find_if(branches.begin(), branches.end(), [&](const Branch& branch) {
          return !step.after.empty() && branch.back()->step == step.after.front();
        });
    (continued == branches.end() ? branches.emplace_back() : *continued).push_back(&step);
  }
  // The branch that ends last is the main one.
  std::sort(branches.begin(), branches.end(),
            [](const Branch& a, const Branch& b) { return a.back()->step > b.back()->step; });
  return branches;
}

bool changes_rows(const StepRecord* step) {
  return !step->dropped.empty() || step->rows_changed().value_or(0) != 0;
}

Markup branch_chart(const Protocol& protocol, const Branch& branch) {
  const int parent = branch.front()->after.empty() ? 0 : branch.front()->after.front();
  const TableRecord* input = protocol.first_input_of(branch.front()->step);
  std::string title =
      parent > 0 ? format("After step {}", parent) : "Input " + (input ? input->name : "");
  Stock stock{branch.front()->old_shape.rows.value_or(0)};
  Stock before;
  Markup chart;
  for (const StepRecord* step : branch) {
    const Stock after = Stock::after(*step);
    if (changes_rows(step)) {
      chart += stock_box(title, stock, before, chart.empty() ? "first" : "");
      chart += change_box(*step, stock, after);
      title = format("After step {}", step->step);
      before = stock;
    } else if (after.subjects.is_null() && after.totals.empty()) {
      continue;
    }
    stock = after;
  }
  chart += stock_box(title, stock, before, "last");
  return html(R"(<div class="flow">{}</div>)", chart);
}

}  // namespace

Markup attrition_chart(const Protocol& protocol) {
  if (protocol.steps.empty() || !protocol.steps.front().new_shape.rows) return {};
  Markup charts;
  for (const Branch& branch : branches_of(protocol)) {
    if (charts.empty() || std::any_of(branch.begin(), branch.end(), changes_rows))
      charts += branch_chart(protocol, branch);
  }
  return charts;
}

}  // namespace isoplan::report
