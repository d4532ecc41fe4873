#include "isoplan/native/batch_pipeline.h"

#include <arrow/table.h>

#include "isoplan/engine/memo.h"
#include "isoplan/native/pipeline/driver.h"
#include "isoplan/native/pipeline/table_sink.h"

namespace isoplan::native {
namespace {

constexpr int64_t kMostRows = 100'000;

// From the scan on, if each operator compiles to instructions that keep nothing from a run.
std::optional<std::vector<const ir::Node*>> stateless_chain(const ir::Node* node) {
  std::vector<const ir::Node*> chain{node};
  bool needs_positions = false;
  for (; !node->as<ir::Scan>(); chain.push_back(node = node->input().get())) {
    const auto* observe = node->as<ir::Observe>();
    needs_positions |= observe && observe->order_hash;
    const bool is_stateless = node->as<ir::Select>() || node->as<ir::Derive>() ||
                              node->as<ir::Assert>() || (observe && observe->measures.empty()) ||
                              (node->as<ir::Filter>() && !needs_positions);
    if (!is_stateless) return std::nullopt;
  }
  return std::vector(chain.rbegin(), chain.rend());
}

class BatchPipeline {
 public:
  BatchPipeline(std::span<const ir::Node* const> chain, const Job& job, Context context)
      : root_(job.outputs[0].node),
        scan_(*chain[0]->as<ir::Scan>()),
        table_schema_(table_of(job)->schema()),
        setting_(setting_of(job, context)),
        feed_{.schema = scan_.schema, .source = job.inputs.at(scan_.input)},
        sink_(root_->schema, job.text_layout, nullptr, context.workers.count()) {
    PipelineCompiler compiler(feed_, scan_.schema, context, true);
    for (const ir::Node* node : chain.subspan(1)) {
      compiler.builder().set_origin(&node->origin);
      if (node->as<ir::Select>()) compiler.select(*node);
      if (node->as<ir::Derive>()) compiler.derive(*node);
      if (node->as<ir::Filter>()) compiler.filter(*node);
      if (node->as<ir::Assert>()) compiler.require(*node);
      if (const auto* observe = node->as<ir::Observe>())
        tallies_.emplace_back(observe, compiler.observe(*node));
    }
    compiler.builder().set_origin(nullptr);
    sink_.attach(compiler, compiler.columns().values);
    program_ = std::move(compiler.builder()).finish(job.resources.morsel_rows, true);
    first_rows_ = *feed_.rows();
  }

  bool serves(const Job& job, Context context) const {
    if (job.outputs[0].node != root_ || setting_of(job, context) != setting_) return false;
    const TablePtr table = table_of(job);
    // Morsels are no larger than the first table was.
    return table && table->num_rows() <= std::min<int64_t>(4 * first_rows_, kMostRows) &&
           (table->schema() == table_schema_ || table->schema()->Equals(*table_schema_, true));
  }

  JobResult run(const Job& job, Context context) {
    JobResult result;
    feed_.source = job.inputs.at(scan_.input);
    filling(*root_,
            [&] { drive({feed_, *program_, sink_}, context, job.resources, result.seconds); });
    feed_.source = nullptr;
    for (const auto& [observe, tally] : tallies_)
      result.observations[observe->name] = tally->finish();
    result.tables.push_back(sink_.take_table());
    return result;
  }

 private:
  using Setting = std::tuple<size_t, size_t, TextLayout>;

  static Setting setting_of(const Job& job, Context context) {
    return {context.workers.count(), job.resources.morsel_rows, job.text_layout};
  }
  TablePtr table_of(const Job& job) const { return job.inputs.at(scan_.input)->table(); }

  ir::NodePtr root_;
  const ir::Scan& scan_;
  std::shared_ptr<arrow::Schema> table_schema_;
  Setting setting_;
  int64_t first_rows_ = 0;
  Feed feed_;
  TableSink sink_;
  std::vector<std::pair<const ir::Observe*, std::shared_ptr<Tally>>> tallies_;
  std::shared_ptr<const Program> program_;
};

}  // namespace

std::optional<JobResult> run_as_batch(const Job& job, Context context) {
  if (!job.memo || job.outputs.size() != 1 || job.outputs[0].writer) return std::nullopt;
  auto pipeline = std::static_pointer_cast<BatchPipeline>(job.memo->take());
  if (!pipeline || !pipeline->serves(job, context)) {
    const auto chain = stateless_chain(job.outputs[0].node.get());
    if (!chain) return std::nullopt;
    const TablePtr table = job.inputs.at(chain->front()->as<ir::Scan>()->input)->table();
    if (!table || table->num_rows() > kMostRows) return std::nullopt;
    pipeline = std::make_shared<BatchPipeline>(*chain, job, context);
  }
  // One that fails is not put back, since it may hold part of a result.
  JobResult result = pipeline->run(job, context);
  job.memo->put(std::move(pipeline));
  return result;
}

}  // namespace isoplan::native
