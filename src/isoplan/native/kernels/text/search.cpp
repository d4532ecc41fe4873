#include <list>
#include <mutex>

#include "isoplan/columns/vector_ops.h"
#include "isoplan/expr/functions/text.h"
#include "isoplan/native/kernels/text/automaton.h"
#include "isoplan/native/kernels/text/batch_matcher.h"
#include "isoplan/native/kernels/text/class_pattern.h"
#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/re2_search.h"
#include "isoplan/native/kernels/text/text_writer.h"

// Texts are searched a batch at a time. RE2 takes the patterns and texts that are beyond that.
namespace isoplan::native {
namespace {

// Marking costs time for each step, and for each round of a loop. Beyond these, an automaton is the
// quicker way to tell which texts have a match. If it can only rule some out, it must save more.
constexpr size_t kStepsForAutomaton = 350;
constexpr size_t kStepsForFilter = 800;
constexpr size_t kLoopedBytesForAutomaton = 256;
constexpr size_t kLongestForAutomaton = size_t{32} << 20;  // It takes seven bytes for each.
// In texts this long, looking for a literal where they lie is quicker than copying them to a batch.
constexpr size_t kBytesForScan = 256;
// Enough to pay for compiling a pattern.
constexpr size_t kRowsForRe2 = 1 << 16;

struct Pattern {
  Regex regex;
  PaddedText literal;  // The only text that it matches, if any.
  std::optional<MatchProgram> program;

  // `groups` are those whose text is needed.
  Pattern(Regex parsed, std::span<const int> groups)
      : regex(std::move(parsed)), literal(regex.as_literal().value_or("")) {
    if (literal.text().size <= kWindow) program = MatchProgram::compile(regex, groups);
  }

  bool is_literal() const { return literal.text().size > 0; }

