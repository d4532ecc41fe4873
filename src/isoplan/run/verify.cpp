#include "isoplan/run/verify.h"

#include <cerrno>
#include <filesystem>

#include "isoplan/io/location.h"
#include "isoplan/plan/verb.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"

namespace isoplan {
namespace {

using enum Verification::Outcome;

std::string rows_text(std::optional<int64_t> rows) { return with_thousands(rows.value_or(0)); }

// What tells two schemas apart that the frame hash does or does not see; empty if nothing.
std::string schema_difference(const Schema& recorded, const Schema& found, bool zones_only) {
  for (const Field& field : recorded) {
    const auto index = found.find(field.name);
    if (!index) return format("it has no column '{}'", field.name);
    const Type& type = found[*index].type;
    if (zones_only ? type.zone() != field.type.zone()
                   : type.id() != field.type.id() || type.scale() != field.type.scale()) {
      return format("column '{}' is {}, and was {}", field.name, type.to_string(),
                    field.type.to_string());
    }
  }
  for (const Field& field : found) {
    if (!recorded.find(field.name)) return format("it has a new column '{}'", field.name);
  }
  return "";
}

std::string input_difference(const TableRecord& recorded, const TableRecord& found) {
  if (std::string columns = schema_difference(recorded.schema, found.schema, false);
      !columns.empty())
    return columns;
  if (!recorded.hash || !found.hash) return "";
  if (recorded.rows != found.rows)
    return format("it has {} rows, and had {}", rows_text(found.rows), rows_text(recorded.rows));
  if (recorded.hash != found.hash) return "it has as many rows, but not the same values";
  if (const std::string zone = schema_difference(recorded.schema, found.schema, true);
      !zone.empty()) {
    return "it has the same rows in another time zone: " + zone;
  }
  const bool reordered =
      recorded.order_hash && found.order_hash && recorded.order_hash != found.order_hash;
  return reordered ? "it has the same rows in another order" : "";
}

// Given values are compared as the run read them, since a command line gives them as text.
std::string param_difference(const Protocol& recorded, const Protocol& found, const Value& given) {
  const Value read = found.params;
  for (const auto& [name, then] : recorded.params) {
    const Value* now = given.find(name) ? read.find(name) : nullptr;
    if (!now || to_canonical_json(*now) == to_canonical_json(then)) continue;
    return format("The parameter `{}` differs: it is {}, and was {}", name, now->to_text(),
                  then.to_text());
  }
  return "";
}

// A secret argument has only a stand-in, whose name depends on how the secret was given.
std::string open_arguments(const StepRecord& step) {
  Value::Object arguments = step.params.as_object();
  for (const VerbParam& param : verbs().at(step.operation).params) {
    if (param.secret)
      std::erase_if(arguments, [&](const auto& argument) { return argument.first == param.name; });
  }
  return to_canonical_json(arguments);
}

// Walks two protocols of one plan, from the inputs on, until they part.
class Comparison {
 public:
  Comparison(const Protocol& recorded, const Protocol& found)
      : recorded_(recorded), found_(found) {}

  Verification result() {
    for (size_t i = 0; i < std::min(recorded_.inputs.size(), found_.inputs.size()); ++i) {
      const std::string difference = input_difference(recorded_.inputs[i], found_.inputs[i]);
      if (!difference.empty())
        return {InputDiffers, 0,
                format("The input `{}` differs: {}", recorded_.inputs[i].name, difference)};
    }
    const size_t common = std::min(recorded_.steps.size(), found_.steps.size());
    for (size_t i = 0; i < common; ++i) {
      const std::string difference = step_difference(recorded_.steps[i], found_.steps[i]);
      if (!difference.empty()) return at_step(i + 1, difference);
    }
    if (recorded_.failure != found_.failure) {
      const bool fails = !found_.failure.is_null();
      const auto step = (fails ? found_ : recorded_).diagnostics.back().step;
      return at_step(step.value_or(common + 1),
                     fails ? "it now fails: " + found_.diagnostics.back().message
                           : "it failed, and no longer does");
    }
    if (recorded_.steps.size() != found_.steps.size())
      return at_step(common + 1, "only one of the runs has it");
    for (size_t i = 0; i < std::min(recorded_.outputs.size(), found_.outputs.size()); ++i) {
      const std::string difference = output_difference(recorded_.outputs[i], found_.outputs[i]);
      if (!difference.empty()) return at_step(common, difference);
    }
    if (!first_approximate_) return {Same, std::nullopt, "The run gives the same result"};
    return {SameExceptApproximate, first_approximate_,
            format("From step {} on, only approximate columns differ, or rows that they decide. "
                   "Engines round floats in their own ways: for the same bits, verify on the "
                   "engine that ran ({}), or compute with Decimal",
                   *first_approximate_, recorded_.engine)};
  }

