#pragma once

#include "isoplan/columns/vector.h"
#include "isoplan/expr/time/time_format.h"

namespace isoplan::native {

// Reads the fields of a format in turn, each from all rows at once. The usual spellings are read
// from words, a vector of rows at a time, and the others by a TimeCursor.
class FieldReader {
 public:
  // Rows that are not `wanted` count as faults.
  FieldReader(const Text* texts, size_t rows, const Bool* wanted, Arena& arena);

  // The numbers of the next field, which is the format's `index`th.
  const int64_t* read(const TimeFormat& format, size_t index);
  // Other than zero for the rows that could not be read to their end.
  uint64_t* finish();

 private:
  template <class Step>
  void take(size_t seen, size_t longest, Step step);
  void load_words();
  void take_usual(const TimeField& field, bool packed);
  void take_literal(std::string_view text);
  void take_fraction(const TimeField& field);
  void take_offset();

  size_t rows_;
  Arena& arena_;
  const Text* texts_;
  uint64_t* positions_;
  uint64_t* faults_;
  uint64_t* words_;    // What follows each position, and zeros past the end of the text.
  size_t loaded_ = 0;  // How many bytes of that every word has.
  // Of the field that is being read.
  uint64_t* numbers_ = nullptr;
  uint64_t* taken_;
  uint64_t* doubts_;
  bool any_doubts_ = false;
  bool is_first_step_ = true;
};

}  // namespace isoplan::native
