#include <mutex>

#include "isoplan/columns/arrow_store.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/io/built_in_formats.h"
#include "isoplan/io/jsonl/json_column.h"
#include "isoplan/io/jsonl/json_spans.h"
#include "isoplan/io/plain_arrays.h"
#include "isoplan/io/text/skipped_lines.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

// find_last_of is many times slower, which shows on a long record.
size_t whole_lines(std::string_view text) {
  const size_t after_lf = text.rfind('\n') + 1;
  return after_lf + text.substr(after_lf).rfind('\r') + 1;
}

std::vector<Text> records_of(const TextBlock& block) {
  std::vector<Text> records;
  for (std::string_view rest = block.text; !rest.empty();) {
    std::string_view lines = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(lines.size() + 1, rest.size()));
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\r'));
      lines.remove_prefix(std::min(line.size() + 1, lines.size()));
      if (!strip_blanks(line).empty()) records.push_back(Text::of(strip_blanks(line)));
    }
  }
  return records;
}

class JsonLinesReader : public FormatReader {
 public:
  explicit JsonLinesReader(const ReadContext& context)
      : context_(context), conventions_(context.options), record_(conventions_, context.declared) {
    // JSON has its own numbers and Booleans, but no dates.
    conventions_.guessed_in_quotes =
        form::kYearFirst | form::kFormatted | form::kClock | form::kDetails;
    TextBlocks blocks(context, 0);
    if (const auto block = blocks.next(whole_lines)) observe(*block, record_);
    settled_ = blocks.is_done() && context.files.size() == 1;
    choose_schema();
    // A declared column that the first records lack may come later.
    for (const Field& field : context.declared) {
      if (!schema_.find(field.name)) JsonLinesReader::settle_schema();
    }
    if (schema_.size() == 0) JsonLinesReader::settle_schema();
  }

  Schema schema() const override { return schema_; }
  bool is_schema_settled() const override { return settled_; }

  std::vector<std::string> guessed_columns() const override { return schema_.names(); }

  bool settle_schema() override {
    if (settled_) return false;
    JsonColumn merged = record_;
    std::mutex mutex;
    for (size_t file = 0; file < context_.files.size(); ++file) {
      for_each_block({context_, file}, whole_lines, context_, [&](const TextBlock& block) {
        JsonColumn seen = record_;
        observe(block, seen);
        const std::lock_guard lock(mutex);
        merged.merge(seen);
      });
    }
    record_ = std::move(merged);
    settled_ = true;
    return choose_schema();
  }

  std::string why_text(const std::string& column) override {
    const auto index = schema_.find(column);
    if (!index || !has_keys() || !schema_[*index].type.is(TypeId::String)) return "";
    return record_.member(column).guess().why_text(context_);
  }

  std::unique_ptr<PieceReader> read(size_t file, const ReadRequest& request) override {
    return pieces_of(
        {context_, file}, whole_lines, [this, names = request.columns](const TextBlock& block) {
          BatchPtr batch;
          with_records(block, [&](JsonColumn::Values records, JsonColumn::Scope scope) {
            batch = decode(records, names, scope);
          });
          return batch;
        });
  }

  std::optional<int64_t> line_of_row(size_t file, int64_t row) override {
    TextBlocks blocks(context_, file);
    while (const auto block = blocks.next(whole_lines)) {
      const std::vector<Text> records = records_of(*block);
      if (std::cmp_less(row, records.size())) {
        return line_at(context_, block->place_of(records[row].view()));
      }
      row -= static_cast<int64_t>(records.size());
    }
    return std::nullopt;
  }

  Value::Object describe(size_t file) const override {
    return {{"skipped_lines", Value::Object{{"empty", empty_lines_.in_file(file)}}}};
  }

 private:
  bool has_keys() const { return !record_.type().children().empty(); }

  bool choose_schema() {
    const bool changed = record_.choose_type(settled_);
    // Without records, only a declaration can tell the columns.
    schema_ = has_keys() || !settled_ ? Schema(record_.type().children()) : context_.declared;
    return changed;
  }

  void with_records(const TextBlock& block,
                    FunctionRef<void(JsonColumn::Values, JsonColumn::Scope)> work) {
    require_utf8(block.text, block.start, context_);
    const std::vector<Text> records = records_of(block);
    empty_lines_.record(block, count_lines(block.text) - static_cast<int64_t>(records.size()));
    Arena arena;
    try {
      work(records, {context_, block, arena});
    } catch (JsonFault& fault) {
      fault.diagnostic.position = position_of(context_, block.place_of(fault.at));
      throw data_error(std::move(fault.diagnostic));
    }
  }

  void observe(const TextBlock& block, JsonColumn& record) {
    with_records(block, [&](JsonColumn::Values records, const JsonColumn::Scope& scope) {
      record.observe(records, scope);
    });
  }

  BatchPtr decode(JsonColumn::Values records, const std::vector<std::string>& names,
                  JsonColumn::Scope& scope) const {
    const size_t rows = records.size();
    const std::vector<Text*> columns = record_.split(records, names, scope);
    std::vector<std::shared_ptr<arrow::ArrayData>> arrays;
    for (size_t i = 0; i < names.size(); ++i) {
      scope.column = names[i];
      const Type& type = schema_.at(names[i]).type;
      const Vector vector = has_keys() ? record_.member(names[i]).read({columns[i], rows}, scope)
                                       : all_null(type, rows, scope.arena);
      arrays.push_back(store_vector(vector, type, rows, scope.arena));
    }
    return batch_of(names, static_cast<int64_t>(rows), std::move(arrays));
  }

  const ReadContext& context_;
  Conventions conventions_;
  JsonColumn record_;
  Schema schema_;
  bool settled_ = false;
  SkippedLines empty_lines_;
};

}  // namespace

std::unique_ptr<FormatReader> read_jsonl(const ReadContext& context) {
  return std::make_unique<JsonLinesReader>(context);
}

}  // namespace isoplan
