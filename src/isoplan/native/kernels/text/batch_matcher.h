#pragma once

#include "isoplan/native/kernels/text/match.h"
#include "isoplan/native/kernels/text/match_program.h"

namespace isoplan::native {

// Matches a pattern in a batch of texts at once. Going backward through the pattern, it marks for
// each step the positions from which the rest can match, with a few operations on words of marks.
// That says which texts match. To find a match it then follows the marks forward, and since they
// rule out every way that would fail, it never goes back: time is linear in the text.
class BatchMatcher {
 public:
  BatchMatcher(const MatchProgram& program, const Text* texts, size_t rows, Arena& arena);

  // The longest text whose marks fit in the memory that a matcher may take.
  static size_t longest_text(const MatchProgram& program);

  // Moves to the first batch, or the next. False after the last.
  bool next();
  const TextBatch& batch() const { return batch_; }

  // Says for each row of the batch whether it has a match.
  void test(Bool* found) const;
  // Visits each match in a row of the batch, until `visit` returns false. As in RE2, they do not
  // overlap, and an empty one cannot touch the one before.
  template <class Visit>
  void for_each_match(size_t row, Match& match, Visit visit) const;

 private:
  using Index = MatchProgram::Index;
  using Step = MatchProgram::Step;

  Marks* viable(Index step) const { return batch_.scratch(first_step_ + step); }
  Marks* members(Index chars) const { return batch_.scratch(chars); }
  Marks* other(size_t index) const { return viable(program_.steps.size() + index); }

  void mark_steps(size_t from, size_t to);
  void mark_step(Index index, size_t from, size_t to);
  void mark_run(const Marks* chars, const Marks* goals, Marks* out, size_t from, size_t to);
  void mark_check(const Step& check, Marks* out, size_t from, size_t to);

  size_t after_char(size_t at) const {
    return at + 1 + std::countr_one(marks_from(batch_.continuations(), at + 1) & 7);
  }
  size_t take_run(const Step& run, size_t at, size_t end) const;
  size_t follow(size_t at, size_t row, Match& match) const;

  const MatchProgram& program_;
  const Text* texts_;
  size_t first_step_;  // Among the batch's arrays of marks.
  TextBatch batch_;
};

inline size_t BatchMatcher::take_run(const Step& run, size_t at, size_t end) const {
  const Marks* goals = viable(run.next);
  if (!run.greedy) return first_marked(at, end, [=](size_t i) { return marks_from(goals, i); });
  const Marks* chars = members(run.chars);
  if (run.max != RegexNode::kUnbounded && !batch_.is_ascii()) {
    for (uint32_t left = run.max; left > 0 && is_marked(chars, at); --left) at = after_char(at);
    return last_marked(goals, at);
  }
  if (run.max != RegexNode::kUnbounded) end = std::min(end, at + run.max);
  const size_t stop = first_marked(at, end, [=, rest = batch_.continuations()](size_t i) {
    return ~(marks_from(chars, i) | marks_from(rest, i));
  });
  at = std::min(stop, end);
  return is_marked(goals, at) ? at : last_marked(goals, at);
}

// From where a match starts to where it ends.
inline size_t BatchMatcher::follow(size_t at, size_t row, Match& match) const {
  using Op = Step::Op;
  const Step* steps = program_.steps.data();
  for (Index index = program_.start;;) {
    at += steps[index].fixed_bytes;
    const Step& step = steps[steps[index].then];
    index = step.next;
    if (step.op == Op::Accept) return at;
    if (step.op == Op::Run) {
      at = take_run(step, at, batch_.end_of(row));
    } else if (step.op == Op::One) {
      at = after_char(at);
    } else if (step.op == Op::Save) {
      match.edge(step.edge) = texts_[row].data + (at - batch_.start_of(row));
    } else {
      const Index* way = step.ways.data();
      while (!is_marked(viable(*way), at)) ++way;
      index = *way;
    }
  }
}

template <class Visit>
void BatchMatcher::for_each_match(size_t row, Match& match, Visit visit) const {
  const size_t first = batch_.start_of(row);
  const size_t last = batch_.end_of(row);
  const char* text = texts_[row].data;
  const Marks* starts = viable(program_.start);
  for (size_t from = first, previous_end = 0; from <= last;) {
    const size_t start = first_marked(from, last, [=](size_t i) { return marks_from(starts, i); });
    if (start > last) return;
    for (const int group : program_.groups) match.set(group, nullptr, nullptr);
    const size_t end = follow(start, row, match);
    match.set(0, text + (start - first), text + (end - first));
    if (end != previous_end && !visit()) return;
    previous_end = end;
    from = std::max(end, start + 1);
  }
}

}  // namespace isoplan::native
