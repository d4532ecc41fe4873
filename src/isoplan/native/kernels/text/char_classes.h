#pragma once

#include <optional>
#include <string>

#include "isoplan/native/kernels/text/char_set.h"
#include "isoplan/native/kernels/text/text_batch.h"

namespace isoplan::native {

// A set of code points outside ASCII, as a batch is scanned for it.
class WideSet {
 public:
  explicit WideSet(const CodePoints& members);

  // Marks the first byte of each member. Overwrites `spare`, which is two arrays of marks.
  void mark(const TextBatch& batch, Marks* out, std::array<Marks*, 2> spare) const;

 private:
  std::vector<std::string> few_;  // The members, if it is quickest to look for each.
  ByteSet first_bytes_;
  ByteSet doubtful_bytes_;  // Those of them that start other characters too.
  CharSet members_;
};

// The sets of characters of a pattern. Those that agree outside ASCII share the work there.
class CharClasses {
 public:
  // The number of the class, which is the same for equal sets.
  uint32_t add(const CodePoints& set);

  size_t size() const { return classes_.size(); }
  const std::vector<CodePoints>& members() const { return members_; }
  bool is_ascii(uint32_t index) const { return !classes_[index].wide; }
  ByteSet::Bits unused_ascii() const { return ~used_ << 0x80 >> 0x80; }

  // Marks the first byte of the members of each class, in the batch's scratch from 0. It needs
  // `arrays` of those.
  void mark(const TextBatch& batch) const;
  size_t arrays() const { return classes_.size() + wide_sets_.size() + 2; }

 private:
  struct Class {
    ByteSet ascii;
    std::optional<char> only_ascii;  // Where `ascii` has one member.
    std::optional<uint32_t> wide;    // Its other members, in `wide_sets_`.
  };

  std::vector<Class> classes_;
  std::vector<WideSet> wide_sets_;
  std::vector<CodePoints> members_;
  std::vector<CodePoints> wide_members_;
  ByteSet::Bits used_;
};

}  // namespace isoplan::native
