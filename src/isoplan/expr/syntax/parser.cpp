#include "isoplan/expr/syntax/parser.h"

#include <algorithm>
#include <unordered_set>

#include "isoplan/expr/node.h"
#include "isoplan/expr/syntax/literals.h"
#include "isoplan/types/format.h"
#include "isoplan/types/limits.h"
#include "isoplan/types/suggest.h"
#include "isoplan/types/valid_utf8.h"

namespace isoplan {

Expr expr(std::string_view text) {
  if (!is_valid_utf8(text)) {
    const std::string valid = as_valid_utf8(text);
    const size_t start = std::ranges::mismatch(text, valid).in1 - text.begin();
    throw invalid_text_error().within({.position = format("byte {} of the expression", start + 1)});
  }
  return syntax::Parser(text).whole();
}

namespace syntax {
namespace {

using Kind = Token::Kind;

// Counts a level of nesting while it is open.
class Nesting {
 public:
  Nesting(size_t& depth, size_t limit, Error (*refusal)()) : depth_(depth) {
    if (++depth_ > limit) throw refusal();
  }
  ~Nesting() { --depth_; }

 private:
  size_t& depth_;
};

bool is_literal(const Expr& expr) { return expr.is(Expr::Kind::Literal); }

// In -2 ** 2 the minus applies to the power, so it is not part of the number.
bool negative_number_is_next(const Scanner& in) {
  if (!in.is(Kind::Number)) return false;
  const Scanner after = in.after_one();
  return !after.is("**") && !after.is("::");
}

}  // namespace

Expr Parser::whole() {
  try {
    Expr result = expression();
    if (!in_.is(Kind::End)) in_.expected("an operator or the end");
    return result;
  } catch (const Error& error) {
    throw error.within({.position = in_.position(in_.peek().start)});
  }
}

Expr Parser::expression(Level loosest) {
  // A level of the tree may take one level here for its operator, and one for its parentheses.
  const Nesting nesting(depth_, 2 * limits::kExpressionDepth + limits::kJsonDepth, too_deep_error);
  Expr left = prefixed(loosest);
  while (std::optional<Expr> longer = infix(left, loosest)) left = std::move(*longer);
  return left;
}

Expr Parser::prefixed(Level loosest) {
  if (loosest <= Level::Not && in_.take("NOT")) return !expression(Level::Not);
  if (in_.take("+")) return expression(Level::Negation);
  if (!in_.take("-")) return postfixed();
  if (!negative_number_is_next(in_)) return -expression(Level::Negation);
  if (++leaves_ > limits::kExpressionNodes) throw too_large_error();
  return take_number(in_, true);
}

std::optional<Expr> Parser::infix(const Expr& left, Level loosest) {
  if (loosest <= Level::Or && in_.is("OR")) return chain(left, "OR", "or", Level::Or);
  if (loosest <= Level::And && in_.is("AND")) return chain(left, "AND", "and", Level::And);
  if (loosest <= Level::Concat && in_.is("||"))
    return chain(left, "||", "concat_str", Level::Concat);
  for (const Operator& op : kOperators) {
    if (op.level < loosest || !in_.take(op.symbol)) continue;
    if (const auto months = op.level == Level::Sum ? take_months(in_) : std::nullopt) {
      return call("dt.offset_by", {left, format("{}mo", op.symbol == "+" ? *months : -*months)});
    }
    const Expr right = expression(op.level == Level::Power ? Level::Negation : tighter(op.level));
    const auto compares = [&](const Operator& next) {
      return next.level == Level::Comparison && in_.is(next.symbol);
    };
    if (op.level == Level::Comparison &&
        std::any_of(std::begin(kOperators), std::end(kOperators), compares)) {
      in_.fail(in_.peek().start, "Comparisons cannot be chained", "use BETWEEN, or AND");
    }
    return call(op.function, {left, right});
  }
  return loosest <= Level::Comparison ? predicate(left) : std::nullopt;
}

Expr Parser::chain(const Expr& first, std::string_view separator, const char* function,
                   Level level) {
  std::vector<Expr> parts{first};
  while (in_.take(separator)) parts.push_back(expression(tighter(level)));
  return call(function, std::move(parts));
}

std::optional<Expr> Parser::predicate(const Expr& left) {
  if (in_.take("IS")) return is_test(left);
  if (in_.take("<=>")) return call("eq_missing", {left, expression(Level::Concat)});
  if (in_.take("~")) return call("str.contains", {left, expression(Level::Concat)});
  if (in_.take("!~")) return !call("str.contains", {left, expression(Level::Concat)});
  const bool negative = in_.take("NOT");
  const auto signed_test = [&](const Expr& test) { return negative ? !test : test; };
  if (in_.take("IN")) return signed_test(in_list(left));
  if (in_.is("LIKE") || in_.is("ILIKE")) return signed_test(like(left));
  if (in_.take("BETWEEN")) {
    const Expr lower = expression(Level::Concat);
    in_.expect("AND");
    return signed_test(call("is_between", {left, lower, expression(Level::Concat)}));
  }
  if (negative) in_.expected("IN, BETWEEN or LIKE", "to test for a value, write IS NOT NULL");
  return std::nullopt;
}

Expr Parser::is_test(const Expr& left) {
  const bool negative = in_.take("NOT");
  if (in_.take("NULL")) return call(negative ? "is_not_null" : "is_null", {left});
  if (in_.is("TRUE") || in_.is("FALSE")) {
    return call(negative ? "ne_missing" : "eq_missing", {left, *take_scalar(in_)});
  }
  if (!in_.take("DISTINCT")) in_.expected("NULL, TRUE, FALSE or DISTINCT FROM", "compare with =");
  in_.expect("FROM");
  return call(negative ? "eq_missing" : "ne_missing", {left, expression(Level::Concat)});
}

Expr Parser::in_list(const Expr& left) {
  const Expr items = in_.take("(") ? list(")") : expression(Level::Postfix);
  if (is_literal(items) || items.is(Expr::Kind::Param)) return call("is_in", {left, items});
  if (!items.is_call("make_list")) return call("list.contains", {items, left});
  std::vector<Expr> tests;
  for (const Expr& item : items.args()) {
    const bool is_null = is_literal(item) && item.value().is_null();
    tests.push_back(is_null ? item : left == item);
  }
  return any_of(std::move(tests));
}

Expr Parser::like(const Expr& left) {
  const bool ignore_case = in_.is("ILIKE");
  in_.take();
  const Expr pattern = expression(Level::Concat);
  const Expr escape = in_.take("ESCAPE") ? expression(Level::Concat) : Expr();
  return call("str.like", {left, pattern}, {{"escape", escape}, {"ignore_case", ignore_case}});
}

Expr Parser::postfixed() {
  Expr result = primary();
  for (;;) {
    if (in_.take(".")) {
      result = call("struct.field", {result, name("the name of a member")});
    } else if (in_.take("[")) {
      result = call("element_at", {result, expression()});
      in_.expect("]");
    } else if (in_.take("::")) {
      result = cast(result, take_type(in_));
    } else if (in_.take("OVER")) {
      result = window(result);
    } else {
      return result;
    }
  }
}

Expr Parser::primary() {
  if (in_.take("(")) {
    Expr inner = expression();
    in_.expect(")");
    return inner;
  }
  if (++leaves_ > limits::kExpressionNodes) throw too_large_error();
  if (std::optional<Value> scalar = take_scalar(in_)) return std::move(*scalar);
  if (in_.is("ARRAY") && in_.after_one().is("[")) in_.take();
  if (in_.is("[") || in_.is("{")) {
    const Nesting nesting(brackets_, limits::kJsonDepth, value_too_deep_error);
    return in_.take().text == "[" ? list("]") : structure();
  }
  if (in_.take(":")) return parameter();
  if (in_.take("CASE")) return case_expression();
  if (call_is_next()) return function_call();
  if (in_.is("CURRENT_DATE") || in_.is("CURRENT_TIMESTAMP")) {
    return call(ascii_lower(in_.take().text), {});
  }
  if (in_.is(Kind::Word) && is_reserved(in_.peek().text)) {
    in_.expected("a value", "put the name of such a column in \"double quotes\"");
  }
  return col(name("a value"));
}

Expr Parser::case_expression() {
  std::optional<Expr> subject;
  if (!in_.is("WHEN")) subject = expression();
  std::vector<std::pair<Expr, Expr>> branches;
  in_.expect("WHEN");
  do {
    const Expr test = expression();
    in_.expect("THEN");
    branches.emplace_back(subject ? *subject == test : test, expression());
  } while (in_.take("WHEN"));
  const Expr otherwise = in_.take("ELSE") ? expression() : Expr();
  in_.expect("END");
  return when(branches, otherwise);
}

Expr Parser::parameter() {
  ParamSpec spec{.name = name("the name of a parameter")};
  if (!in_.take("(")) return param(std::move(spec));
  const std::vector<std::string> known = {"default", "type",    "secret",
                                          "choices", "minimum", "maximum"};
  std::unordered_set<std::string> seen;
  do {
    const size_t start = in_.peek().start;
    const std::string key = name("a property of the parameter");
    if (std::count(known.begin(), known.end(), key) == 0 || !seen.insert(key).second) {
      in_.fail(start, format("`{}` is not a property of a parameter, or is given twice", key),
               suggest(key, known));
    }
    in_.expect("=>");
    if (key == "type") spec.type = take_type(in_);
    if (key == "default") spec.default_value = constant();
    if (key == "secret") spec.secret = constant().as_bool();
    if (key == "choices") spec.choices = constant().as_list();
    if (key == "minimum") spec.minimum = constant();
    if (key == "maximum") spec.maximum = constant();
  } while (in_.take(","));
  in_.expect(")");
  return param(std::move(spec));
}

Expr Parser::structure() {
  Value::Object constants;
  std::vector<NamedExpr> members;
  std::unordered_set<std::string> seen;
  while (!in_.take("}")) {
    if (!members.empty()) in_.expect(",");
    const size_t start = in_.peek().start;
    std::string key = in_.is(Kind::Text) ? in_.take_content() : name("the name of a member");
    if (!seen.insert(key).second) in_.fail(start, "A member is given twice", "remove one of them");
    in_.expect(":");
    const Expr member = expression();
    if (is_literal(member)) {
      constants.emplace_back(key, member.value());
      --leaves_;
    }
    members.push_back({std::move(key), member});
  }
  if (constants.size() == members.size()) return Value(std::move(constants));
  return call("struct", {}, std::move(members));
}

Expr Parser::list(std::string_view closer) {
  Value::List constants;
  std::vector<Expr> items;
  while (!in_.take(closer)) {
    if (constants.size() + items.size() > 0 && !in_.take(",")) {
      in_.expected(format("`,` or `{}`", closer));
    }
    Expr item = expression();
    if (items.empty() && is_literal(item)) {
      constants.push_back(item.value());
      --leaves_;  // However long, a list of literals is one node.
    } else {
      items.push_back(std::move(item));
    }
  }
  if (items.empty()) return Value(std::move(constants));
  if (constants.size() > limits::kExpressionNodes) throw too_large_error();
  items.insert(items.begin(), constants.begin(), constants.end());
  return call("make_list", std::move(items));
}

std::string Parser::name(std::string_view what) {
  if (!in_.is(Kind::Word) && !in_.is(Kind::QuotedName)) in_.expected(what);
  return in_.take_content();
}

Value Parser::constant() {
  const size_t start = in_.peek().start;
  const Expr value = expression(Level::Negation);
  if (!is_literal(value)) in_.fail(start, "Expected a literal", "write a value, such as 7 or 'a'");
  --leaves_;
  return value.value();
}

}  // namespace syntax
}  // namespace isoplan
