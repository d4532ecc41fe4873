#include <fstream>
#include <random>
#include <sstream>

#include "isoplan/plan/rules.h"
#include "isoplan/types/format.h"
#include "isoplan/types/limits.h"
#include "plan/plans.h"

namespace isoplan {
namespace {

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// These files and fingerprints are format 1: they must hold in every release.
TEST(PlanFile, GoldenFilesKeepTheirContentAndFingerprint) {
  const Value fingerprints = parse_json(read_file("tests/golden/fingerprints.json"));
  ASSERT_FALSE(fingerprints.as_object().empty());
  for (const auto& [name, fingerprint] : fingerprints.as_object()) {
    const std::string text = read_file("tests/golden/plans/" + name);
    const Pipeline pipeline = Pipeline::from_json(text);
    EXPECT_EQ(to_json(pipeline.to_value()), to_json(parse_json(text)));
    EXPECT_EQ(pipeline.fingerprint(), fingerprint.as_string()) << name;
  }
}

TEST(PlanFile, TheExamplesInTheDocsLoad) {
  const std::string page = read_file("docs/formats.md");
  int examples = 0;
  for (size_t at = page.find("```json"); at != page.npos; at = page.find("```json", at)) {
    at += 7;
    const std::string text = page.substr(at, page.find("```", at) - at);
    if (contains(text, "isoplan.plan")) examples += Pipeline::from_json(text).steps().size() == 3;
    if (contains(text, "isoplan.schema")) examples += Schema::from_json(text).size() == 2;
  }
  EXPECT_EQ(examples, 3);
}

TEST(PlanFile, SpellingsOfOnePlanShareAFingerprint) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"verb": "rows_filter", "args": {"filter": "(a>1)and  b"}})",
       R"({"args": {"filter": "a > 1 AND b"}, "verb": "rows_filter", "id": "unused"})"},
      {R"({"verb": "col_drop", "args": {"column": ["a", "b"]}})",
       R"({"verb": "col_drop", "args": {"column": "a"}}, {"verb": "col_drop", "args": {"column": "b"}})"},
      {R"({"verb": "derive", "args": {"y": "x"}})",
       R"({"verb": "derive", "args": {"exprs": {"y": "x"}}})"},
      {R"({"verb": "rows_unique", "args": {"columns": "a", "keep": "first"}})",
       R"({"verb": "rows_unique", "args": {"columns": ["a"]}})"},
      {R"({"verb": "col_cast", "args": {"column": "a", "dtype": "utf8"}})",
       R"({"verb": "col_cast", "args": {"column": "a", "dtype": "String"}})"},
      {R"({"verb": "map_values", "args": {"column": "a", "mapping": [["x", 1], ["expr", "y"]]}})",
       R"({"verb": "map_values", "args": {"column": "a", "mapping": {"expr": "y", "x": 1}}})"},
  };
  for (const auto& [one, other] : cases) {
    EXPECT_EQ(steps_of(one).fingerprint(), steps_of(other).fingerprint()) << one;
  }
}

TEST(PlanFile, RefusesFaultsWithTheirPosition) {
  const struct {
    const char* members;
    const char* code;
    const char* position;
  } cases[] = {
      {"\"steps\": [],\n\"steps\": []", "duplicate_key", "line 2"},
      {R"("stepz": [])", "unknown_key", ""},
      {R"("steps": [{"verb": "rows_head"}, {"verb": "to_json"}])", "unknown_verb", "steps[1]"},
      {R"("steps": [{"verb": "rows_head", "arg": {}}])", "unknown_key", "steps[0]"},
      {R"("steps": [{"verb": "rows_head", "args": {"m": 1}}])", "unknown_argument", "steps[0]"},
      {R"("steps": [{"verb": "rows_head", "args": [1]}])", "wrong_type", "steps[0]"},
      {R"("steps": [{"verb": "rows_head", "from": {"step": "a"}, "id": "a"}])", "unknown_step",
       "steps[0]"},
      {R"("steps": [{"verb": "rows_head", "id": "a"}, {"verb": "rows_tail", "id": "a"}])",
       "duplicate_step", "steps[1]"},
      {R"("steps": [{"verb": "rows_head"}, {"verb": "rows_tail", "from": "data"}])", "unused_step",
       "steps[0]"},
      {R"("steps": [{"verb": "rows_filter", "args": {"filter": null}}])", "invalid_argument",
       "steps[0]"},
      {R"("schemas": {"date": {"a": "Int64"}})", "unknown_input", "schemas.date"},
      {R"("outputs": [{"name": "a"}])", "missing_key", "outputs"},
  };
  for (const auto& each : cases) {
    const Diagnostic fault = error_of([&] { Pipeline::from_json(plan_file(each.members)); });
    EXPECT_EQ(fault.code, each.code) << each.members;
    EXPECT_PRED2(contains, fault.position, each.position);
  }
}

