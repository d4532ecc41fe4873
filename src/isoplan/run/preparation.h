#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "isoplan/engine/memo.h"
#include "isoplan/run/audit_plan.h"
#include "isoplan/run/session.h"

namespace isoplan {

// A plan made ready for its inputs' schemas. On a small table that takes as long as the run itself,
// so a plan keeps its last preparation for the next batch of the same kind.
struct Preparation {
  Lowered lowered;
  std::optional<AuditPlan> audit;  // Absent if the plan is not valid.
  std::vector<ir::NodePtr> observed_outputs;
  mutable Memo of_optimizer;
  mutable Memo of_engine;

  // Session::optimized for the observed outputs.
  std::vector<ir::NodePtr> optimized_outputs(const Session& session) const;
};

std::shared_ptr<const Preparation> prepare(Session& session);

}  // namespace isoplan
