#include <arrow/table.h>

#include "isoplan/audit/frame_hash.h"
#include "isoplan/plan/verb.h"
#include "isoplan/run/audit_plan.h"
#include "isoplan/run/row_loss.h"

namespace isoplan {
namespace {

void add_count(NamedCounts& counts, std::string_view name, int64_t count) {
  if (count == 0) return;
  const auto same = std::find_if(counts.begin(), counts.end(),
                                 [&](const auto& entry) { return entry.first == name; });
  if (same == counts.end()) {
    counts.emplace(counts.begin(), name, count);
  } else {
    same->second += count;
  }
}

}  // namespace

class AuditPlan::Recorder {
 public:
  Recorder(const AuditPlan& plan, const JobResult& result) : plan_(plan), result_(result) {}

  TableRecord table(std::string name, const ir::Node& node) {
    TableRecord record{.name = std::move(name), .schema = node.schema};
    const Observation* seen = find(plan_.results_, node);
    if (!seen) return record;
    const ir::Observe& observe = plan_.results_.at(&node);
    record.rows = seen->rows;
    if (!observe.hash) return record;
    const HashSeal& seal = *plan_.seals_.at(&node);
    record.hash = seal.hash(seen->rows, seen->total);
    if (observe.order_hash) record.order_hash = seal.order_hash(seen->rows, seen->order_total);
    if (const auto& approximate = observe.approximate_columns; !approximate.empty()) {
      std::vector<Field> exact = node.schema.fields();
      std::erase_if(exact, [&](const Field& field) {
        return std::find(approximate.begin(), approximate.end(), field.name) != approximate.end();
      });
      record.exact_hash = HashSeal(Schema(std::move(exact))).hash(seen->rows, seen->exact_total);
    }
    return record;
  }

  StepRecord step(int number) {
    const Step& written = plan_.graph_.steps[number - 1];
    const LoweredStep& lowered = plan_.lowered_.steps[number - 1];
    const auto seconds = result_.seconds.find(number);
    StepRecord record{.step = number,
                      .operation = written.verb->name,
                      .params = plan_.arguments_[number - 1],
                      .section = written.section,
                      .reason = written.reason,
                      .after = lowered.after,
                      .old_shape = {.columns = static_cast<int64_t>(lowered.input->schema.size())},
                      .new_shape = {.columns = static_cast<int64_t>(lowered.output->schema.size())},
                      .elapsed_seconds = seconds == result_.seconds.end() ? 0 : seconds->second,
                      .details = lowered.notes};
    if (plan_.graph_.inputs.size() > 1 && lowered.after.front() == 0) {
      const ir::Node* node = lowered.input.get();
      while (!node->inputs.empty()) node = node->input().get();
      record.details.emplace_back("input", node->as<ir::Scan>()->input);
    }
    if (plan_.level_ < AuditLevel::Counts) return record;

    TableRecord output = table("", *lowered.output);
    record.old_shape.rows = rows(*lowered.input);
    record.new_shape.rows = output.rows;
    record.output_hash = std::move(output.hash);
    record.exact_hash = std::move(output.exact_hash);
    for_each_node(lowered, [&](const ir::Node& node) {
      account(node, record);
      if (node.as<ir::Join>() && written.verb->name == "join")
        record.details.emplace_back("join", join_counts(number));
    });
    if (const auto ties = plan_.ties_.find(number); ties != plan_.ties_.end()) {
      record.details.emplace_back(
          "ties", rows(*ties->second.rows) - result_.observations.at(ties->second.name).rows);
    }
    if (had_no_effect(lowered)) record.details.emplace_back("no_effect", true);
    add_tracked(lowered, record);
    if (const auto found = plan_.approximations_.find(lowered.output.get());
        found != plan_.approximations_.end()) {
      record.details.emplace_back(
          "approximate", found->second.rows ? Value("rows") : Value(found->second.columns));
    }
    return record;
  }

 private:
  const Observation* find(const Watches& watches, const ir::Node& node) const {
    const auto watch = watches.find(&node);
    const auto seen = watch == watches.end() ? result_.observations.end()
                                             : result_.observations.find(watch->second.name);
    return seen == result_.observations.end() ? nullptr : &seen->second;
  }

  int64_t rows(const ir::Node& node) const {
    if (const Observation* seen = find(plan_.results_, node)) return seen->rows;
    throw internal_error("The engine left out an observation");
  }