 private:
  Verification at_step(size_t number, std::string_view difference) const {
    const auto& steps = number <= recorded_.steps.size() ? recorded_.steps : found_.steps;
    const std::string verb =
        number >= 1 && number <= steps.size() ? format(" ({})", steps[number - 1].operation) : "";
    return {StepDiffers, static_cast<int>(number),
            format("Step {}{} differs: {}{}", number, verb, difference, other_versions())};
  }

  // New zone rules or a plugin's new code can explain a difference.
  std::string other_versions() const {
    const Value now = found_.versions;
    std::vector<std::string> changed;
    for (const auto& [name, then] : recorded_.versions) {
      const Value* found = now.find(name);
      if (found && *found != then)
        changed.push_back(format("{} is {}, and was {}", name, found->to_text(), then.to_text()));
    }
    return changed.empty() ? "" : format(" ({})", join(changed, "; "));
  }

  std::string step_difference(const StepRecord& recorded, const StepRecord& found) {
    if (recorded.operation != found.operation ||
        open_arguments(recorded) != open_arguments(found)) {
      return format("it is {} {}, and was {} {}", found.operation, to_json(found.params),
                    recorded.operation, to_json(recorded.params));
    }
    // The re-run's word on what is approximate, since it comes from the plan.
    const Value details = found.details;
    const Value* approximate = details.find("approximate");
    has_approximate_rows_ |= approximate && approximate->is<std::string>();
    if (recorded.output_hash == found.output_hash) {
      const bool same_counts =
          recorded.new_shape.rows == found.new_shape.rows && recorded.dropped == found.dropped;
      return same_counts || has_approximate_rows_
                 ? ""
                 : "its result is the same, but not its count of rows or of their causes";
    }
    if (approximate && recorded.exact_hash == found.exact_hash) {
      first_approximate_ = first_approximate_.value_or(recorded.step);
      return "";
    }
    if (recorded.new_shape.rows == found.new_shape.rows)
      return "it gives as many rows, but not the same values";
    return format("it gives {} rows, and gave {}", rows_text(found.new_shape.rows),
                  rows_text(recorded.new_shape.rows));
  }

  std::string output_difference(const TableRecord& recorded, const TableRecord& found) {
    const bool reordered =
        recorded.order_hash && found.order_hash && recorded.order_hash != found.order_hash;
    if (recorded.hash == found.hash && !reordered) return "";
    const bool exact_columns_agree =
        recorded.hash != found.hash && found.exact_hash && recorded.exact_hash == found.exact_hash;
    if (exact_columns_agree || has_approximate_rows_) {
      first_approximate_ = first_approximate_.value_or(recorded_.steps.size());
      return "";
    }
    return format("the output `{}` has {}", recorded.name,
                  recorded.hash == found.hash ? "the same rows in another order" : "other rows");
  }

