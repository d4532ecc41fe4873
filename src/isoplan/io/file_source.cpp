#include <algorithm>
#include <atomic>
#include <set>

#include <arrow/record_batch.h>

#include "isoplan/columns/arrow_store.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/io/file_format.h"
#include "isoplan/io/listing.h"
#include "isoplan/io/location.h"
#include "isoplan/io/partition_column.h"
#include "isoplan/io/plain_arrays.h"
#include "isoplan/io/pruning.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

const FileFormat& format_of_file(const InputFile& file) {
  if (const FileFormat* named = format_of_name(file.path())) return *named;
  const std::string start = file.first_bytes(8);
  for (const FileFormat* each : file_formats().all()) {
    for (const std::string& signature : each->signatures) {
      if (start.starts_with(signature)) return *each;
    }
  }
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0")) {
    throw unsupported_error({.code = "unknown_format",
                             .message = "The file is a workbook or a ZIP archive",
                             .suggestion = "save the sheet as CSV, or unpack the archive",
                             .position = file.name()});
  }
  return file_formats().at("csv");
}

std::shared_ptr<arrow::ArrayData> repeated(const Value& value, const Type& type, size_t rows) {
  Arena arena;
  Vector vector = vector_of({&value, 1}, type, arena);
  vector.codes = arena.filled<RowIndex>(rows, 0);
  vector.entries = 1;
  return store_vector(vector, type, rows, arena);
}

class FileSource : public Source {
 public:
  FileSource(const std::string& location, const Value::Object& options)
      : location_(location), path_(local_path(location)), given_options_(options) {
    context_.options = ReadOptions(options);
    context_.declared = context_.options.types;
    if (!context_.options.format.empty()) format_ = &file_formats().at(context_.options.format);
  }

  void declare(const Schema& schema) override {
    std::vector<Field> fields = context_.options.types.fields();
    for (const Field& field : schema) {
      if (!context_.options.types.find(field.name)) fields.push_back(field);
    }
    if (fields == context_.declared.fields()) return;
    reader_.reset();
    guess_is_proven_ = false;
    context_.declared = Schema(std::move(fields));
  }
  void set_poll(const std::function<void()>& poll) override { context_.poll = poll; }

  Schema schema() override {
    open();
    return schema_;
  }
  bool settle_schema() override {
    open();
    if (guess_is_proven_) return false;
    const bool changed = reader_->settle_schema();
    schema_ = with_partitions(reader_->schema());
    return changed;
  }
  bool is_schema_settled() const override {
    return guess_is_proven_ || (reader_ && reader_->is_schema_settled());
  }
  std::string why_text(const std::string& column) override {
    return reader_ ? reader_->why_text(column) : "";
  }

  std::unique_ptr<PieceReader> read(const ReadRequest& request) override;

  std::vector<std::string> parquet_files() override {
    open();
    if (format_->name != "parquet" || !partitions_.empty() || path_ == "-") return {};
    return listing_.paths;
  }

  Value describe() const override {
    Value::List files;
    for (size_t i = 0; i < context_.files.size(); ++i) {
      const InputFile& file = *context_.files[i];
      Value::Object entry{{"path", redact(file.path())}, {"bytes", file.size()}};
      if (const auto digest = file.digest()) entry.emplace_back("sha256", *digest);
      if (reader_) {
        for (auto& member : reader_->describe(i)) entry.push_back(std::move(member));
      }
      files.emplace_back(std::move(entry));
    }
    return Value::Object{{"path", redact(location_)},
                         {"format", format_ != nullptr ? Value(format_->name) : Value()},
                         {"options", given_options_},
                         {"files", std::move(files)}};
  }

  Value describe_pushdown(const ReadRequest& request) override {
    open();
    int64_t files_skipped = 0;
    FormatReader::RowGroups groups;
    for (size_t file = 0; file < context_.files.size(); ++file) {
      if (is_ruled_out(file, request.predicate)) {
        ++files_skipped;
        continue;
      }
      const FormatReader::RowGroups own = reader_->row_groups(file, request.predicate);
      groups.total += own.total;
      groups.skipped += own.skipped;
    }
    Value report =
        Value::Object{{"files", context_.files.size()}, {"files_skipped", files_skipped}};
    if (groups.total > 0) report.set("row_groups", groups.total);
    if (groups.total > 0) report.set("row_groups_skipped", groups.skipped);
    return report;
  }

