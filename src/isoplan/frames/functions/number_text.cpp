// Floats and decimals as text, and decimals from text. The usual ones are the library's own casts.
// The others go by their digits, on a column that is null in the usual rows.
#include "isoplan/frames/functions/casts.h"
#include "isoplan/frames/functions/digits.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

constexpr int64_t kLongest = kMaxDecimalDigits + 4;

Term zeros(int count) { return text(std::string(count, '0')); }
Term or_empty(const Term& characters) { return coalesce(characters, text("")); }
Term or_zero(const Term& digits) { return choose(digits == text(""), text("0"), digits); }

Term without_zeros(const char* side, const Term& digits) {
  return op(format("str.strip_chars_{}", side), {digits, plain("0")});
}

// The number 0.digits times ten to the power of `point`. The digits have no zero at either end,
// and are null unless the text is a number whose part before the exponent fits some decimal.
struct Numeral {
  Numeral(Formula& f, const Term& characters) {
    const std::vector<Term> parts =
        match_groups(f, characters, R"(([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?)");
    negative = f.let(is_true(parts[0] == text("-")));
    const Term fraction = f.let(or_empty(parts[2]));
    const Term from_first = f.let(without_zeros("start", concat({or_empty(parts[1]), fraction})));
    const Term before_point = f.let(length_of(from_first) - length_of(fraction));
    const Term exponent =
        f.let(op("parse_integer", {coalesce(parts[3], text("0")), cells({}, TypeId::Int64)}));
    point = f.let(before_point + clamped(exponent, whole(-1'000), whole(1'000)));
    digits = f.let(without_zeros("end", from_first));
    const Term most = whole(kMaxDecimalDigits);
    const Term fits = length_of(digits) <= most && before_point <= most &&
                      length_of(without_zeros("end", fraction)) <= most;
    digits = f.let(only(fits && !is_null(coalesce(parts[1], parts[2])) && !is_null(exponent),
                        digits, TypeId::String));
  }

  Term negative;
  Term digits;
  Term point;
};

// As Python's `repr` spells it.
Term spelled(Formula& f, const Numeral& number) {
  constexpr int kFewest = -3;
  constexpr int kMost = 16;
  const auto& [negative, digits, point] = number;
  const Term near = f.let(clamped(point, whole(kFewest), whole(kMost)));
  const Term before = f.let(substring(f.let(concat({digits, zeros(kMost)})), whole(0),
                                      clamped(near, whole(0), whole(kMost))));
  const Term after = f.let(
      substring(f.let(concat({zeros(-kFewest), digits})), near - whole(kFewest), whole(kLongest)));
  const Term tail = f.let(substring(digits, 1, kLongest));
  const Term power = f.let(point - whole(1));
  const Term scientific =
      concat({substring(digits, 0, 1), choose(tail == text(""), text(""), text(".")), tail,
              choose(power < whole(0), text("e-"), text("e+")), padded(size_of(power), 2)});
  const Term positional = concat({or_zero(before), text("."), or_zero(after)});
  return concat(
      {choose(negative, text("-"), text("")), choose(near == point, positional, scientific)});
}

Term rounded_digits(Formula& f, const Numeral& number, int scale) {
  const auto& [negative, digits, point] = number;
  const Term count = f.let(point + whole(scale));
  const Term most = whole(kMaxDecimalDigits);
  const Term taken = f.let(clamped(count, whole(0), most));
  const Term kept =
      f.let(substring(f.let(concat({digits, zeros(kMaxDecimalDigits)})), whole(0), taken));
  const Term dropped = f.let(substring(digits, taken, whole(kLongest)));
  const Term is_odd = op("matches", {kept, plain(R"([13579]\z)")});
  const Term up = count >= whole(0) && (dropped > text("5") || (dropped == text("5") && is_odd));
  const Term fits = count <= most || digits == text("");
  const Term size = f.let(as(only(fits, or_zero(kept), TypeId::String), wide_type()) +
                          choose(up, wide(1), wide(0)));
  return choose(negative, -size, size);
}

}  // namespace

Term text_to_decimal(Formula& f, const Term& characters, const Type& to) {
  const int before = to.precision() - to.scale();
  const std::string pattern =
      format(R"(\A-?{}{}\z)", before > 0 ? format("[0-9]{{1,{}}}", before) : "0",
             to.scale() > 0 ? format(R"((?:\.[0-9]{{1,{}}})?)", to.scale()) : "");
  const Term given = f.let(characters);
  const Term usual = f.let(op("matches", {given, plain(pattern)}));
  const Numeral other(f, only(!usual, given, TypeId::String));
  return coalesce(as(only(usual, given, TypeId::String), to),
                  from_digits(f, rounded_digits(f, other, to.scale()), to));
}

Term decimal_to_text(Formula& f) {
  // With more places, a library may write an exponent.
  constexpr int kPlainPlaces = 6;
  const int scale = f.type(0).scale();
  if (scale <= kPlainPlaces) return as(f[0], TypeId::String);
  const Term digits = digits_of(f, f[0], f.type(0));
  const Term pointed =
      op("replace_all", {f.let(padded(size_of(digits), scale + 1)),
                         plain(format(R"(([0-9]{{{}}})\z)", scale)), plain(Value::List{".", 1})});
  return concat({choose(digits < wide(0), text("-"), text("")), pointed});
}

// Every library writes the shortest digits, but each has its own bounds for using an exponent.
Term float_to_text(Formula& f) {
  const Term written = f.let(as(f[0], TypeId::String));
  const Term size = f.let(size_of(as(f[0], TypeId::Float64)));
  const auto has = [&](const char* mark) { return op("contains", {written, plain(mark)}); };
  const Term usual =
      f.let(!has("e") && size < real(1e15) && (size > real(2e-4) || size == real(0)));
  const Term other = spelled(f, Numeral(f, only(!usual, written, TypeId::String)));
  return choose(usual, choose(has("."), written, concat({written, text(".0")})),
                choose(is_nan(size), text("nan"), coalesce(other, written)));
}

}  // namespace isoplan::frames