  const Protocol& recorded_;
  const Protocol& found_;
  std::optional<int> first_approximate_;
  bool has_approximate_rows_ = false;
};

void require_verifiable(const Protocol& protocol) {
  const bool has_hashes =
      !protocol.inputs.empty() &&
      std::all_of(protocol.inputs.begin(), protocol.inputs.end(),
                  [](const TableRecord& input) { return input.hash.has_value(); });
  if (has_hashes && !protocol.plan.is_null()) return;
  throw plan_error(
      {.code = "nothing_to_verify",
       .message = "The protocol has no plan, or no hashes of its inputs, to compare with",
       .suggestion = R"(record a run of a plan with audit "steps" or "ends")"});
}

// A recorded path is often relative to a folder that the verifier is not in.
void require_still_there(const std::string& path, const std::string& input) {
  const bool is_plain = path != "-" && path.find_first_of("*?[:") == std::string::npos;
  std::error_code failure;
  if (!is_plain || std::filesystem::exists(path, failure) || failure) return;
  Diagnostic fault = file_error("read", path, ENOENT).first();
  fault.suggestion =
      format("verify in the folder where the plan ran, or say where the input `{}` is now", input);
  throw resource_error(std::move(fault));
}

}  // namespace

std::string_view Verification::outcome_name() const {
  constexpr std::string_view kNames[] = {"same", "same_except_approximate", "record_edited",
                                         "input_differs", "step_differs"};
  return kNames[static_cast<size_t>(outcome)];
}

Value Verification::to_value() const {
  return Value::Object{{"ok", ok()},
                       {"outcome", outcome_name()},
                       {"first_difference", first_difference},
                       {"message", message}};
}

Verification verify(const Protocol& protocol, const Inputs& inputs, RunOptions options,
                    const std::optional<Pipeline>& plan) {
  if (protocol.broken_seal)
    return {RecordEdited, std::nullopt,
            "The protocol was edited: it no longer has the SHA-256 that it states"};
  require_verifiable(protocol);
  const Pipeline pipeline = plan ? *plan : Pipeline::from_value(protocol.plan);
  const Value given = options.params;
  Value params = protocol.params;
  for (const auto& [name, value] : options.params) params.set(name, value);
  options.params = params.as_object();
  options.audit = protocol.audit;
  options.as_of = protocol.as_of;
  options.seed = protocol.seed;
  options.discard_outputs = true;

  Protocol rerun;
  try {
    rerun = process(pipeline, inputs, options).protocol;
  } catch (const FailedRun& failure) {
    rerun = failure.protocol();
    // Anything else says nothing about the record, unless the plan no longer fits its input.
    const bool is_about_data =
        failure.kind() == ErrorKind::Data || failure.kind() == ErrorKind::Quality;
    if (!is_about_data && Comparison(protocol, rerun).result().outcome != InputDiffers) throw;
  }
  Verification verification = Comparison(protocol, rerun).result();
  if (std::string other = param_difference(protocol, rerun, given); !other.empty())
    verification = {InputDiffers, 0, std::move(other)};
  const bool has_hidden_arguments = !plan && pipeline.params().size() > protocol.params.size();
  if (verification.ok() && !has_hidden_arguments && rerun.fingerprint != protocol.fingerprint) {
    verification = {
        plan ? StepDiffers : RecordEdited, std::nullopt,
        "The result is the same, but the plan is not the one whose fingerprint is recorded"};
  }
  verification.rerun = std::move(rerun);
  return verification;
}

Input input_as_recorded(const Protocol& protocol, const std::string& name,
                        std::optional<std::string> path) {
  const auto input =
      std::find_if(protocol.inputs.begin(), protocol.inputs.end(),
                   [&](const TableRecord& other) { return name.empty() || other.name == name; });
  const Value* recorded = input == protocol.inputs.end() ? nullptr : input->resource.find("path");
  if (!path && !recorded) {
    throw plan_error({.code = "missing_input",
                      .message = format("The protocol names no file for the input `{}`", name),
                      .suggestion = "give a table or a file for it"});
  }
  if (!path) {
    path = recorded->as_string();
    require_still_there(*path, input->name);
  }
  const auto extension = [](const std::string& file) {
    return std::filesystem::path(file).extension();
  };
  const bool is_alike = recorded && (recorded->as_string() == "-" ||
                                     extension(recorded->as_string()) == extension(*path));
  const Value* options = is_alike ? input->resource.find("options") : nullptr;
  return file_source(*path, options ? options->as_object() : Value::Object());
}

}  // namespace isoplan
