#include "isoplan/cli/arguments.h"

#include <algorithm>

#include <CLI/CLI.hpp>

#include "isoplan/cli/examples.h"
#include "isoplan/types/format.h"
#include "isoplan/types/suggest.h"

namespace isoplan::cli {
namespace {

constexpr int kMaxThreads = 1024;

// Takes one word each time, so that it never swallows a positional argument.
CLI::Option* add_repeated(CLI::App& app, const std::string& names, std::vector<std::string>& words,
                          const std::string& placeholder, const std::string& help) {
  return app.add_option(names, words, help)->type_name(placeholder)->allow_extra_args(false);
}

void add_file_option(CLI::App& app, const FileOption& option, std::string name, const char* group,
                     std::vector<GivenOption>& given) {
  using Kind = FileOption::Kind;
  std::replace(name.begin(), name.end(), '_', '-');
  const std::string help(option.doc);
  if (option.kind == Kind::Flag) {
    const auto record = [&](int64_t count) {
      given.push_back({&option, {count > 0 ? "true" : "false"}});
    };
    app.add_flag_function(format("--{0},!--no-{0}", name), record, help)->group(group);
    return;
  }
  const auto record = [&](const CLI::results_t& words) {
    given.push_back({&option, words});
    return true;
  };
  CLI::Option* added = app.add_option("--" + name, record, help)->group(group);
  added->type_name(option.kind == Kind::Count   ? "N"
                   : option.kind == Kind::Types ? "COLUMN=TYPE"
                                                : "TEXT");
  if (option.kind == Kind::TextList || option.kind == Kind::Types) added->take_all();
}

void add_reading(CLI::App& app, Arguments& arguments) {
  for (const FileOption& option : read_options()) {
    add_file_option(app, option, std::string(option.name), "Reading", arguments.read_options);
  }
  app.add_option("--schema", arguments.schema_file, "A schema file for the leftmost input")
      ->type_name("FILE")
      ->group("Reading");
}

void add_writing(CLI::App& app, Arguments& arguments) {
  constexpr const char* kGroup = "Writing";
  add_repeated(app, "-o,--output", arguments.outputs, "[NAME=]PATH",
               "Where a result goes; CSV on standard output by default")
      ->group(kGroup);
  app.add_option("--protocol", arguments.protocol,
                 "Save the protocol as JSON, also if the run fails")
      ->type_name("FILE")
      ->group(kGroup);
  app.add_option("--report", arguments.report, "Save the protocol as a page for reviewers, in HTML")
      ->type_name("FILE")
      ->group(kGroup);
  app.add_option("--dropped", arguments.dropped,
                 "Save every lost row there, as a Parquet file for each step")
      ->type_name("FOLDER")
      ->group(kGroup);
  app.add_flag("--overwrite", arguments.overwrite, "Replace files that exist")->group(kGroup);
  app.add_flag("--append", arguments.append, "Add the rows to a CSV or JSON Lines file")
      ->group(kGroup);
  for (const FileOption& option : write_options()) {
    const auto readers = read_options();
    const bool is_taken = std::any_of(readers.begin(), readers.end(), [&](const FileOption& other) {
      return other.name == option.name;
    });
    add_file_option(app, option, (is_taken ? "output_" : "") + std::string(option.name), kGroup,
                    arguments.write_options);
  }
}

void add_inputs(CLI::App& app, Arguments& arguments) {
  app.add_option("INPUT", arguments.files,
                 "The leftmost input: a file, a glob, a folder, or - for standard input")
      ->expected(0, 1)
      ->type_name("");
  add_repeated(app, "-i,--input", arguments.named_inputs, "NAME=PATH", "An input, by its name");
  add_repeated(app, "--param", arguments.params, "NAME=VALUE", "A parameter of the plan");
  app.add_option("--params", arguments.params_file,
                 "A JSON object of parameters, which keeps secrets off the command line")
      ->type_name("FILE");
  app.add_option("--engine", arguments.engine, "One of `isoplan engines`; native by default")
      ->type_name("NAME");
  add_reading(app, arguments);
  add_repeated(app, "--input-option", arguments.input_options, "NAME.OPTION=VALUE",
               "A reading option for one input only, such as sites.separator=tab")
      ->group("Reading");
}

void add_plan(CLI::App& app, Arguments& arguments) {
  app.add_option("PLAN", arguments.plan, "A plan file")->required()->type_name("");
  add_inputs(app, arguments);
  app.add_option("--as-of", arguments.as_of, "What the plan takes for today; now by default")
      ->type_name("DATE");
  app.add_option("--seed", arguments.seed, "For random steps; random by default")->type_name("N");
}

void add_execution(CLI::App& app, Arguments& arguments) {
  app.add_option("--audit", arguments.audit, "steps (the default), counts, ends or off")
      ->type_name("LEVEL");
  app.add_flag("--no-optimize", arguments.no_optimize, "Run the steps exactly as written");
}

void add_chunking(CLI::App& app, Arguments& arguments) {
  constexpr const char* kGroup = "Large inputs";
  add_repeated(app, "--partition-key", arguments.partition_key, "COLUMN",
               "Run per-key steps in parts, on an input larger than memory")
      ->group(kGroup);
  app.add_option("--chunk-size", arguments.chunk_size, "The rows in a part; 100,000 by default")
      ->type_name("N")
      ->group(kGroup);
}

void add_resources(CLI::App& app, Arguments& arguments) {
  app.add_option("--threads", arguments.threads, "Every processor by default")
      ->check(CLI::Range(1, kMaxThreads).description(""))
      ->type_name("N");
  app.add_option("--memory-limit", arguments.memory_limit, "Such as 500MB or 2GiB")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE");
}

// These may stand before the command or after it.
void add_reporting(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* names, bool& flag, const char* help) {
    app.add_flag_callback(names, [&flag] { flag = true; }, help)->group("Reporting");
  };
  add("--json", arguments.json, "Report as JSON, errors included");
  add("-q,--quiet", arguments.quiet, "Print only results and errors");
  add("-v,--verbose", arguments.verbose,
      "Say more: a run's stages, schemas, or what engines refuse");
  add("--debug", arguments.debug, "Add each error's code, and the versions, for a bug report");
  add("--no-color", arguments.no_color, "Send no control codes to a terminal, so no progress bar");
}

void declare_commands(CLI::App& app, Arguments& arguments) {
  const auto add_command = [&](const char* name, const char* help,
                               const char* examples) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->footer(examples);
    add_reporting(command, arguments);
    add_repeated(command, "--plugin", arguments.plugins, "NAME[==VERSION]",
                 "Activate one of `isoplan plugins`");
    return command;
  };
  add_reporting(app, arguments);

