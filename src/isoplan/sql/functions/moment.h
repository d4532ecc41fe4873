#pragma once

#include "isoplan/expr/time/time_pattern.h"
#include "isoplan/sql/functions/lowering.h"

namespace isoplan::sql {

// A local date and time, as the codes of a format see it. Each part is cheap to name again.
struct Moment {
  Sql date;
  Sql seconds;  // Since midnight.
  Sql nanos;
  Sql offset;

  // The number that a code stands for. Names count from 1.
  Sql field(Scope& sql, TimeField::Code code) const;
};

Sql print_time(Lowering& call);

}  // namespace isoplan::sql
