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

bool is_short(const Value& constant) {
  constexpr size_t kMostBytes = kMostColumnBytes / kMostBatchRows;
  if (const auto* text = constant.get_if<std::string>()) return text->size() <= kMostBytes;
  return !constant.is<Bytes>() && !constant.is<Value::List>() && !constant.is<Value::Object>();
}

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
    fields.push_back(arrow::field(schema_[i].name, type_to_arrow(schema_[i].type, layout_)));
    // The parts of a file may differ in encoding, which a writer takes but a table cannot.
    if ((table || (feed.source && writer_)) && builder.untouched_column(values[i])) {
      column.untouched = values[i];
      if (!table) continue;
      // A field's metadata is part of its type to some libraries, as for a Polars Enum.
      const auto given = table->schema()->GetFieldByName(feed.schema[values[i]].name);
      fields.back() = given->WithName(schema_[i].name)->WithNullable(true);
      continue;
    }
    // A long one is left to `append`, which ends a batch before it is too large.
    column.is_constant = builder.is_constant(values[i]) && is_short(builder.constant_of(values[i]));
    column.source = builder.selected(values[i]);
    builder.offer_final_place(values[i], [this, i, set = builder.row_set()](Machine& machine) {
      return builder_of(i, machine, machine.rows(set)).room_for(machine.rows(set));
    });
    reads.insert(reads.end(), {column.source.values, column.source.selection});
  }
  for (Open& open : open_) {
    open.builders.resize(columns_.size());
    open.constants.resize(columns_.size());
  }
  arrow_schema_ = arrow::schema(std::move(fields));
  builder.act(std::move(reads), [this, set = builder.row_set()](Machine& machine) {
    append(machine, set);
    return true;
  });
}

ArrayBuilder& TableSink::builder_of(size_t column, const Machine& machine, size_t rows) {
  auto& builders = open_[machine.worker].builders;
  if (!builders[column]) {
    // Guess that the rest of the part keeps as large a share of its rows as this morsel did.
    const size_t left = machine.part->rows - machine.start;
    const size_t expected = std::min(left, rows * left / machine.rows(0) * 5 / 4 + 64);
    builders[column] = ArrayBuilder::make(schema_[column].type, layout_, expected);
  }
  return *builders[column];
}

void TableSink::append(Machine& machine, RowSet set) {
  Open& open = open_[machine.worker];
  const size_t rows = machine.rows(set);
  bool is_full = open.rows + rows >= kMostBatchRows;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    if (column.untouched || column.is_constant) continue;
    ArrayBuilder& builder = builder_of(i, machine, rows);
    builder.append(machine.registers[column.source.values],
                   machine.selection(column.source.selection, set), machine.arena);
    is_full |= builder.bytes() >= kMostColumnBytes;
  }
  open.rows += rows;
  if (is_full) flush(machine);
}

std::shared_ptr<arrow::ArrayData> TableSink::finish(size_t column, Machine& machine) {
  Open& open = open_[machine.worker];
  const auto rows = static_cast<int64_t>(open.rows);
  const auto part_of = [&](const std::shared_ptr<arrow::ArrayData>& whole, size_t start) {
    return rows == whole->length ? whole : whole->Slice(static_cast<int64_t>(start), rows);
  };
  auto& builder = open.builders[column];
  if (const auto fed = columns_[column].untouched)
    return part_of(machine.part->batch->column_data()[machine.program.part_columns[*fed]],
                   open.flushed);

  auto& constant = open.constants[column];
  if (constant && constant->length >= rows) return part_of(constant, 0);
  if (columns_[column].is_constant) {
    builder = ArrayBuilder::make(schema_[column].type, layout_, open.rows);
    for (size_t done = 0; done < open.rows; done += machine.program.morsel_rows) {
      builder->append(machine.registers[columns_[column].source.values],
                      {.count = std::min(machine.program.morsel_rows, open.rows - done)},
                      machine.arena);
    }
  }
  if (!writer_) machine.memory.take(static_cast<int64_t>(builder->bytes()));
  auto array = std::exchange(builder, nullptr)->finish();
  if (columns_[column].is_constant) constant = array;
  return array;
}

void TableSink::flush(Machine& machine) {
  Open& open = open_[machine.worker];
  if (open.rows == 0) return;
  const auto rows = static_cast<int64_t>(open.rows);
  arrow::ArrayDataVector arrays;
  arrays.reserve(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) arrays.push_back(finish(i, machine));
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
