#include "isoplan/expr/functions/text.h"

#include <cstdint>

#include "isoplan/expr/functions/declare.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Nulls = Function::Nulls;
using Spelling = Function::Spelling;

constexpr int64_t kMaxPaddedLength = 10'000;
constexpr int64_t kToTheEnd = INT64_MAX;
constexpr Accepts kBytes{"string or binary", [](const Type& t) { return t.is_bytes(); }};

FunctionParam text(std::string name = "text") { return operand(std::move(name), accepts::kString); }
FunctionParam integer(std::string name) { return operand(std::move(name), accepts::kInteger); }

Type resolve_padding(Call& call) {
  const int64_t length = call.option("length").as_int();
  if (length < 0 || length > kMaxPaddedLength) {
    call.refuse(format("`length` must be from 0 to {}", with_thousands(kMaxPaddedLength)),
                "give the number of characters that the text should have");
  }
  return TypeId::String;
}

Type resolve_filled_padding(Call& call) {
  if (utf8::length(call.option("fill_char").as_string()) != 1) {
    call.refuse("`fill_char` must be one character", "pass a single character, such as '0'");
  }
  return resolve_padding(call);
}

void require_separator(const Call& call) {
  if (call.option("by").as_string().empty()) {
    call.refuse("The separator is empty", "give a separator, or use str.slice");
  }
}

Type resolve_slice(Call& call) {
  call.cast(1, TypeId::Int64);
  call.cast(2, TypeId::Int64);
  return TypeId::String;
}

Expansion expand_slice(Call& slice) {
  if (!is_null_literal(slice[2])) return std::nullopt;
  return call("str.slice", {slice[0], slice[1], kToTheEnd});
}

std::optional<int64_t> constant_integer(const Expr& value) {
  if (!value.is(Expr::Kind::Literal) || !value.value().is<int64_t>()) return std::nullopt;
  return value.value().as_int();
}

Expansion expand_head(Call& head) {
  const Expr& count = head[1];
  if (constant_integer(count).value_or(-1) >= 0) return call("str.slice", {head[0], 0, count});
  const Expr all_but = call("str.len_chars", {head[0]}) + count;
  return call("str.slice", {head[0], 0, when({{count < 0, all_but}}, count)});
}

Expansion expand_tail(Call& tail) {
  const Expr& count = tail[1];
  if (constant_integer(count).value_or(0) != 0) return call("str.slice", {tail[0], -count});
  return call("str.slice", {tail[0], -count, when({{count == 0, 0}}, kToTheEnd)});
}

Expansion expand_truncate(Call& truncate) {
  const int64_t limit = truncate.option("max_length").as_int();
  const auto suffix = static_cast<int64_t>(utf8::length(truncate.option("suffix").as_string()));
  if (limit < suffix) {
    truncate.refuse("`max_length` is less than the length of `suffix`",
                    "raise `max_length`, which includes the suffix, or pass suffix=''");
  }
  const Expr& whole = truncate[0];
  const Expr kept = call("str.slice", {whole, 0, limit - suffix});
  return when({{call("str.len_chars", {whole}) > limit,
                call("concat_str", {kept, truncate.args().back()})}},
              whole);
}

Type resolve_concat(Call& call) {
  if (call.size() == 0) call.refuse("There is nothing to join", "pass at least one value");
  bool nullable = false;
  for (size_t i = 0; i < call.size(); ++i) {
    if (call.type(i).is_nested() || call.type(i).is(TypeId::Binary)) {
      call.refuse("A value of type " + call.type(i).to_string() + " cannot be joined as text",
                  "make text of it first");
    }
    call.cast(i, TypeId::String);
    nullable |= call[i].nullable();
  }
  call.set_nullable(nullable && !call.option("ignore_nulls").as_bool());
  return TypeId::String;
}

Expansion expand_concat_ws(Call& concat) {
  const auto& args = concat.args();
  return call("concat_str", {args.begin() + 1, args.end()},
              {{"separator", args[0]}, {"ignore_nulls", true}});
}

// As in SQL, positions before the first count toward the length.
Expansion expand_substr(Call& substr) {
  const Expr skipped = substr[1] - 1;
  const Expr before_first = when({{skipped < 0, skipped}}, 0);
  const Expr length = is_null_literal(substr[2]) ? substr[2] : substr[2] + before_first;
  return call("str.slice", {substr[0], skipped - before_first, length});
}

