// The input is a line of reading options as JSON, which may be empty, and then a CSV file.
#include <cstdio>
#include <memory>

#include <arrow/status.h>
#include <arrow/table.h>

#include "isoplan/columns/table_values.h"
#include "isoplan/io/csv/dialect.h"
#include "isoplan/io/source.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "target.h"

namespace isoplan::fuzz {
namespace {

void check_dialect(std::string_view text, const ReadOptions& options) {
  for (const bool has_more : {false, true}) {
    const auto dialect = detect_dialect(text, has_more, options);
    require(dialect || has_more, "a whole file has a dialect");
    if (!dialect) continue;
    require(dialect->data_start <= text.size(), "the rows start within the file");
    require(dialect->most_fields >= dialect->names.size(), "each name has a field");
  }
}

// The file's schema and columns, or nothing if it is refused.
std::optional<Value> read(const std::string& text, const Value::Object& options) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  require(std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() &&
              std::fflush(file.get()) == 0,
          "there is room for a temporary file");
  return unless_refused([&] {
    const SourcePtr source = file_source(format("/dev/fd/{}", fileno(file.get())), options);
    const TablePtr table = read_table(*source);
    require(table->ValidateFull().ok(),
            "Arrow takes the table: " + table->ValidateFull().message());
    Value::List parts{source->schema().to_value()};
    for (int i = 0; i < table->num_columns(); ++i) parts.emplace_back(column_values(*table, i));
    return Value(parts);
  });
}

}  // namespace

void csv(std::string_view input) {
  const std::string heading = take_line(input);
  Value given = heading.empty() ? Value::Object() : unless_refused([&] {
                                                      return parse_json(heading).as_object();
                                                    }).value_or(Value::Object());
  given.set("format", "csv");
  const auto options = unless_refused([&] { return ReadOptions(given.as_object()); });
  if (!options) return;
  check_dialect(input, *options);

  const std::string text(input);
  const auto table = read(text, given.as_object());
  if (!table || !options->encoding.empty() || text.starts_with("\xEF\xBB\xBF")) return;
  require(read("\xEF\xBB\xBF" + text, given.as_object()) == table, "a byte-order mark is no data");
  if (text.find_first_of("\r\"") != std::string::npos || options->quote != '"') return;
  std::string from_windows;
  for (const char byte : text) from_windows += byte == '\n' ? "\r\n" : std::string(1, byte);
  require(read(from_windows, given.as_object()) == table, "line ends make no difference");
}

}  // namespace isoplan::fuzz
