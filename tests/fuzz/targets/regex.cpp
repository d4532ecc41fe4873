// The input is a pattern, a line break, a replacement, a line break, and a text to search.
#include "isoplan/expr/text/regex.h"

#include <algorithm>

#include "isoplan/expr/bind.h"
#include "isoplan/expr/text/unicode.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/valid_utf8.h"
#include "target.h"

namespace isoplan::fuzz {
namespace {

using Kind = RegexNode::Kind;

// Whether a pattern matches, by following all of its ways at once. It shares nothing with the
// engine's matchers.
class PlainMatcher {
 public:
  static constexpr size_t kLongestText = 60;

  explicit PlainMatcher(std::string_view text) : text_(utf8::code_points(text)) {}
  bool finds(const Regex& regex) const { return after(regex.root, place(text_.size() + 1) - 1); }

 private:
  using Places = uint64_t;
  static Places place(size_t at) { return Places{1} << at; }

  Places after(const RegexNode& node, Places starts) const {
    if (starts == 0) return 0;
    Places ends = 0;
    if (node.is(Kind::Sequence) || node.is(Kind::Group)) {
      for (const RegexNode& child : node.children) starts = after(child, starts);
      return starts;
    }
    if (node.is(Kind::Alternatives)) {
      for (const RegexNode& child : node.children) ends |= after(child, starts);
      return ends;
    }
    if (node.is(Kind::Repeat)) {
      for (uint32_t round = 0; round < node.min; ++round) starts = after(node.children[0], starts);
      ends = starts;
      for (uint32_t round = node.min; round < node.max && starts != 0; ++round) {
        starts = after(node.children[0], starts) & ~ends;
        ends |= starts;
      }
      return ends;
    }
    for (size_t at = 0; at <= text_.size(); ++at) {
      if ((starts & place(at)) != 0 && holds(node, at)) ends |= place(at + node.is(Kind::Set));
    }
    return ends;
  }

  bool holds(const RegexNode& node, size_t at) const {
    const bool is_last = at == text_.size();
    switch (node.kind) {
      case Kind::Set:
        return !is_last && node.set.contains(text_[at]);
      case Kind::TextStart:
        return at == 0;
      case Kind::TextEnd:
        return is_last;
      case Kind::LineStart:
        return at == 0 || text_[at - 1] == '\n';
      case Kind::LineEnd:
        return is_last || text_[at] == '\n';
      default:
        const bool word_before = at > 0 && unicode::word().contains(text_[at - 1]);
        const bool word_after = !is_last && unicode::word().contains(text_[at]);
        return (word_before != word_after) == node.is(Kind::WordEdge);
    }
  }

  std::u32string text_;
};

std::optional<Value> compute(std::string_view function, const Value::List& args) {
  const auto bound = unless_refused(
      [&] { return isoplan::bind(call(function, {args.begin(), args.end()}), {}, {}); });
  return bound ? evaluate_constant(*bound) : std::nullopt;
}

std::vector<std::string> re2_translations(const Regex& regex, const std::vector<int>& captured) {
  return {to_re2(regex, {.captured = captured}),
          sql::regex_text(sql::dialects().at("duckdb"), regex)};
}

void translate_for_others(const Regex& regex, const std::vector<int>& captured) {
  for (const char* name : {"postgres", "spark"}) {
    const sql::Dialect& dialect = sql::dialects().at(name);
    const auto write = dialect.regex.write_choices ? dialect.regex.write_choices : sql::regex_text;
    unless_refused([&] { return write(dialect, regex, captured); });
  }
}

}  // namespace

void regex(std::string_view input) {
  const std::string pattern = take_line(input);
  const std::string with = take_line(input);
  const auto parsed = unless_refused([&] { return Regex::parse(pattern); });
  if (!parsed) return;
  const auto replacement = unless_refused([&] { return Replacement::parse(with, *parsed); });
  const std::vector<int> captured = replacement ? replacement->groups() : std::vector<int>();
  translate_for_others(*parsed, captured);

  if (input.size() > PlainMatcher::kLongestText || !is_valid_utf8(input)) return;
  const PlainMatcher matcher(input);
  const bool is_found = matcher.finds(*parsed);
  for (const std::string& translation : re2_translations(*parsed, captured)) {
    // A translation is longer and deeper than its pattern, and so may be past our limits.
    const auto again = unless_refused([&] { return Regex::parse(translation); });
    require(!again || matcher.finds(*again) == is_found, "the same is found by " + translation);
  }
  if (const auto contains = compute("str.contains", {input, pattern})) {
    require(*contains == Value(is_found), "str.contains finds what is there");
  }
  if (const auto replaced = compute("str.replace_all", {input, pattern, with})) {
    require(is_valid_utf8(replaced->as_string()), "no match splits a character");
    require(is_found || *replaced == Value(input), "only matches are replaced");
  }
}

}  // namespace isoplan::fuzz
