#include "isoplan/native/operators/row_runs.h"

namespace isoplan::native {

RowRuns::RowRuns(const RowIndex* ids, size_t count, size_t bound, Context context)
    : starts(context.memory, bound + 2), rows(context.memory, count + 1) {
  // Each part has a counter for every id, which pays only if it has as many rows.
  constexpr size_t kFewestPartRows = size_t{1} << 15;
  const size_t parts =
      std::clamp<size_t>(count / std::max(bound, kFewestPartRows), 1, context.workers.count());
  const Buffer<RowIndex> counters(context.memory, parts * bound);
  const auto for_each_part = [&](auto body) {
    context.workers.for_each(parts, [&](size_t part, size_t) {
      body(counters.data() + part * bound, count * part / parts, count * (part + 1) / parts);
    });
  };

  for_each_part([=](RowIndex* sizes, size_t start, size_t end) {
    std::fill_n(sizes, bound, 0);
    for (size_t row = start; row < end; ++row) {
      if (ids[row] != kNoRow) ++sizes[ids[row]];
    }
  });
  RowIndex total = 0;
  for (size_t id = 0; id < bound; ++id) {
    starts[id] = total;
    for (size_t part = 0; part < parts; ++part)
      total += std::exchange(counters[part * bound + id], total);
  }
  starts[bound] = starts[bound + 1] = total;
  rows[total] = kNoRow;

  for_each_part([=, sorted = rows.data()](RowIndex* next, size_t start, size_t end) {
    for (size_t row = start; row < end; ++row) {
      const RowIndex ahead = ids[std::min(row + kPrefetchRows, end - 1)];
      if (ahead != kNoRow) __builtin_prefetch(sorted + next[ahead], 1);
      if (ids[row] != kNoRow) sorted[next[ids[row]]++] = static_cast<RowIndex>(row);
    }
  });
}

}  // namespace isoplan::native
