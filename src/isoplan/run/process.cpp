#include <chrono>

#include "isoplan/expr/time/zone_file.h"
#include "isoplan/run/additions.h"
#include "isoplan/run/attempt.h"
#include "isoplan/run/failure.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"

namespace isoplan {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void check_correlation(const Value::Object& ids) {
  if (ids.empty()) return;
  require_known_keys(
      ids, {"correlation_id", "causation_id", "parent_run_id", "workflow_run_id", "task_run_id",
            "task_attempt", "ingestion_run_id", "trace_id", "span_id"});
}

Value::Object versions_of(const Engine& engine) {
  Value::Object libraries = engine.versions();
  Value::Object versions;
  versions.reserve(libraries.size() + 2);
  versions.emplace_back("isoplan", version());
  for (auto& library : libraries) versions.push_back(std::move(library));
  if (!zone_data_version().empty()) versions.emplace_back("tzdata", zone_data_version());
  for (const ActivePlugin* plugin : active_plugins().all())
    versions.emplace_back("plugin " + plugin->name, plugin->version);
  return versions;
}

Protocol open_protocol(const Session& session) {
  return {.run_id = session.run_id(),
          .created_at = session.started_at(),
          .audit = session.options().audit,
          .engine = session.engine().name(),
          .versions = versions_of(session.engine()),
          .plan = session.pipeline().to_redacted_value(),
          .fingerprint = session.pipeline().fingerprint(),
          .as_of = session.as_of(),
          .seed = session.seed(),
          .metadata = session.options().metadata,
          .correlation = session.options().correlation};
}

// The same options, with a poll that also looks at the token and the clock.
RunOptions with_watchdog(RunOptions options, Clock::time_point start) {
  options.resources.poll = [poll = options.resources.poll, token = options.cancellation,
                            limit = options.timeout_seconds, start] {
    if (poll) poll();
    if (token && token->is_cancelled())
      throw Error(ErrorKind::Cancelled,
                  {{.code = "cancelled", .message = "The run was cancelled"}});
    if (limit && seconds_since(start) >= *limit) {
      throw Error(ErrorKind::Cancelled,
                  {{.code = "timed_out",
                    .message = format("The run took more than its {} seconds", *limit),
                    .suggestion = "give it a longer timeout"}});
    }
  };
  return options;
}

RunResult run(const Pipeline& pipeline, const Inputs& inputs, const RunOptions& options,
              Clock::time_point start) {
  check_correlation(options.correlation);
  Session session(pipeline, inputs, options);
  session.require_data();
  RunResult result{.protocol = open_protocol(session)};
  TelemetrySinks sinks = options.telemetry;
  for (const SinkEntry* entry : telemetry_sinks().all()) sinks.push_back(entry->sink);
  Reporter reporter(std::move(sinks), result.protocol);
  const auto close = [&] {
    result.protocol.elapsed_seconds = seconds_since(start);
    reporter.finished();
  };
  const auto failure = [&](const Error& error) {
    record_failure(error, result.protocol);
    close();
    return FailedRun(error, std::move(result.protocol));
  };
  try {
    reporter.started();
    if (options.cancellation || options.timeout_seconds) options.resources.poll();
    for (size_t rows = session.morsel_rows(); !attempt_run(session, reporter, result);
         rows = session.morsel_rows()) {
      reporter.restarted(rows == session.morsel_rows() ? "type_widened" : "large_values");
    }
  } catch (const Error& error) {
    throw failure(error);
  } catch (const std::bad_alloc&) {
    throw failure(resource_error({.code = "out_of_memory",
                                  .message = "The machine ran out of memory",
                                  .suggestion = "drop columns or rows earlier, or run in chunks"}));
  }
  close();
  return result;
}

}  // namespace

RunResult process(const Pipeline& pipeline, const Inputs& inputs, const RunOptions& options) {
  const auto start = Clock::now();
  if (!options.cancellation && !options.timeout_seconds)
    return run(pipeline, inputs, options, start);
  return run(pipeline, inputs, with_watchdog(options, start), start);
}

}  // namespace isoplan
