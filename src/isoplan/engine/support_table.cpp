#include "isoplan/engine/support.h"

namespace isoplan {
namespace {

constexpr std::string_view kEngines[] = {"native", "polars",   "pandas",
                                         "duckdb", "postgres", "spark"};

constexpr EngineLimit kLimits[] = {
    // Polars
    {"polars", "totals of decimals near 38 digits", "it cannot tell whether they overflow"},
    {"polars", "quantiles and `n_unique` over very wide window frames",
     "they copy each frame, up to 50 million rows in all"},
    {"polars", "RANGE frames over keys or distances past 18 digits",
     "it finds their bounds in Int64"},

    // pandas
    {"pandas", "totals of decimals near 38 digits", "it cannot tell whether they overflow"},
    {"pandas", "quantiles and `n_unique` over very wide window frames",
     "they copy each frame, up to 50 million rows in all"},
    {"pandas", "RANGE frames over keys or distances past 18 digits",
     "it finds their bounds in Int64"},

    // DuckDB
    {"duckdb", "`\\b` on text outside ASCII", "its word edges know only ASCII letters"},
    {"duckdb", "`div` with a step of more than 38 digits", "its integers have 128 bits"},
    {"duckdb", "dates and datetimes at the ends of their range", "to it they mean infinity"},
    {"duckdb", "a time that is infinite, out of range, 24:00 or a count of months",
     "its tables can hold these, but no type of a plan can"},
    {"duckdb", "a HUGEINT of 39 digits", "it is read as Decimal(38, 0)"},
    {"duckdb", "Duration(ns) in its own tables", "its intervals count microseconds"},
    {"duckdb", "zoned Datetime(ns) in its own tables", "its instants count microseconds"},
    {"duckdb", "names that differ only in case in its own tables", "its names ignore case"},

    // PostgreSQL
    {"postgres", "Struct", "a query cannot name the members of a type that was never created"},
    {"postgres", "Map", "it has no such type"},
    {"postgres", "a list of lists", "its arrays are rectangular"},
    {"postgres", "text with U+0000", "its text cannot hold that character"},
    {"postgres", "a date before 4713 BC or after 5874897", "its calendar ends there"},
    {"postgres", "`div` with a step of more than 38 digits", "it is computed in 38 digits"},
    {"postgres", "some repeats of groups in a pattern",
     "it takes the longest match, and cannot be steered to ours where a repeated group may be "
     "empty or a group that is used is counted or optional in a repeat"},
    {"postgres", "the case of recent letters under another version of Unicode",
     "case outside ASCII comes from the server's ICU, and only ICU 70 to 75 agrees with Unicode "
     "15"},
    {"postgres", "a very large pattern", "its library limits their size"},
    {"postgres", "an empty match in text with U+FDD0 to U+FDD2",
     "these noncharacters mark the matches while they are replaced"},
    {"postgres", "Datetime(ns) in its own tables", "its timestamps count microseconds"},
    {"postgres", "zoned Datetime(ns) in its own tables", "its instants count microseconds"},
    {"postgres", "Time(ns) in its own tables", "its times count microseconds"},
    {"postgres", "Duration(ns) in its own tables", "its intervals count microseconds"},
    {"postgres", "an empty or long name in its own tables", "its names have 1 to 63 bytes"},
    {"postgres", "a numeric that its Decimal cannot hold",
     "NaN is no decimal, and a numeric column with no size, or of over 38 digits, is read as "
     "Decimal(38, 9)"},
    {"postgres", "a time that is infinite, out of range, 24:00 or a count of months",
     "its tables can hold these, but no type of a plan can"},
    {"postgres", "a session that may not make temporary tables",
     "a run needs them, so it cannot be read-only or on a standby; `to_sql` needs none"},
    {"postgres", "a server before version 15, or not in UTF-8", "it lacks functions or characters"},

    // Spark
    {"spark", "`div` with a step of more than 38 digits", "its decimals have 38 digits"},
    {"spark", "names with `${` in `to_sql`", "it takes them for variables, even in quotes"},
    {"spark", "Datetime(ns) in its own tables", "its timestamps count microseconds"},
    {"spark", "zoned Datetime(ns) in its own tables", "its timestamps count microseconds"},
    {"spark", "Duration(ns) in its own tables", "its intervals count microseconds"},
    {"spark", "Time(s) in its own tables", "it has no type for a time of day by default"},
    {"spark", "Time(ms) in its own tables", "it has no type for a time of day by default"},
    {"spark", "Time(us) in its own tables", "it has no type for a time of day by default"},
    {"spark", "Time(ns) in its own tables", "it has no type for a time of day by default"},
};

}  // namespace

std::span<const std::string_view> known_engines() { return kEngines; }

std::span<const EngineLimit> engine_limits() { return kLimits; }

}  // namespace isoplan
