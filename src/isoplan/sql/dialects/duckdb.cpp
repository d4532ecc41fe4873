#include "isoplan/expr/text/unicode.h"
#include "isoplan/expr/text/utf8.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// clang-format off
constexpr Rule kRules[] = {
    {"type UInt8", "UTINYINT"},
    {"type UInt16", "USMALLINT"},
    {"type UInt32", "UINTEGER"},
    {"type UInt64", "UBIGINT"},
    {"type Float64", "DOUBLE"},
    {"type String", "VARCHAR"},
    {"type Binary", "BLOB"},
    {"type Struct", "STRUCT({*})"},
    {"literal Binary", "unhex({0})"},
    {"raise", "error({0})"},
    // It moves nothing that might raise. OFFSET 0 would do too, but on one thread.
    {"filter_in_place", "CASE WHEN {0} THEN TRUE WHEN {0} THEN error('never: keeps this filter in place') END"},
    // The place of a row in a table that a script reads. Scans keep the order of insertion.
    {"scan_position", "row_number() OVER () - 1"},
    {"read_parquet", "read_parquet({0}, hive_partitioning = false, can_have_nan = true)"},
    {"parquet_position", "file_row_number"},
    {"parquet_file", "@int(file_index)"},

    // Between a table's own types and the held ones.
    {"load String", "CAST({0} AS VARCHAR) COLLATE C"},
    {"load Decimal", "CAST({0} AS {type})"},
    {"load Null", "CAST(NULL AS BOOLEAN)"},
    {"load Map", "map_entries({0})"},
    {"load Datetime(s)", "epoch_us({0}) // 1000000"},
    {"load Datetime(ms)", "epoch_us({0}) // 1000"},
    {"load Datetime(ns)", "epoch_ns({0})"},
    {"load zoned Datetime(s)", "epoch_us({0}) // 1000000"},
    {"load zoned Datetime(ms)", "epoch_us({0}) // 1000"},
    {"load zoned Datetime(us)", "make_timestamp(epoch_us({0}))"},
    {"load zoned Datetime(ns)", "epoch_ns({0})"},
    {"load Time(s)", "epoch_us({0}) // 1000000"},
    {"load Time(ms)", "epoch_us({0}) // 1000"},
    {"load Time(us)", "epoch_us({0})"},
    {"load Time(ns)", "epoch_ns({0})"},
    {"load Duration(s)", "epoch_us({0}) // 1000000"},
    {"load Duration(ms)", "epoch_us({0}) // 1000"},
    {"load Duration(us)", "epoch_us({0})"},
    {"store Map", "map_from_entries({0})"},
    {"store Datetime(s)", "CAST(make_timestamp({0} * 1000000) AS TIMESTAMP_S)"},
    {"store Datetime(ms)", "CAST(make_timestamp({0} * 1000) AS TIMESTAMP_MS)"},
    {"store Datetime(ns)", "make_timestamp_ns({0})"},
    {"store zoned Datetime(s)", "make_timestamptz({0} * 1000000)"},
    {"store zoned Datetime(ms)", "make_timestamptz({0} * 1000)"},
    {"store zoned Datetime(us)", "make_timestamptz(epoch_us({0}))"},
    {"store Time(s)", "CAST(make_timestamp({0} * 1000000) AS TIME)"},
    {"store Time(ms)", "CAST(make_timestamp({0} * 1000) AS TIME)"},
    {"store Time(us)", "CAST(make_timestamp({0}) AS TIME)"},
    {"store Time(ns)", "CAST(make_timestamp_ns({0}) AS TIME_NS)"},
    {"store Duration(s)", "to_microseconds({0} * 1000000)"},
    {"store Duration(ms)", "to_microseconds({0} * 1000)"},
    {"store Duration(us)", "to_microseconds({0})"},

    {"float", "CAST({0} AS DOUBLE)"},
    {"text", "CAST({0} AS VARCHAR)"},
    {"wide", "CAST({0} AS HUGEINT)"},
    {"fit", "TRY_CAST({0} AS {type})"},
    {"quotient", "{0} // {1}"},
    {"wide_quotient", "{0} // {1}"},
    {"bit_xor", "xor({0}, {1})"},
    {"wrap", "@int((({0} + 9223372036854775808) & 18446744073709551615) - 9223372036854775808)"},
    {"key Map", "list_sort({0}, 'ASC', 'NULLS LAST')"},

    {"add integer", "try({0} + {1})"},
    {"sub integer", "try({0} - {1})"},
    {"mul integer", "try({0} * {1})"},
    {"strict add integer", "{0} + {1}"},
    {"strict sub integer", "{0} - {1}"},
    {"strict mul integer", "{0} * {1}"},
    {"strict neg", "-{0}"},
    {"strict abs", "abs({0})"},
    {"checked_decimal", "try(CAST({0} AS {type}))"},
    {"is_nan", "isnan({0})"},
    {"half_away_from_zero", "round({0})"},

    {"cast Float64 Float32", "TRY_CAST({0} AS REAL)"},
    {"cast float integer", "TRY_CAST(trunc({0}) AS {type})"},
    // DuckDB's own text has too many digits where a tie decides: between two floats, or two texts.
    {"cast Float64 String", "CASE WHEN abs({0}) BETWEEN 1e16 AND 1e41 THEN coalesce(@if_double({0}, '%.15g'), @if_double({0}, '%.16g'), @float_text({0})) ELSE @float_text({0}) END"},
    {"cast Float32 String", "coalesce(@cast Float64 String(@float(CASE WHEN @float({0}) * 65536 = trunc(@float({0}) * 65536) THEN "
                            "coalesce(@if_real({0}, '%.6g'), @if_real({0}, '%.7g'), @if_real({0}, '%.8g'), CASE WHEN abs({0}) < 1e20 THEN printf('%.9g', {0}) END) END)), @float_text({0}))"},
    {"if_double", "CASE WHEN TRY_CAST(printf({1}, {0}) AS DOUBLE) = {0} THEN printf({1}, {0}) END"},
    {"if_real", "CASE WHEN TRY_CAST(printf({1}, {0}) AS REAL) = {0} THEN printf({1}, {0}) END"},
    {"float_text", "replace(CAST({0} AS VARCHAR), '-nan', 'nan')"},
    {"cast Decimal String", R"(regexp_replace(CAST({0} AS VARCHAR), '^(-?)\.', '\10.'))"},
    {"cast Binary String", "try(decode({0}))"},
    {"cast String Binary", "encode({0})"},
    {"cast String integer", R"(CASE WHEN regexp_full_match({0}, '[\t-\r ]*[+-]?[0-9]+[\t-\r ]*') THEN TRY_CAST({0} AS {type}) END)"},
    // DuckDB also reads 1_0, nan(1) and +-1.
    {"cast String float", "CASE WHEN NOT (contains({0}, '_') OR contains({0}, '(') OR contains({0}, '+-')) THEN TRY_CAST({0} AS {type}) END"},
    {"cast String Date", R"(CASE WHEN regexp_full_match({0}, '[\t-\r ]*([+-][0-9]{4,6}|[0-9]{4})-[0-9]{2}-[0-9]{2}[\t-\r ]*') THEN TRY_CAST(replace({0}, '+', '') AS DATE) END)"},
    {"quick cast String Decimal", R"(CASE WHEN regexp_full_match({0}, '-?[0-9]+(\.[0-9]{0,' || {1} || '})?') THEN TRY_CAST({0} AS {type}) END)"},
    {"cast Date timestamp", "TRY_CAST({0} AS TIMESTAMP)"},

    {"str.len_chars", "length({0})"},
    {"str.len_bytes", "strlen({0})"},
    {"str.ends_with", "ends_with({0}, {1})"},
    {"contains", "contains({0}, {1})"},
    {"strip", "trim({0}, {1})"},
    {"strip_start", "ltrim({0}, {1})"},
    {"strip_end", "rtrim({0}, {1})"},
    // With a list of characters, trim is twenty times slower. Without, it knows only spaces.
    {"strip white_space", R"(@strip_rest(trim({0}), '^[\pZ\t-\r\x85]+|[\pZ\t-\r\x85]+$'))"},
    {"strip_start white_space", R"(@strip_rest(ltrim({0}), '^[\pZ\t-\r\x85]+'))"},
    {"strip_end white_space", R"(@strip_rest(rtrim({0}), '[\pZ\t-\r\x85]+$'))"},
    {"strip_rest", "CASE WHEN {0} >= '!' AND {0} < '~' AND ascii({0}[-1]) BETWEEN 33 AND 126 THEN {0} ELSE regexp_replace({0}, {1}, '', 'g') END"},
    {"str.split", "string_split({0}, {by})"},
    {"str.sha256", "sha256({0})"},
    {"regex_matches", "regexp_matches({0}, {1})"},
    {"regex_count", "length(regexp_extract_all({0}, {1}))"},
    // Unlike regexp_extract, this tells an empty group from one that took no part.
    {"regex_extract", "regexp_extract_all({0}, {1}, {2})[1]"},
    {"regex_replace", "regexp_replace({0}, {1}, {2})"},
    {"regex_replace_all", "regexp_replace({0}, {1}, {2}, 'g')"},
    {"regex_groups", "regexp_extract({0}, {1}, {2})"},
    {"regex_group", "struct_extract({0}, {2})"},

    {"years_between", "{1} - year({0}) - CAST(month({0}) * 32 + day({0}) > {2} AS INTEGER)"},
    {"date_of_days", "CASE WHEN {0} BETWEEN -2147483646 AND 2147483646 THEN DATE '1970-01-01' + @int32({0}) END"},
    {"month_start", "CASE WHEN {0} BETWEEN -1000000 AND 1000000 AND {1} BETWEEN 1 AND 12 THEN make_date({0}, {1}, 1) END"},
    {"micros", "epoch_us({0})"},
    // The two ends of the range stand for infinity.
    {"timestamp_of_micros", "CASE WHEN {0} BETWEEN -9223372036854775806 AND 9223372036854775806 THEN make_timestamp({0}) END"},

    {"split_integers", "CAST(string_split({0}, ',') AS BIGINT[])"},
    {"make_list", "[{*}]"},
    {"list.len", "length({0})"},
    {"list_from_end", "{0}[-{1}]"},
    {"list_concat", "list_concat({0}, {1})"},
    {"list_count", "list_count({0})"},
    {"list_count_distinct", "list_unique({0})"},
    // array_to_string takes only a constant separator.
    {"list_join", "CASE WHEN list_count({0}) > 0 AND {1} IS NOT NULL THEN list_reduce(list_filter({0}, lambda __item: __item IS NOT NULL), lambda __text, __item: __text || {1} || __item) WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN '' END"},
    {"list_map", "list_transform({0}, lambda {1}: {2})"},
    {"list_filter", "list_filter({0}, lambda {1}: {2})"},
    {"make_struct", "struct_pack({*})"},
    {"make_member", "{0} := {1}"},

    // DuckDB gives 0 for one value, also if that is infinite or NaN.
    {"var_pop float", "(var_pop({0}){over} + max({0} - {0}){over})"},
    {"first", "arg_min_null({0}, {1}){over}"},
    {"last", "arg_max_null({0}, {1}){over}"},
    {"first_present", "first_value({0} IGNORE NULLS){over}"},
    {"last_present", "last_value({0} IGNORE NULLS){over}"},
    {"sorted_list", "list_sort(list({0}){over}, 'ASC', 'NULLS LAST')"},
    {"explode_item", "unnest(CASE WHEN length({0}) > 0 THEN {0} ELSE [NULL] END)"},
    {"explode_place", "unnest(range(length({0})))"},
};

