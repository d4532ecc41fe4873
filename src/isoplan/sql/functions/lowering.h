#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "isoplan/expr/text/regex.h"
#include "isoplan/sql/text/scope.h"

// The functions that no single rule can express, written once in terms of a dialect's rules. Like
// a rule, each gives null for a bad value and never raises.
namespace isoplan::sql {

// A call whose operands have been written.
struct Lowering {
  Scope& sql;
  const Expr& call;
  std::vector<Sql> operands;
  // Where the value is bad, if not just where it is null and no operand is.
  Sql bad;
  // Where the engine cannot give the exact value, and that limit's name in the support table.
  Sql refused;
  std::string_view limit;

  const Sql& operator[](size_t operand) const { return operands[operand]; }
  const Type& type(size_t operand = 0) const { return call.operands()[operand].type(); }
  const Value& option(std::string_view name) const { return call.option(name); }
  // An operand that is written in the plan. A parameter is not: its value stays out of the text.
  std::optional<int64_t> constant(size_t operand) const;
  // A text like that of a rule, over the operands and then these.
  Sql fill(std::string_view text, const std::vector<Sql>& more = {});
};

using Lowerings = std::unordered_map<std::string, Sql (*)(Lowering&)>;

void add_logic(Lowerings& table);
void add_numbers(Lowerings& table);
void add_random(Lowerings& table);
void add_text(Lowerings& table);
void add_time(Lowerings& table);
void add_time_text(Lowerings& table);
void add_nested(Lowerings& table);

// The value in a form that is equal, and sorts, as the semantics say.
Sql key_of(Scope& sql, const Sql& value, const Type& type);

// A cast. In a strict one a bad item spoils its list or struct; else it is null itself.
Sql convert(Scope& sql, const Sql& value, const Type& from, const Type& to, bool strict);
Sql convert_nested(Scope& sql, const Sql& value, const Type& from, const Type& to, bool strict);
Sql convert_time(Scope& sql, const Sql& value, const Type& from, const Type& to);
Sql time_to_text(Scope& sql, const Sql& value, const Type& from);
Sql text_to_time(Scope& sql, const Sql& text, const Type& to);

// Between the database's own types and the held ones: the rules "load" and "store", at any depth.
Sql load(Scope& sql, const Sql& value, const Type& type);
Sql store(Scope& sql, const Sql& value, const Type& type);
// The condition that a value of the database's own type is the misfit, or has one at any depth.
// Empty if the type rules that out.
Sql has_misfit(Scope& sql, const Sql& value, const Type& type, const Misfit& misfit);

// Exact numbers. A "wide" integer holds 38 digits.
enum class Rounding { HalfToEven, HalfAwayFromZero, Floor, Ceiling, TowardZero };
Sql wide(Scope& sql, Int128 value);
Sql unscaled(Scope& sql, const Sql& value, const Type& type);  // Of a decimal or an integer.
// From a wide integer to a decimal or an integer. Null if it does not fit.
Sql scaled(Scope& sql, const Sql& digits, const Type& type);
Sql shift_digits(Scope& sql, const Sql& digits, int places, Rounding rounding);

// Days for a date, as Int64.
Sql ticks_of(Scope& sql, const Sql& value, const Type& type);
Sql from_ticks(Scope& sql, const Sql& ticks, const Type& type);
// ticks + count * scale, as Int64, or null.
Sql add_scaled(Scope& sql, const Sql& ticks, const Sql& count, Int128 scale);
// In seconds, as TimeZone's functions of the same names.
Sql offset_at(Scope& sql, const Sql& instant, const std::string& zone);
Sql offset_of_local(Scope& sql, const Sql& local, const std::string& zone, bool latest = false);

// The pattern in the dialect's syntax. Only the groups that are listed capture.
std::string regex_text(const Dialect& dialect, const Regex& regex,
                       const std::vector<int>& captured = {});
// What each group of a pattern takes when it matches the whole text, blanks around it aside. Null
// stands for an empty group, and for no match.
std::vector<Sql> match_groups(Scope& sql, const Sql& text, std::string_view pattern);

}  // namespace isoplan::sql