  // Tests texts with an automaton that no other thread is using. False if it could not.
  bool test(const Text* texts, size_t rows, Bool* found, Arena& arena) const {
    std::unique_lock lock(mutex_);
    std::list<Automaton> mine;
    if (!idle_.empty()) mine.splice(mine.end(), idle_, idle_.begin());
    lock.unlock();
    if (mine.empty()) mine.emplace_back(*program);
    const bool tested = mine.front().test(texts, rows, found, arena);
    lock.lock();
    idle_.splice(idle_.begin(), mine);
    return tested;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::list<Automaton> idle_;
};

// Leaves out the rows that are null, or longer than a limit. Returns those that are longer.
std::vector<size_t> set_aside(const KernelCall& call, size_t limit, const Text*& texts) {
  std::vector<size_t> rows;
  if (sizes_of(texts, call.rows).longest <= limit) return rows;
  Text* rest = call.arena.filled(call.rows, kEmptyText);
  for (size_t row = 0; row < call.rows; ++row) {
    if (!call.result.is_valid(row)) continue;
    if (texts[row].size <= limit) {
      rest[row] = texts[row];
    } else {
      rows.push_back(row);
    }
  }
  texts = rest;
  return rows;
}

bool wants_automaton(const MatchProgram& program, TextSizes sizes, size_t least_steps) {
  return sizes.longest <= kLongestForAutomaton && program.steps.size() >= least_steps;
}

void test_batches(KernelCall& call, const Pattern& pattern, const Text* texts, Bool* found) {
  const MatchProgram& program = *pattern.program;
  const TextSizes sizes = sizes_of(texts, call.rows);
  const bool loops_long = program.has_loop && sizes.mean >= kLoopedBytesForAutomaton;
  if (wants_automaton(program, sizes, loops_long ? 0 : kStepsForAutomaton) &&
      pattern.test(texts, call.rows, found, call.arena)) {
    return;
  }
  for (BatchMatcher matcher(program, texts, call.rows, call.arena); matcher.next();)
    matcher.test(found);
}

// Gives `search` the rows of each batch that have a match.
template <class Search>
void search_batches(KernelCall& call, const Pattern& pattern, const Text* texts,
                    const Search& search) {
  Match match(pattern.regex.groups.size());
  Bool* found = call.arena.allocate<Bool>(call.rows);
  auto* matching = call.arena.allocate<RowIndex>(call.rows);
  const Bool* wanted = call.result.valid;
  Bool* passed = call.arena.allocate<Bool>(call.rows);
  if (wants_automaton(*pattern.program, sizes_of(texts, call.rows), kStepsForFilter) &&
      pattern.test(texts, call.rows, passed, call.arena)) {
    wanted = both(wanted, passed, call.rows, call.arena);
    texts = emptied_unless(wanted, texts, call.rows, call.arena);
  }
  for (BatchMatcher matcher(*pattern.program, texts, call.rows, call.arena); matcher.next();) {
    const size_t first = matcher.batch().first_row();
    const size_t rows = matcher.batch().end_row() - first;
    matcher.test(found);
    if (wanted) for_each_row(rows, [=](size_t i) { found[first + i] &= wanted[first + i]; });
    const size_t count = select_true(found + first, rows, matching);
    vectorized([&] {
      for (size_t i = 0; i < count; ++i) {
        const size_t row = first + matching[i];
        search.row(row, match, [&](auto visit) { matcher.for_each_match(row, match, visit); });
      }
    });
  }
}

// A search has `row`, which fills in one row from a way to visit its matches, and `with_re2`, which
// fills in the rows that were left. Its result starts as that of no match.
template <class Search>
void search_rows(KernelCall& call, const Pattern& pattern, Search search) {
  if (pattern.is_literal() &&
      (!pattern.program || sizes_of(call.operand<Text>(0), call.rows).mean >= kBytesForScan)) {
    Match match(1);
    const Text needle = pattern.literal.text();
    for_each_text(call, [&](size_t row, Text text) {
      search.row(row, match, [&](auto visit) {
        for_each_occurrence(text.data, end_of(text), needle, [&](const char* found) {
          match.set(0, found, found + needle.size);
          return visit();
        });
      });
    });
    return;
  }

  const Text* texts = call.operand<Text>(0);
  std::vector<size_t> left;
  if (pattern.program) {
    const Text* batched = texts;
    left = set_aside(call, BatchMatcher::longest_text(*pattern.program), batched);
    if constexpr (requires { search.found; }) {
      test_batches(call, pattern, batched, search.found);
    } else {
      search_batches(call, pattern, batched, search);
    }
  } else {
    for (size_t row = 0; row < call.rows; ++row) {
      if (call.result.is_valid(row)) left.push_back(row);
    }
  }
  if (left.empty()) return;

  Text* left_texts = call.arena.allocate<Text>(left.size());
  for (size_t i = 0; i < left.size(); ++i) left_texts[i] = texts[left[i]];
  search.with_re2(Re2Search(pattern.regex, {left_texts, left.size()}, call.arena), left);
}

using Rows = std::span<const size_t>;

template <class T>
T* start_result(KernelCall& call, const T& value) {
  T* values = call.arena.filled(call.rows, value);
  call.result.values = values;
  return values;
}

template <class T>
void scatter(const T* values, Rows rows, T* out) {
  for (size_t i = 0; i < rows.size(); ++i) out[rows[i]] = values[i];
}

struct Contains {
  Bool* found;

  void row(size_t row, const Match&, auto for_each_match) const {
    for_each_match([&] {
      found[row] = 1;
      return false;
    });
  }
  void with_re2(const Re2Search& re2, Rows rows) const { scatter(re2.contains(), rows, found); }
};

struct Count {
  int64_t* out;

  void row(size_t row, const Match&, auto for_each_match) const {
    int64_t count = 0;
    for_each_match([&] {
      ++count;
      return true;
    });
    out[row] = count;
  }
  void with_re2(const Re2Search& re2, Rows rows) const { scatter(re2.count(), rows, out); }
};

struct Extract {
  int group;
  Text* out;
  Bool* present;

  void keep(const Match& match, size_t row) const {
    out[row] = match.text(group);
    present[row] = match.has(group);
  }
  void row(size_t row, const Match& match, auto for_each_match) const {
    for_each_match([&] {
      keep(match, row);
      return false;
    });
  }
  void with_re2(const Re2Search& re2, Rows rows) const {
    for (const size_t row : rows) present[row] = 0;
    re2.for_each_first({&group, 1}, [&](size_t i, const Match& match) { keep(match, rows[i]); });
  }
};

struct Replace {
  const Replacement& replacement;
  std::span<const PaddedText> pieces;
  bool all;
  const Text* texts;
  Text* out;
  TextWriter& writer;

