#include "isoplan/cli/cli.h"

#include <cerrno>

#include "isoplan/audit/wording.h"
#include "isoplan/cli/commands.h"
#include "isoplan/cli/terminal.h"
#include "isoplan/io/location.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"

namespace isoplan {
namespace cli {
namespace {

constexpr int kSignalExitBase = 128;

struct Failure {
  const char* kind;
  int exit_code;
};

Failure classify(const Error& error) {
  if (error.first().code == kUsageCode) return {"usage", 2};
  if (error.first().code == kMismatchCode) return {"mismatch", 6};
  if (error.first().code == "timed_out") return {"timeout", 124};
  switch (error.kind()) {
    case ErrorKind::Plan:
      return {"plan", 3};
    case ErrorKind::Data:
      return {"data", 4};
    case ErrorKind::Quality:
      return {"quality", 5};
    case ErrorKind::Resource:
      return {"resource", 7};
    case ErrorKind::Unsupported:
      return {"unsupported", 8};
    case ErrorKind::Cancelled:
      return {"cancelled", kSignalExitBase + SIGINT};
    case ErrorKind::Internal:
      break;
  }
  return {"internal", 70};
}

std::optional<Error> attempt(FunctionRef<void()> work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return resource_error({.code = "out_of_memory",
                           .message = "The machine ran out of memory",
                           .suggestion = "use --partition-key, or a smaller input"});
  } catch (const std::exception& error) {
    return internal_error(error.what());
  }
}

std::string json_report(const std::string& command, const Value& data,
                        const std::optional<Error>& error) {
  Value document = new_document("report");
  document.set("command", command);
  document.set("ok", !error);
  if (!data.is_null()) document.set("data", data);
  if (error) {
    Value::List diagnostics;
    for (const Diagnostic& diagnostic : error->diagnostics()) {
      diagnostics.push_back(diagnostic.to_value());
      // The caller is shown the offending cell, although no record keeps it.
      if (diagnostic.value) diagnostics.back().set("value", *diagnostic.value);
    }
    document.set("error", Value::Object{{"kind", classify(*error).kind},
                                        {"diagnostics", std::move(diagnostics)}});
  }
  return to_json(document, 2) + "\n";
}

void print_error(const Error& error) {
  for (const Diagnostic& diagnostic : error.diagnostics()) {
    write(stderr, (diagnostic.severity == Severity::Error ? "error: " : "") +
                      diagnostic.to_string() + "\n");
  }
}

std::string debug_note(const Error& error) {
  std::vector<std::string> codes;
  for (const Diagnostic& diagnostic : error.diagnostics()) codes.push_back(diagnostic.code);
  return format("debug: kind {}; codes {}; isoplan {}; {}\n", classify(error).kind,
                join(codes, ", "), version(), pairs_text(native_engine()->versions()));
}

void print(const Arguments& arguments, const Report& report, const std::optional<Error>& error) {
  if (!arguments.reply.empty()) return write(stdout, arguments.reply);
  if (arguments.json) {
    return write(report.rows_on_stdout ? stderr : stdout,
                 json_report(arguments.command, report.data, error));
  }
  write(stdout, report.result);
  if (!arguments.quiet) write(stderr, report.notes);
  if (error) print_error(*error);
  if (error && arguments.debug) write(stderr, debug_note(*error));
}

}  // namespace
}  // namespace cli

int run_command_line(const std::vector<std::string>& words, const Registry<EngineEntry>& engines) {
  const cli::SignalWatch signals;
  cli::Arguments arguments;
  cli::Report report;
  std::optional<Error> error = cli::attempt([&] {
    cli::parse_arguments(words, arguments);
    if (arguments.reply.empty()) cli::run_command(arguments, engines, report);
  });
  // A reader that has left wants no complaint about it.
  if (error && error->first().code == "broken_pipe") return cli::kSignalExitBase + SIGPIPE;
  cli::print(arguments, report, error);

  const int signal = cli::SignalWatch::received();
  if (signal == SIGPIPE || (signal != 0 && error)) return cli::kSignalExitBase + signal;
  if (!error && std::ferror(stdout) != 0) {
    error = file_error("write", "standard output", errno);
    cli::print_error(*error);
  }
  return error ? cli::classify(*error).exit_code : 0;
}

}  // namespace isoplan
