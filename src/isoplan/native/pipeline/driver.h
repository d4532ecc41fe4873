#pragma once

#include <map>

#include "isoplan/native/pipeline/sink.h"

namespace isoplan::native {

struct Pass {
  const Feed& feed;
  const Program& program;
  Sink& sink;
  std::span<Sink* const> side_sinks;
  bool digest = false;
  size_t joined_rows = 0;  // What a join is known to make of the fed rows.
};

// Takes each part of the feed through the program, on all workers. Of several errors, the one in
// the earliest part is thrown. Adds each step's share of the wall time to `seconds`.
void drive(const Pass& pass, Context context, const Resources& resources,
           std::map<int, double>& seconds);

}  // namespace isoplan::native
