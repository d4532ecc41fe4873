#include "isoplan/native/pipeline/table_sink.h"

#include <utility>

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "isoplan/columns/arrow_status.h"

namespace isoplan::native {
namespace {

// A part makes one batch, unless it has huge values or a join multiplies it.
constexpr size_t kMostBatchRows = size_t{1} << 20;
constexpr size_t kMostColumnBytes = size_t{64} << 20;

}  // namespace

TableSink::TableSink(Schema schema, TextLayout layout, Writer* writer, size_t workers)
    : schema_(std::move(schema)), layout_(layout), writer_(writer), open_(workers) {}

void TableSink::attach(PipelineCompiler& compiler, std::span<const ValueId> values) {
  ProgramBuilder& builder = compiler.builder();
  const Feed& feed = builder.feed();
  const TablePtr table = feed.source ? feed.source->table() : nullptr;
  arrow::FieldVector fields;
  std::vector<Register> reads;
  for (size_t i = 0; i < values.size(); ++i) {
    Column& column = columns_.emplace_back();
    // The parts of a file may differ in encoding, which a writer takes but a table cannot.
    if (table || (feed.source && writer_)) column.untouched = builder.untouched_column(values[i]);
    if (!column.untouched) {
      column.source = builder.selected(values[i]);
      builder.offer_final_place(values[i], [this, i, set = builder.row_set()](Machine& machine) {
        return builder_of(i, machine, machine.rows(set)).room_for(machine.rows(set));
      });
      reads.insert(reads.end(), {column.source.values, column.source.selection});
    }
    // A field's metadata is part of its type to some libraries, as for a Polars Enum.
    fields.push_back(table && column.untouched
                         ? table->schema()
                               ->GetFieldByName(feed.schema[*column.untouched].name)
                               ->WithName(schema_[i].name)
                               ->WithNullable(true)
                         : arrow::field(schema_[i].name, type_to_arrow(schema_[i].type, layout_)));
  }
  arrow_schema_ = arrow::schema(std::move(fields));
  builder.act(std::move(reads), [this, set = builder.row_set()](Machine& machine) {
    append(machine, set);
    return true;
  });
}

ArrayBuilder& TableSink::builder_of(size_t column, const Machine& machine, size_t rows) {
  auto& builders = open_[machine.worker].builders;
  builders.resize(columns_.size());
  if (!builders[column]) {
    // Guess that the rest of the part keeps as large a share of its rows as this morsel did.
    const size_t left = machine.part->rows - machine.start;
    const size_t expected = std::min(left, rows * left / machine.rows(0) * 5 / 4 + 64);
    builders[column] = ArrayBuilder::make(schema_[column].type, layout_, expected);
  }
  return *builders[column];
}

void TableSink::append(Machine& machine, RowSet set) {
  const size_t rows = machine.rows(set);
  bool is_full = (open_[machine.worker].rows += rows) >= kMostBatchRows;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const auto& [untouched, source] = columns_[i];
    if (untouched) continue;
    ArrayBuilder& builder = builder_of(i, machine, rows);
    builder.append(machine.registers[source.values], machine.selection(source.selection, set),
                   machine.arena);
    is_full |= builder.bytes() >= kMostColumnBytes;
  }
  if (is_full) flush(machine);
}

void TableSink::flush(Machine& machine) {
  Open& open = open_[machine.worker];
  if (open.rows == 0) return;
  const auto rows = static_cast<int64_t>(open.rows);
  arrow::ArrayDataVector arrays;
  arrays.reserve(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (const auto untouched = columns_[i].untouched) {
      const auto& whole =
          machine.part->batch->column_data()[machine.program.part_columns[*untouched]];
      arrays.push_back(
          rows == whole->length ? whole : whole->Slice(static_cast<int64_t>(open.flushed), rows));
    } else {
      if (!writer_) machine.memory.take(static_cast<int64_t>(open.builders[i]->bytes()));
      arrays.push_back(std::exchange(open.builders[i], nullptr)->finish());
    }
  }
  open.flushed += std::exchange(open.rows, 0);

  if (!writer_) {
    const std::lock_guard lock(mutex_);
    batches_.emplace(machine.part->number,
                     arrow::RecordBatch::Make(arrow_schema_, rows, std::move(arrays)));
    return;
  }
  arrow::FieldVector fields;
  for (const auto& array : arrays)
    fields.push_back(arrow::field(schema_[fields.size()].name, array->type));
  auto write = writer_->encode(
      arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays)));
  const size_t cells = static_cast<size_t>(rows) * std::max<size_t>(columns_.size(), 1);
  if (writes_.add(machine.part->number, cells, std::move(write))) machine.wait_for_turn();
}

void TableSink::end_part(Machine& machine) {
  flush(machine);
  open_[machine.worker].flushed = 0;
  if (writer_) writes_.end(machine.part->number);
}

TablePtr TableSink::take_table() {
  if (batches_.empty()) {
    return arrow_schema_->num_fields() == 0
               ? arrow::Table::Make(arrow_schema_, arrow::ChunkedArrayVector(), 0)
               : check(arrow::Table::MakeEmpty(arrow_schema_));
  }
  std::vector<BatchPtr> batches;
  batches.reserve(batches_.size());
  for (auto& [part, batch] : batches_) batches.push_back(std::move(batch));
  batches_.clear();
  return check(arrow::Table::FromRecordBatches(arrow_schema_, batches));
}

void filling(const ir::Node& node, FunctionRef<void()> fill) {
  try {
    fill();
  } catch (const Error& error) {
    if (error.first().code != "memory_limit") throw;
    throw error.within({.step = node.origin.step, .verb = node.origin.verb});
  }
}

}  // namespace isoplan::native
