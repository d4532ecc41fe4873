#include "isoplan/plan/lower.h"

#include <algorithm>

#include "isoplan/plan/contract.h"
#include "isoplan/plan/graph.h"
#include "isoplan/plan/parameters.h"
#include "isoplan/plan/recovery.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

// Each step that changes the columns holds a list of them all, so steps times columns is bounded.
constexpr size_t kMostListedColumns = 5'000'000;

// The rows that an input or a step gives.
struct Branch {
  ir::NodePtr node;
  bool in_doubt = false;  // The node is a stand-in.
  bool is_open = false;   // It has more columns than are known.
  Tracked tracked;

  ir::NodePtr certain_node() const { return in_doubt ? nullptr : node; }
  std::optional<Schema> known_schema() const {
    return is_open ? std::nullopt : std::optional(node->schema);
  }
};

Tracked present_in(const Schema& schema, const Tracked& tracked) {
  Tracked present;
  if (tracked.subjects && schema.find(*tracked.subjects)) present.subjects = tracked.subjects;
  for (const std::string& name : tracked.totals) {
    const auto index = schema.find(name);
    if (index && schema[*index].type.is_numeric()) present.totals.push_back(name);
  }
  return present;
}

std::set<std::string> names_in(const Tracked& tracked) {
  std::set<std::string> names(tracked.totals.begin(), tracked.totals.end());
  if (tracked.subjects) names.insert(*tracked.subjects);
  return names;
}

class Lowering {
 public:
  Lowering(const Pipeline& pipeline, const LowerOptions& options, bool may_read_data)
      : graph_(pipeline.graph()),
        options_(options),
        may_read_data_(may_read_data),
        environment_(resolve_params(pipeline, options, lowered_, faulty_params_)),
        recovery_(faulty_params_) {}

  Lowered run() {
    for (const Pipeline::Input& input : graph_.inputs) inputs_.push_back(lower_input(input));
    steps_.reserve(graph_.steps.size());
    lowered_.steps.reserve(graph_.steps.size());
    for (size_t index = 0; index < graph_.steps.size(); ++index) lower_step(index);
    for (const auto& [name, result] : graph_.results) {
      lowered_.outputs.push_back(branch(result).certain_node());
      lowered_.output_schemas.push_back(branch(result).known_schema());
    }
    lowered_.reads_as_of = environment_.as_of.was_read();
    lowered_.reads_today = environment_.today.was_read();
    lowered_.reads_seed = environment_.seed.was_read();
    if (lowered_.is_valid() && !needs_data_) warn_of_unmeasured();
    return std::move(lowered_);
  }

  bool needs_data() const { return needs_data_; }

 private:
  const Branch& branch(const Upstream& source) const {
    return source.step == 0 ? inputs_[source.input] : steps_[source.step - 1];
  }

  void report(std::vector<Diagnostic> faults, const ir::Origin& origin) {
    for (Diagnostic& fault : faults) {
      fault.step = origin.step;
      fault.verb = origin.verb;
      lowered_.diagnostics.push_back(std::move(fault));
    }
  }

  Branch unknown_branch() {
    recovery_.expect_unknown_columns("");
    return {.node = stand_in({}), .in_doubt = true, .is_open = true};
  }

  bool is_within_limit(const Schema& before, const Schema& after, const ir::Origin& origin) {
    if (listed_columns_ > kMostListedColumns) return false;
    if (!after.is_copy_of(before)) listed_columns_ += after.size();
    if (listed_columns_ <= kMostListedColumns) return true;
    report({{.code = "limit_exceeded",
             .message = format("The steps that change columns have more than {} columns in all",
                               with_thousands(kMostListedColumns)),
             .suggestion = "on a table this wide, let one `col_select` or `derive` deal with many "
                           "columns, rather than a step for each"}},
           origin);
    return false;
  }

  Branch lower_input(const Pipeline::Input& input) {
    const auto given = options_.inputs.find(input.name);
    const bool has_data = given != options_.inputs.end();
    if (!has_data && !input.schema) {
      lowered_.scans.emplace_back();
      lowered_.diagnostics.push_back(
          {.code = "missing_input",
           .message = format("The input `{}` was not given", input.name),
           .suggestion = "pass a table, a file or a schema under that name"});
      return unknown_branch();
    }
    const Schema& schema = has_data ? given->second : *input.schema;
    const auto scan = ir::make_node(ir::Scan{.input = input.name, .schema = schema}, {}, {});
    lowered_.scans.push_back(scan);
    if (!has_data || !input.schema) return {.node = scan};
    try {
      return {.node = conform({scan, {}, environment_}, *input.schema, true).node()};
    } catch (const Error& error) {
      report(error.within({.position = format("input `{}`", input.name)}).diagnostics(), {});
      std::vector<Field> fields = input.schema->fields();
      for (const Field& field : schema) {
        if (!input.schema->find(field.name)) fields.push_back(field);
      }
      return {.node = stand_in(Schema(std::move(fields))), .in_doubt = true};
    }
  }

