// SQL's functions whose arguments differ from those of ours, for the text form.
#include <numbers>

#include "isoplan/expr/functions/declare.h"
#include "isoplan/expr/functions/families.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Names = std::span<const std::pair<std::string_view, std::string_view>>;

std::string_view translate_part(const Call& call, Names names) {
  if (!is_literal(call[0]) || is_null_literal(call[0])) {
    call.refuse(format("`part` of `{}` must be the same for all rows", call.function().name),
                "give it as a literal, such as 'month'");
  }
  const std::string part = ascii_lower(call[0].value().as_string());
  std::vector<std::string> known;
  for (const auto& [name, meaning] : names) {
    if (name == part) return meaning;
    known.emplace_back(name);
  }
  call.refuse(format("`{}` does not know this part", call.function().name), suggest(part, known));
}

Expansion expand_date_part(Call& c) {
  constexpr Names::value_type kParts[] = {
      {"year", "dt.year"},       {"isoyear", "dt.iso_year"}, {"quarter", "dt.quarter"},
      {"month", "dt.month"},     {"week", "dt.week"},        {"day", "dt.day"},
      {"doy", "dt.ordinal_day"}, {"isodow", "dt.weekday"},   {"dow", ""},
      {"hour", "dt.hour"},       {"minute", "dt.minute"},    {"second", "dt.second"}};
  const std::string_view function = translate_part(c, kParts);
  if (function.empty()) return cast(call("dt.weekday", {c[1]}) % 7, TypeId::Int32);
  return call(function, {c[1]});
}

Expansion expand_date_trunc(Call& c) {
  constexpr Names::value_type kPeriods[] = {{"year", "1y"},   {"quarter", "1q"}, {"month", "1mo"},
                                            {"week", "1w"},   {"day", "1d"},     {"hour", "1h"},
                                            {"minute", "1m"}, {"second", "1s"}};
  return call("dt.truncate", {c[1], translate_part(c, kPeriods)});
}

Expansion expand_split_part(Call& c) {
  const int64_t position = c.option("position").as_int();
  if (position == 0) c.refuse("`split_part` counts from 1", "give 1 for the first part");
  return call("str.split_part", {c[0], c.args()[1], position > 0 ? position - 1 : position});
}

Expansion expand_strpos(Call& c) {
  const Expr& sought = c.args()[1];
  if (sought.value().as_string().empty()) return when({{call("is_not_null", {c[0]}), 1}});
  const Expr found = call("str.contains", {c[0], sought, true});
  const Expr before = call("str.split_part", {c[0], sought, 0});
  return when({{found, call("str.len_chars", {before}) + 1}, {!found, 0}});
}

}  // namespace

void declare_sql_functions(Registry<Function>& registry) {
  const auto add = [&](Function function) {
    function.spelling = Function::Spelling::Internal;
    function.sql = {function.name};
    registry.add(std::move(function));
  };
  const FunctionParam part = operand("part", accepts::kString);
  const FunctionParam text = operand("text", accepts::kString);
  add({.name = "date_part",
       .doc = "One part of a date or time, by its SQL name. `dow` counts from Sunday as 0.",
       .params = {part, operand("value")},
       .expand = expand_date_part});
  add({.name = "date_trunc",
       .doc = "The start of the year, quarter, month, week, day, hour, minute or second.",
       .params = {part, operand("value", accepts::kDateOrDatetime)},
       .expand = expand_date_trunc});
  add({.name = "date_sub",
       .doc = "`date_add` of the negated amount.",
       .params = registry.at("date_add").params,
       .expand = [](Call& c) {
         return call("date_add", {c[0], call("neg", {c[1]}), c.args()[2]});
       }});
  add({.name = "datediff",
       .doc = "The calendar days from the date of `start` to that of `end`.",
       .params = {operand("end", accepts::kDateOrDatetime),
                  operand("start", accepts::kDateOrDatetime)},
       .expand = [](Call& c) {
         const auto day = [](const Expr& moment) {
           return cast(cast(moment, TypeId::Date), TypeId::Int64);
         };
         return day(c[0]) - day(c[1]);
       }});
  add({.name = "split_part",
       .doc = "`str.split_part`, counting from 1.",
       .params = {text, option("by", OptionType::Text), option("position", OptionType::Integer)},
       .expand = expand_split_part});
  add({.name = "strpos",
       .doc = "Where other text first occurs, counting code points from 1; or 0 if it does not.",
       .params = {text, option("substring", OptionType::Text)},
       .expand = expand_strpos});
  add({.name = "regexp_like",
       .doc = "Whether a regular expression matches anywhere in the text.",
       .params = {text, operand("pattern", accepts::kString)},
       .expand = [](Call& c) { return call("str.contains", c.args()); }});
  add({.name = "string_to_array",
       .doc = "The parts of the text between separators, as `str.split` gives them.",
       .params = {text, option("by", OptionType::Text)},
       .expand = [](Call& c) { return call("str.split", c.args()); }});
  add({.name = "trunc",
       .doc = "The number without its fraction.",
       .params = {operand("value", accepts::kNumeric)},
       .expand = [](Call& c) {
         return when({{c[0] < 0, call("ceil", {c[0]})}}, call("floor", {c[0]}));
       }});
  add({.name = "pi",
       .doc = "The ratio of a circle's circumference to its diameter.",
       .expand = [](Call&) { return lit(std::numbers::pi); }});
}

}  // namespace isoplan
