// Searching text with regular expressions, which go to the library in RE2's syntax.
#include <algorithm>
#include <numeric>

#include "isoplan/expr/functions/text.h"
#include "isoplan/frames/functions/casts.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

// Under half of what the libraries will compile.
constexpr double kHeaviestPattern = 60'000;

double weight(const RegexNode& node) {
  constexpr int kStatesOutsideAscii = 8;
  auto sum = static_cast<double>(node.set.ranges().size());
  if (node.set.overlaps(0x80, 0x10FFFF)) sum += kStatesOutsideAscii;
  for (const RegexNode& child : node.children) sum += weight(child);
  if (!node.is(RegexNode::Kind::Repeat)) return sum + 1;
  return sum * (node.max == RegexNode::kUnbounded ? std::max(node.min, 1U) : node.max) + 1;
}

bool repeats_empty(const RegexNode& node) {
  return (node.is(RegexNode::Kind::Repeat) && node.max > 1 && node.children[0].matches_empty()) ||
         std::ranges::any_of(node.children, repeats_empty);
}

MaybeTerm search(Formula& f, const char* operation, const std::vector<int>& groups = {},
                 std::vector<Term> rest = {}) {
  const Regex regex = pattern_of(f.call);
  if (weight(regex.root) > kHeaviestPattern && f.leaves(KernelCase::LargePattern))
    return std::nullopt;
  if (!f.call.is_call("str.contains") && repeats_empty(regex.root) &&
      f.leaves(KernelCase::EmptyRepeat))
    return std::nullopt;
  Term searched = f.let(f[0]);
  if (regex.root.has_word_edge() && f.leaves(KernelCase::WordEdge)) {
    f.beyond = f.let(!is_ascii(searched));
    searched = f.let(only(!*f.beyond, searched, TypeId::String));
  }
  const std::string pattern =
      to_re2(regex, {.captured = groups, .ascii_only = f.beyond.has_value()});
  rest.insert(rest.begin(), {searched, plain(pattern)});
  return op(operation, std::move(rest));
}

MaybeTerm contains(Formula& f) {
  if (!f.call.operands()[1].is(Expr::Kind::Literal)) {
    if (f.leaves(KernelCase::SoughtColumn)) return std::nullopt;
    return op("contains", {f.let(f[0]), f[1]});
  }
  const std::optional<std::string> word = pattern_of(f.call).as_literal();
  return word ? op("contains", {f[0], plain(*word)}) : search(f, "matches");
}

// The replacement goes as a list of texts, and of groups numbered among those captured.
MaybeTerm replace(Formula& f) {
  const Replacement replacement = replacement_of(f.call, pattern_of(f.call));
  const std::vector<int> groups = replacement.groups();
  Value::List pieces;
  for (const auto& [characters, group] : replacement.pieces) {
    pieces.emplace_back(characters);
    if (group != Replacement::kNoGroup)
      pieces.emplace_back(std::find(groups.begin(), groups.end(), group) - groups.begin() + 1);
  }
  return search(f, f.call.is_call("str.replace") ? "replace_first" : "replace_all", groups,
                {plain(std::move(pieces))});
}

}  // namespace

std::vector<Term> match_groups(Formula& f, const Term& characters, std::string_view pattern) {
  const Regex regex = Regex::parse(format(R"(^[\t-\r ]*(?:{})[\t-\r ]*$)", pattern));
  std::vector<int> numbers(regex.groups.size() - 1);
  std::iota(numbers.begin(), numbers.end(), 1);
  const Term found =
      f.let(op("groups", {f.let(characters), plain(to_re2(regex, {.captured = numbers}))}));
  std::vector<Term> groups;
  for (const int number : numbers) {
    const Term group = op("member", {found, plain(format("g{}", number))});
    groups.push_back(f.let(only(group != text(""), group, TypeId::String)));
  }
  return groups;
}

void add_pattern_formulas(FormulaTable& table) {
  table["str.contains"] = contains;
  table["str.extract"] = [](Formula& f) {
    return search(f, "extract", {static_cast<int>(f.call.option("group_index").as_int())});
  };
  table["str.replace"] = table["str.replace_all"] = replace;
  table["str.count_matches"] = [](Formula& f) { return search(f, "count_matches"); };
}

}  // namespace isoplan::frames
