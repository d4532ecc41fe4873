#include <algorithm>
#include <map>

#include "isoplan/expr/function.h"
#include "isoplan/expr/text/regex.h"
#include "isoplan/expr/text/unicode.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/frames/functions/formula.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

// No text is this long.
constexpr int64_t kFar = int64_t{1} << 31;

Term concatenate(Formula& f) {
  const Term separator = text(f.call.option("separator").as_string());
  const bool skips_nulls = f.call.option("ignore_nulls").as_bool();
  Term joined = f[0];
  for (size_t i = 1; i < f.operands().size(); ++i) {
    const Term both = concat({joined, separator, f[i]});
    joined = f.let(skips_nulls ? op("coalesce", {both, joined, f[i]}) : both);
  }
  return skips_nulls ? op("coalesce", {joined, text("")}) : joined;
}

Term slice(Formula& f) {
  const auto offset = f.constant(1);
  const auto length = f.constant(2);
  if (offset && length && *offset >= 0)
    return substring(f[0], std::min(*offset, kFar), std::clamp<int64_t>(*length, 0, kFar));
  const Term size = f.let(length_of(f[0]));
  const auto inside = [&](const Term& place) { return f.let(clamped(place, whole(0), size)); };
  const Term from = f.let(choose(f[1] < whole(0), f[1] + size, lesser(f[1], size)));
  const Term count = f.let(greater(f[2], whole(0)));
  const Term start = inside(from);
  const Term stop = inside(f.let(from + choose(from > whole(0), inside(count), count)));
  const Term taken = f.let(
      only(!is_null(size), choose(f[2] == whole(INT64_MAX), size, stop) - start, TypeId::Int64));
  return only(!is_null(taken), substring(f.let(f[0]), start, taken), TypeId::String);
}

// A prefix or suffix, which some libraries take only as a constant.
Term with_affix(Formula& f) {
  const Expr& affix = f.call.operands()[1];
  const std::string& name = f.call.function().name;
  const Term all = f.let(f[0]);
  if (affix.is(Expr::Kind::Literal) && !affix.value().is_null())
    return op(name, {all, plain(affix.value())});
  const bool at_start = name == "str.starts_with" || name == "str.strip_prefix";
  const Term length = f.let(length_of(f[1]));
  const Term cut = at_start ? length : f.let(greater(length_of(all) - length, whole(0)));
  const Term head = substring(all, whole(0), cut);
  const Term tail = substring(all, cut, whole(kFar));
  Term has = f.let((at_start ? head : tail) == f[1]);
  if (name.ends_with("_with")) return has;
  return only(!is_null(has), choose(has, at_start ? tail : head, all), TypeId::String);
}

// The characters that a mapping changes, and what each becomes.
std::pair<Value::List, Value::List> case_pairs(const unicode::CaseMapping& mapping) {
  std::map<char32_t, std::string> changes;
  for (const auto& [first, last, step, shift] : mapping.runs) {
    for (char32_t code = first; code <= last; code += step)
      utf8::append(changes[code], code + shift);
  }
  for (const auto& [code, mapped] : mapping.expansions) {
    changes[code].clear();
    for (const char32_t part : mapped) {
      if (part != 0) utf8::append(changes[code], part);
    }
  }
  std::pair<Value::List, Value::List> pairs;
  for (const auto& [code, changed] : changes) {
    std::string character;
    utf8::append(character, code);
    pairs.first.emplace_back(character);
    pairs.second.emplace_back(changed);
  }
  return pairs;
}

// A sigma ends a word if, marks and apostrophes aside, a letter precedes it and none follows.
std::string final_sigma_pattern() {
  const auto set = [](const CodePoints& members) {
    return to_re2({.root = {.kind = RegexNode::Kind::Set, .set = members}});
  };
  const auto neither = [](const CodePoints& a, const CodePoints& b) {
    std::vector<CodePoints::Range> ranges = a.ranges();
    ranges.insert(ranges.end(), b.ranges().begin(), b.ranges().end());
    return CodePoints(std::move(ranges)).complement();
  };
  const CodePoints& marks = unicode::case_ignorable();
  return format(R"(({0}{1}*)Σ({1}*(?:{2}|\z)))", set(neither(unicode::cased().complement(), marks)),
                set(marks), set(neither(unicode::cased(), marks)));
}

// Each library has its own version of Unicode, so only ASCII is left to it. The rest is one term,
// which a library skips where no row needs it.
Term change_case(Formula& f) {
  static const auto lower = case_pairs(unicode::to_lower());
  static const auto upper = case_pairs(unicode::to_upper());
  static const std::string final_sigma = final_sigma_pattern();
  const bool lowers = f.call.is_call("str.to_lowercase");
  const Term given = f.let(f[0]);
  const Term is_other = f.let(!is_ascii(given));
  Term other = only(is_other, given, TypeId::String);
  if (lowers) {
    other = choose(op("contains", {given, plain("Σ")}),
                   op("replace_all", {other, plain(final_sigma), plain(Value::List{1, "ς", 2})}),
                   other);
  }
  const auto& [from, to] = lowers ? lower : upper;
  return choose(is_other,
                op("translate", {other, cells(from, TypeId::String), cells(to, TypeId::String)}),
                op(f.call.function().name, {given}));
}

Term split_part(Formula& f) {
  const Term parts = f.let(op("str.split", {f.let(f[0]), plain(f.call.option("by"))}));
  const int64_t index = f.call.option("index").as_int();
  const Term count = f.let(op("list.len", {parts}));
  const Term place = f.let(index < 0 ? count + whole(index) : whole(index));
  return op("item", {parts, f.let(only(place >= whole(0) && place < count, place, TypeId::Int64))});
}

Term fill_with_zeros(Formula& f) {
  const int64_t length = f.call.option("length").as_int();
  const auto filled = [](const Term& digits, int64_t width) {
    return op("str.pad_start", {digits, plain(std::max<int64_t>(width, 0)), plain("0")});
  };
  const Term sign = f.let(substring(f[0], 0, 1));
  return choose(sign == text("-") || sign == text("+"),
                concat({sign, filled(substring(f[0], 1, kFar), length - 1)}), filled(f[0], length));
}

}  // namespace

void add_text_formulas(FormulaTable& table) {
  add_direct_formulas(table,
                      {"str.len_chars", "str.len_bytes", "str.strip_chars", "str.strip_chars_start",
                       "str.strip_chars_end", "str.pad_start", "str.pad_end", "str.split"});
  for (const char* name :
       {"str.starts_with", "str.ends_with", "str.strip_prefix", "str.strip_suffix"})
    table[name] = with_affix;
  table["str.to_lowercase"] = table["str.to_uppercase"] = change_case;
  table["str.normalize_whitespace"] = [](Formula& f) {
    return op("replace_all", {op("str.strip_chars", {f.let(f[0]), plain({})}),
                              plain(to_re2(Regex::parse("\\s+"))), plain(Value::List{" "})});
  };
  table["str.zfill"] = fill_with_zeros;
  table["str.slice"] = slice;
  table["str.split_part"] = split_part;
  table["concat_str"] = concatenate;
  table["str.sha256"] = [](Formula& f) -> MaybeTerm {
    if (f.leaves(KernelCase::Sha256)) return std::nullopt;
    return op("sha256", f.operands());
  };
}

}  // namespace isoplan::frames
