#include "isoplan/native/kernels/text/class_pattern.h"

#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/scan.h"

namespace isoplan::native {

ClassPattern::ClassPattern(const CodePoints& members, bool runs) : runs_(runs) {
  classes_.add(members);
}

std::optional<ClassPattern> ClassPattern::of(const Regex& regex) {
  using Kind = RegexNode::Kind;
  bool runs = false;
  const RegexNode* node = &regex.root;
  for (; node->children.size() == 1; node = node->children.data()) {
    if (!node->is(Kind::Repeat)) continue;
    if (node->min != 1 || node->max != RegexNode::kUnbounded || !node->greedy) return std::nullopt;
    runs = true;
  }
  if (!node->is(Kind::Set)) return std::nullopt;
  return ClassPattern(node->set, runs);
}

TextBatch ClassPattern::batches(const KernelCall& call) const {
  return {call.operand<Text>(0), call.rows, classes_.arrays(), call.arena};
}

// Once the class is marked, its other arrays are free.
ClassPattern::Matches ClassPattern::mark(const TextBatch& batch) const {
  classes_.mark(batch);
  const Matches matches{batch.scratch(0), batch.scratch(1)};
  batch.mark_whole_chars(matches.firsts, matches.bytes);
  if (runs_) {
    for_each_row(batch.words(),
                 [=](size_t i) { matches.firsts[i] &= ~earlier(matches.bytes + i, 1); });
  }
  return matches;
}

void ClassPattern::count(KernelCall& call) const {
  auto* out = call.allocate_result<int64_t>();
  for (TextBatch batch = batches(call); batch.next();) {
    batch.count_marks(
        mark(batch).firsts, batch.scratch(2),
        [out](size_t row, size_t before, size_t through) { out[row] = through - before; });
  }
}

Text* ClassPattern::replace_all(KernelCall& call, std::string_view at_most_a_byte) const {
  Text* out = call.allocate_result<Text>();
  const Marks substitutes = at_most_a_byte.empty() ? 0 : UINT64_MAX;
  TextBatch batch = batches(call);
  char* end = call.arena.allocate<char>(sizes_of(call.operand<Text>(0), call.rows).total);
  while (batch.next()) {
    const Matches matches = mark(batch);
    Marks* kept = batch.scratch(2);
    for_each_row(batch.words(), [=, separators = batch.separators()](size_t i) {
      kept[i] = ~(matches.bytes[i] | separators[i]) | (matches.firsts[i] & substitutes);
    });
    const size_t last = batch.end_of(batch.end_row() - 1);
    kept[last / 64] &= (Marks{1} << last % 64) - 1;
    copy_marked(batch.bytes(), last / 64 + 1, kept, matches.firsts,
                at_most_a_byte.empty() ? '\0' : at_most_a_byte[0], end);
    batch.count_marks(kept, matches.bytes, [out, end](size_t row, size_t before, size_t through) {
      out[row] = {end + before, through - before};
    });
    end += end_of(out[batch.end_row() - 1]) - end;
  }
  return out;
}

}  // namespace isoplan::native
