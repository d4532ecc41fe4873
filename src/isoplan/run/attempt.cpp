#include "isoplan/run/attempt.h"

#include <chrono>
#include <set>

#include <arrow/table.h>

#include "isoplan/ir/graph.h"
#include "isoplan/run/destinations.h"
#include "isoplan/run/dropped_pass.h"
#include "isoplan/run/preparation.h"
#include "isoplan/run/row_loss.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<Diagnostic> gate_faults(const GateResult& gate, Severity severity) {
  std::vector<Diagnostic> faults;
  for (const auto& rule : gate.rules) {
    if (rule.passed) continue;
    faults.push_back(
        {.code = "gate_failed",
         .message =
             format("The gate `{}` failed on {}: {} of {} in violation", gate.name, rule.name,
                    with_thousands(rule.violations), with_thousands(rule.evaluated)),
         .suggestion =
             severity == Severity::Error
                 ? "correct the data, or give the rule a threshold or the gate another policy"
                 : "",
         .step = gate.step,
         .verb = "check",
         .severity = severity});
  }
  return faults;
}

class Attempt {
 public:
  Attempt(Session& session, Reporter& reporter, RunResult& result)
      : session_(session),
        options_(session.options()),
        result_(result),
        protocol_(result.protocol),
        prepared_(prepare(session)),
        lowered_(prepared_->lowered),
        audit_(prepared_->audit) {
    protocol_.inputs.clear();
    for (const auto& input : session.pipeline().inputs()) {
      protocol_.inputs.push_back({input.name, session.sources().at(input.name)->schema()});
    }
    lowered_.throw_if_invalid();
    protocol_.params = lowered_.params;
    protocol_.diagnostics = lowered_.diagnostics;
    protocol_.lineage = [roots = lowered_.outputs, names = output_names(session.pipeline())] {
      return trace_lineage(roots, names).to_value();
    };

    reporter.compiled(std::chrono::duration<double>(Clock::now() - started_).count());
  }

  bool run() {
    try {
      return run_and_commit();
    } catch (const Error&) {
      if (!is_recorded_) record({}, 0);
      throw;
    }
  }

 private:
  bool run_and_commit() {
    const bool calls_out =
        session_.has_custom_steps() &&
        std::any_of(lowered_.steps.begin(), lowered_.steps.end(), has_custom_code);
    if (calls_out && session_.settle_schemas()) return false;
    Destinations destinations(session_.pipeline(), lowered_, options_);
    std::optional<DroppedPass> dropped;
    if (options_.dropped) dropped.emplace(session_, lowered_, *options_.dropped);
    std::optional<JobResult> job;
    try {
      job = execute_all(destinations.writers());
    } catch (const Error& error) {
      if (error.first().code == "morsel_too_large" && session_.shrink_morsels()) return false;
      if (error.kind() != ErrorKind::Data) throw;
      if (session_.settle_schemas()) return false;
      fail(error);
    }
    if (session_.settle_schemas()) return false;
    conclude(*job, lowered_.steps.size(), true);

    audit_->record_outputs(*job, protocol_);
    for (const Pipeline::Output& output : session_.pipeline().outputs()) {
      result_.outputs.push_back({output.name, std::move(job->tables[result_.outputs.size()])});
    }
    result_.handles = std::move(job->handles);
    if (dropped) dropped->run(result_);
    destinations.commit(result_);
    if (dropped) dropped->commit(protocol_);
    return true;
  }

  Job settings() const {
    return {
        .resources = options_.resources,
        .text_layout = options_.text_layout,
        .digest_inputs = options_.audit == AuditLevel::Steps || options_.audit == AuditLevel::Ends,
        .count_joins = options_.audit >= AuditLevel::Counts,
        .return_handles = options_.return_handles};
  }

  bool stops_at_once(size_t index) const {
    const auto& gate = lowered_.steps[index].gate;
    return gate && gate->policy == Gate::Policy::FailFast;
  }

  JobResult execute_all(const std::vector<Writer*>& writers) {
    // Later steps run along with a gate, to no effect if it fails. A caller's code has to wait.
    bool gate_is_open = false;
    for (size_t i = 0; i < lowered_.steps.size(); ++i) {
      if (gate_is_open && has_custom_code(lowered_.steps[i])) {
        conclude(execute_first(i, settings()), i, false);
        gate_is_open = false;
      }
      gate_is_open |= stops_at_once(i);
    }
    Job job = settings();
    if (!options_.discard_outputs) {
      job.memo = &prepared_->of_engine;
      return session_.execute(prepared_->optimized_outputs(session_), std::move(job), writers);
    }
    std::vector<ir::NodePtr> roots = prepared_->observed_outputs;
    for (size_t i = 0; i < lowered_.outputs.size(); ++i) roots[i] = count_only(roots[i]);
    return session_.execute(session_.optimized(std::move(roots)), std::move(job), writers);
  }

