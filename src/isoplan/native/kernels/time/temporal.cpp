#include <algorithm>

#include "isoplan/expr/time/time_zone.h"
#include "isoplan/native/kernels/cast/casts.h"
#include "isoplan/native/kernels/time/date_fields.h"
#include "isoplan/native/kernels/time/parts.h"

// The parts of dates and times, ages, durations, units and zones.
namespace isoplan::native {
namespace {

TimeUnit operand_unit(const Expr& call) { return call.operands()[0].type().unit(); }

void keep_ticks(KernelCall& call) { call.result.values = call.operands[0].values; }

template <class Out = int32_t, class Part>
KernelFactory date_part(Part part) {
  return [part](const Expr&) -> Kernel {
    return {[part](KernelCall& call) { map_rows<Out, int32_t>(call, part); }};
  };
}

// part(ticks, unit). Dividing 64-bit numbers does not vectorize, so one plain loop will do.
template <class Out = int32_t, class Part>
KernelFactory time_part(Part part) {
  return [part](const Expr& call) -> Kernel {
    return {[part, unit = operand_unit(call)](KernelCall& rows) {
      const auto* ticks = rows.operand<int64_t>(0);
      Out* out = rows.allocate_result<Out>();
      std::transform(ticks, ticks + rows.rows, out,
                     [=](int64_t value) { return static_cast<Out>(part(value, unit)); });
    }};
  };
}

// How many whole `kNanos` a time is past a multiple of `kPeriod`.
template <int64_t kNanos, int64_t kPeriod>
KernelFactory clock_part() {
  return time_part([](int64_t ticks, TimeUnit unit) {
    const uint64_t nanos = unit == TimeUnit::Nano
                               ? divide<kPeriod>(ticks).remainder
                               : divide<kPeriod / 1'000>(ticks).remainder * 1'000;
    return nanos / kNanos;
  });
}

template <int64_t kNanos>
KernelFactory total() {
  return [](const Expr& call) -> Kernel {
    const int64_t ticks_in_one = kNanos / nanos_per_tick(operand_unit(call));
    if (ticks_in_one == 1) return {keep_ticks};
    if (ticks_in_one == 1'000) {
      return time_part<int64_t>([](int64_t ticks, TimeUnit) { return ticks / 1'000; })(call);
    }
    return {[ticks_in_one](KernelCall& rows) {
      map_rows<int64_t, int64_t>(rows, [=](int64_t ticks) {
        const Divided whole = divide_by_large(ticks, ticks_in_one);
        return whole.quotient + ((ticks < 0) & (whole.remainder != 0));
      });
    }};
  };
}

int32_t completed_years(CivilDate birth, CivilDate reference) {
  const bool birthday_ahead = birth.month * 32 + birth.day > reference.month * 32 + reference.day;
  return reference.year - birth.year - static_cast<int32_t>(birthday_ahead);
}

Kernel age(const Expr& call) {
  const Expr& reference = call.operands()[1];
  if (reference.is(Expr::Kind::Literal) && reference.value().is<Date>()) {
    return {[on = civil_date(reference.value().get_if<Date>()->days)](KernelCall& rows) {
      map_rows<int64_t, int32_t>(
          rows, [on](int32_t birth) { return completed_years(civil_date(birth), on); });
    }};
  }
  return {[](KernelCall& rows) {
    map_rows<int64_t, int32_t, int32_t>(rows, [](int32_t birth, int32_t on) {
      return completed_years(civil_date(birth), civil_date(on));
    });
  }};
}

// A kernel from `bool op(int64_t ticks, int64_t& result)`, where false is out of range.
template <class Op>
Kernel checked_ticks(Op op) {
  return {[op](KernelCall& call) {
            const auto* ticks = call.operand<int64_t>(0);
            auto* out = call.allocate_result<int64_t>();
            for (size_t row = 0; row < call.rows; ++row) {
              if (!op(ticks[row], out[row])) call.reject(row);
            }
          },
          time_out_of_range()};
}

Kernel rescaling(TimeUnit from, TimeUnit to, bool toward_zero) {
  if (from == to) return {keep_ticks, time_out_of_range()};
  if (from < to) {
    return {[scale = ticks_per_second(to) / ticks_per_second(from)](KernelCall& call) {
              multiply_ticks(call, scale);
            },
            time_out_of_range()};
  }
  const int thousands = static_cast<int>(from) - static_cast<int>(to);
  return checked_ticks([=](int64_t ticks, int64_t& result) {
    for (int i = 0; i < thousands; ++i) {
      ticks = toward_zero ? ticks / 1'000 : divide<1'000>(ticks).quotient;
    }
    result = ticks;
    return true;
  });
}

// Each of at most eight terms below 2^59 leaves room for the others. False if one is larger.
bool add_small_amounts(const KernelCall& call, std::span<const std::pair<size_t, int64_t>> scales,
                       int64_t* out) {
  std::fill_n(out, call.rows, 0);
  return std::ranges::all_of(scales, [&](const std::pair<size_t, int64_t>& term) {
    const uint64_t scale = term.second;
    return vectorized([=, rows = call.rows, amounts = call.operand<uint64_t>(term.first),
                       most = (uint64_t{1} << 59) / std::max<uint64_t>(scale, 1)] {
      uint64_t large = 0;
      ISOPLAN_INDEPENDENT_ROWS
      for (size_t row = 0; row < rows; ++row) {
        out[row] = static_cast<int64_t>(out[row] + amounts[row] * scale);
        large |= amounts[row] + most > 2 * most ? 1 : 0;
      }
      return large == 0;
    });
  });
}

Kernel duration(const Expr& call) {
  constexpr int64_t kDay = kSecondsPerDay * kNanosPerSecond;
  constexpr int64_t kNanosOfOperand[] = {
      7 * kDay, kDay, kDay / 24, 60 * kNanosPerSecond, kNanosPerSecond, 1'000'000, 1'000, 1};
  std::vector<std::pair<size_t, int64_t>> scales;
  for (size_t i = 0; i < call.operands().size(); ++i) {
    const Expr& amount = call.operands()[i];
    if (amount.is(Expr::Kind::Literal) && amount.value() == Value(0)) continue;
    scales.emplace_back(i, kNanosOfOperand[i] / nanos_per_tick(call.type().unit()));
  }
  return {[scales](KernelCall& rows) {
            auto* out = rows.allocate_result<int64_t>();
            if (add_small_amounts(rows, scales, out)) return;
            for (size_t row = 0; row < rows.rows; ++row) {
              Int128 sum = 0;
              for (const auto& [operand, scale] : scales) {
                sum += Int128{rows.operand<int64_t>(operand)[row]} * scale;
              }
              out[row] = static_cast<int64_t>(sum);
              if (out[row] != sum) rows.reject(row);
            }
          },
          time_out_of_range()};
}

// One side has a zone and the other none.
Kernel replace_zone(const Expr& call) {
  const TimeUnit unit = call.type().unit();
  const std::string& from = call.operands()[0].type().zone();
  const std::string& name = from.empty() ? call.type().zone() : from;
  const TimeZone* zone = &TimeZone::named(name.empty() ? "UTC" : name);
  if (zone->offsets() == std::vector{0}) return {keep_ticks, time_out_of_range()};
  const bool to_local = !from.empty();
  const bool latest = call.option("ambiguous").as_string() == "latest";
  return checked_ticks([=](int64_t ticks, int64_t& result) {
    const int64_t seconds = seconds_and_ticks(ticks, unit).quotient;
    const int32_t shift =
        to_local ? zone->offset_at(seconds) : -zone->offset_of_local(seconds, latest);
    return add_scaled(ticks, shift, ticks_per_second(unit), result);
  });
}

void add_date_parts(KernelTable& table) {
  table["dt.year"] = date_part([](int32_t days) { return civil_date(days).year; });
  table["dt.quarter"] = date_part([](int32_t days) { return quarter_of(civil_date(days).month); });
  table["dt.month"] = date_part([](int32_t days) { return civil_date(days).month; });
  table["dt.day"] = date_part([](int32_t days) { return civil_date(days).day; });
  table["dt.iso_year"] = date_part([](int32_t days) { return iso_week(days).year; });
  table["dt.week"] = date_part([](int32_t days) { return iso_week(days).week; });
  table["dt.weekday"] = date_part([](int32_t days) { return weekday(days); });
  table["dt.ordinal_day"] = date_part([](int32_t days) { return ordinal_day(days); });
  table["dt.is_leap_year"] =
      date_part<Bool>([](int32_t days) { return is_leap_year(civil_date(days).year); });
  table["dt.days_in_month"] = date_part([](int32_t days) {
    const CivilDate date = civil_date(days);
    return days_in_month(date.year, date.month);
  });
  table["dt.age_years"] = age;
}

void add_time_parts(KernelTable& table) {
  constexpr int64_t kSecond = kNanosPerSecond;
  constexpr int64_t kMinute = 60 * kSecond;
  constexpr int64_t kHour = 60 * kMinute;
  table["dt.date"] =
      time_part([](int64_t ticks, TimeUnit unit) { return days_and_ticks(ticks, unit).quotient; });
  table["dt.time"] = time_part<int64_t>(
      [](int64_t ticks, TimeUnit unit) { return days_and_ticks(ticks, unit).remainder; });
  table["dt.hour"] = clock_part<kHour, 24 * kHour>();
  table["dt.minute"] = clock_part<kMinute, kHour>();
  table["dt.second"] = clock_part<kSecond, kMinute>();
  table["dt.millisecond"] = clock_part<1'000'000, kSecond>();
  table["dt.microsecond"] = clock_part<1'000, kSecond>();
  table["dt.nanosecond"] = clock_part<1, kSecond>();
  table["dt.total_days"] = total<24 * kHour>();
  table["dt.total_hours"] = total<kHour>();
  table["dt.total_minutes"] = total<kMinute>();
  table["dt.total_seconds"] = total<kSecond>();
  table["dt.total_milliseconds"] = total<1'000'000>();
  table["dt.total_microseconds"] = total<1'000>();
  table["dt.total_nanoseconds"] = [](const Expr& call) {
    return rescaling(operand_unit(call), TimeUnit::Nano, true);
  };
}

}  // namespace

Diagnostic time_out_of_range() {
  return {.code = "overflow",
          .message = "The result is outside the range of its type",
          .suggestion =
              "filter out placeholder dates first; nanoseconds reach only from 1677 to "
              "2262, so use dt.cast_time_unit('us') for others"};
}

void add_temporal_kernels(KernelTable& table) {
  add_date_parts(table);
  add_time_parts(table);
  table["duration"] = duration;
  table["dt.cast_time_unit"] = [](const Expr& call) {
    return rescaling(operand_unit(call), call.type().unit(), call.type().is(TypeId::Duration));
  };
  table["dt.replace_time_zone"] = replace_zone;
  table["dt.convert_time_zone"] = fixed_kernel(keep_ticks);
  add_calendar_step_kernels(table);
  add_time_parsing_kernels(table);
  add_time_printing_kernels(table);
}

}  // namespace isoplan::native
