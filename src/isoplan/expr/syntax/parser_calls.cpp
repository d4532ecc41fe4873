#include <algorithm>

#include "isoplan/expr/function.h"
#include "isoplan/expr/syntax/literals.h"
#include "isoplan/expr/syntax/parser.h"
#include "isoplan/types/format.h"

namespace isoplan::syntax {
namespace {

using Kind = Token::Kind;

std::string suggest_function(const std::string& name, const std::vector<std::string>& names) {
  for (const std::string& own : names) {
    if (own.ends_with("." + name)) return format("did you mean `{}`?", own);
  }
  const std::string nearest = suggest(name, names);
  return nearest.ends_with('?') ? nearest : "see the manual's list of functions";
}

// A function's SQL names come before the registered name of any other.
const Function& function_named(const std::string& name) {
  const std::vector<const Function*> all = functions().all();
  for (const Function* function : all) {
    if (std::find(function->sql.begin(), function->sql.end(), name) != function->sql.end()) {
      return *function;
    }
  }
  if (const Function* function = functions().find(name)) return *function;
  std::vector<std::string> names;
  for (const Function* function : all) {
    names.insert(names.end(), function->sql.begin(), function->sql.end());
    names.push_back(function->name);
  }
  const std::string family = name.substr(0, name.find('.') + 1);
  const bool is_foreign = std::none_of(
      names.begin(), names.end(), [&](const std::string& own) { return own.starts_with(family); });
  throw plan_error({.code = "unknown_function",
                    .message = format("Unknown function `{}`", name),
                    .suggestion = (is_foreign ? "activate the plugin that provides it, or " : "") +
                                  suggest_function(name, names)});
}

}  // namespace

bool Parser::call_is_next() const {
  if (!in_.is(Kind::Word)) return false;
  Scanner ahead = in_.after_one();
  if (ahead.take(".")) return ahead.take().kind == Kind::Word && ahead.is("(");
  return ahead.is("(") &&
         (!is_reserved(in_.peek().text) || in_.is("CURRENT_DATE") || in_.is("CURRENT_TIMESTAMP"));
}

Expr Parser::function_call() {
  const size_t start = in_.peek().start;
  std::string spelled = ascii_lower(in_.take().text);
  if (in_.take(".")) spelled += "." + ascii_lower(in_.take().text);
  in_.expect("(");
  try {
    std::optional<Expr> result = sql_call(spelled);
    if (!result) result = finish_call(function_named(spelled).name);
    return in_.is("FILTER") ? filtered(*result) : *result;
  } catch (const Error& error) {
    if (!error.first().position.empty()) throw;
    throw error.within({.position = in_.position(start)});
  }
}

// The calls that SQL writes with words between their arguments.
std::optional<Expr> Parser::sql_call(const std::string& name) {
  if (name == "cast" || name == "try_cast") return cast_call(name == "cast");
  if (name == "trim") return trim_call();
  if (name == "count" && in_.take("DISTINCT")) return finish_call("n_unique");
  if (name == "count" && in_.take("*")) return finish_call("len");
  if (name == "extract") {
    const std::string part = this->name("a part of a date, such as YEAR");
    in_.expect("FROM");
    return finish_call("date_part", {ascii_lower(part), expression()});
  }
  if (name == "date" && !in_.after_one().is("=>")) {
    const Expr first = expression();
    return in_.take(")") ? cast(first, TypeId::Date) : finish_call(name, {first});
  }
  if (name == "position") {
    const Expr sought = expression(Level::Concat);
    in_.expect("IN");
    return finish_call("strpos", {expression(), sought});
  }
  if (name == "substring") {
    std::vector<Expr> args{expression()};
    if (in_.take("FROM")) args.push_back(expression());
    if (args.size() == 2 && in_.take("FOR")) args.push_back(expression());
    return finish_call("substr", std::move(args));
  }
  return std::nullopt;
}

Expr Parser::cast_call(bool strict) {
  const Expr value = expression();
  if (strict && in_.is(",")) return finish_call("cast", {value});
  in_.expect("AS");
  const Type type = take_type(in_);
  in_.expect(")");
  return cast(value, type, strict);
}

Expr Parser::trim_call() {
  std::string function = "str.strip_chars";
  const Scanner next = in_.after_one();
  if (next.is("FROM") || next.is(Kind::Text)) {
    if (in_.take("LEADING")) {
      function += "_start";
    } else if (in_.take("TRAILING")) {
      function += "_end";
    } else {
      in_.take("BOTH");
    }
  }
  const Expr first = in_.is("FROM") ? Expr() : expression();
  if (in_.take("FROM")) return finish_call(function, {expression(), first});
  return finish_call(function, {first});
}

Expr Parser::finish_call(std::string_view function, std::vector<Expr> args) {
  std::vector<NamedExpr> keywords;
  while (!in_.take(")")) {
    if (args.size() + keywords.size() > 0 && !in_.take(",")) in_.expected("`,` or `)`");
    if ((in_.is(Kind::Word) || in_.is(Kind::QuotedName)) && in_.after_one().is("=>")) {
      std::string keyword = in_.take_content();
      in_.take();
      keywords.push_back({std::move(keyword), expression()});
    } else if (keywords.empty()) {
      args.push_back(expression());
    } else {
      in_.expected("`name =>`", "put named arguments last");
    }
  }
  return call(function, std::move(args), std::move(keywords));
}

// Aggregates skip nulls, so leaving a row out is making its value null.
Expr Parser::filtered(const Expr& aggregate) {
  const size_t start = in_.take().start;
  in_.expect("(");
  in_.expect("WHERE");
  const Expr condition = expression();
  in_.expect(")");
  if (aggregate.is_call("len")) return call("count", {when({{condition, true}})});
  const Function& function = aggregate.function();
  if (function.kind != Function::Kind::Aggregate || function.ordered ||
      aggregate.is_call("null_count")) {
    in_.fail(start, format("FILTER cannot follow `{}`", function.name), "use CASE in its operand");
  }
  std::vector<Expr> args(aggregate.args().begin(), aggregate.args().end());
  args[0] = when({{condition, args[0]}});
  return aggregate.with_args(std::move(args));
}

Expr Parser::window(const Expr& body) {
  WindowSpec spec;
  in_.expect("(");
  if (in_.take("PARTITION")) {
    in_.expect("BY");
    do spec.partition_by.push_back(expression());
    while (in_.take(","));
  }
  if (in_.take("ORDER")) {
    in_.expect("BY");
    do spec.order_by.push_back(sort_key());
    while (in_.take(","));
  }
  spec.frame =
      in_.is("ROWS") || in_.is("RANGE") ? frame() : implied_frame(body, !spec.order_by.empty());
  in_.expect(")");
  return over(body, std::move(spec));
}

SortKey Parser::sort_key() {
  SortKey key{expression()};
  key.order.descending = !in_.take("ASC") && in_.take("DESC");
  if (in_.take("NULLS")) {
    key.order.nulls_last = !in_.take("FIRST");
    if (key.order.nulls_last) in_.expect("LAST");
  }
  return key;
}

WindowFrame Parser::frame() {
  WindowFrame result{in_.is("ROWS") ? WindowFrame::Unit::Rows : WindowFrame::Unit::Range};
  in_.take();
  const bool has_end = in_.take("BETWEEN");
  result.start = frame_bound("PRECEDING");
  if (has_end) in_.expect("AND");
  result.end = has_end ? frame_bound("FOLLOWING") : 0;
  return result;
}

Value Parser::frame_bound(std::string_view unbounded_side) {
  if (in_.take("UNBOUNDED")) {
    in_.expect(unbounded_side);
    return {};
  }
  if (in_.take("CURRENT")) {
    in_.expect("ROW");
    return 0;
  }
  const size_t start = in_.peek().start;
  Value distance = constant();
  const bool earlier = in_.take("PRECEDING");
  if (!earlier && !in_.take("FOLLOWING")) in_.expected("PRECEDING or FOLLOWING");
  if (earlier) distance = negated(distance);
  if (distance.is_null()) {
    in_.fail(start, "The bound of a frame is not a distance", "give a number or an INTERVAL");
  }
  return distance;
}

}  // namespace isoplan::syntax
