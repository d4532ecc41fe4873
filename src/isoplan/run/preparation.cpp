#include "isoplan/run/preparation.h"

#include <algorithm>

#include "isoplan/ir/rules/registry.h"
#include "isoplan/plan/graph.h"
#include "isoplan/types/ticks.h"

namespace isoplan {
namespace {

// All that a preparation is made from, apart from the plan, the clock and the seed.
struct Setting {
  std::vector<std::pair<Schema, bool>> inputs;  // Each one's schema, and whether it is ordered.
  Value::Object params;
  AuditLevel audit;
  std::string engine;
  bool operator==(const Setting&) const = default;
};

struct Kept : Preparation {
  Setting setting;
  Datetime as_of;
  int64_t seed;

  bool serves(const Session& session, const Setting& wanted) const {
    return setting == wanted && (!lowered.reads_as_of || as_of == session.as_of()) &&
           (!lowered.reads_today || day_of(as_of) == day_of(session.as_of())) &&
           (!lowered.reads_seed || seed == session.seed());
  }
};

Setting setting_of(const Session& session) {
  Setting setting{{}, session.options().params, session.options().audit, session.engine().name()};
  for (const auto& [name, source] : session.sources())
    setting.inputs.emplace_back(source->schema(), source->is_ordered());
  return setting;
}

// Neither a caller's code nor a secret should outlive its run.
bool may_keep(const Session& session) {
  const auto& params = session.pipeline().params();
  return !session.has_custom_steps() && !session.options().chunking &&
         std::none_of(params.begin(), params.end(),
                      [](const ParamSpec& param) { return param.secret; });
}

}  // namespace

std::vector<ir::NodePtr> Preparation::optimized_outputs(const Session& session) const {
  if (!session.is_worth_optimizing()) return observed_outputs;
  struct Optimized {
    std::vector<const ir::OptimizerRule*> rules;  // A plugin may add one.
    std::vector<ir::NodePtr> roots;
  };
  auto kept = std::static_pointer_cast<Optimized>(of_optimizer.take());
  if (auto rules = ir::optimizer_rules().all(); !kept || kept->rules != rules)
    kept = std::make_shared<Optimized>(
        Optimized{std::move(rules), session.optimized(observed_outputs)});
  of_optimizer.put(kept);
  return kept->roots;
}

std::shared_ptr<const Preparation> prepare(Session& session) {
  const Pipeline::Graph& graph = session.pipeline().graph();
  if (may_keep(session)) {
    auto kept = std::static_pointer_cast<const Kept>(graph.memo());
    if (kept && kept->serves(session, setting_of(session))) return kept;
  }

  auto fresh = std::make_shared<Kept>();
  fresh->lowered = session.lower(true);
  if (!fresh->lowered.is_valid()) return fresh;
  fresh->observed_outputs =
      fresh->audit.emplace(session, fresh->lowered).observed(fresh->lowered.outputs);
  if (may_keep(session) && !session.has_discovered()) {
    fresh->setting = setting_of(session);
    fresh->as_of = session.as_of();
    fresh->seed = session.seed();
    graph.set_memo(fresh);
  }
  return fresh;
}

}  // namespace isoplan
