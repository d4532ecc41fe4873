#include "isoplan/expr/bind.h"

#include <algorithm>
#include <unordered_set>

#include "isoplan/expr/faults.h"
#include "isoplan/expr/function.h"
#include "isoplan/expr/node.h"
#include "isoplan/expr/value_order.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Kind = Expr::Kind;
using OptionType = FunctionParam::OptionType;

// Each fault costs a search for a suggestion, and nobody reads more.
constexpr size_t kMostFaults = 100;

Expr bind_literal(const Value& value) {
  Type type = literal_type(value);
  if (!type.is_nested()) return Expr::bound_literal(value, std::move(type));
  std::optional<Value> uniform = value.as_type(type);
  if (!uniform) {
    throw plan_error({.code = "wrong_type",
                      .message = format("The items of a list do not all fit {}", type.to_string()),
                      .suggestion = "give all its items one type"});
  }
  return Expr::bound_literal(std::move(*uniform), std::move(type));
}

// Gives a null, or text that spells a date, the first type that the parameter takes.
Expr check_operand(const Function& function, const FunctionParam& param, const Expr& operand) {
  if (param.accepts.test(operand.type())) return operand;
  // An optional operand that was left out stays untyped, which is how its function can tell.
  if (operand.type().is(TypeId::Null) && param.default_value == Value()) return operand;
  static const Type kCandidates[] = {
      TypeId::Int64,    TypeId::String,     TypeId::Boolean,     TypeId::Date,
      TypeId::Datetime, TypeId::Duration,   TypeId::Time,        TypeId::Float64,
      TypeId::Binary,   Type::list(Type()), Type::structure({}), Type::map(TypeId::String, Type())};
  for (const Type& type : kCandidates) {
    if (!param.accepts.test(type)) continue;
    const bool spells_time = operand.is(Kind::Literal) && operand.type().is(TypeId::String) &&
                             type.is_temporal() && operand.value().as_type(type);
    if (operand.type().is(TypeId::Null) || spells_time) return bound_cast(operand, type);
  }
  throw wrong_type_error(function, operand, param.accepts.name);
}

bool is_pair(const Value& value) { return value.is<Value::List>() && value.as_list().size() == 2; }

// What the option should have been, or nothing if it is that.
const char* option_fault(OptionType type, const Value& value) {
  switch (type) {
    case OptionType::Any:
      return value.is_null() ? "a value" : nullptr;
    case OptionType::Boolean:
      return value.is<bool>() ? nullptr : "true or false";
    case OptionType::Integer:
      return value.is<int64_t>() ? nullptr : "an integer";
    case OptionType::Number:
      return value.is_number() ? nullptr : "a number";
    case OptionType::Text:
      return value.is<std::string>() ? nullptr : "text";
    case OptionType::TypeName:
      return value.is<std::string>() ? nullptr : "the name of a type";
    case OptionType::List:
      return value.is<Value::List>() ? nullptr : "a list";
    case OptionType::Mapping:
      break;
  }
  const auto* pairs = value.get_if<Value::List>();
  const bool mapping =
      pairs ? std::all_of(pairs->begin(), pairs->end(), is_pair) : value.is<Value::Object>();
  return mapping ? nullptr : "a mapping, or a list of [key, value] pairs";
}

Expr check_option(const Function& function, const FunctionParam& param, const Expr& option) {
  const auto refuse = [&](std::string_view expected, std::string suggestion) {
    throw plan_error(
        {.code = "bad_argument",
         .message = format("`{}` of `{}` must be {}", param.name, function.name, expected),
         .suggestion = std::move(suggestion)});
  };
  if (!option.is(Kind::Literal)) {
    refuse("the same for all rows", "give it as a literal or a parameter");
  }
  const Value& value = option.value();
  if (value.is_null() && param.default_value && param.default_value->is_null()) return option;
  if (const char* expected = option_fault(param.option_type, value)) {
    refuse(expected, format("it is {} here", value.kind_name()));
  }
  if (!param.choices.empty() &&
      std::count(param.choices.begin(), param.choices.end(), value.as_string()) == 0) {
    refuse("one of " + join(param.choices, ", "), suggest(value.as_string(), param.choices));
  }
  return option;
}

bool infer_nullable(const Call& call) {
  if (call.nullable()) return *call.nullable();
  const Function& function = call.function();
  if (function.nulls == Function::Nulls::Never) return false;
  if (function.nulls != Function::Nulls::Propagate || function.kind != Function::Kind::Scalar) {
    return true;
  }
  return (function.fallible && is_lenient(function, call.args())) ||
         std::any_of(call.operands().begin(), call.operands().end(),
                     [](const Expr& operand) { return operand.nullable(); });
}

void check_frame(const WindowShape& shape) {
  const auto refuse = [](std::string message, std::string suggestion) {
    throw plan_error(
        {.code = "bad_frame", .message = std::move(message), .suggestion = std::move(suggestion)});
  };
  const WindowFrame& frame = shape.frame;
  for (const Value* bound : {&frame.start, &frame.end}) {
    if (bound->is_null()) continue;
    if (frame.unit == WindowFrame::Unit::Rows && !bound->is<int64_t>()) {
      refuse("The bounds of a ROWS frame must be integers", "use RANGE for distances in the key");
    }
    if (!bound->is_number() && !bound->is<Duration>()) {
      refuse("The bounds of a RANGE frame must be numbers or durations",
             "give the distance from the current row's key");
    }
  }
  if (compare_values(frame.start, frame.end) > 0) {
    refuse("The frame starts after its end", "swap its bounds; earlier rows are negative");
  }
}

