#include "isoplan/run/session.h"

#include <array>
#include <chrono>

#include <arrow/table.h>
#include <sys/random.h>

#include "isoplan/columns/table_values.h"
#include "isoplan/ir/graph.h"
#include "isoplan/ir/optimizer.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/plan/verb.h"
#include "isoplan/run/chunk_engine.h"
#include "isoplan/run/chunking.h"
#include "isoplan/types/format.h"
#include "isoplan/types/print.h"

namespace isoplan {
namespace {

// Below this many rows in memory, a run is over before the optimizer would be.
constexpr int64_t kRowsWorthOptimizing = 20'000;

std::string uuid_from(std::array<char, 16> bytes) {
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  std::string text = to_hex({bytes.data(), bytes.size()});
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
  return text;
}

bool could_be_about_types(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::Error && diagnostic.code != "unknown_column" &&
         diagnostic.code != "not_chunkable";
}

}  // namespace

Datetime now() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return {.ticks = std::chrono::duration_cast<std::chrono::microseconds>(since_epoch).count(),
          .utc = true};
}

std::vector<std::string> output_names(const Pipeline& pipeline) {
  std::vector<std::string> names;
  names.reserve(pipeline.outputs().size());
  for (const Pipeline::Output& output : pipeline.outputs()) names.push_back(output.name);
  return names;
}

Session::Session(const Pipeline& pipeline, const Inputs& inputs, const RunOptions& options)
    : pipeline_(pipeline),
      options_(options),
      engine_(options.engine ? options.engine : native_engine()) {
  struct {
    std::array<char, 16> id;
    uint32_t seed;
  } random{};
  if (getentropy(&random, sizeof random) != 0)
    throw internal_error("The system gave no random bytes");
  run_id_ = uuid_from(random.id);
  seed_ = options.seed.value_or(random.seed);
  started_at_ = now();
  has_custom_steps_ = std::any_of(pipeline.steps().begin(), pipeline.steps().end(),
                                  [](const Step& step) { return step.verb->name == "apply"; });
  if (options.chunking) {
    engine_ = chunked_engine(engine_, pipeline.inputs().front().name, *options.chunking);
  }
  bind(inputs);
}

void Session::bind(const Inputs& inputs) {
  const auto& declared = pipeline_.inputs();
  for (const auto& [given, input] : inputs) {
    const std::string& name = given.empty() ? declared.front().name : given;
    const auto match = std::find_if(declared.begin(), declared.end(),
                                    [&](const auto& other) { return other.name == name; });
    if (match == declared.end()) {
      std::vector<std::string> names;
      names.reserve(declared.size());
      for (const auto& other : declared) names.push_back(other.name);
      throw plan_error({.code = "unknown_input",
                        .message = format("The plan has no input `{}`", name),
                        .suggestion = suggest(name, names)});
    }
    if (sources_.contains(name) || schemas_.contains(name)) {
      throw plan_error({.code = "duplicate_input",
                        .message = format("The input `{}` is given twice", name),
                        .suggestion = "give it once"});
    }
    if (!input.source) {
      schemas_.emplace(name, *input.schema);
      continue;
    }
    input.source->set_poll(options_.resources.poll);
    if (match->schema) input.source->declare(*match->schema);
    sources_.emplace(name, input.source);
  }
}

void Session::require_data() const {
  std::vector<Diagnostic> missing;
  for (const auto& input : pipeline_.inputs()) {
    if (sources_.contains(input.name)) continue;
    missing.push_back({.code = "missing_input",
                       .message = format("No data was given for the input `{}`", input.name),
                       .suggestion = "give a table or a file for each input, by name"});
  }
  if (!missing.empty()) throw Error(ErrorKind::Plan, std::move(missing));
}