constexpr Misfit kMisfits[] = {
    {"Date", "isinf({0})", kOddTime},
    {"Datetime", "isinf({0})", kOddTime},
    {"Time", "hour({0}) = 24", kOddTime},
    {"Duration", "year({0}) <> 0 OR month({0}) <> 0 OR ({0} IS NOT NULL AND try(epoch_us({0})) IS NULL)", kOddTime},
    {"Decimal(38,0)", "{0} IS NOT NULL AND TRY_CAST({0} AS {type}) IS NULL", "a HUGEINT of 39 digits"},
};
// clang-format on

constexpr Calendar kCalendar{-INT32_MAX + 1, INT32_MAX - 1, -INT64_MAX + 1, INT64_MAX - 1,
                             "dates and datetimes at the ends of their range"};

std::string code_point(char32_t code) { return format("\\x{{{:x}}}", uint32_t{code}); }

// A NUL character cannot be written inside quotes.
std::string quote_text(std::string_view text) {
  const size_t nul = text.find('\0');
  if (nul == std::string_view::npos) return quote(text, '\'');
  std::string parts;
  for (const char c : quote(text, '\'')) parts += c == '\0' ? "', chr(0), '" : std::string(1, c);
  return "concat(" + parts + ")";
}

// DuckDB maps each code point to one other. This puts in those that map to several.
std::optional<Sql> to_uppercase(Lowering& c) {
  std::string special;
  std::string mapped;
  for (const unicode::CaseExpansion& expansion : unicode::to_upper().expansions) {
    utf8::append(special, expansion.code);
    for (const char32_t code : expansion.mapped) {
      if (code != 0) utf8::append(mapped, code);
    }
    mapped += ' ';
  }
  return c.fill(
      "CASE WHEN strlen({0}) > length({0}) AND regexp_matches({0}, '[' || {1} || ']') THEN "
      "array_to_string(list_transform(regexp_extract_all({0}, '(?s).'), lambda letter: "
      "coalesce(string_split({2}, ' ')[instr({1}, letter)], upper(letter))), '') ELSE upper({0}) "
      "END",
      {c.sql.text(special), c.sql.text(mapped)});
}

