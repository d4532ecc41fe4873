#pragma once

#include <map>
#include <mutex>

#include "isoplan/columns/arrow_store.h"
#include "isoplan/io/writer.h"
#include "isoplan/native/pipeline/ordered_writes.h"
#include "isoplan/native/pipeline/sink.h"

namespace isoplan::native {

// Gathers rows straight into Arrow arrays, for a table or a writer. A column that no step touched
// is passed on without a copy. Past a filter or a join all are copied: a slice would carry the
// dropped rows in its buffers, and pickling it would store them.
class TableSink final : public Sink {
 public:
  TableSink(Schema schema, TextLayout layout, Writer* writer, size_t workers);

  void attach(PipelineCompiler& compiler, std::span<const ValueId> values) override;
  void end_part(Machine& machine) override;
  // The rows since the last call.
  TablePtr take_table();

 private:
  struct Column {
    std::optional<size_t> untouched;  // Its place in the feed.
    bool is_constant = false;
    ProgramBuilder::Selected source;
  };
  // The batch that a worker is filling.
  struct alignas(64) Open {
    std::vector<std::unique_ptr<ArrayBuilder>> builders;       // Null where nothing was copied.
    std::vector<std::shared_ptr<arrow::ArrayData>> constants;  // All batches share these.
    size_t rows = 0;
    size_t flushed = 0;  // Rows of this part in earlier batches.
  };

  ArrayBuilder& builder_of(size_t column, const Machine& machine, size_t rows);
  void append(Machine& machine, RowSet set);
  std::shared_ptr<arrow::ArrayData> finish(size_t column, Machine& machine);
  void flush(Machine& machine);

  Schema schema_;
  TextLayout layout_;
  Writer* writer_;

  std::shared_ptr<arrow::Schema> arrow_schema_;
  std::vector<Column> columns_;
  std::vector<Open> open_;
  OrderedWrites writes_;
  std::mutex mutex_;
  std::multimap<size_t, BatchPtr> batches_;  // By part.
};

// Runs `fill`. If the result does not fit the memory, the error names the node's step.
void filling(const ir::Node& node, FunctionRef<void()> fill);

}  // namespace isoplan::native
