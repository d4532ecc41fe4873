#include "isoplan/run/destinations.h"

#include <filesystem>
#include <set>

#include "isoplan/io/location.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/run/session.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

size_t output_index(const Pipeline& pipeline, const std::string& name) {
  const std::vector<std::string> names = output_names(pipeline);
  if (name.empty() && names.size() == 1) return 0;
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return found - names.begin();
  throw plan_error(
      {.code = "unknown_output",
       .message = name.empty()
                      ? "The pipeline has several outputs, so each file needs an output's name"
                      : format("The pipeline has no output `{}`", name),
       .suggestion = suggest(name, names)});
}

}  // namespace

Destinations::Destinations(const Pipeline& pipeline, const Lowered& lowered,
                           const RunOptions& options)
    : writers_(pipeline.outputs().size()) {
  std::set<std::filesystem::path> paths;
  for (const auto& [name, destination] : options.destinations) {
    const size_t index = output_index(pipeline, name);
    const bool is_table = !destination.table.empty();
    std::error_code ignored;  // Opening the file gives the better message.
    std::filesystem::path path =
        is_table ? join(destination.table, ".") : local_path(destination.path, Access::Write);
    if (!is_table)
      path = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    if (writers_[index] || !paths.insert(path).second) {
      throw plan_error({.code = "duplicate_output",
                        .message = "Two outputs go to one file, or one goes to two",
                        .suggestion = "give each output a file of its own"});
    }
    const bool digest = options.audit == AuditLevel::Steps || options.audit == AuditLevel::Ends;
    const Schema& schema = lowered.outputs[index]->schema;
    const EnginePtr engine = options.engine ? options.engine : native_engine();
    writers_[index] = is_table ? engine->open_table(destination, schema)
                               : open_writer(destination, schema, digest);
  }
}

std::vector<Writer*> Destinations::writers() const {
  std::vector<Writer*> pointers;
  pointers.reserve(writers_.size());
  for (const auto& writer : writers_) pointers.push_back(writer.get());
  return pointers;
}

void Destinations::commit(RunResult& result) {
  for (const auto& writer : writers_) {
    if (writer) writer->finish();
  }
  for (size_t i = 0; i < writers_.size(); ++i) {
    if (!writers_[i]) continue;
    const WriteResult& written = result.outputs[i].written.emplace(writers_[i]->commit());
    result.protocol.outputs[i].rows = written.rows;
    result.protocol.outputs[i].resource = written.to_value();
  }
}

}  // namespace isoplan
