#include "isoplan/types/json.h"

#include <cmath>

#include "error_of.h"

namespace isoplan {
namespace {

TEST(Json, EveryKindOfValueReadsBack) {
  const Value value =
      Value::Object{{"plain", Value::List{nullptr, true, -1, UINT64_MAX, 1.0, "é\n\"\x01"}},
                    {"$date", Value::List{double{NAN}, -HUGE_VAL, Decimal{-150, 2}, Bytes{"\xff"},
                                          Date{1}, Time{1}, Datetime{1}, Duration{-1}}}};
  EXPECT_EQ(parse_json(to_json(value)), value);
  EXPECT_EQ(parse_json(to_json(value, 2)), value);
  EXPECT_EQ(decode_tags(encode_tags(value)), value);
}

TEST(Json, CanonicalFormIsCompactAndSorted) {
  EXPECT_EQ(
      to_canonical_json(parse_json(R"({"é": 1e2, "b": {"$date": "2024-01-05"}, "B": [1, 2]})")),
      R"({"B":[1,2],"b":{"$date":"2024-01-05"},"é":100.0})");
}

TEST(Json, IsUtf8WhateverBytesATextHolds) {
  // Latin-1, a character cut short, one that is too long, a surrogate, and one past the last.
  EXPECT_EQ(to_json("\xe9 é \xe2\x82 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 😀"),
            "\"� é �� �� ��� ���� 😀\"");
}

TEST(Json, FaultsHaveAPosition) {
  const Diagnostic duplicate = error_of([] { parse_json("{\"a\": 1,\n \"a\": 2}"); });
  EXPECT_EQ(duplicate.code, "duplicate_key");
  EXPECT_EQ(duplicate.position, "line 2, column 4");
  EXPECT_EQ(error_of([] { parse_json("[1,\n\n2 3]"); }).position, "line 3, column 4");
  EXPECT_EQ(error_of([] { parse_json(R"({"$dat": "2024-01-05"})"); }).code, "unknown_tag");
  EXPECT_EQ(error_of([] { parse_json(R"({"$date": "2024-02-30"})"); }).code, "bad_tag");
  EXPECT_EQ(error_of([] { parse_json(""); }).message, "Not valid JSON: it is empty");
  EXPECT_EQ(error_of([] { parse_json(std::string(100'000, '[')); }).code, "limit_exceeded");
  EXPECT_EQ(error_of([] { parse_json("[1, 2]", {.max_bytes = 5}); }).code, "limit_exceeded");
  EXPECT_EQ(error_of([] { parse_json("NaN"); }).code, "bad_json");
}

TEST(Json, ReadsPythonsBareWordsOnRequest) {
  EXPECT_EQ(parse_json(R"([NaN, -Infinity, "\"NaN", {"$x": 0}])", {.python_dialect = true}),
            Value(Value::List{double{NAN}, -HUGE_VAL, "\"NaN", Value::Object{{"$x", 0}}}));
}

}  // namespace
}  // namespace isoplan
