#pragma once

#include "isoplan/types/calendar.h"
#include "isoplan/types/value.h"

// Between the units that temporal types count in. A date's tick is a day.
namespace isoplan {

inline int64_t ticks_per_day(const Type& type) {
  return type.is(TypeId::Date) ? 1 : kSecondsPerDay * ticks_per_second(type.unit());
}

inline int64_t nanos_per_tick(const Type& type) {
  return kSecondsPerDay * ticks_per_second(TimeUnit::Nano) / ticks_per_day(type);
}

inline Date day_of(const Datetime& moment) {
  return {static_cast<int32_t>(
      floor_div(moment.ticks, kSecondsPerDay * ticks_per_second(moment.unit)))};
}

}  // namespace isoplan