  void lower_step(size_t index) {
    const Step& step = graph_.steps[index];
    const Branch& before = branch(graph_.upstream[index].front());
    LoweredStep& lowered = lowered_.steps.emplace_back();
    Branch after;
    nodes_.clear();
    for (const Upstream& source : graph_.upstream[index]) {
      lowered.after.push_back(source.step);
      nodes_.push_back(branch(source).node);
      after.in_doubt = after.in_doubt || branch(source).in_doubt;
      after.is_open = after.is_open || branch(source).is_open;
    }
    const StepContext context{.origin = {static_cast<int>(index) + 1, step.verb->name},
                              .inputs = nodes_,
                              .environment = environment_,
                              .options = options_,
                              .may_read_data = may_read_data_ && !after.in_doubt};
    StepEffects effects{.tracked = before.tracked};
    try {
      after.node = expand(step, context, effects).node();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Plan) throw;
      auto outcome =
          recovery_.recover(step, context, error.diagnostics(), after.in_doubt, after.is_open);
      report(std::move(outcome.faults), context.origin);
      after.node = stand_in(std::move(outcome.schema));
      after.in_doubt = true;
      after.is_open = after.is_open || outcome.has_unknown_columns;
    }
    if (effects.unknown_columns) {
      leave_open(*std::move(effects.unknown_columns), context.origin);
      after.in_doubt = after.is_open = true;
    }

    if (!is_within_limit(before.node->schema, after.node->schema, context.origin)) {
      after = unknown_branch();
    }

    after.tracked = std::move(effects.tracked);
    lowered.input = before.certain_node();
    lowered.output = after.certain_node();
    lowered.notes = std::move(effects.notes);
    lowered.gate = std::move(effects.gate);
    lowered.tracked = present_in(after.node->schema, after.tracked);
    lowered.schema_before = before.known_schema();
    lowered.schema_after = after.known_schema();
    steps_.push_back(std::move(after));
  }

  void leave_open(std::string prefix, const ir::Origin& origin) {
    needs_data_ = true;
    recovery_.expect_unknown_columns(std::move(prefix));
    report({{.code = "data_dependent_columns",
             .message = "The columns that this step makes depend on the data, so steps that use "
                        "them are checked only when the plan runs",
             .suggestion = "list the `categories` to have them checked now",
             .severity = Severity::Note}},
           origin);
  }

  // A misspelled name in `track` would otherwise cost its evidence without a word.
  void warn_of_unmeasured() {
    std::map<std::string, int> first_asked;
    std::set<std::string> measured;
    for (size_t i = 0; i < steps_.size(); ++i) {
      for (const std::string& name : names_in(steps_[i].tracked)) first_asked.emplace(name, i + 1);
      measured.merge(names_in(lowered_.steps[i].tracked));
    }
    for (const auto& [name, step] : first_asked) {
      if (measured.contains(name)) continue;
      report({{.code = "untracked_column",
               .message = format("Column '{}' is tracked, but no step has it to measure", name),
               .suggestion = "check its name, and that a total is numeric",
               .column = name,
               .severity = Severity::Warning}},
             {step, graph_.steps[step - 1].verb->name});
    }
  }

  const Pipeline::Graph& graph_;
  const LowerOptions& options_;
  bool may_read_data_;
  Lowered lowered_;
  std::set<std::string> faulty_params_;
  Environment environment_;
  Recovery recovery_;
  std::vector<Branch> inputs_;
  std::vector<Branch> steps_;
  std::vector<ir::NodePtr> nodes_;
  bool needs_data_ = false;
  size_t listed_columns_ = 0;
};

bool is_error(const Diagnostic& diagnostic) { return diagnostic.severity == Severity::Error; }

}  // namespace

bool has_errors(const std::vector<Diagnostic>& diagnostics) {
  return std::any_of(diagnostics.begin(), diagnostics.end(), is_error);
}

bool Lowered::is_valid() const { return !has_errors(diagnostics); }

void Lowered::throw_if_invalid() const {
  std::vector<Diagnostic> errors;
  std::copy_if(diagnostics.begin(), diagnostics.end(), std::back_inserter(errors), is_error);
  throw_if_any(std::move(errors));
}

Lowered lower(const Pipeline& pipeline, const LowerOptions& options) {
  // No data is read for a plan that is known to be faulty.
  Lowering from_schemas(pipeline, options, false);
  Lowered lowered = from_schemas.run();
  if (!from_schemas.needs_data() || !options.discover || !lowered.is_valid()) return lowered;
  return Lowering(pipeline, options, true).run();
}

}  // namespace isoplan
