#include "isoplan/plugins/table_format.h"

#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "isoplan/columns/arrow_status.h"
#include "isoplan/io/plain_arrays.h"
#include "isoplan/io/typed_files.h"

namespace isoplan {
namespace {

Error takes_no_compression(std::string position, const char* suggestion) {
  return unsupported_error({.code = "bad_option",
                            .message = "This format does its own compression, if any",
                            .suggestion = suggestion,
                            .position = std::move(position)});
}

class TableReader : public TypedFileReader {
 public:
  TableReader(const ReadContext& context, const DecodeTable& decode) : TypedFileReader(context) {
    for (const auto& file : context.files) {
      if (context.poll) context.poll();
      if (compression_of_name(file->path()) != Compression::None)
        throw takes_no_compression(file->name(), "unpack the file first");
      try {
        tables_.push_back(decode(file->first_bytes(file->size())));
      } catch (const Error& error) {
        throw error.within({.position = file->name()});
      }
      // Kernels trust their input, which here comes from a file through unknown code.
      const arrow::Table& table = *tables_.back();
      for (int i = 0; i < table.num_columns(); ++i) {
        for (const auto& chunk : table.column(i)->chunks())
          require_valid(*chunk->data(), table.field(i)->name(), *file);
      }
    }
    read_first_schema();
  }

  std::unique_ptr<PieceReader> read(size_t file, const ReadRequest& request) override {
    places_of(request.columns, *tables_[file]->schema(), file);
    return std::make_unique<Pieces>(*this, table_source(tables_[file])->read(request));
  }

 private:
  class Pieces : public PieceReader {
   public:
    Pieces(const TableReader& reader, std::unique_ptr<PieceReader> stored)
        : reader_(reader), stored_(std::move(stored)) {}

    std::optional<Piece> next() override {
      std::optional<Piece> piece = stored_->next();
      if (!piece) return piece;
      const BatchPtr batch = piece->decode();
      piece->decode = [rows = reader_.conform(batch->schema()->field_names(), batch->num_rows(),
                                              batch->column_data())] { return rows; };
      return piece;
    }

   private:
    const TableReader& reader_;
    std::unique_ptr<PieceReader> stored_;
  };

  std::shared_ptr<arrow::Schema> stored_schema(size_t file) override {
    return tables_[file]->schema();
  }

  std::vector<TablePtr> tables_;
};

class TableWriter : public FormatWriter {
 public:
  TableWriter(const WriteContext& context, EncodeTable encode)
      : context_(context), schema_(schema_to_arrow(context.schema)), encode_(std::move(encode)) {
    if (context.compression.value_or(Compression::None) != Compression::None)
      throw takes_no_compression("", "leave the option `compression` out");
  }

  std::function<void()> encode(const BatchPtr& batch) override {
    return [this, plain = plain_batch(*batch, context_.schema, schema_)] {
      batches_.push_back(plain);
    };
  }
  void finish() override {
    context_.write(encode_(check(arrow::Table::FromRecordBatches(schema_, batches_))));
  }

 private:
  const WriteContext& context_;
  std::shared_ptr<arrow::Schema> schema_;
  EncodeTable encode_;
  arrow::RecordBatchVector batches_;
};

}  // namespace

FileFormat table_format(std::string name, std::vector<std::string> extensions, DecodeTable decode,
                        EncodeTable encode) {
  FileFormat made{.name = std::move(name), .extensions = std::move(extensions)};
  if (decode) {
    made.open_reader = [decode = std::move(decode)](const ReadContext& context) {
      return std::make_unique<TableReader>(context, decode);
    };
  }
  if (encode) {
    made.open_writer = [encode = std::move(encode)](const WriteContext& context) {
      return std::make_unique<TableWriter>(context, encode);
    };
  }
  return made;
}

}  // namespace isoplan
