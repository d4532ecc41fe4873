#pragma once

#include <set>
#include <unordered_map>

#include "isoplan/native/pipeline/sink.h"
#include "isoplan/native/schedule.h"

namespace isoplan::native {

class JoinProbe;
class JoinTable;

// The columns of a schema, as bound expressions.
std::vector<Expr> column_exprs(const Schema& schema);

// Streams the rows of a node into a sink: it finds the run of row-wise operators that ends there,
// compiles it, and drives it from the scan or held table that it starts at.
class Streamer {
 public:
  // A rehearsal is a first pass for whole-table statistics or join keys. It checks and records
  // nothing.
  enum class Mode { Performance, Rehearsal };

  Streamer(const Job& job, Schedule& schedule, Context context, JobResult& result)
      : job_(job), schedule_(schedule), context_(context), result_(result) {}

  // Where a tap's rows go, when the pipeline that it branches off is next run.
  void connect_tap(size_t output, Sink& sink) { tap_sinks_.emplace(output, &sink); }
  void hold(const ir::Node& node, Feed feed) { held_.emplace(&node, std::move(feed)); }
  void release(const ir::Node& node) { held_.erase(&node); }

  // Computes the expressions over the node's rows, on behalf of `user`. Returns the rows that a
  // right or full join, if that is the node, has left unmatched.
  Frame stream(const ir::Node& node, std::span<const Expr> exprs, const ir::Origin* user,
               Sink& sink, Mode mode = Mode::Performance);

  // A node's rows, as the relational operators take them.
  std::unique_ptr<Rows> rows(const ir::Node& node, const ir::Origin& user,
                             Mode mode = Mode::Performance);

  // The number of different keys in a held node, if computing it has shown that.
  std::optional<size_t> known_key_count(const ir::Node& node,
                                        const std::vector<std::string>& keys) const;

  Context context() const { return context_; }

 private:
  struct Chain {
    const ir::Node* start;
    Feed feed;
    std::vector<const ir::Node*> operators;
    Schema schema;  // What the first operator sees of the start.
  };
  // What to collect when the pass is over.
  struct Pending {
    std::vector<std::pair<const ir::Node*, std::shared_ptr<Tally>>> tallies;
    std::vector<std::pair<const ir::Node*, std::shared_ptr<JoinProbe>>> joins;
    std::vector<std::pair<const ir::Node*, std::unique_ptr<Totals>>> statistics;
    std::vector<Sink*> side_sinks;
    size_t joined_rows = 0;
  };

  Chain find_chain(const ir::Node& end) const;
  void compute_statistics(const Chain& chain);
  bool compile(const ir::Node& node, PipelineCompiler& compiler, Mode mode, Pending& pending);
  bool compile_join(const ir::Node& node, PipelineCompiler& compiler, Mode mode, Pending& pending);
  std::shared_ptr<const JoinTable> join_table(const ir::Node& node);
  std::optional<Frame> few_left_keys(const ir::Node& node);
  void compile_taps(const ir::Node& node, PipelineCompiler& compiler, Pending& pending);
  void run(const Chain& chain, PipelineCompiler& compiler, Sink& sink, Mode mode,
           const Pending& pending);

  const Job& job_;
  Schedule& schedule_;
  Context context_;
  JobResult& result_;
  std::unordered_map<const ir::Node*, Feed> held_;
  std::unordered_map<const ir::Node*, std::vector<Value>> statistics_;
  // Rehearsals and the performance share them.
  std::unordered_map<const ir::Node*, std::shared_ptr<const JoinTable>> join_tables_;
  std::unordered_map<size_t, Sink*> tap_sinks_;
  std::set<const Source*> digested_;
};

// Runs `work` on behalf of a step: errors name it, and it is charged the time that no other step
// is.
void on_behalf_of(const ir::Origin& origin, JobResult& result, FunctionRef<void()> work);

}  // namespace isoplan::native