  static bool has_custom_code(const LoweredStep& step) {
    bool found = false;
    for_each_node(step, [&](const ir::Node& node) { found |= node.as<ir::Custom>() != nullptr; });
    return found;
  }

  // Runs the first steps only for what is observed of them.
  JobResult execute_first(size_t steps, Job job) {
    std::set<int> ends;
    for (size_t i = 0; i < steps; ++i) {
      for (const int earlier : lowered_.steps[i].after) ends.erase(earlier);
      ends.insert(static_cast<int>(i + 1));
    }
    std::vector<ir::NodePtr> roots;
    roots.reserve(ends.size());
    for (const int step : ends) roots.push_back(lowered_.steps[step - 1].output);
    const std::vector<ir::NodePtr> reached = ir::inputs_first(roots);
    for (const ir::NodePtr& scan : lowered_.scans) {
      if (std::find(reached.begin(), reached.end(), scan) == reached.end()) roots.push_back(scan);
    }
    roots = audit_->observed(roots);
    for (ir::NodePtr& root : roots) root = count_only(root);
    job.return_handles = false;
    return session_.execute(session_.optimized(roots), std::move(job));
  }

  // All steps run at once, so a failure leaves none complete. Running those before it again gives
  // their evidence, and shows whether an earlier step or gate fails too, further down the rows.
  [[noreturn]] void fail(Error error) {
    struct OutOfTime : std::exception {};
    const auto deadline =
        Clock::now() + std::max<Clock::duration>(std::chrono::seconds(2), Clock::now() - started_);
    while (error.first().step.value_or(0) > 0) {
      const size_t steps = *error.first().step - 1;
      bool has_gate = false;
      for (size_t i = 0; i < steps; ++i) has_gate |= stops_at_once(i);
      if (!has_gate && options_.audit == AuditLevel::Off) break;

      Job job = settings();
      job.resources.poll = [&] {
        if (options_.resources.poll) options_.resources.poll();
        if (!has_gate && Clock::now() > deadline) throw OutOfTime{};
      };
      try {
        conclude(execute_first(steps, std::move(job)), steps, false);
        break;
      } catch (const OutOfTime&) {
        break;
      } catch (const Error& earlier) {
        if (earlier.kind() != ErrorKind::Data || earlier.first().step >= error.first().step) throw;
        error = earlier;
      }
    }
    throw Error(error);
  }

  // Records the first steps, and throws if one of their gates ends the run.
  void conclude(const JobResult& job, size_t steps, bool is_end) {
    std::vector<Diagnostic> faults;
    for (const GateResult& gate : record(job, steps)) {
      if (gate.status != GateResult::Status::Failed) continue;
      auto& list = gate.fails_the_run() ? faults : protocol_.diagnostics;
      const auto more =
          gate_faults(gate, gate.fails_the_run() ? Severity::Error : Severity::Warning);
      if (is_end || gate.policy == Gate::Policy::FailFast)
        list.insert(list.end(), more.begin(), more.end());
    }
    if (!faults.empty()) throw Error(ErrorKind::Quality, std::move(faults));
  }

  const std::vector<GateResult>& record(const JobResult& job, size_t steps) {
    is_recorded_ = true;
    protocol_.gates.clear();
    for (size_t i = 0; i < lowered_.steps.size(); ++i) {
      const auto& gate = lowered_.steps[i].gate;
      if (!gate) continue;
      GateResult& judged = protocol_.gates.emplace_back(
          GateResult{static_cast<int>(i + 1), gate->name, gate->policy});
      if (i >= steps) continue;
      const Observation& seen = job.observations.at(gate->observation);
      judged = judge(*gate, judged.step, seen.rows, seen.counts);
      if (stops_at_once(i) && judged.fails_the_run()) steps = i + 1;
    }
    audit_->record_steps(job, steps, protocol_);
    for (TableRecord& input : protocol_.inputs) {
      Source& source = *session_.sources().at(input.name);
      input.resource = source.describe();
      if (const TablePtr table = source.table()) input.rows = table->num_rows();
    }
    return protocol_.gates;
  }

  Session& session_;
  const RunOptions& options_;
  RunResult& result_;
  Protocol& protocol_;
  Clock::time_point started_ = Clock::now();
  std::shared_ptr<const Preparation> prepared_;
  const Lowered& lowered_;
  const std::optional<AuditPlan>& audit_;
  bool is_recorded_ = false;
};

}  // namespace

bool attempt_run(Session& session, Reporter& reporter, RunResult& result) {
  return Attempt(session, reporter, result).run();
}

}  // namespace isoplan
