#include "isoplan/native/native_engine.h"

#include <deque>

#include <arrow/config.h>
#include <arrow/table.h>

#include "isoplan/columns/vector_ops.h"
#include "isoplan/engine/custom_step.h"
#include "isoplan/engine/machine_memory.h"
#include "isoplan/native/batch_pipeline.h"
#include "isoplan/native/pipeline/frame_sink.h"
#include "isoplan/native/pipeline/table_sink.h"
#include "isoplan/native/pipeline/turnstile.h"
#include "isoplan/native/streamer.h"
#include "isoplan/native/table_view.h"

namespace isoplan {
namespace native {
namespace {

// The frame's columns by the names of a schema, in its order.
Frame arranged(Frame frame, const Schema& schema) {
  std::vector<Vector> columns;
  for (const Field& field : schema) columns.push_back(frame.column(field.name));
  return {schema, frame.rows, std::move(columns), std::move(frame.owners), frame.key_count};
}

// Computes the held nodes in turn, then streams each output.
class Executor {
 public:
  Executor(const Job& job, Context context)
      : job_(job),
        context_(context),
        schedule_(roots(job),
                  std::all_of(job.inputs.begin(), job.inputs.end(),
                              [](const auto& input) { return input.second->table() != nullptr; })),
        streamer_(job, schedule_, context_, result_) {}

  JobResult run() && {
    std::deque<TableSink> sinks;
    for (size_t i = 0; i < job_.outputs.size(); ++i) {
      const auto& [node, writer] = job_.outputs[i];
      sinks.emplace_back(node->schema, writer ? TextLayout::Offsets : job_.text_layout, writer,
                         context_.workers.count());
      if (schedule_.is_tap(i)) {
        streamer_.connect_tap(i, sinks.back());
      } else {
        count_readers({&node, 1}, 1);
      }
    }
    for (const ir::Node* node : schedule_.held()) count_readers(node->inputs, 1);

    for (const ir::Node* node : schedule_.held()) {
      on_behalf_of(node->origin, result_, [&] { streamer_.hold(*node, compute(*node)); });
      count_readers(node->inputs, -1);
    }
    for (size_t i = 0; i < sinks.size(); ++i) {
      if (schedule_.is_tap(i)) continue;
      fill(sinks[i], *job_.outputs[i].node, nullptr);
      count_readers({&job_.outputs[i].node, 1}, -1);
    }
    for (size_t i = 0; i < sinks.size(); ++i) {
      result_.tables.push_back(job_.outputs[i].writer ? nullptr : sinks[i].take_table());
    }
    return std::move(result_);
  }

 private:
  static std::vector<ir::NodePtr> roots(const Job& job) {
    std::vector<ir::NodePtr> nodes;
    nodes.reserve(job.outputs.size());
    for (const Job::Output& output : job.outputs) nodes.push_back(output.node);
    return nodes;
  }

  // A held table is freed when the last node that reads it is done.
  void count_readers(std::span<const ir::NodePtr> nodes, int change) {
    for (const ir::Node* held : schedule_.held_behind(nodes)) {
      readers_[held] += change;
      if (readers_[held] == 0) streamer_.release(*held);
    }
  }

  void fill(TableSink& sink, const ir::Node& node, const ir::Origin* user) {
    filling(node, [&] { streamer_.stream(node, column_exprs(node.schema), user, sink); });
  }

  // A view streams no rows, and a tap is fed only by streaming.
  TablePtr view_of(const ir::Node& node) const {
    for (size_t i = 0; i < job_.outputs.size(); ++i) {
      if (schedule_.is_tap(i)) return nullptr;
    }
    return as_table_view(node, job_);
  }

  Feed compute(const ir::Node& node) {
    if (const auto* custom = node.as<ir::Custom>()) {
      TableSink sink(node.input()->schema, TextLayout::Offsets, nullptr, context_.workers.count());
      fill(sink, *node.input(), &node.origin);
      const TablePtr input = sink.take_table();
      return {.schema = node.schema,
              .source = table_source(run_custom_step(*custom, input)),
              .step = node.origin.step};
    }
    if (const TablePtr stacked = node.as<ir::Union>() ? view_of(node) : nullptr)
      return {.schema = node.schema, .source = table_source(stacked), .step = node.origin.step};
    const Schema needed = schedule_.needed(node);
    return {.schema = needed, .frames = frames(node, needed), .step = node.origin.step};
  }

  std::vector<Frame> frames(const ir::Node& node, const Schema& needed) {
    if (node.as<ir::Union>()) {
      std::vector<Frame> parts;
      parts.reserve(node.inputs.size());
      for (const ir::NodePtr& input : node.inputs) parts.push_back(collect(*input, node, needed));
      return parts;
    }
    if (const auto* slice = node.as<ir::Slice>()) return {run_slice(node, *slice, needed)};
    if (node.as<ir::Join>()) return run_join(node, needed);
    if (const auto* aggregate = node.as<ir::Aggregate>(); aggregate && needed.size() == 0) {
      if (const auto groups = streamer_.known_key_count(*node.input(), aggregate->keys))
        return {{needed, *groups}};
    }

    decltype(&run_sort) run_operator = nullptr;
    if (node.as<ir::Aggregate>()) run_operator = run_aggregate;
    if (node.as<ir::Sort>()) run_operator = run_sort;
    if (node.as<ir::Distinct>()) run_operator = run_distinct;
    if (node.as<ir::Window>() && !is_whole_table_window(node) && !is_row_numbering(node))
      run_operator = run_window;
    if (!run_operator) return {collect(node, node, needed)};
    return {arranged(
        run_operator(node, *streamer_.rows(*node.input(), node.origin), needed, context_), needed)};
  }