class Binder {
 public:
  Binder(const Schema& schema, const Environment& environment)
      : schema_(schema), environment_(environment) {}

  Expr run(const Expr& expr) {
    std::optional<Expr> bound = visit(expr);
    if (!bound) throw Error(ErrorKind::Plan, std::move(faults_));
    return std::move(*bound);
  }

 private:
  // Gives nothing after a fault, so that it is not reported again by each call above it.
  template <class Step>
  std::optional<Expr> attempt(const Step& step) {
    try {
      return step();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Plan) throw;
      for (const Diagnostic& fault : error.diagnostics()) {
        if (messages_.insert(fault.message).second) faults_.push_back(fault);
      }
      return std::nullopt;
    }
  }

  std::optional<Expr> visit(const Expr& expr) {
    if (expr.is_bound()) return expr;
    if (faults_.size() >= kMostFaults) return std::nullopt;
    return memo_.get(expr, [&] { return attempt([&] { return bind_node(expr); }); });
  }

  // A name that is like no column's was often meant as text, in the wrong quotes or none.
  Expr bind_column(const std::string& name) const {
    try {
      return Expr::bound_column(schema_.at(name));
    } catch (const Error& error) {
      Diagnostic fault = error.first();
      if (!fault.suggestion.ends_with('?'))
        fault.suggestion += "; text goes in single quotes, or in `lit`";
      throw plan_error(std::move(fault));
    }
  }

  std::optional<Expr> bind_node(const Expr& expr) {
    switch (expr.kind()) {
      case Kind::Column:
        return bind_column(expr.name());
      case Kind::Literal:
        return bind_literal(expr.value());
      case Kind::Param: {
        const auto found = environment_.params.find(expr.name());
        if (found != environment_.params.end()) return found->second;
        return resolve_param(expr.param(), std::nullopt);
      }
      case Kind::Call:
        return bind_call(expr);
      case Kind::Window:
        break;
    }
    return bind_window(expr);
  }

  std::optional<Expr> bind_argument(const Function& function, const FunctionParam& param,
                                    const Expr& arg) {
    const bool is_option = param.role == FunctionParam::Role::Option;
    // An option's list or mapping is not a value of one type, and is left as it is.
    const bool is_collection = arg.value().is<Value::List>() || arg.value().is<Value::Object>();
    const std::optional<Expr> bound = is_option && is_collection && !arg.is_bound()
                                          ? Expr::bound_literal(arg.value(), Type())
                                          : visit(arg);
    if (!bound) return std::nullopt;
    return attempt([&] {
      return is_option ? check_option(function, param, *bound)
                       : check_operand(function, param, *bound);
    });
  }

  std::optional<Expr> bind_call(const Expr& expr) {
    const Function& function = expr.function();
    const size_t count = expr.args().size();
    std::vector<Expr> args;
    args.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      auto arg = bind_argument(function, param_at(function, i, count), expr.args()[i]);
      if (arg) args.push_back(std::move(*arg));
    }
    if (args.size() < count) return std::nullopt;

    Call call(function, std::move(args), environment_);
    if (function.expand) {
      if (const std::optional<Expr> expansion = function.expand(call)) return visit(*expansion);
    }
    Type type = function.resolve(call);
    return Expr::bound_call(function, call.args(), std::move(type), infer_nullable(call));
  }

  std::optional<Expr> bind_window(const Expr& expr) {
    std::vector<Expr> args;
    for (const Expr& arg : expr.args()) {
      if (std::optional<Expr> bound = visit(arg)) args.push_back(std::move(*bound));
    }
    const std::shared_ptr<const WindowShape>& shape = expr.node()->window;
    check_frame(*shape);
    if (args.size() < expr.args().size()) return std::nullopt;
    const Expr body = args[0];
    return make_expr({.kind = Kind::Window,
                      .bound = true,
                      .nullable = body.nullable(),
                      .type = body.type(),
                      .args = std::move(args),
                      .window = shape});
  }

  const Schema& schema_;
  const Environment& environment_;
  NodeMemo<std::optional<Expr>> memo_;
  std::vector<Diagnostic> faults_;
  std::unordered_set<std::string> messages_;
};

}  // namespace

Expr bind(const Expr& expr, const Schema& schema, const Environment& environment) {
  return Binder(schema, environment).run(expr);
}

Expr bound_cast(const Expr& bound, const Type& type) {
  if (bound.type() == type) return bound;
  if (bound.is(Kind::Literal)) {
    if (std::optional<Value> value = bound.value().as_type(type)) {
      return Expr::bound_literal(std::move(*value), type, bound.name());
    }
  }
  static const Schema kNoColumns;
  return isoplan::bind(cast(bound, type), kNoColumns, Environment());
}

}  // namespace isoplan
