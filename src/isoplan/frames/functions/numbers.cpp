#include <cmath>

#include "isoplan/expr/function.h"
#include "isoplan/frames/functions/digits.h"
#include "isoplan/frames/functions/float_division.h"
#include "isoplan/frames/storage.h"
#include "isoplan/types/format.h"
#include "isoplan/types/parse.h"

namespace isoplan::frames {
namespace {

bool is_decimal(const Formula& f) { return f.call.type().is(TypeId::Decimal); }

bool is_plain(const Formula& f) {
  return f.call.type().is_float() ||
         (f.call.type().is_signed() && is_narrow(f.call.operands()[0]) &&
          is_narrow(f.call.operands()[1]));
}

Term of_decimals(Formula& f) {
  if (f.call.type().precision() == kMaxDecimalDigits)
    return f.call.is_call("mul") ? exact_product(f) : exact_sum(f);
  return op("decimal_" + f.call.function().name, {f[0], f[1], cells({}, f.call.type())});
}

Term add(Formula& f) {
  if (is_decimal(f)) return of_decimals(f);
  if (is_plain(f)) return f[0] + f[1];
  if (!f.call.type().is_unsigned()) return f.checked_sum(f[0], f[1]);
  Term sum = f.let(f[0] + f[1]);
  f.reject(sum < f[0]);
  return sum;
}

Term subtract(Formula& f) {
  if (is_decimal(f)) return of_decimals(f);
  Term difference = f.let(f[0] - f[1]);
  if (is_plain(f)) return difference;
  f.reject(f.call.type().is_unsigned() ? f[0] < f[1] : (difference > f[0]) != (f[1] < whole(0)));
  return difference;
}

Term multiply(Formula& f) {
  if (is_decimal(f)) return of_decimals(f);
  if (is_plain(f)) return f[0] * f[1];
  for (const size_t side : {0, 1}) {
    if (const auto factor = f.constant(side); factor && !f.call.type().is_unsigned())
      return f.checked_scaling(f[1 - side], *factor);
  }
  Term product = f.let(f[0] * f[1]);
  f.reject_wrapped(product, as(f[0], TypeId::Float64) * as(f[1], TypeId::Float64));
  return product;
}

Term floor_divide(Formula& f) {
  const std::string& name = f.call.function().name;
  if (is_decimal(f)) return exact_floor_division(f);
  if (f.call.type().is_float()) return float_floor_division(f);
  if (f.constant(1).value_or(0) > 0) return op(name, {f[0], f[1]});
  const Type type = storage_type(f.type(1));
  const Term divisor = f.let(only(f[1] != literal(0, type), f[1], type));
  if (type.is_unsigned()) return op(name, {f[0], divisor});
  const Term negates = f.let(divisor == whole(-1));
  Term result = op(name, {f[0], choose(negates, whole(1), divisor)});
  if (name == "mod") return result;
  f.reject(negates && f[0] == whole(INT64_MIN));
  return choose(negates, whole(0) - f[0], result);
}

Term change_sign(Formula& f) {
  if (storage_type(f.call.type()).is_signed()) f.reject(f[0] == whole(INT64_MIN));
  return op(f.call.function().name, {f[0]});
}

Term round(Formula& f) {
  const int64_t places = f.call.option("decimals").as_int();
  const Term mode = plain(f.call.option("mode"));
  // Arrow's decimals divide wrongly by some numbers past 2^32.
  constexpr int kMostDropped = 9;
  if (is_decimal(f) && !can_fail(f.call) && f.type(0).precision() < kMaxDecimalDigits &&
      f.type(0).scale() - places <= kMostDropped) {
    const Term with_carry = as(f[0], Type::decimal(f.type(0).precision() + 1, f.type(0).scale()));
    return as(op("round", {with_carry, mode, plain(places)}), f.call.type());
  }
  if (!f.call.type().is_float()) return exact_rounding(f);
  if (places == 0) return op("round", {f[0], mode});
  const Term power = real(parse_float64(format("1e{}", std::abs(places))).value_or(1));
  if (places < 0) return op("round", {f[0] / power, mode}) * power;
  const Term rounded = f.let(f.let(op("round", {f[0] * power, mode})) / power);
  return choose(is_finite(rounded), rounded, f[0]);
}

Term to_whole(Formula& f) {
  return is_decimal(f) ? exact_rounding(f) : op(f.call.function().name, {f[0]});
}

// By squaring. Past 63, only -1, 0 and 1 have powers, which repeat.
Term power(Formula& f) {
  if (f.call.type().is_float()) return op("pow", f.operands());
  const Term is_high = f[1] > whole(63);
  f.reject(!is_null(f[0]) &&
           (f[1] < whole(0) || (is_high && (f[0] < whole(-1) || f[0] > whole(1)))));
  const Term exponent = f.let(choose(is_high, whole(2) + modulo(f[1], 2), f[1]));
  const std::optional<int64_t> known =
      f.constant(1).value_or(-1) >> 6 == 0 ? f.constant(1) : std::nullopt;
  Term product = only(!is_null(f[0]) && !is_null(f[1]), whole(1), TypeId::Int64);
  Term square = f[0];
  for (int64_t bit = 1; bit <= known.value_or(63); bit *= 2) {
    if (bit > 1) square = f.let(square * square);
    if (!known)
      product = product * choose(modulo(exponent, 2 * bit) >= whole(bit), square, whole(1));
    if ((known.value_or(0) & bit) != 0) product = product * square;
  }
  product = f.let(product);
  f.reject_wrapped(product,
                   op("pow", {f.let(as(f[0], TypeId::Float64)), as(exponent, TypeId::Float64)}));
  return product;
}

Term logarithm(Formula& f) {
  const Value& base = f.call.option("base");
  if (base.is_null()) return op("log", {f[0]});
  // A whole power of the base has a whole logarithm.
  const Term ratio = f.let(op("log", {f[0]}) / real(std::log(base.as_double())));
  const Term nearest = f.let(op("round", {ratio, plain("half_to_even")}));
  const Term power = op("pow", {f.let(real(base.as_double())), nearest});
  return choose(power == f[0] && op("abs", {nearest - ratio}) < real(1e-9), nearest, ratio);
}

}  // namespace

void add_number_formulas(FormulaTable& table) {
  add_direct_formulas(table, {"truediv", "sqrt", "exp"});
  table["add"] = add;
  table["sub"] = subtract;
  table["mul"] = multiply;
  table["floordiv"] = table["mod"] = floor_divide;
  table["neg"] = table["abs"] = change_sign;
  table["round"] = round;
  table["floor"] = table["ceil"] = to_whole;
  table["div"] = exact_quotient;
  table["pow"] = power;
  table["log"] = logarithm;
}

}  // namespace isoplan::frames
