#include <algorithm>
#include <set>

#include "isoplan/expr/python_source.h"
#include "isoplan/plan/arguments.h"
#include "isoplan/plan/custom_step.h"
#include "isoplan/plan/graph.h"
#include "isoplan/plan/rules.h"
#include "isoplan/plan/written_step.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Content = Argument::Content;
using Kind = VerbParam::Kind;
using Parts = std::vector<std::string>;

// Python's compiler recurses along a chain of calls.
constexpr size_t kStepsInOneStatement = 100;

// Only ASCII, since Python normalizes other identifiers.
bool is_identifier(std::string_view name) {
  constexpr std::string_view kReserved =
      " False None True __debug__ and as assert async await break class continue def del elif else "
      "except finally for from global if import in is lambda nonlocal not or pass raise return try "
      "while with yield ";
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::string_view kCharacters =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(kCharacters) == name.npos &&
         kDigits.find(name.front()) == name.npos &&
         kReserved.find(format(" {} ", name)) == name.npos;
}

std::string schema_source(const Schema& schema) {
  Value::Object fields;
  for (const Field& field : schema) {
    Value type = field.type.to_string() + (field.nullable ? "" : " not null");
    if (!field.description.empty()) {
      type = Value::Object{{"type", type}, {"description", field.description}};
    }
    fields.emplace_back(field.name, std::move(type));
  }
  return python_literal(fields);
}

std::string aliased(const NamedExpr& item) {
  return python_source(call("alias", {item.expr, item.name}));
}

std::string keys_source(const std::vector<NamedExpr>& keys) {
  Parts parts;
  for (const NamedExpr& key : keys) {
    if (key.name != default_name(key.expr)) {
      parts.push_back(aliased(key));
    } else {
      const bool is_name = key.expr.is(Expr::Kind::Column);
      parts.push_back(is_name ? python_literal(key.name) : python_source(key.expr));
    }
  }
  return "[" + join(parts, ", ") + "]";
}

bool fit_keywords(const std::vector<NamedExpr>& items, const std::vector<VerbParam>& params) {
  std::set<std::string_view> taken = {"self"};
  for (const VerbParam& param : params) taken.insert(param.name);
  return std::all_of(items.begin(), items.end(), [&](const NamedExpr& item) {
    return is_identifier(item.name) && taken.insert(item.name).second;
  });
}

std::string argument_source(const VerbParam& param, const Content& argument,
                            FunctionRef<std::string()> next_plan) {
  if (const auto* value = std::get_if<Value>(&argument)) {
    if (param.kind == Kind::Schema) return schema_source(Schema::from_value(*value));
    return python_literal(*value);
  }
  if (const auto* expression = std::get_if<Expr>(&argument)) return python_source(*expression);
  if (const auto* keys = std::get_if<std::vector<NamedExpr>>(&argument)) return keys_source(*keys);
  if (std::holds_alternative<Plan>(argument)) return next_plan();
  return python_literal(std::get<std::shared_ptr<const CustomStep>>(argument)->name);
}

std::string call_source(std::string_view callee, const std::vector<VerbParam>& params,
                        const std::vector<Content>& arguments,
                        FunctionRef<std::string()> next_plan) {
  Parts parts;
  // Expressions by position come after all other positional arguments, so those cannot be skipped.
  const bool ends_in_expressions = !params.empty() && params.back().kind == Kind::NamedExpressions;
  bool by_position = true;
  for (size_t i = 0; i < params.size(); ++i) {
    const VerbParam& param = params[i];
    if (param.kind == Kind::Rules) {
      for (const Value& written : std::get<Value>(arguments[i]).as_list()) {
        const Rule rule = read_rule(written);
        parts.push_back(call_source("ip.rules." + rule.type->name, rule.type->params,
                                    rule.arguments, next_plan));
      }
    } else if (param.kind == Kind::NamedExpressions) {
      const auto& items = std::get<std::vector<NamedExpr>>(arguments[i]);
      const bool as_keywords = fit_keywords(items, params);
      for (const NamedExpr& item : items) {
        parts.push_back(as_keywords ? item.name + "=" + python_source(item.expr) : aliased(item));
      }
    } else if (ends_in_expressions || !is_default(param, arguments[i])) {
      by_position =
          by_position && !param.keyword_only && (ends_in_expressions || !param.default_value);
      parts.push_back((by_position ? "" : param.name + "=") +
                      argument_source(param, arguments[i], next_plan));
    }
  }
  return format("{}({})", callee, join(parts, ", "));
}