void declare_shaping(Registry<Function>& registry) {
  const auto to_text = returns(TypeId::String);
  registry.add({.name = "str.to_lowercase",
                .sql = {"lower"},
                .doc = "The text in lower case, by Unicode's full mapping.",
                .params = {text()},
                .resolve = to_text});
  registry.add({.name = "str.to_uppercase",
                .sql = {"upper"},
                .doc = "The text in upper case, by Unicode's full mapping: ß gives SS.",
                .params = {text()},
                .resolve = to_text});
  const auto add_strip = [&](const char* name, const char* sql, const char* where) {
    registry.add({.name = name,
                  .sql = {sql},
                  .doc = format("Removes any of `characters`, or white space, from {}.", where),
                  .params = {text(), option("characters", OptionType::Text, Value())},
                  .resolve = to_text});
  };
  add_strip("str.strip_chars", "trim", "both ends");
  add_strip("str.strip_chars_start", "ltrim", "the start");
  add_strip("str.strip_chars_end", "rtrim", "the end");
  registry.add({.name = "str.strip_prefix",
                .doc = "Removes `prefix` once, if the text starts with it.",
                .params = {text(), text("prefix")},
                .resolve = to_text});
  registry.add({.name = "str.strip_suffix",
                .doc = "Removes `suffix` once, if the text ends with it.",
                .params = {text(), text("suffix")},
                .resolve = to_text});
  registry.add({.name = "str.normalize_whitespace",
                .doc = "Removes white space from both ends, and makes each run of it one space.",
                .params = {text()},
                .resolve = to_text});
  for (const std::string side : {"start", "end"}) {
    registry.add(
        {.name = "str.pad_" + side,
         .sql = {side == "start" ? "lpad" : "rpad"},
         .doc = "Adds `fill_char` at the " + side + " up to `length` characters. Never shortens.",
         .params = {text(), option("length", OptionType::Integer),
                    option("fill_char", OptionType::Text, " ")},
         .resolve = resolve_filled_padding});
  }
  registry.add({.name = "str.zfill",
                .doc = "Adds zeros at the start, after any sign, up to `length` characters.",
                .params = {text(), option("length", OptionType::Integer)},
                .resolve = resolve_padding});
}

void declare_parts(Registry<Function>& registry) {
  registry.add({.name = "str.len_chars",
                .sql = {"length", "char_length", "character_length"},
                .doc = "The number of code points.",
                .params = {text()},
                .resolve = returns(TypeId::Int64)});
  registry.add({.name = "str.len_bytes",
                .sql = {"octet_length"},
                .doc = "The number of bytes in UTF-8.",
                .params = {text()},
                .resolve = returns(TypeId::Int64)});
  registry.add(
      {.name = "str.slice",
       .doc = "`length` code points, or all the rest, from `offset`. The first is at 0, "
              "and a negative offset counts from the end.",
       .params = {text(), integer("offset"), operand("length", accepts::kInteger, Value())},
       .resolve = resolve_slice,
       .expand = expand_slice});
  registry.add({.name = "str.head",
                .sql = {"left"},
                .doc = "The first `n` code points; for a negative `n`, all but that many.",
                .params = {text(), integer("n")},
                .expand = expand_head});
  registry.add({.name = "str.tail",
                .sql = {"right"},
                .doc = "The last `n` code points; for a negative `n`, all but that many.",
                .params = {text(), integer("n")},
                .expand = expand_tail});
  registry.add({.name = "substr",
                .sql = {"substr", "substring"},
                .doc = "SQL's form of `str.slice`, in which the first code point is at 1.",
                .params = {text(), integer("start"), operand("length", accepts::kInteger, Value())},
                .expand = expand_substr,
                .spelling = Spelling::Internal});
  registry.add({.name = "str.truncate",
                .doc = "Shortens longer text to `max_length` code points, ending in `suffix`.",
                .params = {text(), option("max_length", OptionType::Integer),
                           option("suffix", OptionType::Text, "...")},
                .expand = expand_truncate});
  registry.add({.name = "str.split",
                .doc = "The list of parts between literal separators. Empty parts are kept.",
                .params = {text(), option("by", OptionType::Text)},
                .resolve = [](Call& call) {
                  require_separator(call);
                  return Type::list(TypeId::String);
                }});
  registry.add(
      {.name = "str.split_part",
       .doc = "One part of `str.split`, or null if there are too few. The first is at 0, and a "
              "negative index counts from the end.",
       .params = {text(), option("by", OptionType::Text), option("index", OptionType::Integer)},
       .resolve =
           [](Call& call) {
             require_separator(call);
             return Type(TypeId::String);
           },
       .nulls = Nulls::Adds});
}

void declare_joining(Registry<Function>& registry) {
  registry.add(
      {.name = "concat_str",
       .sql = {"concat"},
       .doc = "Joins values as text. A null gives null, or is left out with `ignore_nulls`.",
       .params = {variadic("exprs"), option("separator", OptionType::Text, ""),
                  option("ignore_nulls", OptionType::Boolean, false)},
       .resolve = resolve_concat,
       .nulls = Nulls::Custom,
       .spelling = Spelling::Free});
  registry.add({.name = "concat_ws",
                .sql = {"concat_ws"},
                .doc = "SQL's form of `concat_str` with a separator, which leaves nulls out.",
                .params = {text("separator"), variadic("exprs")},
                .expand = expand_concat_ws,
                .spelling = Spelling::Internal});
  registry.add({.name = "str.sha256",
                .sql = {"sha256"},
                .doc = "The SHA-256 digest of the text's UTF-8, or of bytes, as 64 hex digits.",
                .params = {operand("text", kBytes)},
                .resolve = returns(TypeId::String)});
}

}  // namespace

void declare_text_functions(Registry<Function>& registry) {
  declare_shaping(registry);
  declare_parts(registry);
  declare_joining(registry);
  declare_text_search_functions(registry);
}

}  // namespace isoplan
