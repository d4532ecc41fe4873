#pragma once

#include <unordered_map>
#include <vector>

#include "isoplan/audit/frame_hash.h"
#include "isoplan/audit/protocol.h"
#include "isoplan/engine/engine.h"
#include "isoplan/ir/approximate.h"
#include "isoplan/plan/graph.h"
#include "isoplan/plan/lower.h"

namespace isoplan {

class Session;

bool have_same_names_and_types(const Schema& a, const Schema& b);

// What an audit level asks of an engine, as ir::Observe nodes, and how its answers become a
// protocol.
class AuditPlan {
 public:
  AuditPlan(const Session& session, const Lowered& lowered);

  // The same graph, with the observations in it. Roots that serve only those may follow the given.
  std::vector<ir::NodePtr> observed(const std::vector<ir::NodePtr>& roots) const;

  // Records the inputs and the first `steps` steps, from a job that ran at least those.
  void record_steps(const JobResult& result, size_t steps, Protocol& protocol) const;
  void record_outputs(const JobResult& result, Protocol& protocol) const;

 private:
  using Watches = std::unordered_map<const ir::Node*, ir::Observe>;
  class Recorder;
  // Ties are the rows of a node less its distinct keys, which the named observation counts.
  struct Ties {
    const ir::Node* rows;
    std::vector<std::string> keys;
    std::string name;
  };

  ir::Observe& watch(Watches& watches, const ir::Node& node);
  void watch_table(const ir::Node& node, bool order_hash);
  void watch_step(const LoweredStep& step);
  void watch_ties(const LoweredStep& step);
  void make_seal(const ir::Node& node);

  const Pipeline::Graph& graph_;
  const Lowered& lowered_;
  AuditLevel level_;
  std::unordered_map<const ir::Node*, ir::Approximation> approximations_;
  Watches results_;  // Of the rows that a node gives.
  Watches entries_;  // Of the rows that it takes, on its own behalf.
  std::unordered_map<const ir::Node*, std::vector<std::string>> nulled_columns_;
  std::unordered_map<int, Ties> ties_;  // By step.
  std::unordered_map<const ir::Node*, std::shared_ptr<const HashSeal>> seals_;
  const ir::Node* last_sealed_ = nullptr;
  std::vector<Value> arguments_;  // Of each step, as a protocol shows them.
};

}  // namespace isoplan