  CLI::App& run = add_command("run", "Run a plan on files, and print its protocol", kRunExamples);
  add_plan(run, arguments);
  add_execution(run, arguments);
  add_resources(run, arguments);
  add_writing(run, arguments);
  add_chunking(run, arguments);
  run.add_option("--timeout", arguments.timeout, "Stop the run after this long")
      ->check(CLI::PositiveNumber)
      ->type_name("SECONDS");
  add_repeated(run, "--correlation", arguments.correlation, "KEY=ID",
               "An id for the protocol, such as workflow_run_id=42");

  CLI::App& verify = add_command(
      "verify", "Run a protocol's plan again, and name the first difference", kVerifyExamples);
  verify.add_option("PROTOCOL", arguments.record, "The protocol of a run, as JSON")
      ->required()
      ->type_name("");
  add_inputs(verify, arguments);
  verify.add_option("--plan", arguments.plan, "Also check that this is the plan that ran")
      ->type_name("FILE");
  add_resources(verify, arguments);
  add_chunking(verify, arguments);

  CLI::App& validate = add_command("validate", "Report every fault in a plan, without running it",
                                   kValidateExamples);
  add_plan(validate, arguments);
  add_chunking(validate, arguments);

  CLI::App& explain =
      add_command("explain", "Show how a plan would run, and what is optimized", kExplainExamples);
  add_plan(explain, arguments);
  add_execution(explain, arguments);

  CLI::App& lineage =
      add_command("lineage", "Show where each output column comes from", kLineageExamples);
  add_plan(lineage, arguments);
  lineage.add_option("--as", arguments.lineage_form, "tree (the default), json, mermaid or dot")
      ->check(CLI::IsMember({"tree", "json", "mermaid", "dot"}).description(""))
      ->type_name("FORM");

