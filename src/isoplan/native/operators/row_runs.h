#pragma once

#include "isoplan/native/operators/blocks.h"
#include "isoplan/native/operators/buffer.h"

namespace isoplan::native {

// Rows sorted stably by id, by counting. Those whose id is kNoRow are left out.
struct RowRuns {
  RowRuns(const RowIndex* ids, size_t count, size_t bound, Context context);

  // An id's rows lie from starts[id] to starts[id + 1]. The id `bound` has none.
  Buffer<RowIndex> starts;
  Buffer<RowIndex> rows;  // They end with a kNoRow, at starts[bound].
};

}  // namespace isoplan::native
