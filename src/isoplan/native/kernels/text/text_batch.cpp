#include "isoplan/native/kernels/text/text_batch.h"

#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/scan.h"

namespace isoplan::native {
namespace {

// With a few dozen arrays of marks, this stays in the first-level cache.
constexpr size_t kBatchBytes = 8'192;
constexpr char kSeparator = '\xFF';  // UTF-8 has no use for it.
constexpr size_t kSpareWords = 8;

size_t words_for(size_t bytes) { return (bytes + 511) / 512 * 8; }

}  // namespace

TextBatch::TextBatch(const Text* texts, size_t rows, size_t scratch, Arena& arena)
    : texts_(texts), rows_(rows), starts_(arena.allocate<size_t>(rows + 1)) {
  const TextSizes sizes = sizes_of(texts, rows);
  mean_size_ = sizes.mean;
  const size_t most_words =
      words_for(std::max(sizes.longest + 2, std::min(kBatchBytes, sizes.total + rows + 1))) +
      kSpareWords;
  most_bytes_ = 64 * most_words;
  bytes_ = arena.allocate<char>(most_bytes_);
  marks_ = arena.allocate<Marks>(kSpareWords + (2 + scratch) * most_words) + kSpareWords;
}

template <size_t Windows>
size_t TextBatch::copy_texts() {
  const Text* texts = texts_;
  size_t* starts = starts_;
  char* bytes = bytes_;
  const size_t rows = rows_;
  size_t row = first_row_;
  size_t at = 1;
  bytes[0] = kSeparator;
  do {
    if constexpr (Windows > 2) fetch_ahead(texts, row, rows);
    starts[row] = at;
    const Text text = texts[row];
    *put_windows<Windows>(bytes + at, text) = kSeparator;
    at += text.size + 1;
    ++row;
  } while (row < rows && at + texts[row].size < kBatchBytes);
  end_row_ = row;
  return starts[row] = at;
}

bool TextBatch::next() {
  first_row_ = end_row_;
  if (first_row_ == rows_) return false;
  const size_t size = with_windows(mean_size_, [this](auto windows) {
    return vectorized([this] { return copy_texts<decltype(windows)::value>(); });
  });
  words_ = words_for(size);
  stride_ = words_ + kSpareWords;
  std::fill(bytes_ + size, bytes_ + 64 * (words_ + 1), '\0');
  mark_structure();
  return true;
}

void TextBatch::mark_structure() {
  static const ByteSet continuation(ByteSet::Bits(UINT64_MAX) << 0x80);
  Marks* separators = marks_;
  Marks* continuations = marks_ + stride_;
  mark_byte(bytes_, words(), kSeparator, separators);
  continuation.mark(bytes_, words(), continuations);
  const size_t found = vectorized([=, this] {
    size_t count = 0;
    Marks any = 0;
    for (size_t i = 0; i < words(); ++i) count += std::popcount(separators[i]);
    for (size_t i = 0; i < words(); ++i) any |= continuations[i];
    is_ascii_ = any == 0;
    return count;
  });
  if (found == end_row_ - first_row_ + 1) return;
  // Some text is not UTF-8.
  std::fill_n(separators, words(), 0);
  for (size_t row = first_row_; row <= end_row_; ++row) {
    separators[(starts_[row] - 1) / 64] |= Marks{1} << (starts_[row] - 1) % 64;
  }
}

void TextBatch::mark_whole_chars(const Marks* firsts, Marks* out) const {
  for_each_row(words(), [=, rest = continuations()](size_t i) {
    const Marks fourth = earlier(rest + i, 2) & earlier(firsts + i, 3);
    const Marks third = earlier(rest + i, 1) & (earlier(firsts + i, 2) | fourth);
    out[i] = firsts[i] | (rest[i] & (earlier(firsts + i, 1) | third));
  });
}

}  // namespace isoplan::native
