#pragma once

#include <span>
#include <vector>

#include "isoplan/native/operators/blocks.h"
#include "isoplan/native/operators/words.h"

namespace isoplan::native {

// Some columns of a whole table, with flat vectors.
struct KeyColumns {
  std::vector<Vector> vectors;
  std::vector<Type> types;
  size_t rows;

  static KeyColumns of(const Frame& frame, std::span<const size_t> columns);
  bool has_nulls() const;
};

// Or anything else that is counted in steps, as dates are.
inline bool is_one_integer(std::span<const Type> types) {
  return types.size() == 1 && fits_word(types[0]) && !types[0].is_float();
}

// Whether a key with a null in it equals its like, or nothing.
enum class NullKeys { Equal, Apart };

// Some rows' keys in the form that hash tables take: the same number of words for each row.
struct Keys {
  const Word** words;  // By word, then by row. A word that is zero in every row may be absent.
  size_t rows;
  bool has_long_text;
};

// The same with none of the first `width` words absent.
Keys with_every_word(const Keys& keys, size_t width, Arena& scratch);

// Text takes two words. Up to 15 bytes lie in them, after a byte for the length. Longer text has a
// marker and its hash in the first word, and the address of a Text in the second.
inline bool is_long_text(Word head) { return (head & 0xFF) == 0xFF; }
inline const Text& long_text(Word tail) { return *std::bit_cast<const Text*>(tail); }
// The second word for a copy of the text.
Word copy_long_text(Word tail, Arena& arena);

// Large sets of keys are split by hash into this many shards, which are worked on apart.
inline constexpr size_t kShards = 256;
inline uint8_t shard_of(uint64_t hash) { return static_cast<uint8_t>(hash >> 24); }

// How keys of some types become words. Each column has one or two, all zero for a null, and the
// last words have a bit for each column that is null. A nested value is written out as text.
class KeyLayout {
 public:
  explicit KeyLayout(std::vector<Type> types);

  const std::vector<Type>& types() const { return types_; }
  size_t width() const { return width_; }
  size_t value_width() const { return null_word_; }  // Without the bits for nulls.
  const std::vector<size_t>& text_heads() const { return text_heads_; }

  Keys encode(std::span<const Vector> columns, size_t rows, Arena& arena) const;
  const uint64_t* hash(const Keys& keys, Arena& arena) const;
  // Compares the first `width` words of a stored key with a row's, and long texts by their bytes.
  bool equal_by_text(const Word* stored, size_t width, const Word* const* words, size_t row) const;
  // Writes kNoRow for the rows that use a word past the first `width`.
  void rule_out_wider(const Keys& keys, size_t width, RowIndex* ids) const;

  // Whether `decode` gives back the very value: it cannot tell -0.0, or rebuild a nested value.
  static bool can_decode(const Type& type) { return !type.is_float() && !type.is_nested(); }
  // Text is copied to `keep`.
  void decode(const Keys& keys, size_t column, Column out, Arena& keep, Arena& scratch) const;

 private:
  std::vector<Type> types_;
  std::vector<size_t> first_word_;
  std::vector<size_t> text_heads_;
  size_t null_word_ = 0;
  size_t width_ = 0;
};

}  // namespace isoplan::native
