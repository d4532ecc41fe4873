#include "isoplan/cli/binding.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "isoplan/cli/terminal.h"
#include "isoplan/cli/words.h"
#include "isoplan/run/verify.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/limits.h"

namespace isoplan::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::streamsize kSchemaMarkBytes = 256;

// Faults in a file's text say which file it is.
template <class Parse>
auto parse_file(const std::string& path, const Parse& parse) {
  const std::string text = read_text_file(path, limits::kPlanBytes);
  try {
    return parse(text);
  } catch (const Error& error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    for (Diagnostic& fault : diagnostics) {
      fault.position = fault.position.empty() ? path : path + ", " + fault.position;
    }
    throw Error(error.kind(), std::move(diagnostics));
  }
}

// Types given one by one win over the file's.
void add_schema_file(Value& options, const std::string& path) {
  if (path.empty()) return;
  Value types = Value::Object();
  for (const Field& field : load_schema(path)) types.set(field.name, field.type.to_string());
  if (const Value* given = options.find("types")) {
    for (const auto& [column, type] : given->as_object()) types.set(column, type);
  }
  options.set("types", std::move(types));
}

SourcePtr open_source(const std::string& path, const Value& options) {
  as_usage([&] { return ReadOptions(options.as_object()); });
  SourcePtr source = file_source(path, options.as_object());
  source->set_poll(SignalWatch::poll);
  return source;
}

// The run reads text as the parameter's type. Where it has none, the word's own spelling decides.
Value param_value(const Pipeline& pipeline, const std::string& name, const std::string& word) {
  for (const ParamSpec& spec : pipeline.params()) {
    if (spec.name != name) continue;
    const Type type = spec.type.value_or(spec.default_value.value_or(Value()).natural_type());
    if (type.is(TypeId::Null) ? spec.secret : !type.is_nested()) return word;
  }
  try {
    return parse_json(word);
  } catch (const Error&) {
    return word;
  }
}

Value::Object bind_params(const Pipeline& pipeline, const Arguments& arguments) {
  Value params = Value::Object();
  if (!arguments.params_file.empty()) {
    params = parse_file(arguments.params_file,
                        [](const std::string& text) { return parse_json(text).as_object(); });
  }
  for (const std::string& word : arguments.params) {
    const auto [name, text] = split_at(word.find('='), word, "--param NAME=VALUE");
    params.set(name, param_value(pipeline, name, text));
  }
  return params.as_object();
}

}  // namespace

Pipeline load_plan(const std::string& path) {
  try {
    return parse_file(path, Pipeline::from_json);
  } catch (const Error& error) {
    const std::string extension = fs::path(path).extension();
    if (extension != ".csv" && extension != ".tsv" && extension != ".parquet") throw;
    Diagnostic fault = error.first();
    fault.suggestion = "name the plan file first, and the data after it";
    throw Error(error.kind(), {std::move(fault)});
  }
}

Schema load_schema(const std::string& path) { return parse_file(path, Schema::from_json); }

bool is_schema_file(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;  // A pipe can be read only once.
  // The format comes first, or nearly last in a file whose keys a tool has sorted.
  const auto size = static_cast<std::streamsize>(fs::file_size(path, ignored));
  const std::streamsize part = std::clamp<std::streamsize>(size, 0, kSchemaMarkBytes);
  std::string ends(2 * part, ' ');
  std::ifstream(path).read(ends.data(), part).seekg(size - part).read(ends.data() + part, part);
  std::erase_if(ends, is_blank);
  return ends.find(R"("format":"isoplan.schema")") != std::string::npos;
}

const EngineEntry& find_engine(const std::string& name, const Registry<EngineEntry>& engines) {
  return *as_usage([&] { return &engines.at(name); });
}

Protocol load_protocol(const std::string& path) { return parse_file(path, Protocol::from_json); }

SourcePtr open_file(const std::string& path, const Arguments& arguments) {
  Value options = options_from(arguments.read_options);
  add_schema_file(options, arguments.schema_file);
  return open_source(path, options);
}

Inputs bind_inputs(const Pipeline& pipeline, const Arguments& arguments, const Protocol* recorded) {
  const std::vector<std::string> names = names_of(pipeline.inputs());
  std::vector<std::optional<std::string>> paths(names.size());
  if (!arguments.files.empty()) paths.front() = arguments.files.front();
  for (const std::string& word : arguments.named_inputs) {
    const auto [name, path] = split_at(word.find('='), word, "--input NAME=PATH");
    if (std::exchange(paths[index_of(name, names, "input")], path)) {
      throw usage_error(format("The input `{}` is given twice", name), "give it once");
    }
  }
  if (std::count(paths.begin(), paths.end(), "-") > 1) {
    throw usage_error("Two inputs are standard input", "give files for all but one");
  }

  std::vector<Value> options(names.size(), options_from(arguments.read_options));
  for (const std::string& word : arguments.input_options) {
    const auto [key, text] = split_at(word.find('='), word, "--input-option NAME.OPTION=VALUE");
    const size_t dot = key.rfind('.');
    std::string option = key.substr(dot + 1);
    std::replace(option.begin(), option.end(), '-', '_');
    add_word(options[index_of(key.substr(0, dot), names, "input")],
             read_options()[index_of(option, names_of(read_options()), "reading option")], text);
  }
  add_schema_file(options.front(), arguments.schema_file);

  Inputs inputs;
  for (size_t i = 0; i < names.size(); ++i) {
    if (recorded && (!paths[i] || options[i].as_object().empty())) {
      inputs.emplace(names[i], input_as_recorded(*recorded, names[i], paths[i]));
    } else if (paths[i]) {
      inputs.emplace(names[i], open_source(*paths[i], options[i]));
    } else if (arguments.command == "run") {
      throw usage_error(format("The input `{}` has no file", names[i]),
                        i == 0 ? "name one after the plan, or - for standard input"
                               : format("add -i {}=PATH", names[i]));
    } else if (i == 0 && !arguments.schema_file.empty()) {
      inputs.emplace(names[i], load_schema(arguments.schema_file));
    }
  }
  return inputs;
}

Resources bind_resources(const Arguments& arguments) {
  return {.threads = arguments.threads,
          .memory_limit = arguments.memory_limit,
          .poll = SignalWatch::poll};
}

RunOptions bind_options(const Pipeline& pipeline, const Arguments& arguments,
                        const Registry<EngineEntry>& engines) {
  RunOptions options{.engine = find_engine(arguments.engine, engines).make(),
                     .audit = as_usage([&] { return parse_audit_level(arguments.audit); }),
                     .params = bind_params(pipeline, arguments),
                     .seed = arguments.seed,
                     .optimize = !arguments.no_optimize,
                     .resources = bind_resources(arguments)};
  if (!arguments.as_of.empty()) options.as_of = as_usage([&] { return to_as_of(arguments.as_of); });
  if (!arguments.dropped.empty()) options.dropped = {arguments.dropped, arguments.overwrite};
  options.timeout_seconds = arguments.timeout;
  for (const std::string& word : arguments.correlation) {
    options.correlation.emplace_back(split_at(word.find('='), word, "--correlation KEY=ID"));
  }
  if (arguments.chunk_size || !arguments.partition_key.empty()) {
    options.chunking = Chunking{arguments.partition_key};
    if (arguments.chunk_size) options.chunking->chunk_size = *arguments.chunk_size;
    if (options.chunking->chunk_size < 1) {
      throw usage_error("--chunk-size is less than 1", "give a number of rows, such as 100000");
    }
  }
  return options;
}

}  // namespace isoplan::cli
