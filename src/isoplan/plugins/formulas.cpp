#include "isoplan/plugins/formulas.h"

#include <algorithm>
#include <map>

#include "isoplan/expr/bind.h"
#include "isoplan/ir/staging.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Operands = std::map<std::string, Expr>;

void require(bool holds, const std::string& name, std::string_view fault, const char* suggestion) {
  if (holds) return;
  throw plan_error(
      {.code = "bad_plugin", .message = format("`{}` {}", name, fault), .suggestion = suggestion});
}

// Whatever else a formula read would be missing from the plan's parameters and lineage.
void require_closed(const std::string& name, const Expr& formula,
                    const std::vector<std::string>& operands) {
  for (const std::string& column : formula.columns()) {
    require(std::ranges::count(operands, column) == 1, name,
            format("reads `{}`, which is not one of its operands", column),
            "pass each column in as an operand, and text as lit(...)");
  }
  require(!formula.contains([](const Expr& part) { return part.is(Expr::Kind::Param); }), name,
          "reads a run's parameter", "pass the parameter in as an operand");
}

Expr filled(const Expr& formula, const Operands& operands) {
  return formula.substitute([&](const Expr& part) {
    return part.is(Expr::Kind::Column) ? std::optional(operands.at(part.name())) : std::nullopt;
  });
}

bool matches(const Expr& pattern, const Expr& found, Operands& operands) {
  if (pattern.type() != found.type()) return false;
  if (pattern.is(Expr::Kind::Column)) {
    // One that can fail stays put, since the replacement might compute it for more rows.
    return operands.emplace(pattern.name(), found).first->second.same_as(found) &&
           !may_raise(found);
  }
  if (!pattern.is(Expr::Kind::Call)) return pattern.same_as(found);
  return found.is_call(pattern.function().name) &&
         std::ranges::equal(pattern.args(), found.args(), [&](const Expr& part, const Expr& other) {
           return matches(part, other, operands);
         });
}

}  // namespace

Function formula_function(std::string name, std::vector<FunctionParam> operands, Expr body,
                          std::string doc) {
  std::vector<std::string> names;
  for (const FunctionParam& param : operands) {
    require(param.role != FunctionParam::Role::Variadic, name, "takes any number of operands",
            "name each one");
    names.push_back(param.name);
  }
  require_closed(name, body, names);
  const bool aggregates = body.contains([](const Expr& part) {
    return part.is(Expr::Kind::Call) && part.function().kind == Function::Kind::Aggregate;
  });
  return {.name = std::move(name),
          .doc = std::move(doc),
          .params = std::move(operands),
          .expand =
              [names, body](const Call& call) {
                Operands given;
                for (size_t i = 0; i < names.size(); ++i) given.emplace(names[i], call.args()[i]);
                return filled(body, given);
              },
          // The text form then gives it SQL's frame under ORDER BY, and refuses it a FILTER.
          .kind = aggregates ? Function::Kind::Aggregate : Function::Kind::Scalar,
          .ordered = aggregates};
}

ir::OptimizerRule formula_rule(std::string name, const Schema& variables, const Expr& pattern,
                               const Expr& replacement) {
  require_closed(name, pattern, variables.names());
  std::vector<Field> fields = variables.fields();
  for (Field& field : fields) field.nullable = true;
  const Schema any_rows(std::move(fields));
  const Environment environment;
  const Expr from = isoplan::bind(pattern, any_rows, environment);
  require_closed(name, replacement, from.columns());
  const Expr to = isoplan::bind(replacement, any_rows, environment);

  const auto spans_rows = [](const Expr& part) { return ir::spans_rows(part); };
  require(from.is(Expr::Kind::Call) && !from.contains(spans_rows) && !to.contains(spans_rows) &&
              !environment.as_of.was_read() && !environment.seed.was_read(),
          name, "is not about a function of one row's values",
          "leave out aggregates, windows, the clock and random numbers");
  require(from.type() == to.type(), name,
          format("turns {} into {}", from.type().to_string(), to.type().to_string()),
          "cast the replacement to the pattern's type");
  require(may_raise(from) || !may_raise(to), name, "can fail where its pattern cannot",
          "use functions that cannot fail, or strict=false");

  const auto rewrite = [from, to](const Expr& call) {
    Operands operands;
    if (!matches(from, call, operands)) return call;
    const Expr result = filled(to, operands);
    return result.nullable() && !call.nullable() ? call : result;
  };
  return {std::move(name), [rewrite](const ir::rules::Roots& roots, ir::rules::Context& context) {
            return ir::rules::rewrite_calls(roots, context, rewrite);
          }};
}

}  // namespace isoplan
