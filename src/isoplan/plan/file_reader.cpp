#include <map>

#include "isoplan/plan/arguments.h"
#include "isoplan/plan/link.h"
#include "isoplan/plan/transformplan.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/limits.h"

namespace isoplan {
namespace {

std::optional<std::string> optional_text(const Value& object, std::string_view key) {
  const Value* value = object.find(key);
  if (!value || value->is_null()) return std::nullopt;
  return value->as_string();
}

// Reads format 1, and TransformPlan's files, whose steps differ only in how they name a call.
class FileReader {
 public:
  explicit FileReader(const Value& document)
      : document_(document), is_foreign_(transformplan::is_saved_plan(document)) {}

  Pipeline read() {
    if (!is_foreign_) {
      require_document(document_, "plan");
      require_known_keys(document_, {"format", "version", "input", "schemas", "steps", "outputs"});
      at("schemas", [&] { read_schemas(); });
      at("input", [&] { first_input_ = optional_text(document_, "input").value_or("data"); });
    }
    at("steps", [&] { read_steps(); });
    throw_faults();

    const Value* named = is_foreign_ ? nullptr : document_.find("outputs");
    std::vector<Pipeline::Output> outputs;
    at("outputs", [&] {
      if (!named) return outputs.push_back({Pipeline::kSoleOutput, previous()});
      for (const Value& output : named->as_list()) {
        require_known_keys(output, {"name", "from"});
        outputs.push_back({output.at("name").as_string(), resolve(output.at("from"))});
      }
    });
    throw_faults();

    Pipeline pipeline = named ? Pipeline(std::move(outputs)) : Pipeline(outputs.front().plan);
    report_unused(pipeline);
    throw_faults();
    return pipeline;
  }

 private:
  void at(const std::string& position, FunctionRef<void()> read, std::optional<int> step = {}) {
    try {
      read();
    } catch (const Error& error) {
      for (Diagnostic fault : error.diagnostics()) {
        fault.position = fault.position.empty() ? position : position + ", " + fault.position;
        fault.step = step;
        faults_.push_back(std::move(fault));
      }
    }
  }

  void throw_faults() {
    if (!faults_.empty()) throw Error(ErrorKind::Plan, std::move(faults_));
  }

  void read_schemas() {
    const Value* schemas = document_.find("schemas");
    if (!schemas) return;
    for (const auto& entry : schemas->as_object()) {
      at("schemas." + entry.first,
         [&] { schemas_[entry.first] = Schema::from_value(entry.second); });
    }
  }

  Plan input(const std::string& name) const {
    const auto declared = schemas_.find(name);
    return declared == schemas_.end() ? Plan(name) : Plan(name, declared->second);
  }

  Plan use(size_t index) {
    is_used_[index] = true;
    return results_[index];
  }

  Plan previous() { return results_.empty() ? input(first_input_) : use(results_.size() - 1); }

  Plan resolve(const Value& reference) {
    if (!reference.is<Value::Object>()) return input(reference.as_string());
    require_known_keys(reference, {"step"});
    const std::string& id = reference.at("step").as_string();
    if (const auto found = ids_.find(id); found != ids_.end()) return use(found->second);
    throw plan_error(
        {.code = "unknown_step",
         .message = format("No earlier step has the id `{}`", id),
         .suggestion = "give that step an \"id\", and put it before those that use it"});
  }

  void read_steps() {
    const Value* steps = document_.find("steps");
    if (!steps) return;
    require_step_count(steps->as_list().size());
    is_used_.resize(steps->as_list().size());
    for (const Value& step : steps->as_list()) {
      const size_t index = results_.size();
      Plan result;  // After a fault this stands in, so that the other steps are still read.
      at(
          format("steps[{}]", index), [&] { result = read_step(step); },
          static_cast<int>(index) + 1);
      results_.push_back(result.section(std::nullopt));
      if (!is_foreign_) at(format("steps[{}].id", index), [&] { read_id(step, index); });
      require_step_count(total_steps_);
    }
  }

