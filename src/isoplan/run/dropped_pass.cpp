#include "isoplan/run/dropped_pass.h"

#include <filesystem>

#include "isoplan/io/location.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

namespace fs = std::filesystem;

bool is_ours(std::string_view name) {
  constexpr std::string_view kStart = "step_";
  const size_t dot = name.find_first_not_of("0123456789", kStart.size());
  return name.starts_with(kStart) && dot > kStart.size() && dot < name.size() &&
         name.substr(dot) == ".parquet";
}

}  // namespace

DroppedPass::DroppedPass(Session& session, const Lowered& lowered, DroppedRequest request)
    : session_(session), lowered_(lowered), request_(std::move(request)) {
  std::set<std::string> unordered;
  for (const auto& [name, source] : session.sources()) {
    if (!source->is_ordered()) unordered.insert(name);
  }
  steps_ = dropped_row_graph(lowered, unordered);
  if (!request_.folder) return;
  request_.folder = local_path(*request_.folder, Access::Write);
  open_files();
}

DroppedPass::~DroppedPass() {
  writers_.clear();
  std::error_code ignored;
  if (made_folder_) fs::remove(*request_.folder, ignored);
}

void DroppedPass::open_files() {
  const fs::path folder = *request_.folder;
  try {
    made_folder_ = fs::create_directories(folder);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (is_ours(entry.path().filename().string())) stale_files_.insert(entry.path());
    }
  } catch (const fs::filesystem_error& error) {
    throw resource_error(
        {.code = "io_error",
         .message = format("Cannot use the folder for dropped rows: {}", error.code().message()),
         .suggestion = "give a folder that can be written to"});
  }
  if (!stale_files_.empty() && !request_.overwrite) {
    throw resource_error({.code = "file_exists",
                          .message = format("{} already holds dropped rows", folder.string()),
                          .suggestion = "give another folder, or set overwrite"});
  }
  for (const auto& [step, rows] : steps_) {
    const std::string path = folder / format("step_{:03}.parquet", step);
    stale_files_.erase(path);
    writers_.push_back(open_writer(
        {path, request_.overwrite ? WriteMode::Overwrite : WriteMode::Create}, rows->schema, true));
  }
}

void DroppedPass::run(RunResult& result) {
  std::vector<ir::NodePtr> roots;
  std::vector<Writer*> writers;
  roots.reserve(steps_.size());
  writers.reserve(writers_.size());
  for (const DroppedByStep& step : steps_) roots.push_back(step.rows);
  for (const auto& writer : writers_) writers.push_back(writer.get());
  const JobResult job =
      roots.empty() ? JobResult()
                    : session_.execute(session_.optimized(roots),
                                       {.resources = session_.options().resources}, writers);
  for (Writer* writer : writers) writer->finish();
  if (request_.folder) return;

  std::vector<Schema> entering;
  entering.reserve(lowered_.steps.size());
  for (const LoweredStep& step : lowered_.steps) entering.push_back(step.input->schema);
  std::map<int, TablePtr> lost;
  for (size_t i = 0; i < steps_.size(); ++i) lost.emplace(steps_[i].step, job.tables[i]);
  result.dropped.emplace(std::move(entering), std::move(lost));
}

void DroppedPass::commit(Protocol& protocol) {
  made_folder_ = false;
  for (size_t i = 0; i < writers_.size(); ++i) {
    protocol.steps[steps_[i].step - 1].details.emplace_back("dropped_file",
                                                            writers_[i]->commit().to_value());
  }
  // An earlier run's files would read as this one's.
  for (const std::string& path : stale_files_) {
    std::error_code error;
    if (fs::remove(path, error); error) {
      throw resource_error(
          {.code = "io_error",
           .message = format("Cannot remove {}, from an earlier run: {}", path, error.message()),
           .suggestion = "remove it, or give another folder"});
    }
  }
}

}  // namespace isoplan
