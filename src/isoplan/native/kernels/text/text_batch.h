#pragma once

#include "isoplan/columns/simd.h"
#include "isoplan/native/kernels/text/marks.h"

namespace isoplan::native {

// The texts of a morsel, a few kilobytes at a time, copied end to end with a byte before and after
// each. What is done to all those bytes at once takes no branch on the length of any text.
class TextBatch {
 public:
  // `scratch` is the number of arrays of marks that the caller needs.
  TextBatch(const Text* texts, size_t rows, size_t scratch, Arena& arena);

  // Moves to the first batch, or the next. False after the last.
  bool next();

  size_t first_row() const { return first_row_; }
  size_t end_row() const { return end_row_; }
  // The positions of a row's first byte, and of the separator after its last.
  size_t start_of(size_t row) const { return starts_[row]; }
  size_t end_of(size_t row) const { return starts_[row + 1] - 1; }

  // A multiple of eight, so that loops over them have no remainder.
  size_t words() const { return words_ & ~size_t{7}; }
  size_t most_bytes() const { return most_bytes_; }  // Of any batch.
  const char* bytes() const { return bytes_; }
  bool is_ascii() const { return is_ascii_; }
  const Marks* separators() const { return marks_; }
  // The bytes that do not start a character.
  const Marks* continuations() const { return marks_ + stride_; }
  Marks* scratch(size_t index) const { return marks_ + (2 + index) * stride_; }

  // From marks on the first bytes of characters, to marks on all their bytes.
  void mark_whole_chars(const Marks* firsts, Marks* out) const;

  // Calls visit(row, before, through) with the number of marks before each row, and up to its
  // separator. Overwrites `totals`.
  template <class Visit>
  void count_marks(const Marks* marks, Marks* totals, Visit visit) const;

 private:
  template <size_t Windows>
  size_t copy_texts();
  void mark_structure();

  const Text* texts_;
  size_t rows_;
  size_t first_row_ = 0;
  size_t end_row_ = 0;
  size_t mean_size_;
  size_t most_bytes_;
  size_t* starts_;
  char* bytes_;
  Marks* marks_;
  size_t words_ = 0;
  size_t stride_ = 0;
  bool is_ascii_ = true;
};

template <class Visit>
void TextBatch::count_marks(const Marks* marks, Marks* totals, Visit visit) const {
  vectorized([=, batch = *this] {
    const size_t words = batch.words();
    size_t total = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < words; ++i) {
      totals[i] = total;
      total += std::popcount(marks[i]);
    }
    size_t before = marks[0] & 1;
    for (size_t row = batch.first_row(); row < batch.end_row(); ++row) {
      const size_t end = batch.end_of(row);
      const size_t through = totals[end / 64] + std::popcount(marks[end / 64] << (63 - end % 64));
      visit(row, before, through);
      before = through;
    }
  });
}

}  // namespace isoplan::native
