#pragma once

#include "isoplan/expr/text/regex.h"
#include "isoplan/native/kernels/kernel.h"
#include "isoplan/native/kernels/text/char_classes.h"

namespace isoplan::native {

// A pattern for one member of a class, or for a run of them, such as `\D` or `\s+`. Its matches are
// many, and can be counted or replaced without visiting each.
class ClassPattern {
 public:
  ClassPattern(const CodePoints& members, bool runs);
  static std::optional<ClassPattern> of(const Regex& regex);

  // These set the call's result, from its first operand.
  void count(KernelCall& call) const;
  Text* replace_all(KernelCall& call, std::string_view at_most_a_byte) const;

 private:
  struct Matches {
    Marks* firsts;
    Marks* bytes;
  };
  Matches mark(const TextBatch& batch) const;
  TextBatch batches(const KernelCall& call) const;

  CharClasses classes_;
  bool runs_;
};

}  // namespace isoplan::native
