#pragma once

#include <optional>
#include <span>
#include <vector>

#include "isoplan/expr/text/regex.h"
#include "isoplan/native/kernels/text/char_classes.h"

namespace isoplan::native {

// A pattern as the steps that BatchMatcher takes. Each step names those that follow it, which come
// before it in the list unless they lead back into a loop.
struct MatchProgram {
  using Index = uint32_t;
  static constexpr Index kNone = UINT32_MAX;
  static constexpr Index kAccept = 0;

  struct Step {
    enum class Op {
      Accept,
      One,     // One member of `chars`.
      Run,     // Up to `max` of them.
      Choice,  // The first of `ways` that leads to a match. A loop may repeat any of `chars`.
      Save,    // Notes the position as an `edge` of the match.
      Check,   // `chars` is the line break, or the characters of words.
    };

    Op op;
    Index next = kNone;
    Index chars = kNone;
    uint32_t max = 0;
    Index shorter = kNone;  // For a bounded run, what is left after one member.
    bool greedy = true;
    uint32_t edge = 0;
    RegexNode::Kind check = RegexNode::Kind::TextStart;
    std::vector<Index> ways;
    Index loop_end = kNone;  // For the choice that starts a loop: the step after its last.
    // Where a match is known to go on from here, it can pass this many bytes and go on at `then`.
    uint32_t fixed_bytes = 0;
    Index then = kNone;
  };

  std::vector<Step> steps;
  CharClasses classes;
  std::vector<int> groups;  // Those that it saves.
  Index start = 0;
  Index word_chars = kNone;  // The class, if a step checks for the edge of a word.
  bool has_loop = false;

  // A match that must start the text depends on nothing past the first of `stops`, or past `reach`.
  bool anchored = false;
  ByteSet stops;
  size_t reach = SIZE_MAX;

  // Gives nothing for a large pattern, or one that repeats something that may be empty.
  static std::optional<MatchProgram> compile(const Regex& regex, std::span<const int> groups);
};

}  // namespace isoplan::native
