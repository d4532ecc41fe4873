#pragma once

#include <optional>

#include "isoplan/native/operators/operator.h"

namespace isoplan::native {

// Runs a job that takes a small table through row-wise operators to a table, and leaves its program
// in the job's memo: compiling takes longer than such a run. For any other job it gives nothing.
std::optional<JobResult> run_as_batch(const Job& job, Context context);

}  // namespace isoplan::native
