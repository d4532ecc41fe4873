#include "isoplan/frames/functions/digits.h"

#include <algorithm>

#include "isoplan/expr/function.h"

namespace isoplan::frames {
namespace {

Term most_digits() { return wide(kPowersOfTen[kMaxDecimalDigits] - 1); }
Term wide_if(const Term& condition, const Term& number) {
  return only(condition, number, wide_type());
}
Term with_sign(const Term& negative, const Term& size) { return choose(negative, -size, size); }

Rounding rounding_of(const Expr& call) {
  if (call.is_call("floor")) return Rounding::Floor;
  if (call.is_call("ceil")) return Rounding::Ceiling;
  return call.option("mode").as_string() == "half_to_even" ? Rounding::HalfToEven
                                                           : Rounding::HalfAwayFromZero;
}

// A quotient of sizes.
struct Division {
  Term whole;
  Term rest;
};

Division divide(Formula& f, const Term& dividend, const Term& divisor) {
  const Term quotient = f.let(floor_quotient(dividend, divisor));
  return {quotient, f.let(dividend - quotient * divisor)};
}

// The rest is half of the divisor where it equals `half`, and a little more if it `has_more`.
Term rounded(Formula& f, const Division& division, const Term& half, const Term& negative,
             Rounding rounding, const Term& has_more = truth(false)) {
  const auto& [size, rest] = division;
  if (rounding == Rounding::TowardZero) return f.let(with_sign(negative, size));
  Term away = rest >= half;
  if (rounding == Rounding::HalfToEven) {
    away = rest > half || (away && (has_more || floor_remainder(size, wide(2)) != wide(0)));
  } else if (rounding != Rounding::HalfAwayFromZero) {
    away = rest > wide(0) && (rounding == Rounding::Floor ? negative : !negative);
  }
  const Term more = wide_if(size < most_digits(), size) + wide(1);
  return f.let(with_sign(negative, f.let(choose(away, more, size))));
}

Term drop_digits(Formula& f, const Term& size, int count, const Term& negative, Rounding rounding,
                 const Term& has_more = truth(false)) {
  if (count > kMaxDecimalDigits) return f.let(size * wide(0));
  const Division division = count == kMaxDecimalDigits ? Division{f.let(size * wide(0)), size}
                                                       : divide(f, size, wide(kPowersOfTen[count]));
  return rounded(f, division, wide(5 * kPowersOfTen[count - 1]), negative, rounding, has_more);
}

// Ten times a rest may have 39 digits, so it is added up modulo the divisor.
Division divide_tenfold(Formula& f, const Term& rest, const Term& divisor) {
  const auto add = [&](const Division& a, const Division& b) {
    const Term room = f.let(divisor - b.rest);
    const Term wraps = f.let(a.rest >= room);
    return Division{f.let(a.whole + b.whole + as(wraps, TypeId::Int64)),
                    f.let(a.rest + choose(wraps, -room, b.rest))};
  };
  const Division one{whole(0), rest};
  const Division two = add(one, one);
  const Division five = add(add(two, two), one);
  const Division ten = add(five, five);
  return {f.let(as(ten.whole, wide_type())), ten.rest};
}

// The operands of a division. A divisor of zero is null.
struct Ratio {
  explicit Ratio(Formula& f) {
    const Term a = digits_of(f, f[0], f.type(0));
    const Term b = digits_of(f, f[1], f.type(1));
    dividend = f.let(size_of(a));
    divisor = f.let(wide_if(b != wide(0), size_of(b)));
    negative_divisor = b < wide(0);
    negative = f.let((a < wide(0)) != negative_divisor);
  }

