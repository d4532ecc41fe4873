#include "isoplan/audit/wording.h"

#include <algorithm>

#include "isoplan/plan/step_text.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

std::string counts_text(const NamedCounts& counts, std::string_view link) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts)
    parts.push_back(format("{} {}{}", with_thousands(count), link, name));
  return join(parts, ", ");
}

}  // namespace

std::string signed_count(int64_t change) {
  return change == 0 ? "" : (change > 0 ? "+" : "") + with_thousands(change);
}

std::string duration_text(double seconds) {
  if (seconds < 0.001) return format("{:.0f} us", seconds * 1e6);
  return seconds < 1 ? format("{:.1f} ms", seconds * 1e3) : format("{:.2f} s", seconds);
}

std::string pairs_text(const Value::Object& members, size_t longest_value) {
  std::vector<std::string> parts;
  parts.reserve(members.size());
  for (const auto& [name, value] : members)
    parts.push_back(name + "=" + shortened(value.to_text(), longest_value));
  return join(parts, ", ");
}

std::string to_iso_text(Datetime instant) {
  std::string text = Value(instant).to_text();
  return text.replace(text.find(' '), 1, "T");
}

std::vector<std::string> step_notes(const Protocol& protocol, const StepRecord& step) {
  std::vector<std::string> notes;
  if (!step.dropped.empty()) notes.push_back("dropped: " + counts_text(step.dropped, ""));
  if (!step.new_nulls.empty()) notes.push_back("new nulls: " + counts_text(step.new_nulls, "in "));
  std::vector<std::string> others;
  for (const int& earlier : step.after) {
    if (earlier > 0 && (&earlier != step.after.data() || earlier != step.step - 1))
      others.push_back(std::to_string(earlier));
  }
  if (!others.empty())
    notes.push_back((others.size() == 1 ? "takes step " : "takes steps ") + join(others, " and "));

  const StepRecord* previous = protocol.step_before(step);
  const Value earlier_details = previous ? previous->details : Value::Object();
  for (const auto& [name, detail] : step.details) {
    // What is tracked is shown where it changes.
    const Value* earlier = name == "subjects" || name == "totals" || name == "approximate"
                               ? earlier_details.find(name)
                               : nullptr;
    if ((earlier && *earlier == detail) || (name == "ties" && detail == Value(0))) continue;
    if (const Value* path = name == "dropped_file" ? detail.find("path") : nullptr) {
      if (!step.dropped.empty()) notes.push_back("dropped rows are in " + path->to_text());
      continue;
    }
    std::string words = name;
    std::replace(words.begin(), words.end(), '_', ' ');
    const auto* members = detail.get_if<Value::Object>();
    notes.push_back(detail == Value(true) ? words
                                          : words + ": " +
                                                (members ? pairs_text(*members)
                                                         : shortened(argument_text(detail), 200)));
  }
  return notes;
}

}  // namespace isoplan
