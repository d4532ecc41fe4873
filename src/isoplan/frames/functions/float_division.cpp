#include "isoplan/frames/functions/float_division.h"

#include <cmath>

#include "isoplan/frames/functions/digits.h"

namespace isoplan::frames {
namespace {

constexpr int64_t kHiddenBit = int64_t{1} << 52;

// a - quotient * b, with the product in two exact parts, as Dekker gives it.
Term left_over(Formula& f, const Term& a, const Term& quotient, const Term& b) {
  const auto halves = [&](const Term& x) {
    const Term spread = x * real(0x1p27 + 1);
    const Term high = f.let(spread - (spread - x));
    return std::pair(high, f.let(x - high));
  };
  const auto [q_high, q_low] = halves(quotient);
  const auto [b_high, b_low] = halves(b);
  const Term product = f.let(quotient * b);
  return (a - product) -
         (q_high * b_high - product + q_high * b_low + q_low * b_high + q_low * b_low);
}

// For any finite a >= b > 0. Each is an integer times a power of two, and the power between them is
// taken modulo b's integer, by squaring.
Term far_remainder(Formula& f, const Term& a, const Term& b) {
  const auto parts = [&](const Term& x) {
    const Term bits = f.let(op("float_bits", {x}));
    const Term exponent = f.let(greater(over(bits, kHiddenBit), whole(1)));
    return std::pair(f.let(as(bits - (exponent - whole(1)) * whole(kHiddenBit), wide_type())),
                     exponent);
  };
  const auto [dividend, a_exponent] = parts(a);
  const auto [divisor, b_exponent] = parts(b);
  const Term gap = f.let(a_exponent - b_exponent);
  Term power = wide(1);
  for (int64_t bit = 1'024; bit > 0; bit /= 2) {
    const Term factor = choose(modulo(gap, 2 * bit) >= whole(bit), wide(2), wide(1));
    power = f.let(floor_remainder(power * power * factor, divisor));
  }
  const Term rest = as(floor_remainder(dividend * power, divisor), TypeId::Int64);
  const Term unit = op("pow", {f.let(real(2)), as(b_exponent - whole(1'075), TypeId::Float64)});
  return as(rest, TypeId::Float64) * unit;
}

// For a library whose own remainder comes from the rounded quotient.
Term exact_remainder(Formula& f, const Term& dividend, const Term& divisor) {
  const Term a = f.let(size_of(dividend));
  const Term b = f.let(size_of(divisor));
  const Term quotient = f.let(op("floor", {a / b}));
  const Term near = f.let(left_over(f, a, quotient, b));
  const Term is_near = f.let(quotient < real(0x1p52) && b > real(0x1p-500) && b < real(0x1p500));
  const Term defined = f.let(is_finite(a) && b > real(0) && !is_nan(b));
  const Term is_far = f.let(defined && !is_near && a >= b);
  const Term far =
      far_remainder(f, only(is_far, a, TypeId::Float64), only(is_far, b, TypeId::Float64));
  const Term rest =
      f.let(choose(is_near, choose(near < real(0), near + b, near), coalesce(far, a)));
  const Term differ = (dividend < real(0)) != (divisor < real(0));
  const Term size = f.let(size_of(choose(differ && rest > real(0), b - rest, rest)));
  const Term result = choose(defined, choose(divisor < real(0), -size, size), real(std::nan("")));
  return only(!is_null(quotient), result, TypeId::Float64);
}

}  // namespace

Term float_floor_division(Formula& f) {
  const Term a = f.let(f[0]);
  const Term b = f.let(f[1]);
  Term rest = f.let(f.sheet.pass().library.knows("float_mod") ? op("float_mod", {a, b})
                                                              : exact_remainder(f, a, b));
  if (f.call.is_call("mod")) return rest;
  // A quotient that was rounded up to a whole number leaves most of the divisor as remainder.
  const Term ratio = f.let(a / b);
  const Term below = f.let(op("floor", {ratio}));
  return choose(below == ratio && size_of(ratio) < real(0x1p52) && rest / b > real(0.5),
                below - real(1), below);
}

}  // namespace isoplan::frames
