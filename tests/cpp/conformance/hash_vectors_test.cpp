#include <gtest/gtest.h>

#include "isoplan/audit/frame_hash.h"
#include "isoplan/conformance/tables.h"
#include "isoplan/run/run.h"
#include "isoplan/types/json.h"

namespace isoplan::conformance {
namespace {

// The values come from another implementation of docs/formats.md, and hold in every release.
TEST(FrameHash, GoldenVectors) {
  const Value vectors = parse_json(read_text_file("tests/golden/hashes.json"));
  ASSERT_FALSE(vectors.as_list().empty());
  for (const Value& expected : vectors.as_list()) {
    SCOPED_TRACE(expected.at("name").as_string());
    const TablePtr table = table_from_columns(expected.at("table"));
    const TableHashes alone = hash_table(table);
    EXPECT_EQ(alone.hash, expected.at("hash").as_string());
    EXPECT_EQ(alone.order_hash, expected.at("order_hash").as_string());
    const TableRecord in_a_run = process(Plan(), table).protocol.inputs.front();
    EXPECT_EQ(in_a_run.hash, alone.hash);
    EXPECT_EQ(in_a_run.order_hash, alone.order_hash);
  }
}

}  // namespace
}  // namespace isoplan::conformance
