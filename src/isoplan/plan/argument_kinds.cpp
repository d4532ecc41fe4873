#include <algorithm>
#include <unordered_set>

#include "isoplan/expr/function.h"
#include "isoplan/plan/arguments.h"
#include "isoplan/plan/custom_step.h"
#include "isoplan/plan/rules.h"
#include "isoplan/plan/transformplan.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"

namespace isoplan {
namespace {

using Content = Argument::Content;
using Kind = VerbParam::Kind;

std::string_view expected(Kind kind) {
  // In the order of VerbParam::Kind.
  constexpr std::string_view kDescriptions[] = {
      "a column name",
      "a column name or a list of them",
      "a column name or a list of them",
      "a column name, an expression or a list of them",
      "a column name",
      "a name",
      "a name or a list of names",
      "true or false",
      "true, false or a list of them",
      "a whole number",
      "a number",
      "text",
      "a plain value",
      "a list",
      "a mapping or a list of pairs",
      "the name of a type",
      "a schema",
      "an expression",
      "expressions with names",
      "rules",
      "a plan or the name of an input",
      "a custom step or its name",
  };
  static_assert(std::size(kDescriptions) == static_cast<size_t>(Kind::Custom) + 1);
  return kDescriptions[static_cast<size_t>(kind)];
}

std::string_view found(const Content& content) {
  constexpr std::string_view kDescriptions[] = {
      "", "an expression", "expressions", "expressions", "a plan", "a custom step"};
  const auto* value = std::get_if<Value>(&content);
  return value ? value->kind_name() : kDescriptions[content.index()];
}

[[noreturn]] void refuse(const VerbParam& param, std::string_view given,
                         std::string suggestion = "") {
  if (suggestion.empty()) suggestion = format("give {}", expected(param.kind));
  throw plan_error(
      {.code = "invalid_argument",
       .message = format("`{}` must be {}, not {}", param.name, expected(param.kind), given),
       .suggestion = std::move(suggestion)});
}

Value check_name(const VerbParam& param, const Value& value) {
  if (!value.is<std::string>()) refuse(param, value.kind_name());
  const auto& choices = param.choices;
  if (!choices.empty() && !std::count(choices.begin(), choices.end(), value.as_string())) {
    throw plan_error({.code = "invalid_argument",
                      .message = format("`{}` cannot be `{}`", param.name, value.as_string()),
                      .suggestion = suggest(value.as_string(), choices)});
  }
  return value;
}

template <class Item>
Value check_list_of(const VerbParam& param, const Value& value) {
  if (value.is<Item>()) return Value::List{value};
  if (!value.is<Value::List>()) refuse(param, value.kind_name());
  for (const Value& item : value.as_list()) {
    if (!item.is<Item>()) refuse(param, format("a list with {}", item.kind_name()));
  }
  return value;
}

// How a file writes a parameter in the place of a plain value: {"expr": ":minimum"}.
bool is_wrapped_param(const Value& value) {
  const auto* members = value.get_if<Value::Object>();
  if (!members || members->size() != 1 || members->front().first != "expr") return false;
  const auto* text = members->front().second.get_if<std::string>();
  return text && text->starts_with(':');
}

// An object wherever one would say the same, since that is the easier form to read.
Value check_mapping(const VerbParam& param, const Value& value) {
  Value::List pairs;
  if (const auto* members = value.get_if<Value::Object>()) {
    for (const auto& [key, item] : *members) pairs.emplace_back(Value::List{key, item});
  } else if (value.is<Value::List>()) {
    pairs = value.as_list();
  } else {
    refuse(param, value.kind_name());
  }
  Value::Object members;
  std::unordered_set<std::string_view> keys;
  for (const Value& entry : pairs) {
    const auto* pair = entry.get_if<Value::List>();
    if (!pair || pair->size() != 2) refuse(param, "a list of other things");
    const auto* key = pair->front().get_if<std::string>();
    if (key && keys.insert(*key).second) members.emplace_back(*key, pair->back());
  }
  if (members.size() < pairs.size() || is_wrapped_param(members)) return pairs;
  return members;
}

Value check_plain(const VerbParam& param, const Value& value) {
  if (value.is_null() && param.default_value && param.default_value->is_null()) return value;
  bool fits = true;
  switch (param.kind) {
    case Kind::EachColumn:
      return value.is<std::string>() ? value : check_list_of<std::string>(param, value);
    case Kind::Columns:
    case Kind::Names:
      return check_list_of<std::string>(param, value);
    case Kind::Booleans:
      return value.is<bool>() ? value : check_list_of<bool>(param, value);
    case Kind::Mapping:
      return check_mapping(param, value);
    case Kind::TypeName:
      return Type::parse(check_name(param, value).as_string()).to_string();
    case Kind::Schema:
      return Schema::from_value(value).to_value();
    case Kind::Boolean:
      fits = value.is<bool>();
      break;
    case Kind::Integer:
      fits = value.is<int64_t>();
      break;
    case Kind::Number:
      fits = value.is_number();
      break;
    case Kind::List:
      fits = value.is<Value::List>();
      break;
    case Kind::Literal:
      fits = !value.is<Value::Object>();
      break;
    default:
      return check_name(param, value);
  }
  if (!fits) refuse(param, value.kind_name());
  return value;
}

Value plain_part(const VerbParam& param, const Expr& item) {
  const bool names_columns = param.kind <= Kind::Names;
  if (item.is(Expr::Kind::Literal)) return item.value();
  if (item.is(Expr::Kind::Column) && names_columns) return item.name();
  if (item.is(Expr::Kind::Param)) {
    refuse(param, "a list with a parameter", "make the whole list one parameter");
  }
  refuse(param, "an expression", "compute it first, with `derive`");
}

Content check_plain_or_param(const VerbParam& param, Content content) {
  if (const auto* value = std::get_if<Value>(&content)) {
    if (param.kind == Kind::Schema || !is_wrapped_param(*value)) return check_plain(param, *value);
    content = expr(value->at("expr").as_string());
  }
  if (const auto* one = std::get_if<Expr>(&content)) {
    if (!one->is(Expr::Kind::Param)) return check_plain(param, plain_part(param, *one));
    if (param.kind == Kind::Schema) refuse(param, "a parameter");
    if (!param.secret) return content;
    ParamSpec spec = one->param();
    spec.secret = true;
    return isoplan::param(std::move(spec));
  }
  const auto* several = std::get_if<std::vector<Expr>>(&content);
  if (!several) refuse(param, found(content));
  Value::List items;
  for (const Expr& item : *several) items.push_back(plain_part(param, item));
  return check_plain(param, items);
}

Expr read_expression(const VerbParam& param, const Value& value) {
  if (value.is<std::string>()) return expr(value.as_string());
  if (!value.is<Value::Object>()) return lit(value);
  if (!value.find("type")) refuse(param, value.kind_name());
  return transformplan::filter_to_expr(value);
}

NamedExpr with_name(const VerbParam& param, const Expr& item) {
  if (item.is_call("alias") && item.args()[1].value().is<std::string>()) {
    return {item.args()[1].value().as_string(), item.args()[0]};
  }
  if (param.kind == Kind::NamedExpressions && item.is(Expr::Kind::Literal)) {
    refuse(param, "a value without a name", "give it by keyword, or with `alias`");
  }
  return {default_name(item), item};
}

NamedExpr read_named(const VerbParam& param, const Value& item) {
  if (item.is<std::string>()) {
    return with_name(param,
                     param.kind == Kind::Keys ? col(item.as_string()) : expr(item.as_string()));
  }
  if (!item.is<Value::Object>()) refuse(param, item.kind_name());
  require_known_keys(item, {"name", "expr"});
  Expr body = read_expression(param, item.at("expr"));
  const Value* name = item.find("name");
  return name ? NamedExpr{name->as_string(), std::move(body)} : with_name(param, body);
}

Content check_named(const VerbParam& param, Content content) {
  if (std::holds_alternative<std::vector<NamedExpr>>(content)) return content;
  std::vector<NamedExpr> named;
  if (const auto* one = std::get_if<Expr>(&content)) {
    if (one->is(Expr::Kind::Param) && param.kind == Kind::Keys) return content;
    named.push_back(with_name(param, *one));
  } else if (const auto* several = std::get_if<std::vector<Expr>>(&content)) {
    for (const Expr& item : *several) named.push_back(with_name(param, item));
  } else if (const auto* value = std::get_if<Value>(&content); !value) {
    refuse(param, found(content));
  } else if (value->is<Value::List>()) {
    for (const Value& item : value->as_list()) named.push_back(read_named(param, item));
  } else if (value->is<Value::Object>() && param.kind == Kind::NamedExpressions) {
    for (const auto& [name, text] : value->as_object()) {
      named.push_back({name, read_expression(param, text)});
    }
  } else if (is_wrapped_param(*value)) {
    return check_named(param, expr(value->at("expr").as_string()));
  } else if (!value->is_null() || !param.default_value) {
    named.push_back(read_named(param, *value));
  }
  return named;
}

Value check_rules(const VerbParam& param, const Content& content) {
  Value::List rules;
  if (const auto* condition = std::get_if<Expr>(&content)) {
    rules.push_back(make_rule("expression", {*condition}));
  } else if (const auto* value = std::get_if<Value>(&content); !value) {
    refuse(param, found(content));
  } else {
    for (const Value& rule : value->is<Value::List>() ? value->as_list() : Value::List{*value}) {
      if (rule.is<std::string>()) {
        rules.push_back(make_rule("expression", {expr(rule.as_string())}));
        continue;
      }
      if (!rule.is<Value::Object>())
        refuse(param, rule.kind_name(), "give a rule such as `not_null`, or a condition");
      rules.push_back(write_rule(read_rule(rule)));
    }
  }
  return rules;
}

}  // namespace

Content check_argument(const VerbParam& param, Content content) {
  const auto* value = std::get_if<Value>(&content);
  const bool is_text = value && value->is<std::string>();
  switch (param.kind) {
    case Kind::Keys:
    case Kind::NamedExpressions:
      return check_named(param, std::move(content));
    case Kind::Rules:
      return check_rules(param, content);
    case Kind::Expression:
      // A new column may be null, but such a filter would silently match no row.
      if (value && value->is_null() && param.name == "filter") refuse(param, value->kind_name());
      if (value) return read_expression(param, *value);
      if (std::holds_alternative<Expr>(content)) return content;
      break;
    case Kind::Plan:
      if (is_text) return Plan(value->as_string());
      if (std::holds_alternative<Plan>(content)) return content;
      break;
    case Kind::Custom:
      if (is_text) return content;
      if (const auto* step = std::get_if<std::shared_ptr<const CustomStep>>(&content)) {
        if (*step) return content;
      }
      break;
    default:
      return check_plain_or_param(param, std::move(content));
  }
  refuse(param, found(content));
}

std::string default_name(const Expr& expr) {
  if (expr.is(Expr::Kind::Column) || expr.is(Expr::Kind::Param)) return expr.name();
  if (expr.is(Expr::Kind::Window)) return default_name(expr.args().front());
  const std::vector<std::string> columns = expr.columns();
  if (!columns.empty()) return columns.front();
  return expr.is(Expr::Kind::Call) ? expr.function().name : "literal";
}

}  // namespace isoplan
