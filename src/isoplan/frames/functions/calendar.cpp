#include "isoplan/frames/functions/calendar.h"

#include "isoplan/expr/time/time_zone.h"

namespace isoplan::frames {
namespace {

// The offset of the last of these starts that is not after the time.
Term offset_by(Formula& f, const TimeZone& zone, const std::vector<int64_t>& starts,
               const Term& given) {
  if (starts.size() == 1) return whole(zone.offsets().front());
  Term time = f.let(given);
  if (const int64_t end = zone.repeats_after(); end != INT64_MAX) {
    const Term earlier =
        modulo(time - whole(end), TimeZone::kCycle) + whole(end - TimeZone::kCycle);
    time = f.let(choose(time > whole(end), earlier, time));
  }
  const Term passed =
      op("count_up_to", {cells({starts.begin() + 1, starts.end()}, TypeId::Int64), time});
  return f.let(pick({zone.offsets().begin(), zone.offsets().end()}, TypeId::Int64, passed));
}

}  // namespace

Day::Day(Formula& f, const Term& days, const Type& type) {
  const Term shared = f.let(days);
  const Term era = literal(kDaysPerEra, type);
  cycles_ = f.let(floor_quotient(shared, era));
  near_ = f.let(as(shared - cycles_ * era, TypeId::Int32));
}

Term Day::part(const std::string& name) const {
  const Term found = op("date_part", {near_, plain(name)});
  return name.ends_with("year") ? found + as(cycles_, TypeId::Int64) * whole(400) : found;
}

Term first_of_month(Formula& f, const Term& months) {
  const Term from_march = f.let(months - whole(2));
  const Term year = f.let(over(from_march, 12));
  const Term before = over((from_march - year * whole(12)) * whole(153) + whole(2), 5);
  return f.let(year * whole(365) + over(year, 4) - over(year, 100) + over(year, 400) + before -
               whole(719'468));
}

Term days_in(Formula& f, const Term& months) {
  const Term next = first_of_month(f, months + whole(1));
  return f.let(next - first_of_month(f, months));
}

Term offset_at(Formula& f, const Term& instant, const std::string& zone) {
  const TimeZone& rules = TimeZone::named(zone);
  return offset_by(f, rules, rules.instants(), instant);
}

Term offset_of_local(Formula& f, const Term& local, const std::string& zone, bool latest) {
  const TimeZone& rules = TimeZone::named(zone);
  const Term before = offset_by(f, rules, rules.local_ends(), local);
  return latest ? f.let(lesser(before, offset_by(f, rules, rules.local_starts(), local))) : before;
}

Moment::Moment(Formula& f, const Term& local_seconds, Term nanos, Term offset)
    : days_(f.let(over(local_seconds, kSecondsPerDay))),
      seconds_(f.let(modulo(local_seconds, kSecondsPerDay))),
      nanos_(std::move(nanos)),
      offset_(std::move(offset)),
      day_(f, days_) {}

Term Moment::field(TimeField::Code code) const {
  using enum TimeField::Code;
  const auto week_from = [&](const Term& weekday) {
    return over(day_.part("ordinal_day") + whole(6) - weekday, 7);
  };
  // clang-format off
  switch (code) {
    case Year: return day_.part("year");
    case Century: return over(field(Year), 100);
    case ShortYear: return modulo(field(Year), 100);
    case IsoYear: return day_.part("iso_year");
    case ShortIsoYear: return modulo(field(IsoYear), 100);
    case Quarter: return day_.part("quarter");
    case Month: case MonthName: return day_.part("month");
    case Day: return day_.part("day");
    case OrdinalDay: return day_.part("ordinal_day");
    case IsoWeek: return day_.part("week");
    case SundayWeek: return week_from(field(SundayWeekday));
    case MondayWeek: return week_from(field(Weekday) - whole(1));
    case Weekday: case WeekdayName: return day_.part("weekday");
    case SundayWeekday: return modulo(field(Weekday), 7);
    case Hour: return over(seconds_, 3'600);
    case Hour12: return modulo(field(Hour) + whole(11), 12) + whole(1);
    case Meridiem: return over(seconds_, kSecondsPerDay / 2) + whole(1);
    case Minute: return modulo(over(seconds_, 60), 60);
    case Second: return modulo(seconds_, 60);
    case Fraction: return nanos_;
    case Offset: return offset_;
    case Epoch: case Literal: break;
  }
  // clang-format on
  return days_ * whole(kSecondsPerDay) + seconds_ - offset_;
}

}  // namespace isoplan::frames
