#pragma once

#include <map>
#include <mutex>

#include "isoplan/columns/arrow_store.h"
#include "isoplan/io/writer.h"
#include "isoplan/native/pipeline/ordered_writes.h"
#include "isoplan/native/pipeline/sink.h"

namespace isoplan::native {

// Gathers rows straight into Arrow arrays, for a table or a writer. A column of the feed is passed
// on without a copy, for as long as no row is removed or repeated.
class TableSink final : public Sink {
 public:
  TableSink(Schema schema, TextLayout layout, Writer* writer, size_t workers);

  void attach(PipelineCompiler& compiler, std::span<const ValueId> values) override;
  void end_part(Machine& machine) override;
  // The rows since the last call.
  TablePtr take_table();

 private:
  struct Column {
    std::optional<size_t> fed;  // Its place in the feed, if the feed's array may stand for it.
    bool is_untouched = false;  // Whether that array is known to, before any row is read.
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
  void copy_lent_rows(size_t column, Machine& machine, size_t rows);
  std::shared_ptr<arrow::ArrayData> finish(size_t column, Machine& machine);
  void flush(Machine& machine);

  Schema schema_;
  TextLayout layout_;
  Writer* writer_;

  std::shared_ptr<arrow::Schema> arrow_schema_;
  std::vector<Column> columns_;
  Register feed_rows_ = kNoRegister;  // The selection from the feed, if a column needs it.
  std::vector<Open> open_;
  OrderedWrites writes_;
  std::mutex mutex_;
  std::multimap<size_t, BatchPtr> batches_;  // By part.
};

// Runs `fill`. If the result does not fit the memory, the error names the node's step.
void filling(const ir::Node& node, FunctionRef<void()> fill);

}  // namespace isoplan::native
