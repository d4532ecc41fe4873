#include "isoplan/cli/binding.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "isoplan/cli/terminal.h"
#include "isoplan/io/location.h"
#include "isoplan/run/verify.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/limits.h"
#include "isoplan/types/parse.h"

namespace isoplan::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::streamsize kSchemaLeadBytes = 256;

// The message leaves the word out, as it may be a secret.
std::pair<std::string, std::string> split_at(size_t equals, const std::string& word,
                                             std::string_view usage) {
  if (equals == std::string::npos) {
    throw usage_error(format("`{}` needs an = sign", usage.substr(0, usage.find(' '))),
                      format("write {}", usage));
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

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

template <class Read>
auto as_usage(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Plan) throw;
    throw usage_error(error.first().message, error.first().suggestion);
  }
}

// A word of the wrong kind stays text, which the reader or writer then refuses.
void add_word(Value& options, const FileOption& option, const std::string& word) {
  using Kind = FileOption::Kind;
  const Value* earlier = options.find(option.name);
  Value value = word;
  if (option.kind == Kind::Flag && parse_boolean(word)) {
    value = parse_boolean(word);
  } else if (option.kind == Kind::Count && parse_int64(word)) {
    value = parse_int64(word);
  } else if (option.kind == Kind::TextList) {
    Value::List words = earlier ? earlier->as_list() : Value::List();
    words.emplace_back(word);
    value = std::move(words);
  } else if (option.kind == Kind::Types) {
    const auto [column, type] = split_at(word.rfind('='), word, "--types COLUMN=TYPE");
    value = earlier ? *earlier : Value::Object();
    value.set(column, type);
  }
  options.set(option.name, std::move(value));
}

Value options_from(const std::vector<GivenOption>& given) {
  Value options = Value::Object();
  for (const auto& [option, words] : given) {
    for (const std::string& word : words) add_word(options, *option, word);
  }
  return options;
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

template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

size_t index_of(const std::string& name, const std::vector<std::string>& names,
                std::string_view noun) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return found - names.begin();
  throw usage_error(format("There is no {} `{}`", noun, name), suggest(name, names));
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

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(a, ignored), ignored) ==
         fs::weakly_canonical(fs::absolute(b, ignored), ignored);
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
  std::string start(kSchemaLeadBytes, ' ');
  std::ifstream(path).read(start.data(), kSchemaLeadBytes);
  std::erase_if(start, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return start.find(R"("format":"isoplan.schema")") != std::string::npos;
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

std::map<std::string, Destination> bind_outputs(const Pipeline& pipeline,
                                                const Arguments& arguments) {
  const std::vector<std::string> names = names_of(pipeline.outputs());
  const Value::Object options = options_from(arguments.write_options).as_object();
  as_usage([&] { return WriteOptions(options); });
  const WriteMode mode = arguments.append      ? WriteMode::Append
                         : arguments.overwrite ? WriteMode::Overwrite
                                               : WriteMode::Create;

  std::map<std::string, Destination> destinations;
  for (const std::string& word : arguments.outputs) {
    // A lone output's path may have an = of its own, as in year=2024/part.parquet.
    const bool is_named = names.size() > 1 || word.starts_with(names.front() + "=");
    const auto [name, path] = is_named ? split_at(word.find('='), word, "--output NAME=PATH")
                                       : std::pair(names.front(), word);
    index_of(name, names, "output");
    for (const auto& [other, destination] : destinations) {
      if (other != name && !is_same_file(destination.path, path)) continue;
      throw usage_error("An output, or its file, is given twice", "give each output its own file");
    }
    destinations[name] = {path, mode, options};
  }
  if (names.size() == 1 && destinations.empty()) {
    destinations[names.front()] = {"-", WriteMode::Create, options};
  }
  for (const std::string& name : names) {
    if (destinations.contains(name)) continue;
    throw usage_error(format("The output `{}` has no file", name), format("add -o {}=PATH", name));
  }
  return destinations;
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

void check_record_paths(const Arguments& arguments,
                        const std::map<std::string, Destination>& destinations) {
  std::vector<std::string> others = arguments.files;
  others.insert(others.end(), {arguments.plan, arguments.schema_file, arguments.params_file});
  for (const std::string& word : arguments.named_inputs)
    others.push_back(word.substr(word.find('=') + 1));
  for (const auto& [name, destination] : destinations)
    others.push_back(local_path(destination.path, Access::Write));

  for (const auto& [record, given] :
       {std::pair("protocol", arguments.protocol), std::pair("report", arguments.report)}) {
    if (given.empty()) continue;
    if (given == "-")
      throw usage_error(format("--{} takes a file", record),
                        "use --json to print the protocol as JSON");
    const std::string path = local_path(given, Access::Write);
    for (const std::string& other : others) {
      if (given != other && !is_same_file(path, other)) continue;
      throw usage_error(format("The {} would replace `{}`, which the run uses", record, other),
                        format("give the {} a file of its own", record));
    }
    others.push_back(path);

    std::error_code ignored;
    if (fs::is_directory(path, ignored)) throw file_error("write", path, EISDIR);
    if (!arguments.overwrite && fs::exists(fs::symlink_status(path, ignored))) {
      throw resource_error({.code = "file_exists",
                            .message = format("The {} file `{}` already exists", record, path),
                            .suggestion = "choose another name, or add --overwrite"});
    }
    if (access(fs::absolute(path).parent_path().c_str(), W_OK | X_OK) != 0)
      throw file_error("write", path, errno);
  }
}

}  // namespace isoplan::cli
