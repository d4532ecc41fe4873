// Dates and times, which libraries hold as integers.
#include "isoplan/expr/time/interval.h"
#include "isoplan/frames/functions/calendar.h"

namespace isoplan::frames {
namespace {

constexpr int64_t kTooManyMonths = int64_t{1} << 40;

constexpr int64_t kYears = 1'000'000;

// Steps of months end within about that many years of 1970.
Term in_calendar(Formula& f, const Term& months) {
  Term shared = f.let(months);
  f.reject(size_of(shared - whole(int64_t{1970} * 12)) > whole((kYears - 1970) * 12));
  return shared;
}

Term months_of(Formula& f, const Day& day) {
  return f.let(day.part("year") * whole(12) + day.part("month") - whole(1));
}

// A number that orders dates, and in which a year is 512.
Term stamp_of(Formula& f, size_t operand) {
  const Expr& date = f.call.operands()[operand];
  const Date* known = date.is(Expr::Kind::Literal) ? date.value().get_if<Date>() : nullptr;
  if (known && known->days > -kCalendarDays && known->days < kCalendarDays) {
    const CivilDate civil = civil_from_days(known->days);
    return whole(int64_t{civil.year} * 512 + int64_t{civil.month} * 32 + civil.day);
  }
  const Day day(f, f[operand], TypeId::Int32);
  return day.part("year") * whole(512) + day.part("month") * whole(32) + day.part("day");
}

Term add_to_date(Formula& f) {
  const Interval unit = Interval::of_unit(f.call.option("unit").as_string());
  const Type& type = f.call.type();
  const int64_t per_day = kNanosPerDay / nanos_per_tick(type);
  const Term ticks = f.let(as(f[0], TypeId::Int64));
  Term steps = f[1];
  auto step = static_cast<int64_t>((unit.weeks * 7 + unit.days) * per_day +
                                   unit.nanoseconds / nanos_per_tick(type));
  if (unit.months != 0) {
    f.reject(!is_null(ticks) && (f[1] > whole(kTooManyMonths) || f[1] < whole(-kTooManyMonths)));
    const Term days = f.let(over(ticks, per_day));
    const Day day(f, days);
    const Term months = in_calendar(f, months_of(f, day) + f[1] * whole(unit.months));
    const Term last = days_in(f, months);
    const Term wanted = f.let(day.part("day"));
    steps =
        f.let(first_of_month(f, months) + choose(wanted > last, last, wanted) - whole(1) - days);
    step = per_day;
  }
  // In whole steps and a rest, since the distance may overflow where the result does not.
  const Term whole_steps = f.checked_sum(f.let(over(ticks, step)), steps);
  const Term moved = f.let(ticks + steps * whole(step));
  f.reject(over(moved, step) != whole_steps);
  return f.narrowed(moved, type);
}

Term truncate(Formula& f) {
  const Interval every = Interval::parse(f.call.option("every").as_string());
  const Type& type = f.call.type();
  if (type.is(TypeId::Date) && every.nanoseconds != 0) return f[0];
  const int64_t per_day = kNanosPerDay / nanos_per_tick(type);
  const Term ticks = f.let(as(f[0], TypeId::Int64));
  if (every.months != 0) {
    const Term months = months_of(f, Day(f, over(ticks, per_day)));
    const Term first =
        months - modulo(months - whole(int64_t{1970} * 12), std::min(every.months, kTooManyMonths));
    return f.narrowed(f.checked_scaling(first_of_month(f, in_calendar(f, first)), per_day), type);
  }
  if (every.nanoseconds == 0) {
    const int64_t first_monday = every.weeks > 0 ? 4 : 0;
    const Term days = f.let(over(ticks, per_day));
    const Term start =
        f.let(days - modulo(days - whole(first_monday), every.weeks * 7 + every.days));
    return f.narrowed(f.checked_scaling(start, per_day), type);
  }
  const Int128 period = every.nanoseconds / nanos_per_tick(type);
  if (period > INT64_MAX) {
    if (-period < INT64_MIN) f.reject(ticks < whole(0));
    return choose(ticks < whole(0), whole(INT64_MIN), ticks * whole(0));
  }
  return f.checked_sum(ticks, f.let(-modulo(ticks, static_cast<int64_t>(period))));
}

Term make_date(Formula& f) {
  const Term months = f.let(f[0] * whole(12) + f[1] - whole(1));
  const auto within = [&](size_t part, int64_t least, const Term& most) {
    return f[part] >= whole(least) && f[part] <= most;
  };
  const Term exists = within(0, -kYears, whole(kYears)) && within(1, 1, whole(12)) &&
                      within(2, 1, days_in(f, months));
  const Term days = first_of_month(f, months) + f[2] - whole(1);
  return f.required(as(only(exists, days, TypeId::Int64), TypeId::Date));
}

Term make_duration(Formula& f) {
  constexpr int64_t kNanos[] = {7 * kNanosPerDay,
                                kNanosPerDay,
                                kNanosPerDay / 24,
                                60 * kNanosPerSecond,
                                kNanosPerSecond,
                                1'000'000,
                                1'000,
                                1};
  std::vector<std::pair<Term, int64_t>> parts;
  for (size_t i = 0; i < f.operands().size(); ++i) {
    if (f.constant(i) != 0) parts.emplace_back(f[i], kNanos[i] / nanos_per_tick(f.call.type()));
  }
  return f.checked_total(parts);
}

// One side has a zone, and the other none.
Term replace_zone(Formula& f) {
  const bool to_local = !f.type(0).zone().empty();
  const std::string& zone = (to_local ? f.type(0) : f.call.type()).zone();
  if (zone.empty() || zone == "UTC") return f[0];
  const int64_t per_second = ticks_per_second(f.type(0).unit());
  const Term seconds = f.let(over(f[0], per_second));
  const bool latest = f.call.option("ambiguous").as_string() == "latest";
  const Term shift =
      to_local ? offset_at(f, seconds, zone) : -offset_of_local(f, seconds, zone, latest);
  return f.checked_sum(f[0], f.let(shift * whole(per_second)));
}

void add_clock_formulas(FormulaTable& table) {
  struct Unit {
    std::string name;
    int64_t nanos;
    int64_t within;  // The nanoseconds after which it starts again.
  };
  const Unit units[] = {{"day", kNanosPerDay, 0},
                        {"hour", 3'600 * kNanosPerSecond, kNanosPerDay},
                        {"minute", 60 * kNanosPerSecond, 3'600 * kNanosPerSecond},
                        {"second", kNanosPerSecond, 60 * kNanosPerSecond},
                        {"millisecond", 1'000'000, kNanosPerSecond},
                        {"microsecond", 1'000, kNanosPerSecond},
                        {"nanosecond", 1, kNanosPerSecond}};
  for (const Unit& unit : units) {
    table["dt.total_" + unit.name + "s"] = [unit](Formula& f) {
      const int64_t tick = nanos_per_tick(f.type(0));
      return tick > unit.nanos ? f.checked_scaling(f[0], tick / unit.nanos)
                               : cut_quotient(f[0], unit.nanos / tick);
    };
    if (unit.within == 0) continue;
    table["dt." + unit.name] = [unit](Formula& f) {
      const int64_t tick = nanos_per_tick(f.type(0));
      return as(over(modulo(f[0], unit.within / tick) * whole(tick), unit.nanos), TypeId::Int32);
    };
  }
}

}  // namespace

void add_time_formulas(FormulaTable& table) {
  add_clock_formulas(table);
  for (const std::string part :
       {"year", "iso_year", "quarter", "month", "week", "weekday", "day", "ordinal_day"}) {
    table["dt." + part] = [part](Formula& f) {
      return as(Day(f, f[0], TypeId::Int32).part(part), TypeId::Int32);
    };
  }
  table["dt.days_in_month"] = [](Formula& f) {
    return as(days_in(f, months_of(f, Day(f, f[0], TypeId::Int32))), TypeId::Int32);
  };
  table["dt.is_leap_year"] = [](Formula& f) {
    return days_in(f, f.let(Day(f, f[0], TypeId::Int32).part("year") * whole(12) + whole(1))) ==
           whole(29);
  };
  table["dt.age_years"] = [](Formula& f) {
    const Term birth = stamp_of(f, 0);
    return over(stamp_of(f, 1) - birth, 512);
  };
  table["date_add"] = add_to_date;
  table["dt.truncate"] = truncate;
  table["dt.convert_time_zone"] = [](Formula& f) { return f[0]; };
  table["dt.replace_time_zone"] = replace_zone;
  table["date"] = make_date;
  table["duration"] = make_duration;
}

}  // namespace isoplan::frames
