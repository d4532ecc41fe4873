// Each integer kernel first tries a vectorized loop that covers ordinary values, and repeats the
// morsel exactly if that met any other.
#include <cmath>

#include "isoplan/expr/function.h"
#include "isoplan/native/kernels/numeric/family.h"
#include "isoplan/native/kernels/numeric/pair.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/format.h"

namespace isoplan::native {
namespace {

struct Add {
  static auto plain(auto a, auto b) { return a + b; }
  static uint64_t doubt(uint64_t a, uint64_t b, uint64_t sum) {
    return ((a ^ sum) & (b ^ sum)) >> 63;
  }
  static bool overflows(auto a, auto b, auto* out) { return __builtin_add_overflow(a, b, out); }
};
struct Subtract {
  static auto plain(auto a, auto b) { return a - b; }
  static uint64_t doubt(uint64_t a, uint64_t b, uint64_t rest) {
    return ((a ^ b) & (a ^ rest)) >> 63;
  }
  static bool overflows(auto a, auto b, auto* out) { return __builtin_sub_overflow(a, b, out); }
};
struct Multiply {
  static auto plain(auto a, auto b) { return a * b; }
  static uint64_t doubt(uint64_t a, uint64_t b, uint64_t) { return beyond<31>(a) | beyond<31>(b); }
  static bool overflows(auto a, auto b, auto* out) { return __builtin_mul_overflow(a, b, out); }
};

template <class Op, class T>
void checked(KernelCall& call) {
  map_each_checked<T, T, T>(call, [](T a, T b, T& out) {
    const bool fits = !Op::overflows(a, b, &out);
    if constexpr (std::is_same_v<T, Int128>) return fits && fits_digits(out, kMaxDecimalDigits);
    return fits;
  });
}

template <class Op>
void on_signed(KernelCall& call) {
  const bool exact =
      try_map_rows<uint64_t, uint64_t, uint64_t>(call, [](uint64_t a, uint64_t b, uint64_t& out) {
        out = Op::plain(a, b);
        return Op::doubt(a, b, out);
      });
  if (!exact) checked<Op, int64_t>(call);
}

template <class Op>
void on_floats(KernelCall& call) {
  map_rows<double, double, double>(call, [](double a, double b) { return Op::plain(a, b); });
}

template <class Op>
void on_small_decimals(KernelCall& call) {
  map_each_checked<UInt128, UInt128, UInt128>(call, [](UInt128 a, UInt128 b, UInt128& out) {
    out = Op::plain(a, b);
    return true;
  });
}

// Most decimals and their results fit 64 bits. A float tells that closely enough.
template <class Op, void (*Exact)(KernelCall&)>
void on_decimals(KernelCall& call) {
  const bool exact = try_map_rows<Word128, Word128, Word128>(
      call, [](const Word128& a, const Word128& b, Word128& out) {
        const double rough = Op::plain(static_cast<double>(static_cast<int64_t>(a.low)),
                                       static_cast<double>(static_cast<int64_t>(b.low)));
        const uint64_t low = Op::plain(a.low, b.low);
        out.low = low;
        out.high = -(low >> 63);
        return beyond<62>(a) | beyond<62>(b) | static_cast<uint64_t>(std::abs(rough) > 0x1p62);
      });
  if (!exact) Exact(call);
}

template <class Op>
Kernel arithmetic(const Expr& call) {
  switch (call.type().id()) {
    case TypeId::Float64:
      return {on_floats<Op>};
    case TypeId::Decimal:
      return can_fail(call) ? overflowing(call, on_decimals<Op, checked<Op, Int128>>)
                            : Kernel{on_decimals<Op, on_small_decimals<Op>>};
    case TypeId::UInt64:
      return overflowing(call, checked<Op, uint64_t>);
    default:
      return overflowing(call, on_signed<Op>);
  }
}

template <class T>
void null_where_divisor_is_zero(KernelCall& call) {
  const T* divisors = call.operand<T>(1);
  if (std::find(divisors, divisors + call.rows, T{0}) == divisors + call.rows) return;
  Bool* nonzero = call.arena.allocate<Bool>(call.rows);
  for (size_t row = 0; row < call.rows; ++row) nonzero[row] = divisors[row] != 0;
  call.set_null_unless(nonzero);
}

template <bool Remainder, class T>
void divide_exact_numbers(KernelCall& call) {
  null_where_divisor_is_zero<T>(call);
  map_each_checked<T, T, T>(call, [](T a, T b, T& out) {
    out = 0;
    if (b == 0) return true;
    if (T{0} > static_cast<T>(-1) && b == static_cast<T>(-1)) {
      return Remainder || !__builtin_sub_overflow(T{0}, a, &out);
    }
    if constexpr (std::is_same_v<T, uint64_t>) {
      out = Remainder ? a % b : a / b;
    } else {
      out = Remainder ? floor_mod(a, b) : floor_div(a, b);
    }
    return true;
  });
}

// Below 2^51 a float quotient is never rounded up to a whole number, so its floor is exact.
template <bool Remainder>
void divide_integers(KernelCall& call) {
  const bool exact =
      try_map_rows<int64_t, int64_t, int64_t>(call, [](int64_t a, int64_t b, int64_t& out) {
        const uint64_t doubt = beyond<51>(a) | beyond<51>(b) | static_cast<uint64_t>(b == 0);
        const auto x = static_cast<double>(doubt == 0 ? a : 0);
        const auto y = static_cast<double>(doubt == 0 ? b : 1);
        const double quotient = std::floor(x / y);
        out = static_cast<int64_t>(Remainder ? x - quotient * y : quotient);
        return doubt;
      });
  if (!exact) divide_exact_numbers<Remainder, int64_t>(call);
}

struct FloatDivision {
  double quotient;
  double remainder;
};

// The floor of the exact quotient, as in Python: 1.0 // 0.1 is 9, since 0.1 is a little more.
FloatDivision corrected(double quotient, double remainder, double divisor) {
  const bool too_high = remainder * std::copysign(1.0, divisor) < 0;
  return {quotient - (too_high ? 1 : 0),
          std::copysign(remainder + (too_high ? divisor : 0), divisor)};
}

FloatDivision divide_any_floats(double a, double b) {
  const double quotient = std::floor(a / b);
  if (b == 0 || !std::isfinite(a)) return {quotient, std::nan("")};
  if (std::isinf(b)) return corrected(quotient, a, b);
  if (std::abs(quotient) < 0x1p52) return corrected(quotient, std::fma(-quotient, b, a), b);
  return {quotient, corrected(quotient, std::fmod(a, b), b).remainder};
}

template <bool Remainder>
void divide_floats(KernelCall& call) {
  const auto part = [](FloatDivision division) {
    return Remainder ? division.remainder : division.quotient;
  };
  const bool exact =
      try_map_rows<double, double, double>(call, [=](double a, double b, double& out) {
        const double quotient = std::floor(a / b);
        const Pair back = exact_product(quotient, b);
        out = part(corrected(quotient, (a - back.high) - back.low, b));
        return static_cast<uint64_t>(!((std::abs(quotient) < 0x1p52) && (std::abs(b) > 0x1p-500) &&
                                       (std::abs(b) < 0x1p500)));
      });
  if (exact) return;
  map_each_checked<double, double, double>(call, [=](double a, double b, double& out) {
    out = part(divide_any_floats(a, b));
    return true;
  });
}

template <bool Remainder>
Kernel floor_division(const Expr& call) {
  switch (call.type().id()) {
    case TypeId::Float64:
      return {divide_floats<Remainder>};
    case TypeId::Decimal:
      return {divide_exact_numbers<Remainder, Int128>};
    case TypeId::UInt64:
      return {divide_exact_numbers<Remainder, uint64_t>};
    default:
      return overflowing(call, divide_integers<Remainder>);
  }
}

Kernel decimal_quotient(const Expr& call) {
  const int shift =
      call.type().scale() - operand_type(call).scale() + operand_type(call, 1).scale();
  return overflowing(call, [shift, rounding = rounding_of(call)](KernelCall& c) {
    null_where_divisor_is_zero<Int128>(c);
    map_each_checked<Int128, Int128, Int128>(c, [=](Int128 a, Int128 b, Int128& out) {
      return divide_shifted(a, b == 0 ? 1 : b, shift, rounding, out);
    });
  });
}

}  // namespace

Kernel overflowing(const Expr& call, std::function<void(KernelCall&)> run) {
  return {
      std::move(run),
      {.code = "overflow",
       .message = format("The result of `{}` does not fit {}", call.function().name,
                         call.type().to_string()),
       .suggestion = call.type().is_integer()   ? "cast an operand to Decimal(38,0) or Float64"
                     : call.type().is_numeric() ? "round an operand first, or cast it to Float64"
                                                : "filter out such rows first"}};
}

void add_arithmetic_kernels(KernelTable& table) {
  table["add"] = arithmetic<Add>;
  table["sub"] = arithmetic<Subtract>;
  table["mul"] = arithmetic<Multiply>;
  table["truediv"] = fixed_kernel([](KernelCall& c) {
    map_rows<double, double, double>(c, [](double a, double b) { return a / b; });
  });
  table["floordiv"] = floor_division<false>;
  table["mod"] = floor_division<true>;
  table["div"] = decimal_quotient;
}

}  // namespace isoplan::native
