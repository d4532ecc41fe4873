#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "isoplan/io/source.h"
#include "isoplan/io/writer.h"
#include "isoplan/ir/node.h"
#include "isoplan/types/registry.h"

namespace isoplan {

// How a run uses the machine. None of it changes a result.
struct Resources {
  size_t threads = 0;        // 0 takes ISOPLAN_THREADS, or else every processor.
  size_t morsel_rows = 0;    // 0 fits a morsel to the cache.
  int64_t memory_limit = 0;  // In bytes; 0 takes most of what the machine or container has.
  // Called every few hundredths of a second on the calling thread. It throws to cancel the run.
  std::function<void()> poll;
  // Called on the same thread with the share of the current pass over the input that is done.
  std::function<void(double)> progress;
};

// What an ir::Observe saw. The totals are the frame hash's sums, before sealing.
struct Observation {
  int64_t rows = 0;
  uint64_t total = 0;
  uint64_t exact_total = 0;
  uint64_t order_total = 0;
  std::vector<int64_t> counts;
  std::vector<Value> measures;
};

struct JoinCounts {
  int64_t left_matched = 0;
  int64_t left_unmatched = 0;
  int64_t right_matched = 0;
  int64_t right_unmatched = 0;
  int64_t pairs = 0;
};

// A table as an engine holds it, such as a DuckDB relation. Only that engine knows what it is.
using Handle = std::shared_ptr<void>;

class Memo;

struct Job {
  struct Output {
    ir::NodePtr node;
    Writer* writer = nullptr;  // Takes the rows when present; the caller commits.
  };
  std::vector<Output> outputs;
  std::map<std::string, SourcePtr> inputs;
  Resources resources;
  TextLayout text_layout = TextLayout::Offsets;
  bool digest_inputs = false;
  bool count_joins = false;
  bool return_handles = false;  // In place of tables, if the engine has any.
  Memo* memo = nullptr;
};

struct JobResult {
  std::vector<TablePtr> tables;      // For each output; null where it went to a writer.
  std::map<size_t, Handle> handles;  // By output, in place of its table.
  std::map<std::string, Observation> observations;
  std::map<int, JoinCounts> joins;  // By step.
  std::map<int, double> seconds;    // By step: its share of the wall time.
};

// Runs IR with the meanings in docs/semantics.md, or throws an Unsupported error.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual std::string name() const = 0;
  virtual Value::Object versions() const = 0;  // Of the libraries that it runs on.
  virtual JobResult execute(const Job& job) = 0;

  // A writer for Destination::table, which only this engine's jobs can fill.
  virtual std::unique_ptr<Writer> open_table(const Destination& destination, const Schema& schema);
  // What it would run, as text for people; with `own_plan`, also how its database would.
  virtual std::string explain(const Job& /*job*/, bool /*own_plan*/) { return {}; }
};

using EnginePtr = std::shared_ptr<Engine>;

}  // namespace isoplan
