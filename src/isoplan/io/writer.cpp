#include "isoplan/io/writer.h"

#include <arrow/record_batch.h>

#include "isoplan/io/file_format.h"
#include "isoplan/io/location.h"
#include "isoplan/io/staged_file.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

void read_through(const std::string& path, FunctionRef<void(std::string_view)> take) {
  const Descriptor file = path == "-" ? Descriptor() : open_to_read(path);
  const int number = path == "-" ? 0 : file.number();
  std::string buffer(size_t{128} << 10, '\0');
  while (const size_t count = read_some(number, buffer.data(), buffer.size(), path)) {
    take({buffer.data(), count});
  }
}

const FileFormat& format_to_write(const std::string& path, const WriteOptions& options,
                                  bool is_stream) {
  if (!options.format.empty()) return file_formats().at(options.format);
  if (const FileFormat* named = format_of_name(path)) return *named;
  if (is_stream) return file_formats().at("csv");
  throw plan_error(
      {.code = "unknown_format",
       .message = format("The name `{}` does not say which format to write", redact(path)),
       .suggestion = "end it in .csv, .tsv, .jsonl, .parquet or .arrow, or set `format`"});
}

Error bad_compression(std::string message) {
  return plan_error({.code = "bad_option",
                     .message = std::move(message),
                     .suggestion = "text takes gzip or zstd, as a name that ends in .gz or .zst "
                                   "says; other formats take the option `compression` alone"});
}

class FileWriter : public Writer {
 public:
  FileWriter(const Destination& destination, const Schema& schema, bool digest)
      : path_(local_path(destination.path, Access::Write)),
        appends_(destination.mode == WriteMode::Append),
        context_{.schema = schema, .options = WriteOptions(destination.options)},
        file_(path_, destination.mode),
        format_(format_to_write(path_, context_.options, file_.is_stream())) {
    check_options(destination.options, write_options(), format_.name);
    if (appends_ && !format_.is_text) {
      throw unsupported_error(
          {.code = "cannot_append",
           .message = format("Rows cannot be appended to a {} file", format_.name),
           .suggestion = "write another file in the same folder, or use CSV or JSON Lines"});
    }
    if (digest) hasher_.emplace();
    context_.write = [this](std::string_view bytes) {
      if (hasher_) hasher_->update(bytes);
      file_.write(bytes);
    };

    std::optional<InputFile> existing;
    if (appends_ && file_.replaces_content()) context_.existing = &existing.emplace(path_);
    choose_compression();
    encoder_ = format_.open_writer(context_);
    context_.existing = nullptr;
    if (existing) read_through(path_, context_.write);
    encoder_->begin();
  }

  std::function<void()> encode(BatchPtr batch) override {
    if (batch->num_rows() == 0) return [] {};
    return [this, rows = batch->num_rows(), append = encoder_->encode(batch)] {
      append();
      rows_ += rows;
    };
  }

  void finish() override {
    if (finished_) return;
    encoder_->finish();
    file_.sync();
    finished_ = true;
  }

  WriteResult commit() override {
    finish();
    file_.commit();
    return {.path = redact(path_),
            .format = format_.name,
            .rows = rows_,
            .bytes = file_.size(),
            .sha256 = hasher_ ? std::optional(hasher_->finish_hex()) : std::nullopt,
            .retry_safe = !appends_ && !file_.is_stream()};
  }

 private:
  void choose_compression() {
    std::optional<Compression>& chosen = context_.compression;
    const std::string& stated = context_.options.compression;
    if (!stated.empty()) chosen = parse_compression(stated);
    if (const Compression named = compression_of_name(path_); named != Compression::None) {
      if (!format_.is_text || chosen.value_or(named) != named) {
        throw bad_compression("The file's name does not match its compression");
      }
      chosen = named;
    }
    if (context_.existing != nullptr) {
      chosen = compression_of_content(context_.existing->first_bytes(4));
    }
    if (format_.is_text && chosen > Compression::Zstd) {
      throw bad_compression(format("A {} file cannot take {}", format_.name, stated));
    }
  }

  std::string path_;
  bool appends_;
  WriteContext context_;
  StagedFile file_;
  const FileFormat& format_;
  std::optional<Sha256> hasher_;
  std::unique_ptr<FormatWriter> encoder_;
  int64_t rows_ = 0;
  bool finished_ = false;
};

}  // namespace

Value WriteResult::to_value() const {
  return Value::Object{{"path", path},   {"format", format}, {"rows", rows},
                       {"bytes", bytes}, {"sha256", sha256}, {"retry_safe", retry_safe}};
}

std::unique_ptr<Writer> open_writer(const Destination& destination, const Schema& schema,
                                    bool digest) {
  return std::make_unique<FileWriter>(destination, schema, digest);
}

std::string read_text_file(const std::string& path, size_t max_bytes) {
  std::string text;
  read_through(local_path(path), [&](std::string_view bytes) {
    if (text.size() + bytes.size() > max_bytes) {
      throw plan_error({.code = "limit_exceeded",
                        .message = format("`{}` is larger than the limit of {} bytes", redact(path),
                                          with_thousands(static_cast<long long>(max_bytes))),
                        .suggestion = "check that this is the file that you meant"});
    }
    text += bytes;
  });
  return text;
}

void write_text_file(const std::string& path, std::string_view text, WriteMode mode) {
  const std::string local = local_path(path, Access::Write);
  StagedFile file(local, mode);
  if (mode == WriteMode::Append && file.replaces_content()) file.write(read_text_file(local));
  file.write(text);
  file.sync();
  file.commit();
}

}  // namespace isoplan
