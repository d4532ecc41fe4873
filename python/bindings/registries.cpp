#include "bindings.h"
#include "engines.h"
#include "isoplan/conformance/engine_check.h"
#include "isoplan/expr/function.h"
#include "isoplan/plan/json_schema.h"
#include "isoplan/plan/rules.h"
#include "isoplan/plan/verb.h"

// The registries as plain data, for python/generate, and the corpus that covers them.
namespace isoplan::python {
namespace {

#define ISOPLAN_NAME(name) \
  case name:               \
    return #name

const char* name_of(VerbParam::Kind kind) {
  switch (kind) {
    using enum VerbParam::Kind;
    ISOPLAN_NAME(Column);
    ISOPLAN_NAME(EachColumn);
    ISOPLAN_NAME(Columns);
    ISOPLAN_NAME(Keys);
    ISOPLAN_NAME(NewColumn);
    ISOPLAN_NAME(Name);
    ISOPLAN_NAME(Names);
    ISOPLAN_NAME(Boolean);
    ISOPLAN_NAME(Booleans);
    ISOPLAN_NAME(Integer);
    ISOPLAN_NAME(Number);
    ISOPLAN_NAME(Text);
    ISOPLAN_NAME(Literal);
    ISOPLAN_NAME(List);
    ISOPLAN_NAME(Mapping);
    ISOPLAN_NAME(TypeName);
    ISOPLAN_NAME(Schema);
    ISOPLAN_NAME(Expression);
    ISOPLAN_NAME(NamedExpressions);
    ISOPLAN_NAME(Rules);
    ISOPLAN_NAME(Plan);
    ISOPLAN_NAME(Custom);
  }
  return "";
}

const char* kind_of(const FunctionParam& param) {
  if (param.role == FunctionParam::Role::Operand) return "Operand";
  if (param.role == FunctionParam::Role::Variadic) return "Operands";
  switch (param.option_type) {
    using enum FunctionParam::OptionType;
    case FunctionParam::OptionType::Any:
      return "Literal";
      ISOPLAN_NAME(Boolean);
      ISOPLAN_NAME(Integer);
      ISOPLAN_NAME(Number);
      ISOPLAN_NAME(Text);
      ISOPLAN_NAME(List);
      ISOPLAN_NAME(Mapping);
      ISOPLAN_NAME(TypeName);
  }
  return "";
}

#undef ISOPLAN_NAME

template <class Param>
Value describe_param(const Param& param, const char* kind) {
  return Value::Object{{"name", param.name},
                       {"kind", kind},
                       {"required", !param.default_value},
                       {"default", param.default_value},
                       {"accepts", param.accepts.name},
                       {"choices", param.choices}};
}

Value describe(const std::vector<VerbParam>& params) {
  Value::List described;
  for (const VerbParam& param : params) {
    Value& entry = described.emplace_back(describe_param(param, name_of(param.kind)));
    entry.set("keyword_only", param.keyword_only);
    entry.set("secret", param.secret);
  }
  return described;
}

// A verb or a rule.
template <class Entry>
Value describe(const Entry& entry) {
  return Value::Object{
      {"name", entry.name}, {"doc", entry.doc}, {"params", describe(entry.params)}};
}

Value describe(const Function& function) {
  constexpr const char* kKinds[] = {"scalar", "aggregate", "window"};
  constexpr const char* kSpellings[] = {"method", "free", "internal"};
  Value::List params;
  for (const FunctionParam* param : signature(function)) {
    params.push_back(describe_param(*param, kind_of(*param)));
  }
  return Value::Object{{"name", function.name},
                       {"doc", function.doc},
                       {"params", std::move(params)},
                       {"sql", function.sql},
                       {"kind", kKinds[static_cast<int>(function.kind)]},
                       {"spelling", kSpellings[static_cast<int>(function.spelling)]},
                       {"approximate", function.approximate}};
}

template <class Entry>
Any describe_all(const Registry<Entry>& registry) {
  Value::List entries;
  for (const Entry* entry : registry.all()) entries.push_back(describe(*entry));
  return to_python(Value(std::move(entries)));
}

EnginePtr to_engine(nb::handle engine_or_name) {
  if (nb::isinstance<EngineRef>(engine_or_name)) return nb::cast<EngineRef>(engine_or_name).engine;
  return engines().at(to_value(engine_or_name).as_string()).make();
}

}  // namespace

void bind_registries(nb::module_& module) {
  module.def("verbs", [] { return describe_all(verbs()); });
  module.def("plan_json_schema", [] { return to_python(Value(plan_json_schema())); });
  module.def("rules", [] { return describe_all(rule_types()); });
  module.def("functions", [] { return describe_all(functions()); });
}

void bind_corpus(nb::module_& module) {
  module.def("corpus_faults", [](nb::handle path, nb::handle engine) {
    const EnginePtr runner = to_engine(engine);
    std::vector<std::string> faults;
    for (const auto& test : conformance::load_cases(to_value(path).as_string())) {
      if (const auto fault = conformance::check_case(test, runner)) faults.push_back(*fault);
    }
    return to_python(Value(faults));
  });
  module.def("check_engine", [](nb::handle path, nb::handle engine, bool batches,
                                nb::handle part_of_name) {
    const EnginePtr runner = to_engine(engine);
    std::vector<conformance::Case> cases = conformance::load_cases(to_value(path).as_string());
    const std::string wanted = to_value(part_of_name).as_string();
    std::erase_if(cases,
                  [&](const auto& test) { return test.name.find(wanted) == std::string::npos; });
    conformance::EngineReport report;
    {
      const nb::gil_scoped_release released;
      report = conformance::check_engine(cases, runner, batches);
    }
    return to_python(Value(Value::Object{
        {"passed", report.passed}, {"refused", report.refused}, {"faults", report.faults}}));
  });
  module.def("corpus_gaps", [](nb::handle paths) {
    std::vector<conformance::Case> cases;
    for (const std::string& path : to_value(paths).as_strings()) {
      for (auto& test : conformance::load_cases(path)) cases.push_back(std::move(test));
    }
    return to_python(Value(conformance::find_gaps(cases)));
  });
}

}  // namespace isoplan::python
