#include "isoplan/expr/functions/text.h"

#include <algorithm>

#include "isoplan/expr/text/unicode.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// Longer than any text, and safe to add to another such length in 32 bits.
constexpr int64_t kLongest = (1 << 30) - 1;

std::string white_space() {
  std::string all;
  for (const auto& [first, last] : unicode::white_space().ranges()) {
    for (char32_t code = first; code <= last; ++code) utf8::append(all, code);
  }
  return all;
}

// A dialect may have a quicker rule for the default characters, such as "strip white_space".
Sql strip(Lowering& c) {
  const std::string rule =
      "strip" + c.call.function().name.substr(std::string_view("str.strip_chars").size());
  const Value& characters = c.option("characters");
  if (!characters.is_null()) return c.sql.apply(rule, {c[0], c.sql.text(characters.as_string())});
  const std::string quicker = rule + " white_space";
  return c.sql.apply(c.sql.dialect().rule(quicker) ? quicker : rule,
                     {c[0], c.sql.text(white_space())});
}

Sql normalize_whitespace(Lowering& c) {
  return c.fill("@strip(@regex_replace_all({0}, {1}, ' '), ' ')",
                {c.sql.text(regex_text(c.sql.dialect(), Regex::parse("\\s+")))});
}

Sql slice(Lowering& c) {
  const std::optional<int64_t> offset = c.constant(1);
  const std::optional<int64_t> length = c.constant(2);
  if (offset.value_or(-1) >= 0 && length) {
    const Sql start = number(std::min(*offset, kLongest) + 1);
    if (*length >= kLongest) return c.fill("substring({0}, {3})", {start});
    return c.fill("substring({0}, {3}, {4})", {start, number(std::max<int64_t>(*length, 0))});
  }
  c.operands[0] = c.sql.share(c[0]);
  const Sql start = c.sql.share(c.fill("CASE WHEN {1} < 0 THEN {1} + length({0}) ELSE {1} END"));
  // The greatest length means all the rest, however far before the text the slice starts.
  if (length == INT64_MAX)
    return c.fill("substring({0}, @int32(@clamp({3}, 0, {4}) + 1))", {start, number(kLongest)});
  const Sql count =
      c.fill("CASE WHEN {2} BETWEEN 1 AND {4} AND {3} < 0 THEN {2} + {3} ELSE {2} END",
             {start, number(INT64_MAX - 1)});
  return c.fill("substring({0}, @int32(@clamp({3}, 0, {5}) + 1), @int32(@clamp({4}, 0, {5})))",
                {start, count, number(kLongest)});
}

Sql concatenate(Lowering& c) {
  const std::string& separator = c.option("separator").as_string();
  std::vector<Sql> parts;
  if (c.option("ignore_nulls").as_bool()) {
    parts = c.operands;
    parts.insert(parts.begin(), c.sql.text(separator));
    return c.sql.fill("concat_ws({*})", std::move(parts));
  }
  for (const Sql& operand : c.operands) {
    if (!parts.empty() && !separator.empty()) parts.push_back(c.sql.text(separator));
    parts.push_back(operand);
  }
  return joined(parts, "||");
}

// The call's pattern, ready for a rule.
Sql pattern(Lowering& c, const Regex& regex, const std::vector<int>& captured = {}) {
  if (regex.root.has_word_edge() && !c.sql.dialect().regex.has_look_around) {
    c.operands[0] = c.sql.share(c[0]);
    c.refused = c.fill("@str.len_bytes({0}) <> length({0})");
    c.limit = "`\\b` on text outside ASCII";
  }
  const Dialect& dialect = c.sql.dialect();
  const bool chooses = dialect.regex.write_choices && !c.call.is_call("str.contains");
  return c.sql.text((chooses ? dialect.regex.write_choices : regex_text)(dialect, regex, captured));
}

Sql contains(Lowering& c) {
  if (c.option("literal").as_bool()) return c.fill("@contains({0}, {1})");
  const Regex regex = pattern_of(c.call);
  if (const auto text = regex.as_literal())
    return c.fill("@contains({0}, {2})", {c.sql.text(*text)});
  const Sql written = pattern(c, regex);
  return c.sql.apply("regex_matches", {c[0], written});
}

// A dialect may have another rule for a pattern that can match empty text.
Sql replace_all(Lowering& c, const Regex& regex, const Sql& written, const Sql& replacement) {
  constexpr std::string_view kForEmpty = "regex_replace_all empty";
  const bool is_special = regex.root.matches_empty() && c.sql.dialect().rule(kForEmpty);
  return c.sql.apply(is_special ? kForEmpty : "regex_replace_all", {c[0], written, replacement});
}

Sql count_matches(Lowering& c) {
  const Regex regex = pattern_of(c.call);
  const Sql written = pattern(c, regex);
  if (!regex.root.matches_empty()) return c.sql.apply("regex_count", {c[0], written});
  c.operands[0] = c.sql.share(c[0]);
  return c.sql.fill("@int(length({0}) - length({1}))",
                    {replace_all(c, regex, written, "'.'"), replace_all(c, regex, written, "''")});
}

Sql extract(Lowering& c) {
  const auto group = static_cast<int>(c.option("group_index").as_int());
  const Sql written = pattern(c, pattern_of(c.call), {group});
  return c.sql.apply("regex_extract", {c[0], written, group == 0 ? "0" : "1"});
}

Sql replace(Lowering& c) {
  const Regex regex = pattern_of(c.call);
  const Replacement replacement = replacement_of(c.call, regex);
  const bool is_all = c.call.is_call("str.replace_all");
  const std::string sought = regex.as_literal().value_or("");
  if (is_all && !sought.empty() && replacement.pieces.size() == 1) {
    return c.fill("replace({0}, {1}, {2})",
                  {c.sql.text(sought), c.sql.text(replacement.pieces[0].text)});
  }
  const RegexSyntax& syntax = c.sql.dialect().regex;
  std::vector<int> groups = replacement.groups();
  if (!syntax.whole_match.empty()) std::erase(groups, 0);
  std::string value;
  for (const auto& [text, group] : replacement.pieces) {
    for (const char byte : text) {
      if (syntax.escaped.find(byte) != std::string_view::npos) value += '\\';
      value += byte;
    }
    if (group == 0) value += syntax.whole_match;
    if (std::ranges::count(groups, group) > 0)
      value +=
          format("{}{}", syntax.group_mark, std::ranges::find(groups, group) - groups.begin() + 1);
  }
  const Sql written = pattern(c, regex, groups);
  if (is_all) return replace_all(c, regex, written, c.sql.text(value));
  return c.sql.apply("regex_replace", {c[0], written, c.sql.text(value)});
}

Sql split_part(Lowering& c) {
  const int64_t index = std::clamp(c.option("index").as_int(), -kLongest, kLongest);
  return c.fill(
      index < 0 ? "@list_from_end(@str.split({0}), {1})" : "@list_at(@str.split({0}), {1})",
      {number(index < 0 ? -index : index + 1)});
}

}  // namespace

void add_text(Lowerings& table) {
  for (const char* name : {"str.strip_chars", "str.strip_chars_start", "str.strip_chars_end"})
    table[name] = strip;
  table["str.normalize_whitespace"] = normalize_whitespace;
  table["str.slice"] = slice;
  table["str.split_part"] = split_part;
  table["concat_str"] = concatenate;
  table["str.contains"] = contains;
  table["str.count_matches"] = count_matches;
  table["str.extract"] = extract;
  table["str.replace"] = replace;
  table["str.replace_all"] = replace;
}

}  // namespace isoplan::sql
