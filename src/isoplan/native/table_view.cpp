#include "isoplan/native/table_view.h"

#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>

namespace isoplan::native {
namespace {

constexpr int kMostVisits = 256;  // A graph may reach one node by very many paths.

// Adds the chunks that hold one column of a node. False if there are no such chunks.
bool find_chunks(const ir::Node& node, size_t column, const Job& job, int& visits,
                 arrow::ArrayVector& chunks) {
  if (++visits > kMostVisits) return false;
  if (const auto* scan = node.as<ir::Scan>()) {
    Source& source = *job.inputs.at(scan->input);
    if (!source.table()) return false;
    const size_t index = source.schema().index(node.schema[column].name);
    const arrow::ArrayVector& own = source.table()->column(static_cast<int>(index))->chunks();
    chunks.insert(chunks.end(), own.begin(), own.end());
    return true;
  }
  if (const auto* select = node.as<ir::Select>()) {
    const size_t source = node.input()->schema.index(select->columns[column].source);
    return find_chunks(*node.input(), source, job, visits, chunks);
  }
  return node.as<ir::Union>() &&
         std::all_of(node.inputs.begin(), node.inputs.end(), [&](const ir::NodePtr& input) {
           return find_chunks(*input, column, job, visits, chunks);
         });
}

}  // namespace

TablePtr as_table_view(const ir::Node& node, const Job& job) {
  arrow::FieldVector fields;
  arrow::ChunkedArrayVector columns;
  for (const Field& field : node.schema) {
    arrow::ArrayVector chunks;
    int visits = 0;
    if (!find_chunks(node, columns.size(), job, visits, chunks)) return nullptr;
    const auto type = type_to_arrow(field.type, job.text_layout);
    for (const auto& chunk : chunks) {
      if (!chunk->type()->Equals(type)) return nullptr;
    }
    fields.push_back(arrow::field(field.name, type));
    columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(chunks), type));
  }
  return columns.empty() ? nullptr
                         : arrow::Table::Make(arrow::schema(std::move(fields)), std::move(columns));
}

}  // namespace isoplan::native
