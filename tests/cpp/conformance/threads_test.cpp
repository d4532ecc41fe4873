#include <thread>

#include <gtest/gtest.h>

#include "isoplan/conformance/tables.h"
#include "isoplan/run/run.h"
#include "isoplan/types/json.h"

namespace isoplan::conformance {
namespace {

constexpr int kRepeats = 20'000;

TablePtr visits() {
  return repeated(table_from_columns(parse_json(R"({
    "site: String": [" n", "s ", "n", null], "kg: Int64": [1, 2, 3, 4],
    "seen: String": ["05.01.2024", "06.01.2024", "07.01.2024", "08.01.2024"]})")),
                  kRepeats);
}

// The rows of each site that weigh at least the parameter, through most kinds of operator.
Plan counts() {
  return Plan::from_json(R"json({"format": "isoplan.plan", "version": 1, "steps": [
    {"verb": "derive", "args": {"site": "upper(trim(site))", "row": "row_number()",
      "day": "str.to_date(seen, '%d.%m.%Y')"}, "id": "clean"},
    {"verb": "rows_unique", "args": {"columns": ["row"]}},
    {"verb": "col_select", "args": {"columns": ["row"]}, "id": "rows"},
    {"from": {"step": "clean"}, "verb": "join", "args": {"right": {"step": "rows"}, "on": "row"}},
    {"verb": "rows_filter", "args": {"filter": "kg >= :least AND site ~ '^[A-Z]$'"}},
    {"verb": "derive", "args": {"place": "row_number() OVER (PARTITION BY site ORDER BY day)"}},
    {"verb": "rows_sort", "args": {"by": ["site", "row"]}},
    {"verb": "aggregate", "args": {"by": "site", "exprs": {"n": "max(place)"}}}]})json");
}

// The runs share the plan's kept lowering, which their parameters keep replacing, and the workers.
TEST(Threads, RunOnePlanAtOnce) {
  const Plan plan = counts();
  const TablePtr table = visits();
  std::vector<std::jthread> callers;
  for (const int least : {1, 1, 2, 2}) {
    callers.emplace_back([&, least] {
      const Value expected =
          Value::Object{{"site: String", Value::List{"N", "S"}},
                        {"n: Int64", Value::List{least == 1 ? 2 * kRepeats : kRepeats, kRepeats}}};
      const RunOptions options{.params = {{"least", least}}, .resources = {.threads = 3}};
      for (const Input& input : {Input(table), Input(piecewise_source(table, 5'000))}) {
        const TablePtr result = process(plan, input, options).table();
        EXPECT_EQ(find_difference(table_from_columns(expected), result), std::nullopt);
      }
    });
  }
}

}  // namespace
}  // namespace isoplan::conformance
