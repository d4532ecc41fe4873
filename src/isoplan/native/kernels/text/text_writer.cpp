#include "isoplan/native/kernels/text/text_writer.h"

#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/types/format.h"

namespace isoplan::native {

void throw_text_too_large() {
  throw resource_error(
      {.code = "text_too_large",
       .message = format("The resulting text would grow past {} MiB", kMaxTextBytes >> 20),
       .suggestion = "check the pattern and the replacement, or shorten the text first"});
}

void TextWriter::allow_for(const Text* source, size_t rows) {
  allowance_ += 8 * sizes_of(source, rows).total;
}

void TextWriter::grow(size_t bytes) {
  constexpr size_t kLeastChunk = size_t{16} << 10;
  const size_t written = end_ - start_;
  if (written + bytes > kMaxTextBytes) throw_text_too_large();
  const size_t size = std::max(kLeastChunk, std::min(2 * written + bytes, kMaxTextBytes) + 1);
  // Only what was added counts: the chunks that a growing text leaves behind add up to as much.
  if (size - written > allowance_) throw_text_too_large();
  allowance_ -= size - written;
  char* chunk = arena_.allocate<char>(size);
  end_ = std::copy(start_, end_, chunk);
  start_ = chunk;
  limit_ = chunk + size;
}

}  // namespace isoplan::native