TEST(PlanFile, RefusesOtherDocuments) {
  const auto code = [](const std::string& text) {
    return error_of([&] { Plan::from_json(text); }).code;
  };
  EXPECT_EQ(code(R"({"format": "isoplan.plan", "version": 2, "new": 1})"), "newer_version");
  EXPECT_EQ(code(schema_of(R"({"a": "Int64"})").to_json()), "wrong_format");
  EXPECT_EQ(code(R"({"steps": [{"verb": "rows_head"}]})"), "wrong_format");
  EXPECT_EQ(code(Pipeline({{"a", Plan()}}).to_json()), "wrong_format");
  EXPECT_EQ(code(plan_file("\"steps\": []") + std::string(limits::kPlanBytes, ' ')),
            "limit_exceeded");
  EXPECT_EQ(code(plan_file("\"steps\": " + std::string(1000, '['))), "limit_exceeded");
}

TEST(PlanFile, ReportsEveryFaultyStep) {
  try {
    steps_of(
        R"({"verb": "nope"}, {"verb": "rows_head"}, {"verb": "col_rename", "args": {"column": 1}})");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(findings(error.diagnostics()),
              (Lines{"1 unknown_verb", "3 invalid_argument", "3 missing_argument"}));
  }
}

TEST(PlanFile, ReadsTransformPlansDialectOnlyInItsFiles) {
  const Pipeline saved = Pipeline::from_json(R"({"version": "1.0", "backend": "polars", "steps": [
      {"operation": "map_values", "params": {"column": "a", "mapping": {"$date": NaN}},
       "section": "Tidy", "reason": "why"}]})");
  EXPECT_EQ(saved.fingerprint(),
            steps_of(R"({"verb": "map_values", "section": "Tidy", "reason": "why",
      "args": {"column": "a", "mapping": {"$$date": {"$float": "nan"}}}})")
                .fingerprint());
  EXPECT_THROW(steps_of(R"({"verb": "math_add", "args": {"column": "a", "value": NaN}})"), Error);
  EXPECT_EQ(error_of([] { Pipeline::from_json(R"({"steps": [{"operation": "apply"}]})"); }).code,
            "unknown_verb");
}

TEST(PlanFile, WhatAProtocolHoldsHasNoSecret) {
  const Expr key = param(ParamSpec{.name = "key", .secret = true});
  const Pipeline pipeline = Plan()
                                .then("col_hash", {"patient_id", "a", "hunter2"})
                                .then("col_hash", {"patient_id", "b", param("salt")})
                                .then("rows_filter", {col("born") != key})
                                .then("check", {col("born") != key});
  EXPECT_PRED2(contains, pipeline.to_json(), "hunter2");
  std::string shown = to_json(pipeline.to_redacted_value());
  for (const Step& step : pipeline.steps()) shown += to_json(step.visible_arguments());
  LowerOptions options = patients();
  options.params = {{"key", "hunter2"}, {"salt", "hunter2"}};
  const Lowered lowered = lower(pipeline, options);
  lowered.throw_if_invalid();
  shown += to_json(lowered.params);
  EXPECT_FALSE(contains(shown, "hunter2")) << shown;

  const Pipeline redacted = Pipeline::from_value(pipeline.to_redacted_value());
  Lines needed;
  for (const ParamSpec& spec : redacted.params()) needed.push_back(spec.name);
  EXPECT_EQ(needed, (Lines{"salt_1", "salt", "key"}));
}

TEST(PlanFile, RandomGraphsSurviveAReload) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Plan> plans = {Plan(), Plan("other", schema_of(R"({"a": "Int64"})"))};
    const auto any = [&] { return plans[random() % plans.size()]; };
    for (int i = 0; i < 12; ++i) {
      const Plan from = random() % 4 == 0 ? any().section(format("s{}", random() % 2)) : any();
      plans.push_back(random() % 3 == 0 ? from.then("union", {any()})
                                        : from.then("rows_head", {random() % 2}));
    }
    const Pipeline pipeline =
        trial % 2 == 0 ? Pipeline(plans.back()) : Pipeline({{"z", any()}, {"a", any()}});
    ASSERT_EQ(Pipeline::from_json(pipeline.to_json()).to_json(), pipeline.to_json());
  }
}

}  // namespace
}  // namespace isoplan
