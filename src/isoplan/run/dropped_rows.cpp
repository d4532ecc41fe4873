#include "isoplan/run/dropped_rows.h"

#include <numeric>

#include <arrow/table.h>

#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/table_values.h"
#include "isoplan/run/dropped_graph.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

TablePtr columns_from(const arrow::Table& table, size_t first, size_t count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), static_cast<int>(first));
  return check(table.SelectColumns(indices));
}

}  // namespace

TablePtr DroppedRows::index() const {
  if (lost_.empty()) return empty_table(dropped_row_keys());
  std::vector<TablePtr> parts;
  parts.reserve(lost_.size());
  for (const auto& [step, table] : lost_)
    parts.push_back(columns_from(*table, 0, dropped_row_keys().size()));
  return check(arrow::ConcatenateTables(parts));
}

TablePtr DroppedRows::rows(int step) const {
  if (step < 1 || static_cast<size_t>(step) > entering_.size()) {
    throw plan_error({.code = "unknown_step",
                      .message = format("The plan has no step {}", step),
                      .suggestion = format("its steps count from 1 to {}", entering_.size())});
  }
  const Schema& schema = entering_[step - 1];
  const auto found = lost_.find(step);
  if (found == lost_.end()) return empty_table(schema);
  return check(columns_from(*found->second, dropped_row_keys().size(), schema.size())
                   ->RenameColumns(schema.names()));
}

}  // namespace isoplan
