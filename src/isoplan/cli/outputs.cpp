#include "isoplan/cli/outputs.h"

#include <cerrno>
#include <filesystem>

#include <unistd.h>

#include "isoplan/cli/words.h"
#include "isoplan/io/location.h"
#include "isoplan/types/format.h"

namespace isoplan::cli {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(a, ignored), ignored) ==
         fs::weakly_canonical(fs::absolute(b, ignored), ignored);
}

}  // namespace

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
