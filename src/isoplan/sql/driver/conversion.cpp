#include "isoplan/sql/driver/conversion.h"

#include <algorithm>
#include <numeric>

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/table.h>

#include "isoplan/columns/arrow_load.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/arrow_store.h"
#include "isoplan/columns/table_values.h"
#include "isoplan/engine/support.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

using Data = std::shared_ptr<arrow::ArrayData>;
using DataType = std::shared_ptr<arrow::DataType>;
using Column = std::shared_ptr<arrow::ChunkedArray>;

// Engines share out their work by batch.
constexpr int64_t kBatchRows = 122'880;

Data plain(const Data& data, TextLayout layout = TextLayout::Offsets) {
  const Type type = type_from_arrow(*data->type);
  if (data->type->Equals(type_to_arrow(type, layout))) return data;
  Arena arena;
  const auto rows = static_cast<size_t>(data->length);
  return store_vector(load_vector(*data, type, 0, rows, arena), type, rows, arena, layout);
}

bool is_ticks(const arrow::DataType& type) {
  return type.id() == arrow::Type::TIMESTAMP || type.id() == arrow::Type::DURATION ||
         type.id() == arrow::Type::TIME64 || type.id() == arrow::Type::TIME32;
}

// The same values under another type. Members go by position, and times by their ticks.
Data retyped(const Data& data, const DataType& type) {
  if (data->type->Equals(type)) return data;
  if (data->type->id() == arrow::Type::NA || type->id() == arrow::Type::NA)
    return check(arrow::MakeArrayOfNull(type, data->length))->data();
  Data copy = data->Copy();
  if (type->num_fields() > 0) {
    for (int i = 0; i < type->num_fields(); ++i)
      copy->child_data[i] = retyped(data->child_data[i], type->field(i)->type());
  } else if (is_ticks(*data->type) != is_ticks(*type)) {
    const auto integer = [](const DataType& of) {
      return of->bit_width() == 32 ? arrow::int32() : arrow::int64();
    };
    if (is_ticks(*data->type)) copy->type = integer(data->type);
    copy = retyped(copy, is_ticks(*type) ? integer(type) : type)->Copy();
  } else {
    return check(arrow::compute::Cast(data, type)).array();
  }
  copy->type = type;
  return copy;
}

template <class Ticks>
bool are_in(const Calendar& calendar, const arrow::Array& array) {
  const Ticks* ticks = array.data()->GetValues<Ticks>(1);
  for (int64_t row = 0; row < array.length(); ++row) {
    if (!calendar.has(ticks[row], sizeof(Ticks) == sizeof(int32_t)) && array.IsValid(row))
      return false;
  }
  return true;
}

// Whether the calendar has every date and timestamp in an array of a held type.
bool is_in(const Calendar& calendar, const arrow::Array& array) {
  switch (array.type_id()) {
    case arrow::Type::DATE32:
      return are_in<int32_t>(calendar, array);
    case arrow::Type::TIMESTAMP:
      return are_in<int64_t>(calendar, array);
    case arrow::Type::LIST:
      return is_in(calendar, *check(static_cast<const arrow::ListArray&>(array).Flatten()));
    case arrow::Type::STRUCT:
      return std::ranges::all_of(check(static_cast<const arrow::StructArray&>(array).Flatten()),
                                 [&](const auto& member) { return is_in(calendar, *member); });
    default:
      return true;
  }
}

Column map_chunks(const arrow::ChunkedArray& column, const DataType& type,
                  FunctionRef<Data(const Data&)> convert) {
  arrow::ArrayVector chunks;
  for (const auto& chunk : column.chunks()) {
    for (int64_t start = 0; start < chunk->length(); start += kBatchRows)
      chunks.push_back(arrow::MakeArray(convert(chunk->Slice(start, kBatchRows)->data())));
  }
  return std::make_shared<arrow::ChunkedArray>(std::move(chunks), type);
}

Column row_numbers(int64_t first, int64_t rows) {
  std::shared_ptr<arrow::Buffer> buffer =
      check(arrow::AllocateBuffer(rows * static_cast<int64_t>(sizeof(int64_t))));
  std::iota(buffer->mutable_data_as<int64_t>(), buffer->mutable_data_as<int64_t>() + rows, first);
  return std::make_shared<arrow::ChunkedArray>(arrow::MakeArray(
      arrow::ArrayData::Make(arrow::int64(), rows, {nullptr, std::move(buffer)}, 0)));
}

TablePtr table_of(arrow::ChunkedArrayVector columns, int64_t rows) {
  arrow::FieldVector fields;
  for (const auto& column : columns)
    fields.push_back(arrow::field(format("c{}", fields.size()), column->type()));
  return arrow::Table::Make(arrow::schema(std::move(fields)), std::move(columns), rows);
}

}  // namespace

TablePtr to_held(const Dialect& dialect, const arrow::Table& table, const Schema& schema,
                 int64_t first_row) {
  arrow::ChunkedArrayVector columns;
  for (size_t i = 0; i < schema.size(); ++i) {
    const Column column = table.column(static_cast<int>(i));
    const arrow::Type::type given = column->type()->id();
    const bool passes = dialect.takes_any_text_layout &&
                        (given == arrow::Type::LARGE_STRING || given == arrow::Type::STRING_VIEW);
    const DataType held =
        passes ? column->type() : type_to_arrow(held_type(dialect, schema[i].type));
    columns.push_back(map_chunks(*column, held, [&](const Data& data) {
      return passes ? data : retyped(plain(data), held);
    }));
    for (const auto& chunk : columns.back()->chunks()) {
      if (!is_in(dialect.calendar, *chunk))
        throw refusal(dialect.name, dialect.calendar.limit).within({.column = schema[i].name});
    }
  }
  columns.push_back(row_numbers(first_row, table.num_rows()));
  return table_of(std::move(columns), table.num_rows());
}

TablePtr Viewer::table(const View& view, TextLayout layout) {
  const auto take = [&](size_t index, const Type& type) {
    const DataType wanted = type_to_arrow(type, layout);
    for (auto [known, end] = taken_.equal_range({index, view.flag}); known != end; ++known) {
      if (known->second->field(0)->type()->Equals(wanted)) return known->second->column(0);
    }
    const DataType own = type_to_arrow(type);
    Column column = map_chunks(*result_->column(static_cast<int>(index)), own,
                               [&](const Data& data) { return retyped(plain(data), own); });
    if (view.flag)
      column = check(arrow::compute::Filter(column, result_->column(static_cast<int>(*view.flag))))
                   .chunked_array();
    if (!own->Equals(wanted))
      column = map_chunks(*column, wanted, [&](const Data& data) { return plain(data, layout); });
    taken_.emplace(std::pair(index, view.flag), table_of({column}, column->length()));
    return column;
  };
  arrow::ChunkedArrayVector columns;
  for (size_t i = 0; i < view.columns.size(); ++i)
    columns.push_back(take(view.columns[i], view.schema[i].type));
  const int64_t rows =
      view.flag ? take(*view.flag, TypeId::Boolean)->length() : result_->num_rows();
  return arrow::Table::Make(schema_to_arrow(view.schema, layout), std::move(columns), rows);
}

std::optional<Value::List> first_row(const TablePtr& result, const std::vector<Type>& types) {
  if (result->num_rows() == 0) return std::nullopt;
  Value::List row;
  for (const Type& type : types) {
    const View view{Schema(std::vector<Field>{{"value", type}}), {row.size()}};
    row.push_back(column_values(*Viewer(result).table(view), 0).front());
  }
  return row;
}

}  // namespace isoplan::sql