  std::string locate(int64_t row) override {
    open();
    size_t file = 0;
    for (; file + 1 < context_.files.size(); ++file) {
      const int64_t rows = reader_->count_rows(file);
      if (row < rows) break;
      row -= rows;
    }
    const std::string name = context_.files[file]->name();
    if (const auto line = reader_->line_of_row(file, row))
      return format("{}, line {}", name, *line);
    return context_.files.size() > 1 ? format("{}, its row {}", name, row) : "";
  }

 private:
  class Pieces;

  void open() {
    if (reader_) return;
    if (context_.files.empty()) {
      listing_ = list_files(path_, format_);
      std::vector<std::unique_ptr<InputFile>> files;
      files.reserve(listing_.paths.size());
      for (const std::string& path : listing_.paths) {
        files.push_back(std::make_unique<InputFile>(path, context_.poll));
      }
      context_.files = std::move(files);
    }
    if (format_ == nullptr) format_ = &format_of_file(*context_.files.front());
    check_options(given_options_, read_options(), format_->name);
    auto reader = format_->open_reader(context_);
    const Schema stored = reader->schema();
    partitions_.clear();
    for (const Listing::Partition& partition : listing_.partitions) {
      if (!stored.find(partition.name)) partitions_.push_back(read_partition(partition, context_));
    }
    schema_ = with_partitions(stored);
    require_declared_types();
    reader_ = std::move(reader);
  }

  Schema with_partitions(const Schema& stored) const {
    std::vector<Field> fields = stored.fields();
    for (const PartitionColumn& partition : partitions_) fields.push_back(partition.field);
    return Schema(std::move(fields));
  }

  void require_declared_types() const {
    for (const Field& declared : context_.options.types) {
      const Type& found = schema_.at(declared.name).type;
      if (found == declared.type) continue;
      throw plan_error(
          {.code = "bad_option",
           .message = format("The file stores `{}` as {}, but `types` says {}", declared.name,
                             found.to_string(), declared.type.to_string()),
           .suggestion = "leave it out of `types`, and cast it in the plan",
           .column = declared.name});
    }
  }

  const PartitionColumn* find_partition(const std::string& name) const {
    for (const PartitionColumn& partition : partitions_) {
      if (partition.field.name == name) return &partition;
    }
    return nullptr;
  }

  bool is_ruled_out(size_t file, const std::optional<Expr>& predicate) const {
    if (!predicate.has_value() || partitions_.empty()) return false;
    return !may_hold(*predicate, [&](const std::string& column) {
      const PartitionColumn* partition = find_partition(column);
      return partition != nullptr ? ValueRange::only(partition->values[file]) : ValueRange();
    });
  }

  std::string location_;  // A protocol keeps the URI, since its path may be a passing copy.
  std::string path_;
  Value::Object given_options_;
  ReadContext context_;
  const FileFormat* format_ = nullptr;
  Listing listing_;
  std::unique_ptr<FormatReader> reader_;
  std::vector<PartitionColumn> partitions_;
  Schema schema_;
  std::atomic<bool> guess_is_proven_ = false;
};

// The pieces of each file in turn, with the columns of its partition. Columns whose types are a
// guess are decoded even if nobody asked for them, so that one whole pass settles the schema.
class FileSource::Pieces : public PieceReader {
 public:
  Pieces(FileSource& source, const ReadRequest& request)
      : source_(source),
        files_(source.context_.files),
        pass_(std::make_shared<Pass>()),
        stored_(request) {
    std::erase_if(stored_.columns,
                  [&](const std::string& name) { return source.find_partition(name) != nullptr; });
    pass_->columns = request.columns;
    if (!source.is_schema_settled()) {
      const std::set<std::string> asked(stored_.columns.begin(), stored_.columns.end());
      for (const std::string& name : source.reader_->guessed_columns()) {
        if (!asked.contains(name)) stored_.columns.push_back(name);
      }
    }
    pass_->is_as_stored = stored_.columns == request.columns;
    if (request.digest) stored_.predicate.reset();
    for (const auto& file : files_) total_bytes_ += static_cast<double>(file->size());
  }

