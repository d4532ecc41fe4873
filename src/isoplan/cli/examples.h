#pragma once

// The text below the options in each command's help.
namespace isoplan::cli {

inline constexpr const char* kOverview = R"(Examples:
  isoplan run clean.json patients.csv -o cohort.parquet --protocol run.json
  isoplan verify run.json patients.csv
  isoplan run --help

Exit codes:
  0 success        2 wrong usage    3 bad plan       4 bad data
  5 failed gate    6 not verified   7 file or memory error
  8 not supported  70 internal      124 timed out    130 interrupted  141 closed pipe)";

inline constexpr const char* kRunExamples = R"(Examples:
  isoplan run clean.json patients.csv > cohort.csv
  isoplan run clean.json patients.csv -o cohort.parquet --protocol run.json
  isoplan run visits.json -i patients=p.csv -i sites=s.parquet --param minimum_age=21
  isoplan run split.json patients.csv -o adults=adults.csv -o minors=minors.csv
  isoplan run latest.json 'visits/*.parquet' --partition-key patient_id -o latest.parquet
  gunzip -c export.gz | isoplan run clean.json - --separator ';' --date-format %d.%m.%Y)";

inline constexpr const char* kValidateExamples = R"(Examples:
  isoplan validate clean.json patients.csv
  isoplan validate clean.json --schema patients.schema.json
  isoplan validate latest.json visits.parquet --partition-key patient_id)";

inline constexpr const char* kVerifyExamples = R"(Examples:
  isoplan verify run.json
  isoplan verify run.json patients.parquet --engine duckdb
  isoplan verify run.json -i sites=sites.csv --plan clean.json --params secrets.json)";

inline constexpr const char* kExplainExamples = R"(Example:
  isoplan explain clean.json patients.parquet --audit off)";

inline constexpr const char* kLineageExamples = R"(Examples:
  isoplan lineage clean.json patients.csv
  isoplan lineage clean.json --schema patients.schema.json --as dot | dot -Tsvg > lineage.svg)";

inline constexpr const char* kSchemaExamples = R"(Examples:
  isoplan schema patients.csv
  isoplan schema patients.csv -o patients.schema.json
  isoplan schema patients.schema.json)";

inline constexpr const char* kHashExamples = R"(Example:
  isoplan hash cohort.csv cohort.parquet)";

inline constexpr const char* kEnginesExamples = R"(Examples:
  isoplan engines
  isoplan engines duckdb)";

inline constexpr const char* kPluginsExamples = R"(Examples:
  isoplan plugins
  isoplan plugins --plugin clinic    (loads it, and lists what it adds))";

inline constexpr const char* kPlanSchemaExamples = R"(Example:
  isoplan plan-schema > plan.schema.json
Then start a plan file with {"$schema": "plan.schema.json", ...)";

}  // namespace isoplan::cli
