#pragma once

#include "isoplan/native/kernels/text/scan.h"

namespace isoplan::native {

// No text that a kernel makes is longer, nor do those of one morsel outgrow their source by more.
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

[[noreturn]] void throw_text_too_large();

// Builds texts one after another in an arena.
class TextWriter {
 public:
  explicit TextWriter(Arena& arena) : arena_(arena) {}

  // Lets the results be as large as a few copies of these texts, on top of kMaxTextBytes.
  void allow_for(const Text* source, size_t rows);

  // Room for `bytes` more, and padding. `commit` then says where they ended.
  char* reserve(size_t bytes) {
    if (bytes >= static_cast<size_t>(limit_ - end_)) [[unlikely]]
      grow(bytes);
    return end_;
  }
  void commit(char* end) { end_ = end; }
  template <size_t Windows = 1>
  void append(Text text) {
    end_ = put_windows<Windows>(reserve(text.size), text);
  }

  Text finish() {
    const Text text = text_between(start_, end_);
    start_ = end_;
    return text.data ? text : kEmptyText;
  }

 private:
  void grow(size_t bytes);

  Arena& arena_;
  char* start_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
  size_t allowance_ = kMaxTextBytes;
};

}  // namespace isoplan::native
