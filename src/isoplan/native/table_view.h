#pragma once

#include "isoplan/engine/engine.h"

namespace isoplan::native {

// The node's rows without a copy, if it only picks and stacks the columns of tables in memory, in
// the job's own encoding. Otherwise null.
TablePtr as_table_view(const ir::Node& node, const Job& job);

}  // namespace isoplan::native
