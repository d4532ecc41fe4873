#pragma once

#include <functional>
#include <string>
#include <vector>

#include "isoplan/columns/arrow_types.h"
#include "isoplan/types/value.h"

namespace isoplan::frames {

// An argument of a frame operation: a tree of a library's column operations, or a plain value.
struct Term {
  std::string op;  // A key of the library's table, or empty for a plain value.
  std::vector<Term> args;

  // A plain value is one of these three.
  Value value;
  Type type;  // With `is_column`: `value` lists the cells of a column of this type.
  bool is_column = false;
  std::function<TablePtr(const TablePtr&)> code;

  const std::string& name() const { return args.front().value.as_string(); }  // Of a column.
};

Term op(std::string name, std::vector<Term> args);
Term plain(Value value);
Term column(std::string name);
Term cells(Value::List values, const Type& type);
Term literal(Value value, const Type& type);
Term whole(int64_t number);
Term real(double number);
Term text(std::string_view characters);
Term truth(bool value);

// Only for values that the type holds. Floats are cut toward zero.
Term as(Term value, const Type& type);
// A null condition is not true. Without `otherwise`, other rows are null.
Term choose(Term condition, Term chosen, Term otherwise);
Term only(Term condition, Term chosen, const Type& type);
Term is_true(Term condition);
Term is_null(Term value);
Term is_nan(Term value);
Term is_finite(Term value);
Term without_negative_zero(const Term& value);
Term coalesce(Term value, Term otherwise);
// The item at each place, from 0.
Term pick(Value::List items, const Type& type, Term places);

// Of text, which is counted in code points. A start is not negative.
Term concat(std::vector<Term> parts);
Term length_of(Term characters);
Term is_ascii(const Term& characters);
Term substring(Term characters, int64_t start, int64_t length);
Term substring(Term characters, Term start, Term length);
// The text of an integer that is not negative.
Term padded(Term number, int width, char fill = '0');

// Operands have one type. Integers wrap around, and NaN equals itself and is the greatest float.
Term size_of(Term a);
Term operator-(Term a);
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);       // Of floats.
Term floor_quotient(Term a, Term b);  // Of integers, or of wide ones that are not negative.
Term floor_remainder(Term a, Term b);
Term over(Term number, int64_t divisor);  // The same two, of an Int64 and a constant.
Term modulo(Term number, int64_t divisor);
Term lesser(const Term& a, const Term& b);
Term greater(const Term& a, const Term& b);
Term clamped(const Term& value, const Term& least, const Term& most);
Term operator==(Term a, Term b);
Term operator!=(Term a, Term b);
Term operator<(Term a, Term b);
Term operator<=(Term a, Term b);
Term operator>(Term a, Term b);
Term operator>=(Term a, Term b);
Term operator&&(Term a, Term b);
Term operator||(Term a, Term b);
Term operator!(Term a);

}  // namespace isoplan::frames
