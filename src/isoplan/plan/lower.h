#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "isoplan/expr/bind.h"
#include "isoplan/ir/node.h"
#include "isoplan/plan/custom_step.h"
#include "isoplan/plan/gate.h"
#include "isoplan/plan/pipeline.h"

namespace isoplan {

struct LowerOptions {
  // The schema of each input's data. An input that is absent takes its declared schema.
  std::map<std::string, Schema> inputs;
  Value::Object params;
  Datetime as_of{.ticks = 0, .utc = true};
  int64_t seed = 0;
  std::string engine = "native";
  // Definitions for the `apply` steps that have only a name, as after loading a file.
  std::vector<std::shared_ptr<const CustomStep>> custom_steps;
  // Runs a one-column node and returns its values, for steps whose columns depend on the data.
  // Without it such a step, and any that needs its columns, is left unknown with a note.
  std::function<Value::List(const ir::NodePtr&)> discover;
};

// The columns that `track` asked to have measured.
struct Tracked {
  std::optional<std::string> subjects;  // Its distinct values are counted.
  std::vector<std::string> totals;      // Each is summed.
};

struct LoweredStep {
  // The nodes before and after the step. Null where an error or unknown columns got in the way.
  ir::NodePtr input;
  ir::NodePtr output;
  // The steps whose results it takes, its own branch's first; 0 stands for an input.
  std::vector<int> after;
  // For the protocol and `explain`: the categories found, or which implementation runs and why.
  Value::Object notes;
  std::optional<Gate> gate;
  Tracked tracked;  // Those that the step's output has.
  // The columns before and after. Past a fault they are a best guess, where one can be made.
  std::optional<Schema> schema_before;
  std::optional<Schema> schema_after;
};

struct Lowered {
  // As Pipeline::inputs. The checks of a declared schema follow each, as nodes of step 0.
  std::vector<ir::NodePtr> scans;
  std::vector<LoweredStep> steps;                     // As Pipeline::steps.
  std::vector<ir::NodePtr> outputs;                   // As Pipeline::outputs.
  std::vector<std::optional<Schema>> output_schemas;  // As a step's `schema_after`.
  Value::Object params;  // The values in force; a secret's is left out.
  std::vector<Diagnostic> diagnostics;
  bool reads_as_of = false;
  bool reads_today = false;
  bool reads_seed = false;

  bool is_valid() const;
  void throw_if_invalid() const;  // One plan error with every fault.
};

bool has_errors(const std::vector<Diagnostic>& diagnostics);

// Expands each verb to IR and checks it, from schemas alone. It goes on after a fault, so as to
// report them all, without repeating the consequences of an earlier one.
Lowered lower(const Pipeline& pipeline, const LowerOptions& options);

}  // namespace isoplan
