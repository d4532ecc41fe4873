#include "isoplan/io/input_file.h"

#include <cerrno>

#include <arrow/io/file.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "isoplan/columns/arena.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/io/location.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

constexpr int64_t kBufferBytes = 256 << 10;

Descriptor spool(int pipe, const std::string& name, const std::function<void()>& poll) {
  constexpr int kPatienceMillis = 50;
  Descriptor copy = anonymous_file();
  const Block buffer(kBufferBytes, nullptr);
  for (;;) {
    if (poll) poll();
    pollfd waiting{pipe, POLLIN, 0};
    if (::poll(&waiting, 1, kPatienceMillis) <= 0) continue;
    const size_t count = read_some(pipe, buffer.data(), kBufferBytes, name);
    if (count == 0) return copy;
    write_all(copy.number(), {buffer.data(), count}, "a temporary copy of " + name);
  }
}

}  // namespace

InputFile::InputFile(std::string path, const std::function<void()>& poll) : path_(std::move(path)) {
  if (path_ == "-") {
    spool_ = spool(STDIN_FILENO, name(), poll);
  } else {
    const auto version = FileVersion::of(path_);
    if (!version) throw file_error("read", path_, errno);
    version_ = *version;
    if (!version_.is_regular) spool_ = spool(open_to_read(path_).number(), name(), poll);
  }
  if (spool_.is_open()) version_ = FileVersion::of(spool_);
}

std::string InputFile::name() const { return path_ == "-" ? "standard input" : redact(path_); }

std::shared_ptr<arrow::io::RandomAccessFile> InputFile::open() const {
  Descriptor file = spool_.is_open() ? Descriptor(::fcntl(spool_.number(), F_DUPFD_CLOEXEC, 0))
                                     : open_to_read(path_);
  require_unchanged();
  return check(arrow::io::ReadableFile::Open(file.release()));
}

std::string InputFile::first_bytes(size_t most) const {
  std::string bytes(std::min<size_t>(most, size()), '\0');
  checked(open()->ReadAt(0, static_cast<int64_t>(bytes.size()), bytes.data()));
  return bytes;
}

void InputFile::require_unchanged() const {
  if (spool_.is_open() || FileVersion::of(path_) == version_) return;
  throw resource_error({.code = "input_changed",
                        .message = format("`{}` changed while it was being read", name()),
                        .suggestion = "run again once nothing else is writing to it"});
}

Error InputFile::corrupt(std::string_view reason) const {
  require_unchanged();
  return data_error({.code = "corrupt_file",
                     .message = format("The file is damaged or cut short: {}", reason),
                     .suggestion = "export or copy it again; if it is of another format than its "
                                   "name says, set `format`",
                     .position = name()});
}

void InputFile::check_read(const arrow::Status& status) const {
  if (status.ok()) return;
  // A damaged size or type looks like either of these.
  if (status.IsOutOfMemory()) {
    throw resource_error({.code = "out_of_memory",
                          .message = "The machine ran out of memory while reading the file",
                          .suggestion =
                              "write it in smaller batches or row groups; if it is small, "
                              "it is damaged",
                          .position = name()});
  }
  if (status.IsNotImplemented()) {
    throw unsupported_error({.code = "unsupported",
                             .message = status.message(),
                             .suggestion = "write the file with other settings, or copy it again "
                                           "in case it is damaged",
                             .position = name()});
  }
  throw corrupt(status.message());
}

void InputFile::advance_digest(double share) {
  const auto target = static_cast<int64_t>(share * static_cast<double>(size()));
  if (target > digest_target_) digest_target_ = std::min(target, size());
  const std::unique_lock lock(digest_mutex_, std::try_to_lock);
  if (lock.owns_lock()) digest_up_to_target();
}

void InputFile::finish_digest() {
  const std::lock_guard lock(digest_mutex_);
  while (!digest_) {
    digest_target_ = size();
    digest_up_to_target();
  }
}

std::optional<std::string> InputFile::digest() const {
  const std::lock_guard lock(digest_mutex_);
  return digest_;
}

void InputFile::digest_up_to_target() {
  if (digest_) return;
  if (!hasher_) hasher_.emplace();
  const auto file = open();
  const Block buffer(kBufferBytes, nullptr);
  while (digested_ < digest_target_) {
    const int64_t wanted = std::min(kBufferBytes, size() - digested_);
    if (checked(file->ReadAt(digested_, wanted, buffer.data())) != wanted) {
      throw corrupt("it is shorter than its size");
    }
    hasher_->update({buffer.data(), static_cast<size_t>(wanted)});
    digested_ += wanted;
  }
  if (digested_ < size()) return;
  require_unchanged();
  digest_ = hasher_->finish_hex();
  hasher_.reset();
}

}  // namespace isoplan
