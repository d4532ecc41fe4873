#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "isoplan/expr/text/regex.h"
#include "isoplan/types/function_ref.h"
#include "isoplan/types/registry.h"
#include "isoplan/types/type.h"

namespace isoplan::sql {

// A piece of SQL. Columns, tables, names and values in it are marks, which only Program prints.
using Sql = std::string;

struct Dialect;
struct Lowering;

// One row of a dialect: how to write a function, a type, a literal or a building block.
//
// A function's key is its name, then perhaps a tag of its first operand's type ("add integer"); a
// cast's has two tags. See type_tags. A function never raises: where its value is bad it gives
// null, and the printer adds the error. A key may also start with "strict", for a shorter form that
// raises for a bad value, or with "safe", for one that may assume there is none. An aggregate
// may have a second rule, "after" its key, which finishes the value.
//
// In the text, {0} is an operand and {*} all of them; {type}, {least} and {most} describe the
// result; {over} is an aggregate's window; any other {name} is an option of the call; and
// @name(...) applies another rule. An operand that is named twice is computed once, beforehand and
// for all rows, so the argument of a rule must not be able to raise.
struct Rule {
  std::string_view key;
  std::string_view text;
};

// Values that the engine's own tables can hold, but the plan's type for them cannot.
struct Misfit {
  std::string_view type;       // A tag, or a whole type.
  std::string_view condition;  // Like the text of a rule. It never raises.
  std::string_view limit;      // In the support table.
};

inline constexpr std::string_view kOddTime =
    "a time that is infinite, out of range, 24:00 or a count of months";

// The dates and timestamps that the engine can compute with, counted from 1970.
struct Calendar {
  int64_t first_day = INT32_MIN;
  int64_t last_day = INT32_MAX;
  int64_t first_micro = INT64_MIN;
  int64_t last_micro = INT64_MAX;
  std::string_view limit;  // In the support table.

  bool has(int64_t ticks, bool is_date) const {
    return is_date ? ticks >= first_day && ticks <= last_day
                   : ticks >= first_micro && ticks <= last_micro;
  }
};

// How the engine's regular expressions spell what differs between libraries.
struct RegexSyntax {
  std::string (*code_point)(char32_t code);
  std::string_view text_start;
  std::string_view text_end;
  // Without look-around, `\b` is the library's own, and text outside ASCII is refused.
  bool has_look_around = true;
  // In a replacement: what comes before a group's number, the whole match (without a spelling it
  // is made the first group), and the characters that need a backslash.
  std::string_view group_mark;
  std::string_view whole_match;
  std::string_view escaped;
  // Around a pattern that can match empty text, where the library would find more such matches.
  std::string_view before_empty;
  std::string_view after_empty;
  uint32_t most_repeats = RegexNode::kUnbounded;  // That one count in braces may ask for.
  // Writes the patterns whose match is used, if the library would prefer another match than ours.
  std::string (*write_choices)(const Dialect&, const Regex&,
                               const std::vector<int>& captured) = nullptr;
};

struct Dialect {
  // Gives nothing to leave the call to the rules.
  using Code = std::optional<Sql> (*)(Lowering&);

  std::string name;  // Also that of its engine in the support table.
  // They win over portable_rules, which win over the code in sql/functions.
  std::unordered_map<std::string_view, std::string_view> rules;
  std::map<std::string_view, Code> code;  // By function, where no rule will do. It goes first.
  std::map<TypeId, Type> widened;         // The types that hold those it lacks.
  std::span<const Misfit> misfits;
  Calendar calendar;
  RegexSyntax regex;

  char name_quote = '"';
  std::string_view placeholder = "$";  // Before the number of a bound value, from 1.
  std::string (*quote_text)(std::string_view text);
  std::string_view unquotable;  // What no name in a script can hold.
  // Ends a subquery whose columns must not be inlined into each place that uses them.
  std::string_view fence;
  // Deeper chains of subqueries are cut by a temporary table.
  size_t max_depth = 120;
  size_t max_bound_values = 10'000;  // Further ones are quoted.
  int64_t max_limit = INT64_MAX;     // For LIMIT and OFFSET. Past it, the rows are numbered.
  bool names_ignore_case = false;
  bool takes_any_text_layout = false;
  // Connection::tally hashes rows where they are, rather than this process.
  bool hashes_remotely = false;
  bool has_handles = true;         // Else a result that is no table comes back as rows.
  size_t longest_name = SIZE_MAX;  // In bytes. A dialect that has a limit has no empty name either.
  // The same with shorter rules that raise for some rare values, for scripts and for a first try.
  std::shared_ptr<const Dialect> hasty;

  void add(std::span<const Rule> more);
  std::optional<std::string_view> rule(std::string_view key) const;
};

// The rules that are the same in standard SQL and in most engines.
std::span<const Rule> portable_rules();

Dialect duckdb_dialect();
Dialect spark_dialect();
Dialect postgres_dialect();

Registry<Dialect>& dialects();

// From the most particular: "Int32" and "integer"; "Float64" and "float"; "timestamp" (a datetime
// in microseconds) and "Datetime"; "Duration" and "ticks" (any other type with a unit).
std::vector<std::string> type_tags(const Type& type);
bool is_timestamp(const Type& type);

// The type in which the engine holds values between steps. Zones are left out, as is any unit but
// a timestamp's: those values are Int64 ticks. A map is a list of structs; members have plain
// names.
Type held_type(const Dialect& dialect, const Type& type);

// For quoting text. An invisible character is a control, or a blank other than the space: SQL shows
// it by its number, so that it can be read and survives an editor.
void for_each_character(std::string_view text,
                        FunctionRef<void(std::string_view bytes, char32_t code)> take);
bool is_invisible(char32_t code);

// At most 40 of a-z, 0-9 and _: like the text, and the same to any engine.
std::string plain_name(std::string_view text);

}  // namespace isoplan::sql
