#include "isoplan/conformance/corpus.h"

#include <filesystem>
#include <set>

#include "isoplan/conformance/tables.h"
#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"
#include "isoplan/plan/verb.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"

namespace isoplan::conformance {
namespace {

std::map<std::string, TablePtr> tables_by_name(const Value& tables) {
  std::map<std::string, TablePtr> result;
  for (const auto& [name, columns] : tables.as_object()) result[name] = table_from_columns(columns);
  return result;
}

struct Usage {
  std::set<const Verb*> verbs;
  std::set<const Function*> functions;

  void add(const Expr& expr) {
    expr.contains([this](const Expr& part) {
      if (part.is(Expr::Kind::Call)) functions.insert(&part.function());
      return false;
    });
  }

  void add(const Argument::Content& argument) {
    if (const auto* one = std::get_if<Expr>(&argument)) {
      add(*one);
    } else if (const auto* several = std::get_if<std::vector<Expr>>(&argument)) {
      for (const Expr& expr : *several) add(expr);
    } else if (const auto* named = std::get_if<std::vector<NamedExpr>>(&argument)) {
      for (const NamedExpr& column : *named) add(column.expr);
    }
  }

  // Composites show in the plan as written; the primitives that they expand to, in the IR.
  void add(const Case& test) {
    const Pipeline pipeline = test.pipeline();
    for (const Step& step : pipeline.steps()) {
      verbs.insert(step.verb);
      for (const Argument::Content& argument : step.arguments) add(argument);
    }
    LowerOptions options{.params = test.options().params};
    for (const auto& [name, table] : test.inputs()) options.inputs[name] = schema_of(table);
    std::vector<ir::NodePtr> roots = lower(pipeline, options).outputs;
    std::erase(roots, nullptr);
    for (const ir::NodePtr& node : ir::inputs_first(roots)) {
      ir::for_each_expr(node->op, [this](const Expr& expr) { add(expr); });
    }
  }
};

template <class Entry>
void list_gaps(std::string_view noun, const Registry<Entry>& registry,
               const std::set<const Entry*>& used, std::vector<std::string>& gaps) {
  for (const Entry* entry : registry.all()) {
    if (!used.contains(entry)) gaps.push_back(format("{} {} has no case", noun, entry->name));
    if (entry->doc.empty()) gaps.push_back(format("{} {} has no doc", noun, entry->name));
  }
}

}  // namespace

Pipeline Case::pipeline() const {
  if (const Value* text = content.find("expr")) {
    return Plan().then("derive", {{kResultColumn, expr(text->as_string())}});
  }
  if (const Value* plan = content.find("plan")) return Pipeline::from_json(to_json(*plan));
  return Pipeline::from_value(new_document("plan").set("steps", content.at("steps")));
}

std::map<std::string, TablePtr> Case::inputs() const {
  if (const Value* several = content.find("inputs")) return tables_by_name(*several);
  return {{"data", table_from_columns(content.at("input"))}};
}

std::map<std::string, TablePtr> Case::expected_outputs() const {
  if (const Value* several = content.find("outputs")) return tables_by_name(*several);
  if (!content.find("expr")) {
    return {{Pipeline::kSoleOutput, table_from_columns(content.at("output"))}};
  }
  const std::string heading = format("{}: {}", kResultColumn, content.at("type").as_string());
  return {
      {Pipeline::kSoleOutput, table_from_columns(Value::Object{{heading, content.at("values")}})}};
}

RunOptions Case::options() const {
  const Value* as_of = content.find("as_of");
  const Value* seed = content.find("seed");
  RunOptions options{.as_of = to_as_of(as_of ? *as_of : "2026-01-01"),
                     .seed = seed ? seed->as_int() : 0};
  if (const Value* params = content.find("params")) options.params = params->as_object();
  const Value* definitions = content.find("custom_steps");
  for (const Value& each : definitions ? definitions->as_list() : Value::List()) {
    const Pipeline portable =
        Pipeline::from_value(new_document("plan").set("steps", each.at("steps")));
    options.custom_steps.push_back(std::make_shared<CustomStep>(
        CustomStep{each.at("name").as_string(), Schema::from_value(each.at("output")),
                   portable.outputs()[0].plan}));
  }
  return options;
}

std::vector<Case> load_cases(const std::string& path) {
  std::vector<Case> cases;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    std::set<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(path, ignored)) {
      if (entry.path().extension() == ".json") files.insert(entry.path());
    }
    for (const std::string& file : files) {
      for (Case& test : load_cases(file)) cases.push_back(std::move(test));
    }
    return cases;
  }
  try {
    const Value document = parse_json(read_text_file(path));
    for (const Value& content : document.as_list()) {
      cases.push_back({path, content.at("name").as_string(), content});
    }
  } catch (const Error& error) {
    throw error.within({.position = path});
  }
  return cases;
}

std::vector<std::string> find_gaps(std::span<const Case> cases) {
  Usage used;
  for (const Case& test : cases) {
    if (test.content.find("error")) continue;  // A refusal does not show that something works.
    try {
      used.add(test);
    } catch (const Error&) {
      continue;  // check_case reports it.
    }
  }
  std::vector<std::string> gaps;
  list_gaps("verb", verbs(), used.verbs, gaps);
  list_gaps("function", functions(), used.functions, gaps);
  return gaps;
}

}  // namespace isoplan::conformance