  CLI::App& schema = add_command("schema", "List a file's columns and types", kSchemaExamples);
  schema
      .add_option("FILE", arguments.files,
                  "A data file, a glob, a folder, - for standard input, or a schema file to check")
      ->required()
      ->expected(1)
      ->type_name("");
  schema.add_option("-o,--output", arguments.outputs, "Save it as a schema file")
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("FILE");
  schema.add_flag("--overwrite", arguments.overwrite, "Replace that file if it exists");
  add_reading(schema, arguments);

  CLI::App& hash = add_command("hash", "Print each file's frame hash", kHashExamples);
  hash.add_option("FILE", arguments.files, "Files, globs, folders, or - for standard input")
      ->required()
      ->type_name("");
  add_resources(hash, arguments);
  add_reading(hash, arguments);

  add_command("engines", "List the engines that are installed, and those missing", kEnginesExamples)
      .add_option("NAME", arguments.listed_engine, "Show this one only, with what it refuses")
      ->type_name("");
  add_command("plugins", "List the installed plugins, without loading them", kPluginsExamples);
  add_command("plan-schema",
              "Print the JSON Schema that lets editors complete and check plan files",
              kPlanSchemaExamples);
}

// The nearest command or option to a word that is neither, if there is such a word.
std::optional<Error> find_unknown_word(const CLI::App& app, const std::vector<std::string>& words) {
  std::vector<std::string> known;
  const auto chosen = app.get_subcommands();
  if (chosen.empty()) {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
    const auto word = std::find_if(words.begin(), words.end(),
                                   [](const std::string& each) { return !each.starts_with('-'); });
    if (word == words.end()) {
      return usage_error("No command is given",
                         format("choose from `{}`, or see `isoplan --help`", join(known, "`, `")));
    }
    known.insert(known.end(), {"--help", "--version"});
    return usage_error(format("Unknown command `{}`", *word), suggest(*word, known));
  }
  for (const CLI::Option* option : chosen.front()->get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& word : chosen.front()->remaining()) {
    if (!word.starts_with("--")) continue;
    const std::string name = word.substr(0, word.find('='));
    return usage_error(format("Unknown option `{}`", name), suggest(name, known));
  }
  const CLI::Option* input = chosen.front()->get_option_no_throw("INPUT");
  if (input && input->count() > 1) {
    return usage_error("Only the leftmost input can be given without its name",
                       "give the others as -i NAME=PATH, and put a glob in quotes");
  }
  return std::nullopt;
}

}  // namespace

Error usage_error(std::string message, std::string suggestion) {
  return plan_error({.code = std::string(kUsageCode),
                     .message = std::move(message),
                     .suggestion = std::move(suggestion)});
}

void parse_arguments(const std::vector<std::string>& words, Arguments& arguments) {
  CLI::App app("Run a data transformation, with evidence of every step.", "isoplan");
  app.footer(kOverview)->require_subcommand(1);
  app.set_version_flag("--version", "isoplan " ISOPLAN_VERSION);
  app.get_formatter()->enable_footer_formatting(false);
  declare_commands(app, arguments);
  const auto chosen = [&] {
    return app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name();
  };
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    arguments.command = chosen();
    if (arguments.quiet && arguments.verbose)
      throw usage_error("--quiet and --verbose are both given", "choose one");
  } catch (const CLI::CallForHelp&) {
    // CLI11 shows the value that a negating flag stands for, which means nothing to a user.
    arguments.reply = CLI::detail::find_and_replace(app.help(), "{false}", "       ");
  } catch (const CLI::CallForVersion&) {
    arguments.reply = app.version() + "\n";
  } catch (const CLI::ParseError& error) {
    arguments.command = chosen();
    arguments.json = std::count(words.begin(), words.end(), "--json") > 0;
    const std::string help = chosen().empty() ? "--help" : chosen() + " --help";
    throw find_unknown_word(app, words)
        .value_or(usage_error(error.what(), format("see `isoplan {}`", help)));
  }
}

}  // namespace isoplan::cli
