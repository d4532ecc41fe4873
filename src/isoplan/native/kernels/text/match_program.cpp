#include "isoplan/native/kernels/text/match_program.h"

#include <map>

#include "isoplan/expr/text/unicode.h"

namespace isoplan::native {
namespace {

using Kind = RegexNode::Kind;
using Index = MatchProgram::Index;
using Step = MatchProgram::Step;
using Op = Step::Op;

constexpr size_t kMaxSteps = 20'000;
constexpr size_t kMaxClasses = 1'000;
constexpr size_t kLongestChar = 4;

bool is_anchored(const RegexNode& node) {
  if (node.is(Kind::Alternatives)) return std::ranges::all_of(node.children, is_anchored);
  if (node.is(Kind::Sequence) || node.is(Kind::Group)) {
    return !node.children.empty() && is_anchored(node.children[0]);
  }
  return node.is(Kind::TextStart);
}

// The most characters that a match can have, up to kUnbounded.
uint64_t most_chars(const RegexNode& node) {
  uint64_t most = node.is(Kind::Set) ? 1 : 0;
  for (const RegexNode& child : node.children) {
    const uint64_t part = most_chars(child);
    most = node.is(Kind::Alternatives) ? std::max(most, part) : most + part;
  }
  return std::min<uint64_t>(node.is(Kind::Repeat) ? most * node.max : most, RegexNode::kUnbounded);
}

// Works from the end of the pattern: each `add` is given the step that follows, and returns its own
// first.
class Compiler {
 public:
  explicit Compiler(std::span<const int> groups) {
    program_.groups.assign(groups.begin(), groups.end());
    std::erase(program_.groups, 0);
  }

  std::optional<MatchProgram> compile(const RegexNode& root) {
    program_.start = add(root, emit({Op::Accept}));
    program_.anchored = is_anchored(root);
    if (program_.anchored) {
      program_.stops = ByteSet(program_.classes.unused_ascii());
      program_.reach = kLongestChar * (most_chars(root) + 1);
    }
    if (refused_) return std::nullopt;
    return std::move(program_);
  }

 private:
  Index next_index() const { return static_cast<Index>(program_.steps.size()); }

  Index emit(Step step) {
    step.then = next_index();
    const bool is_one_byte = step.op == Op::One && program_.classes.is_ascii(step.chars);
    if (is_one_byte || step.op == Op::Check) {
      step.then = program_.steps[step.next].then;
      step.fixed_bytes = program_.steps[step.next].fixed_bytes + (is_one_byte ? 1 : 0);
    }
    program_.steps.push_back(std::move(step));
    refused_ |= program_.steps.size() > kMaxSteps || program_.classes.size() > kMaxClasses;
    return next_index() - 1;
  }

  Index class_of(const CodePoints& set) { return program_.classes.add(set); }

  Index add(const RegexNode& node, Index next) {
    if (refused_) return next;
    switch (node.kind) {
      case Kind::Set:
        return add_one(class_of(node.set), next);
      case Kind::Sequence:
        for (size_t i = node.children.size(); i-- > 0;) next = add(node.children[i], next);
        return next;
      case Kind::Alternatives:
        return add_alternatives(node, next);
      case Kind::Repeat:
        return node.children[0].is(Kind::Set) ? add_run(node, next) : add_repeat(node, next);
      case Kind::Group:
        return add_save(node, 0, add(node.children[0], add_save(node, 1, next)));
      case Kind::LineStart:
      case Kind::LineEnd:
        return add_check(node, class_of({'\n', '\n'}), next);
      case Kind::WordEdge:
      case Kind::NotWordEdge:
        program_.word_chars = class_of(unicode::word());
        return add_check(node, program_.word_chars, next);
      default:
        return add_check(node, MatchProgram::kNone, next);
    }
  }

  // Alternatives share the endings that they have in common.
  Index add_one(Index chars, Index next) {
    const auto [known, is_new] = ones_.try_emplace({chars, next}, next_index());
    return is_new ? emit({.op = Op::One, .next = next, .chars = chars}) : known->second;
  }

  Index add_check(const RegexNode& node, Index chars, Index next) {
    return emit({.op = Op::Check, .next = next, .chars = chars, .check = node.kind});
  }

  Index add_save(const RegexNode& group, uint32_t side, Index next) {
    if (std::ranges::count(program_.groups, group.group) == 0) return next;
    return emit({.op = Op::Save, .next = next, .edge = 2 * group.group + side});
  }

  Index add_alternatives(const RegexNode& node, Index next) {
    Step choice{Op::Choice};
    for (const RegexNode& child : node.children) choice.ways.push_back(add(child, next));
    return emit(std::move(choice));
  }

  Index add_run(const RegexNode& node, Index next) {
    Step run{.op = Op::Run,
             .next = next,
             .chars = class_of(node.children[0].set),
             .greedy = node.greedy};
    if (node.max == RegexNode::kUnbounded) {
      run.max = node.max;
      next = emit(run);
    } else {
      for (run.max = 1; run.max <= node.max - node.min; ++run.max) {
        run.shorter = next;
        next = emit(run);
      }
    }
    for (uint32_t i = 0; i < node.min; ++i) next = add_one(run.chars, next);
    return next;
  }

  // The class of the alternatives that are one character each, if there are any.
  Index single_chars(const RegexNode& body) {
    if (!body.is(Kind::Repeat) && body.children.size() == 1) return single_chars(body.children[0]);
    std::vector<CodePoints::Range> ranges;
    for (const RegexNode& way :
         body.is(Kind::Alternatives) ? std::span(body.children) : std::span(&body, 1)) {
      const RegexNode& only =
          way.is(Kind::Sequence) && way.children.size() == 1 ? way.children[0] : way;
      if (only.is(Kind::Set))
        ranges.insert(ranges.end(), only.set.ranges().begin(), only.set.ranges().end());
    }
    return ranges.empty() ? MatchProgram::kNone : class_of(CodePoints(std::move(ranges)));
  }

  Index add_repeat(const RegexNode& node, Index exit) {
    const RegexNode& body = node.children[0];
    refused_ |= node.max > 1 && body.matches_empty();
    const auto ways = [&](Index again) {
      return node.greedy ? std::vector{again, exit} : std::vector{exit, again};
    };
    Index next = exit;
    if (node.max == RegexNode::kUnbounded) {
      program_.has_loop = true;
      next = emit({.op = Op::Choice, .chars = single_chars(body)});
      const Index again = add(body, next);
      program_.steps[next].ways = ways(again);
      program_.steps[next].loop_end = next_index();
    } else {
      for (uint32_t i = node.min; i < node.max && !refused_; ++i) {
        next = emit({.op = Op::Choice, .ways = ways(add(body, next))});
      }
    }
    for (uint32_t i = 0; i < node.min; ++i) next = add(body, next);
    return next;
  }

  MatchProgram program_;
  std::map<std::pair<Index, Index>, Index> ones_;
  bool refused_ = false;
};

}  // namespace

std::optional<MatchProgram> MatchProgram::compile(const Regex& regex, std::span<const int> groups) {
  return Compiler(groups).compile(regex.root);
}

}  // namespace isoplan::native
