#include "isoplan/native/kernels/text/batch_matcher.h"

#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/scan.h"

namespace isoplan::native {
namespace {

using Kind = RegexNode::Kind;
using Op = MatchProgram::Step::Op;

constexpr size_t kMostMarkBytes = size_t{256} << 20;
// A loop is marked again until nothing changes. Doing so a block at a time bounds that work.
constexpr size_t kBlockWords = 128;

// The arrays of marks after those of classes and steps.
enum Other : size_t { kSpare, kGoals, kInWords, kOthers };

size_t arrays_of(const MatchProgram& program) {
  return program.classes.arrays() + program.steps.size() + kOthers;
}

// The part of each text that the outcome depends on.
const Text* decisive_parts(const MatchProgram& program, const Text* texts, size_t rows,
                           Arena& arena) {
  if (!program.anchored || sizes_of(texts, rows).mean <= kWindow) return texts;
  Text* parts = arena.allocate<Text>(rows);
  for (size_t row = 0; row < rows; ++row) {
    fetch_ahead(texts, row, rows);
    const auto [data, size] = texts[row];
    const char* stop = program.stops.find(data, data + std::min(size, program.reach));
    parts[row] = {data, std::min<size_t>(size, stop - data + 1)};
  }
  return parts;
}

template <class Word>
void fill_words(Marks* out, size_t from, size_t to, Word word) {
  const size_t count = (to - from) & ~size_t{7};
  ISOPLAN_INDEPENDENT_ROWS
  for (size_t i = 0; i < count; ++i) out[from + i] = word(from + i);
}

// Gives the first byte of each character the mark of the character after it.
Marks of_next_char(const Marks* marks, const Marks* continuations) {
  const Marks fourth = later(continuations, 3) & later(marks, 4);
  const Marks third = later(continuations, 2) & (later(marks, 3) | fourth);
  return later(marks, 1) | (later(continuations, 1) & (later(marks, 2) | third));
}

struct Spread {
  Marks reached;
  Marks open_end;  // The open places at the end of the word, which the next word's first reaches.
};

// Spreads marks back over the open places before them, in doubling strides.
Spread spread_back(Marks reached, Marks open) {
  const auto spread = [&](auto... stride) {
    ((reached |= open & reached >> stride, open &= ~(~open >> stride)), ...);
  };
  spread(1, 2, 4, 8, 16, 32);
  return {reached, open};
}

// Does so in up to 64 words, each by itself. Returns how the first place of each came out.
Spread spread_in_words(const Marks* goals, const Marks* chars, const Marks* continuations,
                       size_t count, Marks* __restrict reached, Marks* __restrict open_ends) {
  Marks first_reached = 0;
  Marks first_open = 0;
  for (size_t i = 0; i < count; ++i) {
    const Spread word = spread_back(goals[i], chars[i] | continuations[i]);
    reached[i] = word.reached;
    open_ends[i] = word.open_end;
    first_reached |= (word.reached & 1) << i;
    first_open |= (word.open_end & 1) << i;
  }
  return {first_reached, first_open};
}

}  // namespace

BatchMatcher::BatchMatcher(const MatchProgram& program, const Text* texts, size_t rows,
                           Arena& arena)
    : program_(program),
      texts_(texts),
      first_step_(program.classes.arrays()),
      batch_(decisive_parts(program, texts, rows, arena), rows, arrays_of(program), arena) {}

size_t BatchMatcher::longest_text(const MatchProgram& program) {
  return kMostMarkBytes / arrays_of(program) * 8;
}

bool BatchMatcher::next() {
  if (!batch_.next()) return false;
  program_.classes.mark(batch_);
  if (program_.word_chars != MatchProgram::kNone) {
    batch_.mark_whole_chars(members(program_.word_chars), other(kInWords));
  }
  for (size_t to = batch_.words(); to > 0;) {
    const size_t from = to - std::min(to, kBlockWords);
    vectorized([=, this] { mark_steps(from, to); });
    to = from;
  }
  return true;
}

void BatchMatcher::test(Bool* found) const {
  batch_.count_marks(
      viable(program_.start), other(kSpare),
      [found](size_t row, size_t before, size_t through) { found[row] = through > before; });
}

inline void BatchMatcher::mark_run(const Marks* chars, const Marks* goals, Marks* out, size_t from,
                                   size_t to) {
  const Marks* continuations = batch_.continuations();
  Marks* open_ends = other(kSpare);
  const Marks next_starts = to == batch_.words() ? 0 : ~continuations[to];
  Marks carry = (out[to] & next_starts & -next_starts) != 0 ? 1 : 0;
  // Goals spread within each word, then in the same way from word to word, 64 of those at a time.
  for (size_t end = to, count = 0; end > from; end -= count) {
    count = std::min<size_t>(end - from, 64) & ~size_t{7};
    const size_t first = end - count;
    const Spread words = spread_in_words(goals + first, chars + first, continuations + first, count,
                                         out + first, open_ends + first);
    const Marks last = carry << (count - 1);
    const Marks entered =
        spread_back(words.reached | (words.open_end & last), words.open_end).reached;
    fill_words(out, first, end, [=, carries = entered >> 1 | last](size_t i) {
      return (out[i] | (open_ends[i] & -(carries >> (i - first) & 1))) & ~continuations[i];
    });
    carry = entered & 1;
  }
}

inline void BatchMatcher::mark_check(const Step& check, Marks* out, size_t from, size_t to) {
  const Marks* next = viable(check.next);
  const Marks* ends = batch_.separators();
  const Marks* chars = check.chars == MatchProgram::kNone ? ends : members(check.chars);
  if (check.check == Kind::TextStart || check.check == Kind::LineStart) {
    fill_words(out, from, to,
               [=](size_t i) { return next[i] & (earlier(ends + i, 1) | earlier(chars + i, 1)); });
  } else if (check.check == Kind::TextEnd || check.check == Kind::LineEnd) {
    fill_words(out, from, to, [=](size_t i) { return next[i] & (ends[i] | chars[i]); });
  } else {
    const Marks flip = check.check == Kind::WordEdge ? 0 : UINT64_MAX;
    fill_words(out, from, to, [=, in_words = other(kInWords)](size_t i) {
      return next[i] & (chars[i] ^ earlier(in_words + i, 1) ^ flip);
    });
  }
}

inline void BatchMatcher::mark_step(Index index, size_t from, size_t to) {
  const Step& step = program_.steps[index];
  const Marks* continuations = batch_.continuations();
  Marks* out = viable(index);
  // One member and then `rest`, or else what `otherwise` marks.
  const auto take_one = [&](const Marks* rest, auto otherwise) {
    const Marks* chars = members(step.chars);
    if (batch_.is_ascii() || program_.classes.is_ascii(step.chars)) {
      fill_words(out, from, to,
                 [=](size_t i) { return otherwise(i) | (chars[i] & later(rest + i, 1)); });
    } else {
      fill_words(out, from, to, [=](size_t i) {
        return otherwise(i) | (chars[i] & of_next_char(rest + i, continuations + i));
      });
    }
  };
  switch (step.op) {
    case Op::Accept:
      return fill_words(out, from, to, [=](size_t i) { return ~continuations[i]; });
    case Op::One:
      return take_one(viable(step.next), [](size_t) { return Marks{0}; });
    case Op::Run:
      if (step.max == RegexNode::kUnbounded)
        return mark_run(members(step.chars), viable(step.next), out, from, to);
      return take_one(viable(step.shorter),
                      [next = viable(step.next)](size_t i) { return next[i]; });
    case Op::Choice:
      if (step.chars != MatchProgram::kNone) {
        // Taking those as a run spares the loop a round for each.
        Marks* goals = other(kGoals);
        fill_words(goals, from, to,
                   [first = viable(step.ways[0]), second = viable(step.ways[1])](size_t i) {
                     return first[i] | second[i];
                   });
        return mark_run(members(step.chars), goals, out, from, to);
      }
      for (size_t way = 0; way < step.ways.size(); ++way) {
        const Marks* marks = viable(step.ways[way]);
        fill_words(out, from, to, [marks, so_far = way == 0 ? marks : out](size_t i) {
          return so_far[i] | marks[i];
        });
      }
      return;
    case Op::Save:
      return fill_words(out, from, to, [next = viable(step.next)](size_t i) { return next[i]; });
    case Op::Check:
      return mark_check(step, out, from, to);
  }
}

inline void BatchMatcher::mark_steps(size_t from, size_t to) {
  const auto& steps = program_.steps;
  for (Index first = 0, end = 0; first < steps.size(); first = end) {
    const bool is_loop = steps[first].loop_end != MatchProgram::kNone;
    end = is_loop ? steps[first].loop_end : first + 1;
    for (Index index = first + 1; index < end; ++index) {
      std::fill(viable(index) + from, viable(index) + to, 0);
    }
    // A loop's choice was marked before its body was, and so may have missed some positions.
    for (bool again = true; again;) {
      for (Index index = first; index < end; ++index) mark_step(index, from, to);
      Marks missed = 0;
      for (Index index = first; is_loop && index < end; ++index) {
        if (steps[index].loop_end == MatchProgram::kNone) continue;
        for (const Index way : steps[index].ways) {
          for (size_t i = from; i < to; ++i) missed |= viable(way)[i] & ~viable(index)[i];
        }
      }
      again = missed != 0;
    }
  }
}

}  // namespace isoplan::native
