#include "isoplan/frames/term.h"

#include <cmath>

namespace isoplan::frames {
namespace {

// An initializer list would copy the trees.
template <class... Args>
Term joined(const char* name, Args... args) {
  Term term{.op = name};
  (term.args.push_back(std::move(args)), ...);
  return term;
}

}  // namespace

Term op(std::string name, std::vector<Term> args) { return {std::move(name), std::move(args)}; }
Term plain(Value value) { return {.value = std::move(value)}; }
Term column(std::string name) { return joined("column", plain(std::move(name))); }

Term cells(Value::List values, const Type& type) {
  return {.value = std::move(values), .type = type, .is_column = true};
}

Term literal(Value value, const Type& type) {
  return joined("literal", cells({std::move(value)}, type));
}

Term whole(int64_t number) { return literal(number, TypeId::Int64); }
Term real(double number) { return literal(number, TypeId::Float64); }
Term text(std::string_view characters) { return literal(characters, TypeId::String); }
Term truth(bool value) { return literal(value, TypeId::Boolean); }

Term as(Term value, const Type& type) { return joined("cast", std::move(value), cells({}, type)); }

Term choose(Term condition, Term chosen, Term otherwise) {
  return joined("choose", std::move(condition), std::move(chosen), std::move(otherwise));
}

Term only(Term condition, Term chosen, const Type& type) {
  return choose(std::move(condition), std::move(chosen), literal({}, type));
}

Term is_true(Term condition) { return joined("coalesce", std::move(condition), truth(false)); }
Term is_null(Term value) { return joined("is_null", std::move(value)); }
Term is_nan(Term value) { return joined("is_nan", std::move(value)); }
Term is_finite(Term value) { return joined("abs", std::move(value)) < real(HUGE_VAL); }
Term without_negative_zero(const Term& value) { return choose(value == real(0), real(0), value); }

Term coalesce(Term value, Term otherwise) {
  return joined("coalesce", std::move(value), std::move(otherwise));
}

Term pick(Value::List items, const Type& type, Term places) {
  return joined("pick", cells(std::move(items), type), std::move(places));
}

Term concat(std::vector<Term> parts) { return op("concat", std::move(parts)); }
Term length_of(Term characters) { return joined("str.len_chars", std::move(characters)); }
Term is_ascii(const Term& characters) { return joined("is_ascii", characters); }

Term substring(Term characters, int64_t start, int64_t length) {
  return joined("substring", std::move(characters), plain(start), plain(length));
}

Term substring(Term characters, Term start, Term length) {
  return joined("substring_each", std::move(characters), std::move(start), std::move(length));
}

Term padded(Term number, int width, char fill) {
  Term digits = as(std::move(number), TypeId::String);
  if (width < 2) return digits;
  return joined("str.pad_start", std::move(digits), plain(width), plain(std::string{fill}));
}

Term over(Term number, int64_t divisor) {
  return floor_quotient(std::move(number), whole(divisor));
}
Term modulo(Term number, int64_t divisor) {
  return floor_remainder(std::move(number), whole(divisor));
}
Term lesser(const Term& a, const Term& b) { return choose(b < a, b, a); }
Term greater(const Term& a, const Term& b) { return choose(b > a, b, a); }

Term clamped(const Term& value, const Term& least, const Term& most) {
  return choose(value < least, least, lesser(value, most));
}

Term size_of(Term a) { return joined("abs", std::move(a)); }
Term operator-(Term a) { return joined("neg", std::move(a)); }
Term operator!(Term a) { return joined("not", std::move(a)); }
Term operator+(Term a, Term b) { return joined("add", std::move(a), std::move(b)); }
Term operator-(Term a, Term b) { return joined("sub", std::move(a), std::move(b)); }
Term operator*(Term a, Term b) { return joined("mul", std::move(a), std::move(b)); }
Term operator/(Term a, Term b) { return joined("truediv", std::move(a), std::move(b)); }
Term floor_quotient(Term a, Term b) { return joined("floordiv", std::move(a), std::move(b)); }
Term floor_remainder(Term a, Term b) { return joined("mod", std::move(a), std::move(b)); }
Term operator==(Term a, Term b) { return joined("eq", std::move(a), std::move(b)); }
Term operator!=(Term a, Term b) { return joined("ne", std::move(a), std::move(b)); }
Term operator<(Term a, Term b) { return joined("lt", std::move(a), std::move(b)); }
Term operator<=(Term a, Term b) { return joined("le", std::move(a), std::move(b)); }
Term operator>(Term a, Term b) { return joined("gt", std::move(a), std::move(b)); }
Term operator>=(Term a, Term b) { return joined("ge", std::move(a), std::move(b)); }
Term operator&&(Term a, Term b) { return joined("and", std::move(a), std::move(b)); }
Term operator||(Term a, Term b) { return joined("or", std::move(a), std::move(b)); }

}  // namespace isoplan::frames