  Term dividend;
  Term divisor;
  Term negative_divisor;
  Term negative;
};

}  // namespace

Type wide_type() { return Type::decimal(kMaxDecimalDigits, 0); }
Term wide(Int128 number) { return literal(Decimal{number, 0}, wide_type()); }

Term digits_of(Formula& f, const Term& value, const Type& type) {
  return f.let(type.is_integer() ? as(value, wide_type()) : op("digits", {f.let(value)}));
}

Term from_digits(Formula& f, const Term& digits, const Type& type) {
  const Term number = f.let(digits);
  if (type.is_integer()) {
    const auto [least, most] = range_of(type);
    const Term fits = f.let(number >= wide(least) && number <= wide(most));
    return only(fits, as(choose(fits, number, wide(0)), type), type);
  }
  const Term kept = type.precision() == kMaxDecimalDigits
                        ? number
                        : wide_if(size_of(number) < wide(kPowersOfTen[type.precision()]), number);
  return op("with_point", {kept, cells({}, type)});
}

Term shift_digits(Formula& f, const Term& digits, int places, Rounding rounding) {
  if (places == 0) return digits;
  if (places < 0)
    return drop_digits(f, f.let(size_of(digits)), -places, digits < wide(0), rounding);
  if (places >= kMaxDecimalDigits) return f.let(wide_if(digits == wide(0), digits));
  const Term fits = size_of(digits) < wide(kPowersOfTen[kMaxDecimalDigits - places]);
  return f.let(wide_if(fits, digits) * wide(kPowersOfTen[places]));
}

Term exact_sum(Formula& f) {
  const Term a = digits_of(f, f[0], f.type(0));
  const Term b = digits_of(f, f.call.is_call("sub") ? -f[1] : f[1], f.type(1));
  const Term fits = choose(b < wide(0), -a, a) <= most_digits() - size_of(b);
  return f.required(from_digits(f, wide_if(fits, a) + b, f.call.type()));
}

Term exact_product(Formula& f) {
  Term a = digits_of(f, f[0], f.type(0));
  const Term b = digits_of(f, f[1], f.type(1));
  if (f.type(0).precision() + f.type(1).precision() > kMaxDecimalDigits) {
    const Term factor = f.let(choose(b == wide(0), wide(1), size_of(b)));
    a = wide_if(size_of(a) <= floor_quotient(most_digits(), factor), a);
  }
  return f.required(from_digits(f, a * b, f.call.type()));
}

Term exact_floor_division(Formula& f) {
  const Ratio ratio(f);
  const Division division = divide(f, ratio.dividend, ratio.divisor);
  const Term& rest = division.rest;
  if (f.call.is_call("floordiv"))
    return from_digits(f, rounded(f, division, rest, ratio.negative, Rounding::Floor),
                       f.call.type());
  const Term size = f.let(choose(ratio.negative && rest > wide(0), ratio.divisor - rest, rest));
  return from_digits(f, with_sign(ratio.negative_divisor, size), f.call.type());
}

// Long division, by as many digits at a time as the types leave room for.
Term exact_quotient(Formula& f) {
  const Ratio ratio(f);
  int places = f.call.type().scale() - f.type(0).scale() + f.type(1).scale();
  const int at_once = std::clamp(places, 0, kMaxDecimalDigits - f.type(0).precision());
  Division division = divide(f, shift_digits(f, ratio.dividend, at_once), ratio.divisor);
  for (places -= at_once; places > 0;) {
    const int room = std::min(places, kMaxDecimalDigits - f.type(1).precision());
    const Division next = room == 0
                              ? divide_tenfold(f, division.rest, ratio.divisor)
                              : divide(f, shift_digits(f, division.rest, room), ratio.divisor);
    const int taken = std::max(room, 1);
    division = {f.let(shift_digits(f, division.whole, taken) + next.whole), next.rest};
    places -= taken;
  }
  const Rounding rounding = rounding_of(f.call);
  const Term digits =
      places < 0 ? drop_digits(f, division.whole, -places, ratio.negative, rounding,
                               division.rest > wide(0))
                 : rounded(f, division, ratio.divisor - division.rest, ratio.negative, rounding);
  if (can_fail(f.call)) f.reject(is_null(digits) && !is_null(f[0]) && !is_null(ratio.divisor));
  return from_digits(f, digits, f.call.type());
}

Term exact_rounding(Formula& f) {
  const int places =
      f.call.is_call("round") ? static_cast<int>(f.call.option("decimals").as_int()) : 0;
  const Term kept = shift_digits(f, digits_of(f, f[0], f.type(0)), places - f.type(0).scale(),
                                 rounding_of(f.call));
  return f.required(from_digits(f, shift_digits(f, kept, std::max(-places, 0)), f.call.type()));
}

}  // namespace isoplan::frames