  // The hash cannot tell for a sort, and a step that only looks is not meant to have any.
  bool had_no_effect(const LoweredStep& step) const {
    const Observation* before = find(plan_.results_, *step.input);
    const Observation* after = find(plan_.results_, *step.output);
    if (!plan_.results_.at(step.input.get()).hash || before->total != after->total ||
        before->rows != after->rows)
      return false;
    bool acts = false;
    bool sorts = false;
    for_each_node(step, [&](const ir::Node& node) {
      acts |= !node.as<ir::Observe>() && !node.as<ir::Assert>();
      sorts |= node.as<ir::Sort>() != nullptr;
    });
    return acts && !sorts && !step.gate &&
           have_same_names_and_types(step.input->schema, step.output->schema);
  }

  void account(const ir::Node& node, StepRecord& record) const {
    const Observation* entering = find(plan_.entries_, node);
    if (const auto columns = plan_.nulled_columns_.find(&node);
        columns != plan_.nulled_columns_.end()) {
      for (size_t i = columns->second.size(); i-- > 0;)
        add_count(record.new_nulls, columns->second[i], entering->counts[i]);
    }
    const std::string_view cause = cause_of_loss(node);
    if (cause.empty()) return;
    const auto* join = node.as<ir::Join>();
    const bool may_repeat_rows =
        join && join->how != ir::Join::How::Semi && join->how != ir::Join::How::Anti;
    const int64_t lost = may_repeat_rows ? result_.joins.at(record.step).left_unmatched
                                         : rows(*node.input()) - rows(node);
    const int64_t unknown = entering ? entering->counts.front() : 0;
    add_count(record.dropped, "null", unknown);
    add_count(record.dropped, cause, lost - unknown);
  }

  Value join_counts(int step) const {
    const JoinCounts& counts = result_.joins.at(step);
    return Value::Object{{"left_matched", counts.left_matched},
                         {"left_unmatched", counts.left_unmatched},
                         {"right_matched", counts.right_matched},
                         {"right_unmatched", counts.right_unmatched},
                         {"fan_out", std::max<int64_t>(counts.pairs - counts.left_matched, 0)}};
  }

  void add_tracked(const LoweredStep& step, StepRecord& record) const {
    const auto& calls = plan_.results_.at(step.output.get()).measures;
    const auto measured = [&](std::string_view function, const std::string& column) {
      const auto call = std::find_if(calls.begin(), calls.end(), [&](const Expr& other) {
        return other.is_call(function) && other.columns() == std::vector{column};
      });
      const Value& value = find(plan_.results_, *step.output)->measures.at(call - calls.begin());
      if (!value.is<Decimal>()) return value;
      const bool is_whole = step.output->schema.at(column).type.is_integer();
      return (is_whole ? value.as_type(TypeId::Int64) : std::nullopt).value_or(value.to_text());
    };
    if (step.tracked.subjects)
      record.details.emplace_back("subjects", measured("n_unique", *step.tracked.subjects));
    Value totals;
    for (const std::string& column : step.tracked.totals)
      totals.set(column, measured("sum", column));
    if (!totals.is_null()) record.details.emplace_back("totals", std::move(totals));
  }

  const AuditPlan& plan_;
  const JobResult& result_;
};

void AuditPlan::record_steps(const JobResult& result, size_t steps, Protocol& protocol) const {
  Recorder recorder(*this, result);
  protocol.inputs.clear();
  for (size_t i = 0; i < lowered_.scans.size(); ++i) {
    protocol.inputs.push_back(recorder.table(graph_.inputs[i].name, *lowered_.scans[i]));
  }
  protocol.steps.clear();
  protocol.steps.reserve(steps);
  for (size_t i = 0; i < steps; ++i)
    protocol.steps.push_back(recorder.step(static_cast<int>(i + 1)));
}

void AuditPlan::record_outputs(const JobResult& result, Protocol& protocol) const {
  Recorder recorder(*this, result);
  for (size_t i = 0; i < lowered_.outputs.size(); ++i) {
    TableRecord& record = protocol.outputs.emplace_back(
        recorder.table(graph_.results[i].first, *lowered_.outputs[i]));
    if (!record.rows && result.tables[i]) record.rows = result.tables[i]->num_rows();
  }
}

}  // namespace isoplan