  void read_id(const Value& step, size_t index) {
    const auto id = optional_text(step, "id");
    if (id && !ids_.emplace(*id, index).second) {
      throw plan_error({.code = "duplicate_step",
                        .message = format("Two steps have the id `{}`", *id),
                        .suggestion = "give each its own"});
    }
  }

  Plan read_step(const Value& step) {
    if (!is_foreign_) require_known_keys(step, {"id", "from", "verb", "args", "section", "reason"});
    const Value* from = is_foreign_ ? nullptr : step.find("from");
    const Plan before =
        (from ? resolve(*from) : previous()).section(optional_text(step, "section"));
    const Plan after = is_foreign_ ? call_foreign(before, step) : call(before, step);
    total_steps_ += after.size() - before.size();
    const auto reason = optional_text(step, "reason");
    return reason ? after.because(*reason) : after;
  }

  static Plan call_foreign(const Plan& plan, const Value& step) {
    const Value* params = step.find("params");
    return transformplan::add_step(plan, step.at("operation").as_string(),
                                   params ? *params : Value::Object{});
  }

  Plan call(const Plan& plan, const Value& step) {
    const Verb& verb = verbs().at(step.at("verb").as_string());
    const Value* args = step.find("args");
    std::vector<Argument> arguments = args ? as_keywords(*args) : std::vector<Argument>();
    for (Argument& argument : arguments) {
      for (const VerbParam& param : verb.params) {
        if (param.kind != VerbParam::Kind::Plan || param.name != argument.keyword) continue;
        argument.content = resolve(std::get<Value>(argument.content));
      }
    }
    return plan.then(verb.name, std::move(arguments));
  }

  // A step or a schema that leads nowhere would be dropped without a word.
  void report_unused(const Pipeline& pipeline) {
    for (size_t i = 0; i < is_used_.size(); ++i) {
      if (is_used_[i]) continue;
      const auto id = optional_text(document_.at("steps").as_list()[i], "id");
      faults_.push_back(
          {.code = "unused_step",
           .message = "No step or output takes this step's result",
           .suggestion =
               id ? format(R"(refer to it as {{"step": {}}}, since text alone names an input)",
                           to_json(*id))
                  : "refer to it by its \"id\", or remove it",
           .step = static_cast<int>(i) + 1,
           .position = format("steps[{}]", i)});
    }
    std::vector<std::string> inputs;
    for (const auto& [name, schema] : pipeline.inputs()) {
      inputs.push_back(name);
      if (schema) schemas_.erase(name);
    }
    for (const auto& [name, schema] : schemas_) {
      faults_.push_back({.code = "unknown_input",
                         .message = format("No branch starts from an input called `{}`", name),
                         .suggestion = suggest(name, inputs),
                         .position = "schemas." + name});
    }
  }

  const Value& document_;
  bool is_foreign_;
  std::string first_input_ = "data";
  std::map<std::string, Schema> schemas_;
  std::vector<Plan> results_;  // For each step of the file.
  std::vector<bool> is_used_;
  std::map<std::string, size_t> ids_;
  size_t total_steps_ = 0;
  std::vector<Diagnostic> faults_;
};

// TransformPlan's files are in Python's dialect, and only parsing tells whose a file is.
Value parse_plan(std::string_view text) {
  const auto parse_foreign = [&] {
    return parse_json(text, {.max_bytes = limits::kPlanBytes, .python_dialect = true});
  };
  try {
    Value document = parse_json(text, {.max_bytes = limits::kPlanBytes});
    if (!transformplan::is_saved_plan(document)) return document;
  } catch (const Error&) {
    if (!transformplan::is_saved_plan(parse_foreign())) throw;
  }
  return parse_foreign();
}

}  // namespace

Pipeline Pipeline::from_value(const Value& document) { return FileReader(document).read(); }

Pipeline Pipeline::from_json(std::string_view text) { return from_value(parse_plan(text)); }

}  // namespace isoplan
