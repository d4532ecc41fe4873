#include "isoplan/plan/step_text.h"

#include <algorithm>

#include "isoplan/plan/verb.h"
#include "isoplan/types/display.h"
#include "isoplan/types/format.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

using Kind = VerbParam::Kind;

std::string items_text(const Value::List& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Value& item : items) parts.push_back(argument_text(item));
  return join(parts, ", ");
}

std::string rule_arguments(const Value::Object& arguments) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : arguments)
    parts.push_back((parts.empty() ? "" : name + "=") + argument_text(value));
  return join(parts, ", ");
}

// These are written as arguments of their own, with no list around them and no keyword.
bool is_spread(const VerbParam& param) {
  return param.kind == Kind::NamedExpressions || param.kind == Kind::Rules;
}

std::string declared_text(const VerbParam& param, const Value& value) {
  if (is_spread(param) && value.is<Value::List>()) return items_text(value.as_list());
  const Value* input = value.find("input");
  const Value* steps = value.find("steps");
  if (param.kind != Kind::Plan || !input || !steps) return argument_text(value);
  return format("{} after {} step{}", input->to_text(), steps->to_text(),
                *steps == Value(1) ? "" : "s");
}

}  // namespace

std::string argument_text(const Value& value) {
  if (const auto* items = value.get_if<Value::List>())
    return items->size() == 1 ? items_text(*items) : "[" + items_text(*items) + "]";
  const Value* name = value.find("name");
  if (const Value* expr = value.find("expr"))
    return (name ? name->to_text() + " = " : "") + expr->to_text();
  if (const Value* rule = value.find("rule")) {
    Value::Object rest = value.as_object();
    std::erase_if(rest, [](const auto& member) { return member.first == "rule"; });
    return format("{}({})", rule->to_text(), rule_arguments(rest));
  }
  // Quotes only where the text's ends, or its being text, would be lost without them.
  const auto* text = value.get_if<std::string>();
  const bool needs_quotes = text && (text->empty() || text->front() == ' ' || text->back() == ' ' ||
                                     *text == "," || parse_float64(*text));
  return needs_quotes ? quote(*text, '\'') : value.to_text();
}

std::string arguments_text(std::string_view verb, const Value& arguments, size_t longest_value) {
  if (!arguments.is<Value::Object>()) return "";
  // A protocol may also hold steps that were done outside isoplan.
  const Verb* declared = verbs().find(verb);
  const auto params = declared ? std::span(declared->params) : std::span<const VerbParam>();
  std::vector<std::string> parts;
  for (const auto& argument : arguments.as_object()) {
    const auto param = std::find_if(params.begin(), params.end(), [&](const VerbParam& other) {
      return other.name == argument.first;
    });
    const bool is_known = param != params.end();
    const bool is_unnamed = is_known && (param == params.begin() || is_spread(*param));
    const std::string text =
        is_known ? declared_text(*param, argument.second) : argument_text(argument.second);
    parts.push_back((is_unnamed ? "" : argument.first + "=") + shortened(text, longest_value));
  }
  return join(parts, ", ");
}

}  // namespace isoplan
