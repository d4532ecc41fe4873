#include "isoplan/io/typed_files.h"

#include <algorithm>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include "isoplan/columns/arrow_status.h"
#include "isoplan/io/plain_arrays.h"
#include "isoplan/types/format.h"
#include "isoplan/types/valid_utf8.h"

namespace isoplan {
namespace {

bool is_untyped(const Field& field) { return field.type.is(TypeId::Null); }

}  // namespace

Schema TypedFileReader::logical_schema(const arrow::Schema& stored, size_t file) const {
  try {
    Schema schema = schema_from_arrow(stored);
    for (const Field& field : schema) {
      if (is_valid_utf8(field.name) && is_valid_utf8(field.type.to_string())) continue;
      throw context_.files[file]->corrupt("a name in its schema is not UTF-8");
    }
    return schema;
  } catch (const Error& error) {
    throw error.within({.position = context_.files[file]->name()});
  }
}

void TypedFileReader::read_first_schema() {
  std::vector<Field> fields = logical_schema(*stored_schema(0), 0).fields();
  // Another file may hold nulls where this one cannot.
  for (Field& field : fields) field.nullable |= context_.files.size() > 1;
  settled_ = context_.files.size() == 1 || std::none_of(fields.begin(), fields.end(), is_untyped);
  schema_ = Schema(std::move(fields));
}

std::vector<std::string> TypedFileReader::guessed_columns() const {
  std::vector<std::string> names;
  for (const Field& field : schema_) {
    if (is_untyped(field)) names.push_back(field.name);
  }
  return names;
}

bool TypedFileReader::settle_schema() {
  if (std::exchange(settled_, true)) return false;
  std::vector<Field> fields = schema_.fields();
  for (size_t file = 1; file < context_.files.size(); ++file) {
    if (context_.poll) context_.poll();
    const Schema own = logical_schema(*stored_schema(file), file);
    const std::vector<size_t> places = match_columns(schema_, own.names(), context_, file);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (is_untyped(fields[i])) fields[i].type = own[places[i]].type;
    }
  }
  return std::exchange(schema_, Schema(fields)).fields() != fields;
}

std::vector<int> TypedFileReader::places_of(const std::vector<std::string>& names,
                                            const arrow::Schema& stored, size_t file) const {
  const Schema own = logical_schema(stored, file);
  const std::vector<size_t> all = match_columns(schema_, own.names(), context_, file);
  std::vector<int> places;
  for (const std::string& name : names) {
    const size_t index = schema_.index(name);
    const Field& field = own[places.emplace_back(static_cast<int>(all[index]))];
    if (field.type == schema_[index].type || is_untyped(field)) continue;
    throw data_error({.code = "different_columns",
                      .message = format("This file stores `{}` as {}, but the others as {}", name,
                                        field.type.to_string(), schema_[index].type.to_string()),
                      .suggestion = "read files that differ as separate inputs",
                      .column = name,
                      .position = context_.files[file]->name()});
  }
  return places;
}

BatchPtr TypedFileReader::conform(const std::vector<std::string>& names, int64_t rows,
                                  arrow::ArrayDataVector arrays) const {
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i]->type->id() != arrow::Type::NA) continue;
    arrays[i] =
        check(arrow::MakeArrayOfNull(type_to_arrow(schema_.at(names[i]).type), rows))->data();
  }
  return batch_of(names, rows, std::move(arrays));
}

void require_valid(const arrow::ArrayData& array, const std::string& column,
                   const InputFile& file) {
  const arrow::Status status = arrow::MakeArray(array.Copy())->ValidateFull();
  if (status.ok()) return;
  // Arrow's own words may quote a value.
  const bool is_text = status.message().find("UTF8") != std::string::npos;
  throw file
      .corrupt(format("`{}` holds {}", column,
                      is_text ? "text that is not UTF-8" : "a value that its type does not allow"))
      .within({.column = column});
}

}  // namespace isoplan
