#include "isoplan/columns/table_values.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/table.h>

#include "isoplan/columns/arrow_load.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/arrow_store.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

Value::List converted(const Value::List& values, const Field& field) {
  Value::List result;
  result.reserve(values.size());
  for (const Value& value : values) {
    auto typed = value.as_type(field.type);
    if (!typed) {
      throw data_error({.code = "bad_cast",
                        .message = format("A value is not of type {}", field.type.to_string()),
                        .suggestion = "correct the value, or the column's type",
                        .column = field.name,
                        .row = result.size(),
                        .value = value.to_text()});
    }
    result.push_back(*std::move(typed));
  }
  return result;
}

}  // namespace

TablePtr table_from_values(const Schema& schema, const std::vector<Value::List>& columns) {
  const size_t rows = columns.empty() ? 0 : columns.front().size();
  const bool is_ragged = std::any_of(columns.begin(), columns.end(),
                                     [&](const auto& column) { return column.size() != rows; });
  if (columns.size() != schema.size() || is_ragged) {
    throw data_error({.code = "ragged_table",
                      .message = "The columns differ in length, or in number from the schema's",
                      .suggestion = "give each field a column, all of one length"});
  }
  arrow::ArrayVector arrays;
  for (const Field& field : schema) {
    Arena arena;
    const Vector vector = vector_of(converted(columns[arrays.size()], field), field.type, arena);
    arrays.push_back(arrow::MakeArray(store_vector(vector, field.type, rows, arena)));
  }
  return arrow::Table::Make(schema_to_arrow(schema), arrays, static_cast<int64_t>(rows));
}

TablePtr empty_table(const Schema& schema, TextLayout layout) {
  return check(arrow::Table::MakeEmpty(schema_to_arrow(schema, layout)));
}

Value::List column_values(const arrow::Table& table, size_t column) {
  const auto chunks = table.column(static_cast<int>(column));
  const Type type = type_from_arrow(*chunks->type());
  Value::List values;
  values.reserve(table.num_rows());
  for (const auto& chunk : chunks->chunks()) {
    Arena arena;
    const Vector vector = load_vector(*chunk->data(), type, 0, chunk->length(), arena);
    for (int64_t row = 0; row < chunk->length(); ++row)
      values.push_back(value_at(vector, type, row));
  }
  return values;
}

}  // namespace isoplan
