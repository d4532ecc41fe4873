#pragma once

#include <vector>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector.h"
#include "isoplan/types/digit_words.h"

namespace isoplan::native {

// Builds a text for each row out of short pieces. A piece is added to all rows at once, in words,
// so that a vector of rows is handled at a time.
class TextAssembler {
 public:
  struct Piece {
    uint64_t bytes;  // Zero past `size`.
    uint64_t size;

    static constexpr Piece first(uint64_t bytes, uint64_t size) {
      return {first_bytes_of(bytes, size), size};
    }
    // `wanted` is 0 or 1.
    static constexpr Piece mark(char byte, uint64_t wanted) { return {byte & -wanted, wanted}; }
  };

  TextAssembler(size_t rows, Arena& arena) : rows_(rows), arena_(arena) {}

  // `Piece make(row)` gives at most `longest` bytes, which is from 1 to 8.
  template <class Make>
  void add(size_t longest, Make make) {
    if (longest <= room_) {
      for_each_row(rows_, [make, last = columns_.back()](size_t row) {
        const Piece piece = make(row);
        last.words[row] |= piece.bytes << 8 * last.sizes[row];
        last.sizes[row] += piece.size;
      });
    } else {
      for_each_row(rows_, [make, last = add_column()](size_t row) {
        const Piece piece = make(row);
        last.words[row] = piece.bytes;
        last.sizes[row] = piece.size;
      });
    }
    room_ -= longest;
  }

  void add_text(std::string_view text);
  // A minus if negative, then the digits, with `pad` before them up to `width`, which is at most 8.
  void add_integers(const int64_t* numbers, size_t width = 1, char pad = '0');

  // The texts lie end to end.
  Text* finish() const;

 private:
  struct Column {
    uint64_t* words;
    uint64_t* sizes;
  };

  Column add_column();
  void add_digits(const uint64_t* numbers, uint64_t largest, size_t width, char pad);

  size_t rows_;
  Arena& arena_;
  std::vector<Column> columns_;
  size_t room_ = 0;  // What every row has left in the last column.
};

}  // namespace isoplan::native
