#include "isoplan/plan/parameters.h"

#include "isoplan/plan/graph.h"
#include "isoplan/types/format.h"
#include "isoplan/types/ticks.h"

namespace isoplan {
namespace {

// Fills in what is open. False if both say something, and they differ.
template <class T>
bool merge(T& known, const T& other) {
  if (known == T{}) known = other;
  return other == T{} || known == other;
}

// The definitions that the run supplies may have parameters of their own.
void add_supplied(const Pipeline& pipeline, const LowerOptions& options,
                  std::set<std::string>& seen, ParamDeclarations& declarations) {
  for (const Step& step : pipeline.steps()) {
    const auto& params = step.verb->params;
    if (params.empty() || params.front().kind != VerbParam::Kind::Custom) continue;
    const CustomStep* custom = find_custom_step(step.arguments.front(), options.custom_steps);
    if (!custom || !custom->portable || !seen.insert(custom->name).second) continue;
    const Pipeline portable(*custom->portable);
    for (const ParamSpec& spec : portable.params()) declarations.add(spec, {});
    add_supplied(portable, options, seen, declarations);
  }
}

}  // namespace

void ParamDeclarations::add(const Step& step, int number) {
  const Diagnostic place{.step = number, .verb = step.verb->name};
  for_each_expression(step, [&](const Expr& expression) {
    expression.contains([&](const Expr& node) {
      if (node.is(Expr::Kind::Param)) add(node.param(), place);
      return false;
    });
  });
  for (const auto& argument : step.arguments) {
    const auto* custom = std::get_if<std::shared_ptr<const CustomStep>>(&argument);
    if (!custom || !(*custom)->portable) continue;
    const Pipeline portable(*(*custom)->portable);
    for (const ParamSpec& spec : portable.params()) add(spec, place);
    for (Diagnostic conflict : portable.graph().conflicts) {
      conflict.step = number;
      conflict.verb = place.verb;
      conflicts_.push_back(std::move(conflict));
    }
  }
}

void ParamDeclarations::add(const ParamSpec& spec, const Diagnostic& place) {
  const auto [entry, is_new] = indices_.emplace(spec.name, specs_.size());
  if (is_new) specs_.push_back(spec);
  ParamSpec& known = specs_[entry->second];

  const auto require = [&](bool agrees, std::string_view part) {
    if (agrees) return;
    conflicts_.push_back(
        {.code = "conflicting_parameter",
         .message = format("The parameter `{}` is declared again with {}", spec.name, part),
         .suggestion = "declare it once, and use that declaration everywhere",
         .step = place.step,
         .verb = place.verb});
  };
  // Whether a value may be shown is settled at each use, so all uses must agree.
  require(known.secret == spec.secret, "another setting of `secret`");
  known.secret = known.secret || spec.secret;
  require(merge(known.default_value, spec.default_value), "another default");
  require(merge(known.type, spec.type), "another type");
  require(merge(known.choices, spec.choices), "other choices");
  require(merge(known.minimum, spec.minimum) && merge(known.maximum, spec.maximum), "other bounds");
}

Environment resolve_params(const Pipeline& pipeline, const LowerOptions& options, Lowered& lowered,
                           std::set<std::string>& faulty) {
  ParamDeclarations declarations;
  for (const ParamSpec& spec : pipeline.params()) declarations.add(spec, {});
  std::set<std::string> seen;
  if (!options.custom_steps.empty()) add_supplied(pipeline, options, seen, declarations);
  std::vector<Diagnostic>& faults = lowered.diagnostics;
  for (const auto* conflicts : {&pipeline.graph().conflicts, &declarations.conflicts()}) {
    faults.insert(faults.end(), conflicts->begin(), conflicts->end());
  }

  std::map<std::string_view, const Value*> given;
  for (const auto& [name, value] : options.params) given[name] = &value;
  Environment environment{
      .as_of = options.as_of, .today = day_of(options.as_of), .seed = options.seed};
  std::vector<std::string> names;
  for (const ParamSpec& spec : declarations.specs()) {
    names.push_back(spec.name);
    std::optional<Value> value;
    if (const auto entry = given.extract(spec.name)) value.emplace(*entry.mapped());
    Expr resolved = Expr::bound_literal({}, TypeId::Null, spec.name);
    try {
      resolved = resolve_param(spec, value);
      if (!spec.secret) lowered.params.emplace_back(spec.name, resolved.value());
    } catch (const Error& error) {
      faults.insert(faults.end(), error.diagnostics().begin(), error.diagnostics().end());
      faulty.insert(spec.name);
    }
    environment.params.emplace(spec.name, std::move(resolved));
  }
  for (const auto& [name, value] : given) {
    faults.push_back({.code = "unknown_parameter",
                      .message = format("The plan has no parameter `{}`", name),
                      .suggestion = names.empty() ? "it takes none" : suggest(name, names)});
  }
  return environment;
}

}  // namespace isoplan
