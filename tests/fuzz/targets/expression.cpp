// The input is the text form of an expression.
#include "isoplan/expr/bind.h"
#include "isoplan/expr/python_source.h"
#include "target.h"

namespace isoplan::fuzz {

void expression(std::string_view input) {
  const auto parsed = unless_refused([&] { return expr(input); });
  if (!parsed) return;
  const std::string printed = parsed->to_string();
  const Expr again = expr(printed);
  require(again.same_as(*parsed), "printed text reads back: " + printed);
  require(again.to_string() == printed, "one tree has one text: " + printed);
  require(Expr::from_json(parsed->to_json()).same_as(*parsed), "JSON reads back: " + printed);
  require(!python_source(*parsed).empty(), "each tree has Python source");

  const auto bound = unless_refused([&] { return isoplan::bind(*parsed, sample_schema(), {}); });
  if (!bound) return;
  require(bound->is_bound() && !bound->to_string().empty(), "a checked tree has a type and a text");
  require(Type::parse(bound->type().to_string()) == bound->type(), "its type reads back");
}

}  // namespace isoplan::fuzz