  Frame collect(const ir::Node& node, const ir::Node& user, const Schema& columns,
                std::optional<size_t> limit = std::nullopt) {
    FrameSink sink(columns, context_, limit);
    streamer_.stream(node, column_exprs(columns), &user.origin, sink);
    return std::move(sink).frame();
  }

  Frame run_slice(const ir::Node& node, const ir::Slice& bounds, const Schema& needed) {
    const auto range = [&](int64_t rows) {
      const auto place = [&](int64_t bound) {
        return std::clamp<int64_t>(bound < 0 ? bound + rows : bound, 0, rows);
      };
      const int64_t start = place(bounds.start);
      return std::pair(start, std::max<int64_t>(place(bounds.stop.value_or(rows)) - start, 0));
    };
    if (const TablePtr table = view_of(*node.input())) {
      // Copied, so that a few rows do not keep the whole table alive.
      const auto [start, rows] = range(table->num_rows());
      streamer_.hold(node,
                     {.schema = node.schema, .source = table_source(table->Slice(start, rows))});
      Frame frame = collect(node, node, needed);
      streamer_.release(node);
      return frame;
    }
    const bool is_prefix = bounds.start >= 0 && bounds.stop.value_or(-1) >= 0;
    Frame frame = collect(*node.input(), node, needed,
                          is_prefix ? std::optional<size_t>(bounds.stop) : std::nullopt);
    const auto [start, rows] = range(static_cast<int64_t>(frame.rows));
    frame.rows = rows;
    for (size_t i = 0; i < needed.size(); ++i)
      frame.columns[i] = slice(frame.columns[i], needed[i].type, start);
    return frame;
  }

  // The rows that the left side gives, then the right rows that none of them matched.
  std::vector<Frame> run_join(const ir::Node& node, const Schema& needed) {
    FrameSink sink(needed, context_);
    Frame rest = streamer_.stream(node, column_exprs(needed), &node.origin, sink);
    if (rest.rows == 0) return {std::move(sink).frame()};

    const auto arena = std::make_shared<Arena>(&context_.memory);
    const RowIndex* zeros = arena->filled<RowIndex>(rest.rows, 0);
    std::vector<Vector> columns;
    for (size_t i = 0; i + rest.columns.size() < needed.size(); ++i) {
      const Vector null = all_null(needed[i].type, 1, *arena);
      columns.push_back({null.values, null.valid, zeros, 1});
    }
    columns.insert(columns.end(), rest.columns.begin(), rest.columns.end());
    rest.owners.push_back(arena);
    return {std::move(sink).frame(),
            {needed, rest.rows, std::move(columns), std::move(rest.owners)}};
  }

  const Job& job_;
  Context context_;
  JobResult result_;
  Schedule schedule_;
  Streamer streamer_;
  std::unordered_map<const ir::Node*, int> readers_;
};

class NativeEngine final : public Engine {
 public:
  std::string name() const override { return "native"; }
  Value::Object versions() const override {
    return {{"arrow", arrow::GetBuildInfo().version_string}};
  }
  JobResult execute(const Job& job) override {
    const Resources& resources = job.resources;
    Workers workers(resources.threads, resources.poll);
    MemoryBudget memory(resources.memory_limit > 0 ? resources.memory_limit
                                                   : default_memory_limit());
    if (auto result = run_as_batch(job, {workers, memory})) return *std::move(result);
    return Executor(job, {workers, memory}).run();
  }
};

}  // namespace
}  // namespace native

EnginePtr native_engine() {
  static const EnginePtr engine = std::make_shared<native::NativeEngine>();
  return engine;
}

std::optional<Value> evaluate_constant(const Expr& expr) {
  using namespace native;
  Workers workers(1);
  MemoryBudget memory;
  const Feed feed{.frames = {Frame{.rows = 1}}};
  try {
    PipelineCompiler compiler(feed, {}, {workers, memory}, true);
    const ValueId value = compiler.compile(expr);
    std::optional<Value> result;
    compiler.consume({&value, 1}, [&](const Morsel& morsel) {
      result = value_at(morsel.columns[0], expr.type(), 0);
    });
    const auto program = std::move(compiler.builder()).finish(1, false);
    Turnstile turnstile(workers);
    Machine machine(*program, feed, 0, turnstile, memory);
    const Part part{.rows = 1};
    machine.begin_part(part);
    machine.run_morsel(0, 1);
    return result;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace isoplan
