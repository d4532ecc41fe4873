#include <gtest/gtest.h>

#include "isoplan/io/writer.h"
#include "isoplan/types/json.h"
#include "target.h"

namespace isoplan::fuzz {
namespace {

// A file of inputs is an object from what each one shows to its text or bytes.
void replay(const std::string& name, void (*target)(std::string_view)) {
  const Value inputs = parse_json(read_text_file("inputs/" + name + ".json"));
  ASSERT_FALSE(inputs.as_object().empty());
  for (const auto& [shows, input] : inputs.as_object()) {
    const std::string& text = input.is<Bytes>() ? input.get_if<Bytes>()->data : input.as_string();
    // With no spare byte after it, so that a sanitizer sees a read past the end.
    const std::vector<char> bytes(text.begin(), text.end());
    EXPECT_NO_THROW(target({bytes.data(), bytes.size()})) << shows;
  }
}

TEST(Replay, Csv) { replay("csv", csv); }
TEST(Replay, DateFormat) { replay("date_format", date_format); }
TEST(Replay, Document) { replay("document", document); }
TEST(Replay, Expression) { replay("expression", expression); }
TEST(Replay, Regex) { replay("regex", regex); }

}  // namespace
}  // namespace isoplan::fuzz
