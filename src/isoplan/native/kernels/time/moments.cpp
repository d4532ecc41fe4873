#include "isoplan/native/kernels/time/moments.h"

#include <array>
#include <utility>

#include "isoplan/columns/simd.h"

namespace isoplan::native {
namespace {

using Code = TimeField::Code;

template <Code kCode>
int64_t field(int32_t days, int32_t seconds, int32_t nanos, int32_t offset) {
  const CivilDate date = civil_date(days);
  switch (kCode) {
    case Code::Year:
      return date.year;
    case Code::Century:
      return floor_div(date.year, 100);
    case Code::ShortYear:
      return floor_mod(date.year, 100);
    case Code::IsoYear:
      return iso_week(days).year;
    case Code::ShortIsoYear:
      return floor_mod(iso_week(days).year, 100);
    case Code::Quarter:
      return quarter_of(date.month);
    case Code::Month:
    case Code::MonthName:
      return date.month;
    case Code::Day:
      return date.day;
    case Code::OrdinalDay:
      return ordinal_day(days);
    case Code::IsoWeek:
      return iso_week(days).week;
    case Code::SundayWeek:
      return (ordinal_day(days) + 6 - weekday(days) % 7) / 7;
    case Code::MondayWeek:
      return (ordinal_day(days) + 7 - weekday(days)) / 7;
    case Code::Weekday:
    case Code::WeekdayName:
      return weekday(days);
    case Code::SundayWeekday:
      return weekday(days) % 7;
    case Code::Hour:
      return seconds / 3'600;
    case Code::Hour12:
      return (seconds / 3'600 + 11) % 12 + 1;
    case Code::Meridiem:
      return seconds / (12 * 3'600) + 1;
    case Code::Minute:
      return seconds / 60 % 60;
    case Code::Second:
      return seconds % 60;
    case Code::Fraction:
      return nanos;
    case Code::Offset:
      return offset;
    case Code::Epoch:
      return days * kSecondsPerDay + seconds - offset;
    case Code::Literal:
      break;
  }
  return 0;
}

template <Code kCode>
void get_field(const Moments& moments, int64_t* out) {
  for_each_row(moments.rows, [m = moments, out](size_t row) {
    out[row] = field<kCode>(m.days[row], m.seconds[row], m.nanos[row], m.offsets[row]);
  });
}

}  // namespace

void Moments::get(Code code, int64_t* out) const {
  static constexpr auto kGetters = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{get_field<static_cast<Code>(Index)>...};
  }(std::make_index_sequence<kTimeCodes>());
  kGetters[static_cast<size_t>(code)](*this, out);
}

}  // namespace isoplan::native
