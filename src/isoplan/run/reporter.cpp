#include "isoplan/run/reporter.h"

#include "isoplan/run/session.h"

namespace isoplan {

void Reporter::started() {
  if (sinks_.empty()) return;
  event("started", protocol_.correlation);
  event("engine_selected", {{"engine", protocol_.engine}});
}

void Reporter::compiled(double seconds) {
  if (sinks_.empty()) return;
  compile_seconds_ += seconds;
  for (const TableRecord& input : protocol_.inputs)
    event("input_bound", {{"input", input.name}, {"columns", input.schema.size()}});
  event("plan_validated", {{"fingerprint", protocol_.fingerprint}});
  event("plan_compiled", {{"seconds", seconds}});
  event("engine_started", {{"engine", protocol_.engine}});
}

void Reporter::restarted(std::string_view reason) {
  event("retry_recorded", {{"attempt", ++restarts_ + 1}, {"reason", reason}});
}

void Reporter::finished() {
  if (sinks_.empty()) return;
  for (const TableRecord& output : protocol_.outputs) {
    Value::Object attributes{{"output", output.name}};
    if (output.rows) attributes.emplace_back("rows", *output.rows);
    if (output.hash) attributes.emplace_back("hash", *output.hash);
    event("output_produced", std::move(attributes));
  }
  const Value::Object failure =
      protocol_.failure.is_null() ? Value::Object() : protocol_.failure.as_object();
  event(std::string(protocol_.status_name()), failure);

  const Value::Object labels{{"engine", protocol_.engine}, {"status", protocol_.status_name()}};
  const Metric metrics[] = {{"isoplan.run.count", "1", 1, labels},
                            {"isoplan.run.duration", "s", protocol_.elapsed_seconds, labels},
                            {"isoplan.compile.duration", "s", compile_seconds_, labels},
                            {"isoplan.retry.count", "1", static_cast<double>(restarts_), labels}};
  for (const Metric& metric : metrics) tell([&](TelemetrySink& sink) { sink.on_metric(metric); });

  Span span{"isoplan.run",
            protocol_.created_at,
            now(),
            protocol_.status == Protocol::Status::Succeeded,
            {{"run_id", protocol_.run_id}, {"fingerprint", protocol_.fingerprint}}};
  for (const Value::Object& more : {labels, protocol_.correlation, failure})
    span.attributes.insert(span.attributes.end(), more.begin(), more.end());
  tell([&](TelemetrySink& sink) { sink.on_span(span); });

  if (!has_failed_sink_) return;
  protocol_.diagnostics.push_back(
      {.code = "telemetry_failed",
       .message = "A telemetry sink failed, so its record of this run may be incomplete",
       .severity = Severity::Warning});
}

void Reporter::event(std::string name, Value::Object attributes) {
  const RunEvent happening{std::move(name), protocol_.run_id, now(), std::move(attributes)};
  tell([&](TelemetrySink& sink) { sink.on_event(happening); });
}

void Reporter::tell(FunctionRef<void(TelemetrySink&)> say) {
  for (const auto& sink : sinks_) {
    try {
      say(*sink);
    } catch (const std::exception&) {
      has_failed_sink_ = true;
    }
  }
}

}  // namespace isoplan