// Text that merely looks like a use costs an import that is not needed, and nothing more.
std::string imports(const std::string& body) {
  const auto uses = [&](std::string_view text) { return body.find(text) != std::string::npos; };
  std::string standard = uses("datetime.") ? "import datetime\n" : "";
  if (uses("Decimal(\"")) standard += "from decimal import Decimal\n";
  Parts names;
  for (const std::string name : {"Pipeline", "Plan", "col", "lit", "param", "when"}) {
    if (uses(name + "(")) names.push_back(name);
  }
  return format("{}{}{}from isoplan import {}\n", standard, standard.empty() ? "" : "\n",
                uses("ip.") ? "import isoplan as ip\n" : "", join(names, ", "));
}

class PythonWriter {
 public:
  explicit PythonWriter(const Pipeline::Graph& graph)
      : graph_(graph), ends_statement_(graph.steps.size() + 1), variables_(graph.steps.size() + 1) {
    for (size_t i = 0; i < graph.steps.size(); ++i) {
      const auto& upstream = graph.upstream[i];
      const bool follows_on = upstream.front().step == static_cast<int>(i);
      if (!follows_on || i % kStepsInOneStatement == 0) ends_statement_[i] = true;
      for (size_t k = follows_on ? 1 : 0; k < upstream.size(); ++k) {
        ends_statement_[upstream[k].step] = true;
      }
    }
    for (const auto& [name, result] : graph.results) ends_statement_[result.step] = true;
  }

  std::string write(std::string_view variable) {
    std::string body;
    std::string chain;
    int statements = 0;
    for (size_t i = 0; i < graph_.steps.size(); ++i) {
      if (chain.empty()) chain = source(graph_.upstream[i].front());
      chain += step_source(i);
      if (!ends_statement_[i + 1]) continue;
      const bool is_result = graph_.is_single_plan && i + 1 == graph_.steps.size();
      variables_[i + 1] = is_result ? std::string(variable) : format("branch_{}", ++statements);
      body += format("{} = (\n    {}\n)\n", variables_[i + 1], std::exchange(chain, ""));
    }
    if (!graph_.is_single_plan) {
      body += format("{} = Pipeline({})\n", variable, outputs_source());
    } else if (graph_.steps.empty()) {
      body += format("{} = {}\n", variable, source({}));
    }
    return imports(body) + "\n" + body;
  }

 private:
  std::string source(const Upstream& upstream) const {
    if (upstream.step != 0) return variables_[upstream.step];
    const auto& [name, schema] = graph_.inputs[upstream.input];
    Parts parts;
    if (name != "data") parts.push_back(python_literal(name));
    if (schema) parts.push_back("schema=" + schema_source(*schema));
    return format("Plan({})", join(parts, ", "));
  }

  std::string step_source(size_t index) const {
    const Step& step = graph_.steps[index];
    const auto& upstream = graph_.upstream[index];
    const int before = upstream.front().step;
    std::string text;
    if (step.section != (before == 0 ? std::nullopt : graph_.steps[before - 1].section)) {
      text += format("\n    .section({})", python_literal(step.section));
    }
    size_t plans = 0;
    text += "\n    ." + call_source(step.verb->name, step.verb->params, step.arguments,
                                    [&] { return source(upstream[++plans]); });
    if (step.reason) text += format(".because({})", python_literal(*step.reason));
    return text;
  }

  std::string outputs_source() const {
    const bool as_keywords =
        std::all_of(graph_.results.begin(), graph_.results.end(),
                    [](const auto& r) { return is_identifier(r.first) && r.first != "self"; });
    Parts parts;
    for (const auto& [name, result] : graph_.results) {
      parts.push_back((as_keywords ? name + "=" : python_literal(name) + ": ") + source(result));
    }
    return as_keywords ? join(parts, ", ") : "**{" + join(parts, ", ") + "}";
  }

  const Pipeline::Graph& graph_;
  std::vector<bool> ends_statement_;  // By step number, as are the variables.
  Parts variables_;
};

}  // namespace

std::string Pipeline::to_python(std::string_view variable) const {
  if (!is_identifier(variable)) {
    throw plan_error({.code = "invalid_argument",
                      .message = format("`{}` cannot be the name of a Python variable", variable),
                      .suggestion = "use ASCII letters, digits and underscores"});
  }
  return PythonWriter(*graph_).write(variable);
}

}  // namespace isoplan
