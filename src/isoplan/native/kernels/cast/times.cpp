// Casts between dates, times and their ticks. Zones have been dealt with when the cast was bound.
#include "isoplan/native/kernels/cast/casts.h"
#include "isoplan/types/calendar.h"
#include "isoplan/types/ticks.h"

namespace isoplan::native {
namespace {

// Dividing by a constant is a multiplication.
template <class Op>
void with_constant(int64_t divisor, Op op) {
  [&]<int64_t... Known>(std::integer_sequence<int64_t, Known...>) {
    ((divisor == Known ? op(std::integral_constant<int64_t, Known>()) : void()), ...);
  }(std::integer_sequence<int64_t, 1'000, 1'000'000, 1'000'000'000, kSecondsPerDay,
                          kSecondsPerDay * 1'000, kSecondsPerDay * 1'000'000,
                          kSecondsPerDay * 1'000'000'000>());
}

enum class Part { Floor, TowardZero, Remainder };

void divide_ticks(KernelCall& call, int64_t by, Part part) {
  const Stage stage(call);
  with_constant(by, [&](auto divisor) {
    map_each_checked<int64_t, int64_t>(call, [part](int64_t ticks, int64_t& out) {
      constexpr int64_t kDivisor = decltype(divisor)::value;
      const int64_t borrow = ticks % kDivisor >> 63;
      out = part == Part::Remainder ? ticks % kDivisor + (borrow & kDivisor)
                                    : ticks / kDivisor + (part == Part::Floor ? borrow : 0);
      return true;
    });
  });
}

// The calendar's code is safe only within these bounds, so a rejected entry becomes zero.
template <class Out>
void keep_within(KernelCall& call, int64_t least, int64_t most) {
  const Stage stage(call);
  map_rows_checked<Out, int64_t>(call, [=](int64_t ticks, Out& out) {
    const bool good = (ticks >= least) & (ticks <= most);
    out = static_cast<Out>(good ? ticks : 0);
    return good;
  });
}

}  // namespace

void multiply_ticks(KernelCall& call, int64_t factor) {
  map_rows_checked<uint64_t, int64_t>(
      call, [factor, least = INT64_MIN / factor, most = INT64_MAX / factor](int64_t ticks,
                                                                            uint64_t& out) {
        out = static_cast<uint64_t>(ticks) * factor;
        return (ticks >= least) & (ticks <= most);
      });
}

void cast_temporal(KernelCall& call, const Type& from, const Type& to) {
  const Type ticks = from.is(TypeId::Date) ? TypeId::Int32
                     : from.is_temporal()  ? TypeId::Int64
                                           : from;
  if (to.is_integer()) return cast_number(call, ticks, to);
  cast_number(call, ticks, TypeId::Int64);
  if (from.is_temporal()) {
    const int64_t source = ticks_per_day(from);
    const int64_t target = ticks_per_day(to);
    if (to.is(TypeId::Time)) divide_ticks(call, source, Part::Remainder);
    if (source < target) {
      const Stage stage(call);
      multiply_ticks(call, target / source);
    }
    if (source > target) {
      divide_ticks(call, source / target, to.is(TypeId::Duration) ? Part::TowardZero : Part::Floor);
    }
  }
  if (to.is(TypeId::Date)) keep_within<int32_t>(call, -kCalendarDays, kCalendarDays);
  if (to.is(TypeId::Time)) keep_within<int64_t>(call, 0, ticks_per_day(to) - 1);
}

}  // namespace isoplan::native
