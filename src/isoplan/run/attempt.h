#pragma once

#include "isoplan/run/reporter.h"
#include "isoplan/run/session.h"

namespace isoplan {

// One try at a run, from lowering to the commit, under the input schemas as they are known so far.
// False if it must be made again: a file's types were wider than guessed, or its morsels too large.
bool attempt_run(Session& session, Reporter& reporter, RunResult& result);

}  // namespace isoplan
