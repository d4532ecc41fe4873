#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "isoplan/expr/expr.h"
#include "isoplan/types/schema.h"

namespace isoplan {

// A value that notes whether it was read, and so whether what was built depends on it.
template <class T>
class Watched {
 public:
  Watched(T value) : value_(value) {}
  const T& read() const {
    was_read_ = true;
    return value_;
  }
  bool was_read() const { return was_read_; }

 private:
  T value_;
  mutable bool was_read_ = false;
};

// What one run fixes. No expression reads the clock or an unseeded generator.
struct Environment {
  // By name, as bound literals that carry that name. See resolve_param.
  std::map<std::string, Expr, std::less<>> params;
  Watched<Datetime> as_of = Datetime{.ticks = 0, .utc = true};
  Watched<Date> today = Date{0};  // The day of `as_of`, in UTC.
  Watched<int64_t> seed = int64_t{0};
};

// Checks a given value, or else the default, against the declaration, and gives its bound literal.
// Text is read as the parameter's type, which is its default's unless declared.
Expr resolve_param(const ParamSpec& spec, const std::optional<Value>& given);

// Type-checks an expression against a schema. Throws a plan error with every fault that it finds.
// Subtrees that are already bound are kept as they are.
Expr bind(const Expr& expr, const Schema& schema, const Environment& environment);

// The narrowest type that holds the values of both.
std::optional<Type> common_type(const Type& a, const Type& b);
// The same for bound expressions. A literal takes the others' type where it fits that exactly.
std::optional<Type> common_type(std::span<const Expr> exprs);

// The type of a value as a literal. A list takes the common type of its items.
Type literal_type(const Value& value);
// The value as one of the type, where that is the same number, text or moment.
std::optional<Value> exactly_as(const Value& value, const Type& type);
// The same, but text may also spell a number or a Boolean.
std::optional<Value> read_as(const Value& value, const Type& type);
// The narrowest decimal type that holds each value of an integer or decimal type.
Type decimal_for(const Type& type);

// A bound expression as another type. A literal is converted on the spot.
Expr bound_cast(const Expr& bound, const Type& type);

}  // namespace isoplan
