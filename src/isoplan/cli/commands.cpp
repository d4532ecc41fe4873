#include "isoplan/cli/commands.h"

#include <unistd.h>

#include "isoplan/audit/frame_hash.h"
#include "isoplan/audit/report.h"
#include "isoplan/audit/wording.h"
#include "isoplan/cli/binding.h"
#include "isoplan/cli/outputs.h"
#include "isoplan/cli/terminal.h"
#include "isoplan/engine/kernel_table.h"
#include "isoplan/engine/support.h"
#include "isoplan/io/location.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/plan/json_schema.h"
#include "isoplan/plugins/activation.h"
#include "isoplan/run/verify.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"

namespace isoplan::cli {
namespace {

using Engines = Registry<EngineEntry>;

std::string as_lines(std::string text) {
  if (!text.empty() && text.back() != '\n') text += '\n';
  return text;
}

void save(const std::string& path, const std::string& text, const Arguments& arguments) {
  write_text_file(path, as_lines(text),
                  arguments.overwrite ? WriteMode::Overwrite : WriteMode::Create);
}

void show_progress(Resources& resources, ProgressBar& bar, const Arguments& arguments) {
  if (arguments.quiet || arguments.json || arguments.no_color) return;
  resources.progress = [&bar](double share) { bar.set(share); };
  resources.poll = [&bar] {
    SignalWatch::poll();
    bar.redraw();
  };
}

class EventLog : public TelemetrySink {
 public:
  void on_event(const RunEvent& event) override {
    const std::string details = printable(pairs_text(event.attributes));
    write(stderr, format("{} {}{}{}\n", to_iso_text(event.time), event.name,
                         details.empty() ? "" : " ", details));
  }
};

// The log takes the bar's place, since they would draw over each other.
void watch(RunOptions& options, ProgressBar& bar, const Arguments& arguments) {
  if (arguments.verbose && !arguments.json) {
    options.telemetry.push_back(std::make_shared<EventLog>());
  } else {
    show_progress(options.resources, bar, arguments);
  }
}

void run(const Arguments& arguments, const Engines& engines, Report& report) {
  // Until the outputs are known, assume the default, so that no report lands among rows.
  report.rows_on_stdout = arguments.outputs.empty();
  const Pipeline pipeline = load_plan(arguments.plan);
  RunOptions options = bind_options(pipeline, arguments, engines);
  options.destinations = bind_outputs(pipeline, arguments);
  for (const auto& [name, destination] : options.destinations) {
    report.rows_on_stdout |= destination.path == "-";
  }
  check_record_paths(arguments, options.destinations);
  const Inputs inputs = bind_inputs(pipeline, arguments);

  ProgressBar bar;
  // It would get in among rows that go to the same screen.
  if (!report.rows_on_stdout || isatty(STDOUT_FILENO) == 0 || arguments.verbose) {
    watch(options, bar, arguments);
  }
  const auto record = [&](const Protocol& protocol) {
    report.data = protocol.to_value();
    const bool has_news = protocol.status == Protocol::Status::Succeeded || !protocol.steps.empty();
    if (has_news) report.notes = as_lines(protocol.summary());
    if (!arguments.protocol.empty()) save(arguments.protocol, protocol.to_json(), arguments);
    if (!arguments.report.empty()) save(arguments.report, report_page(protocol), arguments);
  };
  try {
    record(process(pipeline, inputs, options).protocol);
  } catch (const FailedRun& failure) {
    try {
      record(failure.protocol());
    } catch (const Error& also) {
      std::vector<Diagnostic> both = failure.diagnostics();
      both.push_back(also.first());
      throw Error(failure.kind(), std::move(both));
    }
    throw;
  }
}

void verify_run(const Arguments& arguments, const Engines& engines, Report& report) {
  const Protocol protocol = load_protocol(arguments.record);
  const auto check = [&] {
    // The plan in an edited record may not even load.
    if (protocol.broken_seal) return verify(protocol, {});
    const std::optional<Pipeline> given =
        arguments.plan.empty() ? std::nullopt : std::optional(load_plan(arguments.plan));
    const Pipeline pipeline = given ? *given : Pipeline::from_value(protocol.plan);
    RunOptions options = bind_options(pipeline, arguments, engines);
    ProgressBar bar;
    watch(options, bar, arguments);
    return verify(protocol, bind_inputs(pipeline, arguments, &protocol), options, given);
  };
  const Verification verification = check();
  report.data = verification.to_value();
  const std::string verdict = format("{}: {}", verification.outcome_name(), verification.message);
  if (!verification.ok())
    throw data_error({.code = std::string(kMismatchCode), .message = verdict});
  report.result = as_lines(verdict);
}

void validate(const Arguments& arguments, const Engines& engines, Report& report) {
  const Pipeline pipeline = load_plan(arguments.plan);
  const DryRun preview = dry_run(pipeline, bind_inputs(pipeline, arguments),
                                 bind_options(pipeline, arguments, engines));
  if (arguments.json) report.data = preview.to_value();
  if (!preview.is_valid()) throw Error(ErrorKind::Plan, preview.diagnostics);
  if (!arguments.quiet) report.result = as_lines(preview.summary(true, arguments.verbose));
}

void explain_plan(const Arguments& arguments, const Engines& engines, Report& report) {
  const Pipeline pipeline = load_plan(arguments.plan);
  const Explanation explanation = explain(pipeline, bind_inputs(pipeline, arguments),
                                          bind_options(pipeline, arguments, engines));
  report.data = explanation.report;
  report.result = as_lines(explanation.text);
}

void show_lineage(const Arguments& arguments, const Engines& engines, Report& report) {
  const Pipeline pipeline = load_plan(arguments.plan);
  const Lineage traced = lineage(pipeline, bind_inputs(pipeline, arguments),
                                 bind_options(pipeline, arguments, engines));
  report.data = traced.to_value();
  const std::string& form = arguments.lineage_form;
  report.result = as_lines(form == "json"      ? to_json(report.data, 2)
                           : form == "mermaid" ? traced.to_mermaid()
                           : form == "dot"     ? traced.to_dot()
                                               : traced.to_text());
}

void show_schema(const Arguments& arguments, const Engines&, Report& report) {
  const std::string& path = arguments.files.front();
  const SourcePtr source = is_schema_file(path) ? nullptr : open_file(path, arguments);
  if (source) source->settle_schema();
  const Schema schema = source ? source->schema() : load_schema(path);
  report.data = schema.to_value();
  for (const Field& field : schema) {
    const std::string why = source ? source->why_text(field.name) : "";
    if (!why.empty()) report.notes += format("`{}`: {}\n", field.name, why);
    if (!arguments.outputs.empty()) continue;
    report.result += format("{}: {}{}\n", col(field.name).to_string(), field.type.to_string(),
                            field.nullable ? "" : " not null");
  }
  if (!arguments.outputs.empty()) save(arguments.outputs.front(), schema.to_json(), arguments);
}

// Streams the file, so that it need not fit in memory.
Observation observe_file(const SourcePtr& source, const Arguments& arguments) {
  ir::NodePtr node = ir::make_node(ir::Scan{"file", source->schema()}, {}, {});
  node = ir::make_node(ir::Observe{.name = "file", .hash = true, .order_hash = true}, {node}, {});
  Job job{.outputs = {{ir::make_node(ir::Select{}, {node}, {})}},
          .inputs = {{"file", source}},
          .resources = bind_resources(arguments)};
  ProgressBar bar;
  show_progress(job.resources, bar, arguments);
  return native_engine()->execute(job).observations.at("file");
}

void hash_files(const Arguments& arguments, const Engines&, Report& report) {
  Value::List files;
  for (const std::string& path : arguments.files) {
    const SourcePtr source = open_file(path, arguments);
    source->settle_schema();
    const Observation seen = observe_file(source, arguments);
    const HashSeal seal(source->schema());
    const std::string hash = seal.hash(seen.rows, seen.total);
    files.emplace_back(Value::Object{{"path", redact(path)},
                                     {"rows", seen.rows},
                                     {"columns", source->schema().size()},
                                     {"hash", hash},
                                     {"order_hash", seal.order_hash(seen.rows, seen.order_total)}});
    report.result += format("{}  {}\n", hash, redact(path));
  }
  report.data = std::move(files);
}

void list_engines(const Arguments& arguments, const Engines& engines, Report& report) {
  const bool lists_all = arguments.listed_engine.empty();
  const bool shows_limits = !lists_all || arguments.verbose;
  if (!shows_limits) report.notes = "`isoplan engines NAME` shows what one of them refuses.\n";
  Value::List listed;
  for (const EngineEntry* entry :
       lists_all ? engines.all() : std::vector{&find_engine(arguments.listed_engine, engines)}) {
    Value about = Value::Object{{"name", entry->name}, {"available", true}};
    std::vector<std::string> details;
    try {
      const Value::Object versions =
          entry->installed ? entry->installed() : entry->make()->versions();
      about.set("versions", versions);
      for (const auto& [name, number] : versions) details.push_back(name + " " + number.to_text());
    } catch (const Error& error) {
      about.set("available", false);
      about.set("reason", error.what());
      details = {format("not available: {}", error.what())};
    }
    report.result += format("{:<10}{}\n", entry->name, join(details, ", "));
    Value::List limits;
    for (const auto& [engine, feature, reason] : engine_limits()) {
      if (engine != entry->name) continue;
      limits.emplace_back(Value::Object{{"feature", feature}, {"reason", reason}});
      if (shows_limits) report.result += format("{:<10}refuses {}: {}\n", "", feature, reason);
    }
    for (const KernelUse& use : kernel_uses()) {
      if (use.engine == entry->name)
        report.result +=
            format("{:<10}calls a native kernel for {}: {}\n", "", use.calls, use.reason);
    }
    listed.push_back(std::move(about.set("limits", std::move(limits))));
  }
  report.data = std::move(listed);
}

void show_plugins(const Arguments&, const Engines&, Report& report) {
  Value::List listed;
  for (const PluginStatus& plugin : list_plugins()) {
    listed.push_back(plugin.to_value());
    const std::string state = plugin.is_active         ? "active"
                              : plugin.problem.empty() ? "use --plugin " + plugin.name
                                                       : "not available: " + plugin.problem;
    report.result += format("{} {}{}: {}\n", plugin.name, plugin.version,
                            plugin.package.empty() ? "" : ", from " + plugin.package, state);
    for (const std::string& entry : plugin.provides) report.result += format("  {}\n", entry);
  }
  if (listed.empty()) report.notes = "No plugins are installed\n";
  report.data = std::move(listed);
}

void show_plan_schema(const Arguments&, const Engines&, Report& report) {
  report.result = plan_json_schema();
  // As text, since a report would escape its keys.
  report.data = report.result;
}

}  // namespace

void run_command(const Arguments& arguments, const Engines& engines, Report& report) {
  const std::map<std::string, void (*)(const Arguments&, const Engines&, Report&)> commands = {
      {"run", run},
      {"verify", verify_run},
      {"validate", validate},
      {"explain", explain_plan},
      {"lineage", show_lineage},
      {"schema", show_schema},
      {"hash", hash_files},
      {"engines", list_engines},
      {"plugins", show_plugins},
      {"plan-schema", show_plan_schema},
  };
  for (const std::string& request : arguments.plugins) activate_plugin(request);
  commands.at(arguments.command)(arguments, engines, report);
}

}  // namespace isoplan::cli
