#pragma once

#include <map>
#include <string>
#include <vector>

#include "isoplan/run/run.h"

namespace isoplan {

Datetime now();
std::vector<std::string> output_names(const Pipeline& pipeline);

// A pipeline with its inputs bound and its clock and seed fixed: what running, validating and
// explaining have in common.
class Session {
 public:
  Session(const Pipeline& pipeline, const Inputs& inputs, const RunOptions& options);

  const Pipeline& pipeline() const { return pipeline_; }
  const RunOptions& options() const { return options_; }
  const std::map<std::string, SourcePtr>& sources() const { return sources_; }
  Engine& engine() const { return *engine_; }
  const std::string& run_id() const { return run_id_; }
  Datetime started_at() const { return started_at_; }
  Datetime as_of() const { return options_.as_of.value_or(started_at_); }
  int64_t seed() const { return seed_; }
  bool has_custom_steps() const { return has_custom_steps_; }
  bool has_discovered() const { return has_discovered_; }  // Whether `lower` read the data.

  // Throws unless each input has rows, not just a schema.
  void require_data() const;
  // With `discover`, it reads the data where a step's columns depend on it. Its faults are those
  // against the inputs' true types, not against a guess from a file's first rows.
  Lowered lower(bool discover);
  // Makes each guessed schema certain. True if any changed, so that the run must start again.
  bool settle_schemas();
  // After an error for too many bytes in one morsel. False if they cannot get smaller.
  bool shrink_morsels();
  size_t morsel_rows() const { return morsel_rows_; }

  bool is_worth_optimizing() const;
  std::vector<ir::NodePtr> optimized(std::vector<ir::NodePtr> roots) const;
  // Runs the nodes. `job` holds the settings that this session does not.
  JobResult execute(const std::vector<ir::NodePtr>& roots, Job job,
                    const std::vector<Writer*>& writers = {});

 private:
  void bind(const Inputs& inputs);
  Lowered lower_once(bool discover);
  std::vector<ir::NodePtr> with_custom_steps_run_once(const std::vector<ir::NodePtr>& roots);

  const Pipeline& pipeline_;
  const RunOptions& options_;
  EnginePtr engine_;
  std::string run_id_;
  Datetime started_at_;
  int64_t seed_;
  std::map<std::string, SourcePtr> sources_;
  std::map<std::string, Schema> schemas_;  // Of the inputs that were given only that.
  size_t morsel_rows_ = options_.resources.morsel_rows;
  bool has_custom_steps_ = false;
  bool has_discovered_ = false;
  std::map<std::pair<int, std::string>, TablePtr> custom_results_;
};

}  // namespace isoplan
