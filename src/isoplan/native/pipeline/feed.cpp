#include "isoplan/native/pipeline/feed.h"

#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "isoplan/columns/arrow_load.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {

std::optional<size_t> Feed::rows() const {
  if (source) {
    const TablePtr table = source->table();
    return table ? std::optional<size_t>(table->num_rows()) : std::nullopt;
  }
  size_t total = 0;
  for (const Frame& frame : frames) total += frame.rows;
  return total;
}

Feed Feed::narrowed(const Schema& columns) const {
  std::vector<Field> fields = columns.fields();
  std::erase_if(fields, [&](const Field& field) { return !schema.find(field.name); });
  Feed result{.schema = Schema(std::move(fields)), .step = step};
  for (const Frame& frame : frames) {
    Frame& part = result.frames.emplace_back(Frame{result.schema, frame.rows, {}, frame.owners});
    for (const Field& field : result.schema)
      part.columns.push_back(frame.columns[schema.index(field.name)]);
  }
  return result;
}

bool Feed::is_plain_and_full(size_t column) const {
  const TablePtr table = source && layout ? source->table() : nullptr;
  if (!table) return false;
  const auto index = static_cast<int>(source->schema().index(schema[column].name));
  const auto& given = table->field(index);
  return table->column(index)->null_count() == 0 && !given->HasMetadata() &&
         given->type()->Equals(type_to_arrow(schema[column].type, *layout));
}

Vector Part::load(size_t column, const Type& type, size_t start, size_t count, Arena& arena) const {
  if (batch)
    return load_vector(*batch->column_data()[column], type, static_cast<int64_t>(start), count,
                       arena);
  const Vector values = slice(frame->columns[column], type, frame_start + start);
  return values.entries > count ? flatten(values, type, count, arena) : values;
}

void Part::prefetch(size_t column, const Type& type, size_t start, size_t count,
                    Prefetcher& prefetcher) const {
  if (batch) {
    for (const auto range :
         bytes_to_load(*batch->column_data()[column], static_cast<int64_t>(start), count))
      prefetcher.add(range);
  } else if (const Vector& values = frame->columns[column]; values.is_flat()) {
    prefetcher.add(
        {slice(values, type, frame_start + start).as<char>(), count * entry_width(type)});
  }
}

}  // namespace isoplan::native