// The inside of a class in brackets: these general categories, and what they lack of the set.
std::string class_of(const CodePoints& set, std::initializer_list<std::string_view> categories) {
  std::string text;
  std::vector<CodePoints::Range> covered = set.complement().ranges();
  for (const std::string_view category : categories) {
    text += format("\\p{{{}}}", category);
    const CodePoints members = unicode::property(category).value();
    covered.insert(covered.end(), members.ranges().begin(), members.ranges().end());
  }
  const CodePoints rest = CodePoints(std::move(covered)).complement();
  for (const auto& [first, last] : rest.ranges())
    text += code_point(first) + (last > first ? "-" + code_point(last) : "");
  return text;
}

// Lower case has one expansion, and one letter that depends on its neighbours: a final sigma.
std::optional<Sql> to_lowercase(Lowering& c) {
  static const std::string final_sigma = [] {
    std::vector<CodePoints::Range> others = unicode::cased().complement().ranges();
    const auto& skipped = unicode::case_ignorable().ranges();
    others.insert(others.end(), skipped.begin(), skipped.end());
    return format("([{0}][{1}]*)Σ([{1}]*(?:[^{0}{1}]|$))",
                  class_of(CodePoints(std::move(others)).complement(), {"Lu", "Ll", "Lt"}),
                  class_of(unicode::case_ignorable(), {"Mn", "Me", "Cf", "Lm", "Sk"}));
  }();
  return c.fill(
      "lower(CASE WHEN strlen({0}) > length({0}) AND (contains({0}, 'Σ') OR contains({0}, 'İ')) "
      "THEN "
      "replace(regexp_replace({0}, {1}, '\\1ς\\2', 'g'), 'İ', 'i' || chr(775)) ELSE {0} END)",
      {c.sql.text(final_sigma)});
}

// Only adds a refusal: a lenient cast must not turn these into nulls.
std::optional<Sql> cast(Lowering& c) {
  if (!c.type().is_integer() || !is_timestamp(c.call.type())) return std::nullopt;
  c.refused =
      c.fill("@wide({0}) IN (-9223372036854775808, -9223372036854775807, 9223372036854775807)");
  c.limit = kCalendar.limit;
  return std::nullopt;
}

}  // namespace

Dialect duckdb_dialect() {
  Dialect dialect{.name = "duckdb",
                  .code = {{"str.to_uppercase", to_uppercase},
                           {"str.to_lowercase", to_lowercase},
                           {"cast", cast}},
                  .misfits = kMisfits,
                  .calendar = kCalendar,
                  .regex = {.code_point = code_point,
                            .text_start = "^",
                            .text_end = "$",
                            .has_look_around = false,
                            .group_mark = "\\",
                            .whole_match = "\\0",
                            .escaped = "\\"},
                  .quote_text = quote_text,
                  .names_ignore_case = true,
                  .takes_any_text_layout = true};
  dialect.add(kRules);
  return dialect;
}

}  // namespace isoplan::sql
