#include "isoplan/ir/graph.h"
#include "isoplan/plan/contract.h"
#include "isoplan/plan/dry_run.h"
#include "isoplan/plan/rules.h"
#include "plan/plans.h"

namespace isoplan {
namespace {

Lines faults_of(const Plan& plan, const LowerOptions& options = patients()) {
  return findings(lower(plan, options).diagnostics);
}

TEST(Lower, ReportsEveryFaultWithASuggestion) {
  const Lowered lowered = lower(Plan()
                                    .then("str_strip", {"patientid"})
                                    .then("math_abs", {"born"})
                                    .then("col_rename", {"kg", "site"})
                                    .then("derive", {{"a", "p + 1"}, {"b", "q + 1"}}),
                                patients());
  EXPECT_EQ(findings(lowered.diagnostics),
            (Lines{"1 unknown_column patientid", "2 wrong_type born", "3 duplicate_column site",
                   "4 unknown_column p", "4 unknown_column q"}));
  EXPECT_EQ(lowered.diagnostics[0].to_string(),
            "Step 1 (str_strip): Column 'patientid' does not exist; did you mean `patient_id`?");
  EXPECT_EQ(lowered.diagnostics[1].message, "Column 'born' is String, expected numeric");
  EXPECT_EQ(lowered.outputs[0], nullptr);
  EXPECT_THROW(lowered.throw_if_invalid(), Error);
}

TEST(Lower, DoesNotReportTheConsequencesOfAFault) {
  const std::pair<Plan, const char*> cases[] = {
      {Plan().then("col_rename", {"weight", "w"}).then("math_abs", {"w"}), "unknown_column weight"},
      {Plan().then("dt_parse", {"bron"}).then("dt_year", {"born"}), "unknown_column bron"},
      {Plan().then("dt_parse", {"born", "%m"}).then("dt_year", {"born"}), ""},
      {Plan().then("col_select", {"patientid"}).then("str_lower", {"patient_id"}), ""},
      {Plan().then("derive", {{"y", "born * 2"}}).then("rows_filter", {"y > 1"}),
       "wrong_type born"},
      {Plan().then("str_extract", {"born", "(", 1, "y"}).then("str_lower", {"y"}), ""},
      {Plan().then("join", {"sites", "sight"}).then("str_lower", {"city"}), "unknown_column sight"},
      {Plan().then("aggregate", {"site", {"n", "sum(kgs)"}}).then("math_abs", {"n"}), ""},
      {Plan().then("rows_melt", {"site", "kg", "site"}).then("math_abs", {"value"}),
       "duplicate_column"},
      {Plan().then("join", {"absent", "site"}).then("str_lower", {"city"}), "missing_input"},
      {Plan().then("rows_head", {param("n")}).then("rows_filter", {"kg > :n"}),
       "missing_parameter"},
  };
  for (const auto& [plan, expected] : cases) {
    const Lines faults = faults_of(plan);
    ASSERT_FALSE(faults.empty()) << plan.to_json();
    EXPECT_PRED2(contains, faults[0], expected);
    EXPECT_EQ(faults.back(), faults[0]) << plan.to_json();
  }
}

TEST(Lower, StillFindsFaultsPastAnEarlierOne) {
  EXPECT_EQ(faults_of(Plan()
                          .then("dt_year", {"nothing", "year"})
                          .then("str_lower", {"year"})
                          .then("rows_filter", {"year > 1 AND typo"})),
            (Lines{"1 unknown_column nothing", "2 wrong_type year", "3 unknown_column typo"}));
}

TEST(Lower, ReportsEachStepThatMeetsAWrongType) {
  EXPECT_EQ(faults_of(Plan()
                          .then("str_upper", {"kg"})
                          .then("math_abs", {"kg"})
                          .then("str_lower", {"kg"})
                          .then("dt_year", {"born", "year"})
                          .then("dt_month", {"born", "month"})
                          .then("math_abs", {"born"})),
            (Lines{"1 wrong_type kg", "3 wrong_type kg", "4 wrong_type born", "5 wrong_type born",
                   "6 wrong_type born"}));
  // Once the first step is mended, the column may be of either type.
  for (const char* verb : {"dt_year", "math_abs"}) {
    EXPECT_EQ(faults_of(Plan().then("dt_parse", {"site"}).then(verb, {"site"})),
              Lines{"1 wrong_type site"});
  }
}

TEST(Lower, ChecksParametersBeforeTheRun) {
  const Plan plan =
      Plan().then("rows_filter", {col("kg") > param("least", 1.0)}).then("rows_head", {param("n")});
  const auto with = [](Value::Object params) {
    LowerOptions options = patients();
    options.params = std::move(params);
    return options;
  };
  EXPECT_EQ(to_json(lower(plan, with({{"n", 3}})).params), R"({"least":1.0,"n":3})");
  EXPECT_EQ(faults_of(plan, with({{"n", 3}, {"lest", 1}})), Lines{"0 unknown_parameter"});
  EXPECT_EQ(faults_of(plan, with({{"n", 3}, {"least", "x"}})), Lines{"0 bad_parameter"});
  EXPECT_EQ(faults_of(plan, with({{"n", "few"}})), Lines{"2 invalid_argument"});
  EXPECT_EQ(faults_of(plan.then("math_add", {"kg", param("least", 2.0)}), with({{"n", 3}})),
            Lines{"3 conflicting_parameter"});
}

TEST(Lower, ASecretShowsNeitherInNodesNorInNames) {
  const Lowered salted = lower(Plan().then("col_hash", {"born", "h", "hunter2"}), patients());
  EXPECT_FALSE(contains(ir::to_text(salted.outputs), "hunter2"));
  const Expr secret = param(ParamSpec{.name = "key", .secret = true});
  LowerOptions options = patients();
  options.params = {{"key", "hunter2"}};
  const Lowered named = lower(Plan().then("col_rename", {"kg", secret}), options);
  ASSERT_EQ(findings(named.diagnostics), Lines{"1 invalid_argument"});
  EXPECT_FALSE(contains(named.diagnostics[0].to_string(), "hunter2"));
  const Plan reused =
      Plan().then("col_hash", {"born", "h", secret}).then("col_rename", {"kg", param("key")});
  EXPECT_EQ(faults_of(reused, options), Lines{"2 conflicting_parameter"});
}

TEST(Lower, HoldsInputsToTheirDeclaredSchema) {
  const Plan plan = Plan("data", schema_of(R"({"kg": "Int64", "height": "Float64"})"))
                        .then("math_abs", {"height"});
  EXPECT_TRUE(lower(plan, {}).is_valid());
  EXPECT_EQ(faults_of(plan), (Lines{"0 wrong_type kg", "0 unknown_column height"}));
}

TEST(Lower, RefusesAStepForEachColumnOfAVeryWideTable) {
#ifdef ISOPLAN_SANITIZED
  GTEST_SKIP() << "Too large for an instrumented build";
#endif
  std::vector<Field> fields;
  fields.reserve(20'000);
  for (int i = 0; i < 20'000; ++i) fields.push_back({"c" + std::to_string(i), TypeId::Int64});
  const Schema wide(fields);
  const LowerOptions options{.inputs = {{"data", wide}}};
  // 251 steps leave 19,999 + ... + 19,749 = 4,988,374 columns, and the next passes the limit.
  EXPECT_EQ(faults_of(Plan().then("col_drop", {wide.names()}), options),
            Lines{"252 limit_exceeded"});
}

TEST(Contract, WidensOnlyWithoutLoss) {
  const struct {
    const char* from;
    const char* to;
    bool widens;
  } cases[] = {
      {"Int32", "Int64", true},
      {"UInt8", "Int16", true},
      {"UInt32", "UInt64", true},
      {"UInt8", "Int8", false},
      {"Int8", "UInt64", false},
      {"UInt64", "Int64", false},
      {"Int64", "UInt64", false},
      {"Int32", "Float64", true},
      {"Int32", "Float32", false},
      {"Int64", "Float64", false},
      {"Float32", "Float64", true},
      {"Int32", "Decimal(12,2)", true},
      {"Int32", "Decimal(11,2)", false},
      {"Decimal(5,2)", "Decimal(6,3)", true},
      {"Decimal(5,2)", "Decimal(5,3)", false},
      {"Datetime(ms)", "Datetime", true},
      {"Datetime(ns)", "Datetime", false},
      {"Datetime(us, UTC)", "Datetime", false},
      {"List(Int32)", "List(Int64)", true},
      {"Null", "String", true},
      {"String", "Binary", false},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(widens(Type::parse(each.from), Type::parse(each.to)), each.widens)
        << each.from << " to " << each.to;
  }
}

TEST(Lower, LeavesDataDependentColumnsOpenUntilTheyAreDiscovered) {
  const Plan plan = Plan().then("map_onehot", {"born"}).then("math_abs", {"born_x"});
  const Lowered open = lower(plan, patients());
  EXPECT_TRUE(open.is_valid());
  EXPECT_EQ(findings(open.diagnostics), Lines{"1 data_dependent_columns"});
  EXPECT_FALSE(open.steps[0].schema_after);

  LowerOptions options = patients();
  Value::List found = {"x"};
  int reads = 0;
  options.discover = [&](const ir::NodePtr&) { return ++reads, found; };
  EXPECT_EQ(faults_of(plan.then("col_drop", {"typo"}), options).back(), "3 unknown_column typo");
  EXPECT_EQ(reads, 0);
  EXPECT_EQ(to_json(lower(plan, options).steps[0].notes), R"({"categories":["x"]})");
  found = {"y"};
  EXPECT_EQ(faults_of(plan, options), Lines{"2 unknown_column born_x"});
  found.resize(10'001);
  EXPECT_EQ(error_of([&] { lower(plan, options); }).code, "limit_exceeded");
}

TEST(Lower, TracksColumnsFromTheFirstStepThatHasThem) {
  const Plan plan = Plan()
                        .then("track", {"id", Lines{"born", "cots"}})
                        .then("col_rename", {"patient_id", "id"})
                        .then("col_cast", {"born", "Int64"})
                        .then("col_rename", {"id", "person"})
                        .then("col_drop", {"person"});
  const Lowered lowered = lower(plan, patients());
  Lines tracked;
  for (const LoweredStep& step : lowered.steps) {
    tracked.push_back(step.tracked.subjects.value_or("") + to_json(step.tracked.totals));
  }
  EXPECT_EQ(tracked, (Lines{"[]", "id[]", R"(id["born"])", R"(person["born"])", R"(["born"])"}));
  EXPECT_EQ(findings(lowered.diagnostics), Lines{"1 untracked_column cots"});
  EXPECT_TRUE(lowered.is_valid());
}

TEST(Apply, ThePolicyChoosesTheImplementation) {
  const Plan portable = Plan().then("col_select", {"kg"}).then("math_add", {"kg", param("by", 1)});
  const auto outcome = [&](bool has_portable, bool has_native, const char* policy) {
    auto custom = std::make_shared<CustomStep>(
        CustomStep{.name = "weigh", .output = schema_of(R"({"kg": "Float64"})")});
    if (has_portable) custom->portable = portable;
    custom->native[has_native ? "native" : "polars"] = [](auto table) { return table; };
    LowerOptions options = patients();
    options.custom_steps = {custom};
    const Lowered lowered = lower(Plan().then("apply", {"weigh", {"policy", policy}}), options);
    if (!lowered.is_valid()) return lowered.diagnostics[0].code;
    std::string implementation = Value(lowered.steps[0].notes).at("implementation").as_string();
    EXPECT_EQ(lowered.outputs[0]->as<ir::Custom>() != nullptr, implementation == "native");
    return implementation;
  };
  EXPECT_EQ(outcome(true, true, "prefer"), "portable");
  EXPECT_EQ(outcome(false, true, "prefer"), "native");
  EXPECT_EQ(outcome(false, false, "prefer"), "no_implementation");
  EXPECT_EQ(outcome(true, true, "require"), "portable");
  EXPECT_EQ(outcome(false, true, "require"), "no_implementation");
  EXPECT_EQ(outcome(true, true, "native"), "native");
  EXPECT_EQ(outcome(true, false, "native"), "no_implementation");
}

TEST(Apply, RefusesADefinitionThatBreaksItsDeclarationOrCallsItself) {
  const auto faults = [](const Plan& portable) {
    LowerOptions options = patients();
    options.custom_steps = {std::make_shared<CustomStep>(
        CustomStep{"own", schema_of(R"({"kg": "Float64"})"), portable})};
    return faults_of(Plan().then("apply", {"own"}), options);
  };
  EXPECT_EQ(faults(Plan().then("col_select", {"kg", "site"})), Lines{"1 unexpected_column site"});
  EXPECT_EQ(faults(Plan().then("apply", {"own"})), Lines{"1 invalid_argument"});
}

TEST(Gate, JudgesEachRuleByItsThresholds) {
  const auto judged = [](const char* policy, int64_t rows, std::vector<int64_t> counts) {
    const Plan plan =
        Plan().then("check", {make_rule("not_null", {"kg", {"max_violation_rate", 0.1}}),
                              make_rule("row_count", {{"max", 20}}),
                              make_rule("unique", {"patient_id"}),
                              {"policy", policy}});
    return judge(*lower(plan, patients()).steps[0].gate, 1, rows, counts);
  };
  EXPECT_EQ(judged("fail_fast", 20, {2, 0}).status, GateResult::Status::Passed);
  EXPECT_EQ(judged("fail_fast", 0, {0, 0}).status, GateResult::Status::Passed);
  EXPECT_TRUE(judged("fail_fast", 19, {2, 0}).fails_the_run());
  EXPECT_TRUE(judged("fail_at_end", 21, {0, 0}).fails_the_run());

  const GateResult warned = judged("warn", 20, {0, 1});
  EXPECT_EQ(warned.status, GateResult::Status::Failed);
  EXPECT_FALSE(warned.fails_the_run());
  EXPECT_EQ(warned.rules[2].name, "unique(patient_id)");
  EXPECT_EQ(GateResult::from_value(warned.to_value()).to_value(), warned.to_value());

  const GateResult ignored = judged("ignore", 20, {});
  EXPECT_FALSE(ignored.to_value().at("passed").as_bool());
  EXPECT_FALSE(ignored.rules[0].passed);
}

TEST(DryRun, ShowsWhatEachStepDoesToTheColumns) {
  const Pipeline plan = Plan()
                            .then("dt_parse", {"born"})
                            .then("col_drop", {"nope"})
                            .then("col_rename", {"kg", "weight"});
  const DryRun dry_run = describe_dry_run(plan, lower(plan, patients()));
  EXPECT_FALSE(dry_run.is_valid());
  EXPECT_EQ(dry_run.steps[0].modified, Lines{"born"});
  EXPECT_EQ(dry_run.outputs[0].second->names(), (Lines{"patient_id", "born", "weight", "site"}));
  for (const char* part :
       {"DRY RUN PREVIEW", "FAILED (1 error)", "+weight -kg", "'nope' does not"}) {
    EXPECT_PRED2(contains, dry_run.summary(), part);
  }
}

}  // namespace
}  // namespace isoplan