Lowered Session::lower(bool discover) {
  // Without `discover` first, so that no data is touched for a plan with a plain fault.
  Lowered lowered = lower_once(false);
  const auto& faults = lowered.diagnostics;
  if (std::any_of(faults.begin(), faults.end(), could_be_about_types) && settle_schemas())
    lowered = lower_once(false);
  const bool is_complete = std::all_of(lowered.outputs.begin(), lowered.outputs.end(),
                                       [](const ir::NodePtr& node) { return node != nullptr; });
  if (discover && !is_complete && lowered.is_valid()) {
    settle_schemas();
    has_discovered_ = true;
    lowered = lower_once(true);
  }

  for (Diagnostic& fault : lowered.diagnostics) {
    if (!fault.column || !could_be_about_types(fault)) continue;
    for (const auto& [name, source] : sources_) {
      const std::string why = source->why_text(*fault.column);
      if (!why.empty()) fault.suggestion += (fault.suggestion.empty() ? "" : "; ") + why;
    }
  }
  return lowered;
}

Lowered Session::lower_once(bool discover) {
  LowerOptions options{.inputs = schemas_,
                       .params = options_.params,
                       .as_of = as_of(),
                       .seed = seed_,
                       .engine = engine_->name(),
                       .custom_steps = options_.custom_steps};
  for (const auto& [name, source] : sources_) options.inputs.emplace(name, source->schema());
  if (discover) {
    options.discover = [this](const ir::NodePtr& node) {
      return column_values(
          *execute(optimized({node}), {.resources = options_.resources}).tables.front(), 0);
    };
  }
  Lowered lowered = isoplan::lower(pipeline_, options);
  if (options_.chunking) check_chunking(*options_.chunking, lowered);
  return lowered;
}

bool Session::settle_schemas() {
  bool changed = false;
  for (const auto& [name, source] : sources_)
    changed |= !source->is_schema_settled() && source->settle_schema();
  if (changed) custom_results_.clear();
  return changed;
}

bool Session::shrink_morsels() {
  if (morsel_rows_ == 1) return false;
  morsel_rows_ = morsel_rows_ == 0 || morsel_rows_ > 32 ? 32 : 1;
  return true;
}

bool Session::is_worth_optimizing() const {
  // Two small tables can still make a large join.
  int64_t rows = 1;
  for (const auto& [name, source] : sources_) {
    const TablePtr table = source->table();
    rows = std::min(
        rows * (table ? std::min(table->num_rows(), kRowsWorthOptimizing) : kRowsWorthOptimizing),
        kRowsWorthOptimizing);
  }
  return options_.optimize.value_or(rows == kRowsWorthOptimizing);
}

std::vector<ir::NodePtr> Session::optimized(std::vector<ir::NodePtr> roots) const {
  if (!is_worth_optimizing()) return roots;
  return ir::optimize(roots, [](const Expr& expr) { return evaluate_constant(expr); }).roots;
}

JobResult Session::execute(const std::vector<ir::NodePtr>& roots, Job job,
                           const std::vector<Writer*>& writers) {
  job.inputs = sources_;
  job.resources.morsel_rows = morsel_rows_;
  for (const ir::NodePtr& root : has_custom_steps_ ? with_custom_steps_run_once(roots) : roots) {
    job.outputs.push_back(
        {root, job.outputs.size() < writers.size() ? writers[job.outputs.size()] : nullptr});
  }
  return engine_->execute(job);
}

// A run may execute the start of a plan more than once, but a caller's code may have effects.
std::vector<ir::NodePtr> Session::with_custom_steps_run_once(
    const std::vector<ir::NodePtr>& roots) {
  std::map<int, int> seen_in_step;
  return ir::rewrite(roots, [&](const ir::NodePtr&, const ir::NodePtr& node) {
    const auto* custom = node->as<ir::Custom>();
    if (!custom) return node;
    ir::Custom cached = *custom;
    const int step = node->origin.step;
    cached.code = [this, key = std::pair(step, format("{} {}", seen_in_step[step]++, custom->name)),
                   code = custom->code](const TablePtr& input) {
      TablePtr& result = custom_results_[key];
      if (!result) result = code(input);
      return result;
    };
    return ir::make_node(std::move(cached), node->inputs, node->origin);
  });
}

}  // namespace isoplan