  std::optional<Piece> next() override {
    while (file_ < files_.size()) {
      if (!current_ && source_.is_ruled_out(file_, stored_.predicate)) {
        ruled_out_.push_back(file_);
        ++pass_->unproven;
        done_bytes_ += static_cast<double>(files_[file_++]->size());
        continue;
      }
      if (!current_) current_ = source_.reader_->read(file_, stored_);
      std::optional<Piece> piece = current_->next();
      if (!piece) {
        files_[file_]->require_unchanged();
        current_.reset();
        done_bytes_ += static_cast<double>(files_[file_++]->size());
        continue;
      }
      skipped_rows_ += piece->rows_skipped_before;
      if (piece->decode) return complete(std::move(*piece));
      ++pass_->unproven;
    }
    if (stored_.digest) {
      for (const auto& file : files_) file->finish_digest();
    }
    if (!std::exchange(ended_, true)) pass_->prove_one(source_);
    return std::nullopt;
  }

 private:
  struct Pass {
    std::vector<std::string> columns;
    bool is_as_stored = false;
    std::atomic<int64_t> unproven = 1;  // Pieces not yet decoded, and the rest of the input.

    void prove_one(FileSource& source) {
      if (--unproven == 0) source.guess_is_proven_ = true;
    }
  };

  Piece complete(Piece piece) {
    count_ruled_out();
    ++pass_->unproven;
    const double bytes = done_bytes_ + piece.progress * static_cast<double>(files_[file_]->size());
    return {.decode =
                [&source = source_, pass = pass_, file = file_, digest = stored_.digest,
                 piece = std::move(piece)] {
                  if (digest) source.context_.files[file]->advance_digest(piece.progress);
                  BatchPtr stored = piece.decode();
                  pass->prove_one(source);
                  return pass->is_as_stored ? stored
                                            : arrange(source, file, pass->columns, *stored);
                },
            .rows_skipped_before = std::exchange(skipped_rows_, 0),
            .progress = bytes / std::max(total_bytes_, 1.0)};
  }

  // Row numbers count the rows of the files that are ruled out. One that cannot be read has none.
  void count_ruled_out() {
    for (const size_t file : std::exchange(ruled_out_, {})) {
      try {
        skipped_rows_ += source_.reader_->count_rows(file);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Data) throw;
      }
    }
  }

  static BatchPtr arrange(const FileSource& source, size_t file,
                          const std::vector<std::string>& columns,
                          const arrow::RecordBatch& stored) {
    arrow::ArrayDataVector arrays;
    int next_stored = 0;
    for (const std::string& name : columns) {
      const PartitionColumn* partition = source.find_partition(name);
      arrays.push_back(partition != nullptr ? repeated(partition->values[file],
                                                       partition->field.type, stored.num_rows())
                                            : stored.column_data(next_stored++));
    }
    return batch_of(columns, stored.num_rows(), std::move(arrays));
  }

  FileSource& source_;
  const std::vector<std::unique_ptr<InputFile>>& files_;
  std::shared_ptr<Pass> pass_;
  ReadRequest stored_;  // What is asked of the files themselves.
  std::unique_ptr<PieceReader> current_;
  size_t file_ = 0;
  bool ended_ = false;
  std::vector<size_t> ruled_out_;
  int64_t skipped_rows_ = 0;
  double done_bytes_ = 0;
  double total_bytes_ = 0;
};

std::unique_ptr<PieceReader> FileSource::read(const ReadRequest& request) {
  open();
  return std::make_unique<Pieces>(*this, request);
}

}  // namespace

SourcePtr file_source(const std::string& path, const Value::Object& options) {
  return std::make_shared<FileSource>(path, options);
}

}  // namespace isoplan
