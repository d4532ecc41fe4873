#pragma once

#include <array>

#include "isoplan/native/operators/keys.h"

// Comparing a batch's keys with those that a hash table has stored, row by row.
namespace isoplan::native {

// The first `width` words of a batch's keys, with the pointers in registers where the width is
// known. Zero is any width.
template <size_t Width>
class KeyRows {
 public:
  KeyRows(const KeyLayout& layout, const Keys& keys, size_t width, Arena& scratch)
      : layout_(layout), keys_(with_every_word(keys, width, scratch)), width_(width) {
    std::copy_n(keys_.words, Width, words_.begin());
  }

  size_t width() const { return Width ? Width : width_; }
  void store(size_t row, Word* stored) const {
    for (size_t w = 0; w < width(); ++w) stored[w] = at(w, row);
  }
  bool has_same_words(const Word* stored, size_t row) const {
    Word differences = 0;
    for (size_t w = 0; w < width(); ++w) differences |= stored[w] ^ at(w, row);
    return differences == 0;
  }
  bool equal(const Word* stored, size_t row) const {
    if (has_same_words(stored, row)) [[likely]]
      return true;
    return keys_.has_long_text && layout_.equal_by_text(stored, width(), keys_.words, row);
  }

 private:
  Word at(size_t word, size_t row) const { return (Width ? words_[word] : keys_.words[word])[row]; }

  const KeyLayout& layout_;
  Keys keys_;
  size_t width_;
  std::array<const Word*, Width> words_;
};

// Calls the body with the KeyRows that suit the width.
template <class Body>
void with_key_rows(const KeyLayout& layout, const Keys& keys, size_t width, Arena& scratch,
                   Body body) {
  if (width == 1) return body(KeyRows<1>(layout, keys, width, scratch));
  if (width == 2) return body(KeyRows<2>(layout, keys, width, scratch));
  if (width == 3) return body(KeyRows<3>(layout, keys, width, scratch));
  body(KeyRows<0>(layout, keys, width, scratch));
}

}  // namespace isoplan::native
