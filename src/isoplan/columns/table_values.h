#pragma once

#include <vector>

#include "isoplan/columns/arrow_types.h"
#include "isoplan/types/value.h"

// Small tables to and from plain values, column by column.
namespace isoplan {

// Each value goes through Value::as_type, so a date may be given as text.
TablePtr table_from_values(const Schema& schema, const std::vector<Value::List>& columns);
TablePtr empty_table(const Schema& schema, TextLayout layout = TextLayout::Offsets);
Value::List column_values(const arrow::Table& table, size_t column);

}  // namespace isoplan