  void row(size_t row, const Match& match, auto for_each_match) const {
    const char* copied = texts[row].data;
    for_each_match([&] {
      writer.append<3>(text_between(copied, match.begin()));
      writer.append(pieces[0].text());
      for (size_t i = 1; i < pieces.size(); ++i) {
        writer.append(match.text(replacement.pieces[i - 1].group));
        writer.append(pieces[i].text());
      }
      copied = match.end();
      return all;
    });
    writer.append<3>(text_between(copied, end_of(texts[row])));
    out[row] = writer.finish();
  }
  void with_re2(const Re2Search& re2, Rows rows) const {
    if (all) return scatter(re2.replace_all(replacement), rows, out);
    for (const size_t row : rows) out[row] = texts[row];
    re2.for_each_first(replacement.groups(), [&](size_t i, const Match& match) {
      row(rows[i], match, [](auto visit) { visit(); });
    });
  }
};

Kernel searching(Regex regex, std::span<const int> groups,
                 std::function<void(KernelCall&, const Pattern&)> run) {
  const auto pattern = std::make_shared<const Pattern>(std::move(regex), groups);
  const bool needs_re2 = !pattern->is_literal() && !pattern->program;
  return {.run = [pattern, run = std::move(run)](KernelCall& call) { run(call, *pattern); },
          .preferred_rows = needs_re2 ? kRowsForRe2 : 0};
}

void contains_literal(KernelCall& call) {
  map_texts<Bool>(call, [needles = call.operand<Text>(1)](size_t row, Text text) {
    const Text wanted = needles[row];
    return wanted.size == 0 || find_literal(text.data, end_of(text), wanted) != nullptr;
  });
}

Kernel containing(const Expr& call) {
  if (!call.args()[1].is(Expr::Kind::Literal)) return {contains_literal};
  return searching(pattern_of(call), {}, [](KernelCall& rows, const Pattern& pattern) {
    search_rows(rows, pattern, Contains{start_result<Bool>(rows, 0)});
  });
}

Kernel counting(const Expr& call) {
  if (const auto chars = ClassPattern::of(pattern_of(call))) {
    return {[chars = *chars](KernelCall& rows) { chars.count(rows); }};
  }
  return searching(pattern_of(call), {}, [](KernelCall& rows, const Pattern& pattern) {
    search_rows(rows, pattern, Count{start_result<int64_t>(rows, 0)});
  });
}

Kernel extracting(const Expr& call) {
  const auto group = static_cast<int>(call.option("group_index").as_int());
  return searching(
      pattern_of(call), {&group, 1}, [group](KernelCall& rows, const Pattern& pattern) {
        Bool* present = rows.arena.filled<Bool>(rows.rows, 0);
        search_rows(rows, pattern, Extract{group, start_result(rows, kEmptyText), present});
        rows.set_null_unless(present);
      });
}

Kernel replacing(const Expr& call) {
  Regex regex = pattern_of(call);
  const Replacement replacement = replacement_of(call, regex);
  const bool all = call.is_call("str.replace_all");
  if (const std::string& with = replacement.pieces[0].text;
      all && replacement.pieces.size() == 1 && with.size() <= 1) {
    if (const auto chars = ClassPattern::of(regex)) {
      return {[chars = *chars, with](KernelCall& rows) { chars.replace_all(rows, with); }};
    }
  }
  std::vector<PaddedText> pieces;
  pieces.reserve(replacement.pieces.size());
  for (const Replacement::Piece& piece : replacement.pieces) pieces.emplace_back(piece.text);
  return searching(
      std::move(regex), replacement.groups(), [=](KernelCall& rows, const Pattern& pattern) {
        const Text* texts = rows.operand<Text>(0);
        TextWriter writer(rows.arena);
        writer.allow_for(texts, rows.rows);
        Text* out = rows.allocate_result<Text>();
        std::copy_n(texts, rows.rows, out);
        search_rows(rows, pattern, Replace{replacement, pieces, all, texts, out, writer});
      });
}

}  // namespace

void add_search_kernels(KernelTable& table) {
  table["str.starts_with"] = always([](KernelCall& call) {
    map_texts<Bool>(call, [parts = call.operand<Text>(1)](size_t row, Text text) {
      return starts_with(text, parts[row]);
    });
  });
  table["str.ends_with"] = always([](KernelCall& call) {
    map_texts<Bool>(call, [parts = call.operand<Text>(1)](size_t row, Text text) {
      return ends_with(text, parts[row]);
    });
  });
  table["str.contains"] = containing;
  table["str.count_matches"] = counting;
  table["str.extract"] = extracting;
  table["str.replace"] = replacing;
  table["str.replace_all"] = replacing;
}

}  // namespace isoplan::native
