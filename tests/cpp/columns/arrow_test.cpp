#include <random>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/json/from_string.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include "isoplan/columns/arrow_load.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/arrow_store.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan {
namespace {

struct Encoded {
  std::shared_ptr<arrow::DataType> type;
  std::vector<std::string> cells;  // As JSON, which Arrow's own reader turns into arrays.
};

std::vector<Encoded> encodings() {
  const std::vector<std::string> texts = {R"("")", R"("é")", R"("twelve bytes")",
                                          R"("thirteen byte")", '"' + std::string(70, 'x') + '"'};
  const std::vector<std::string> lists = {"[]", R"(["a", null])", R"(["a long enough text"])"};
  const std::vector<std::string> numbers = {"0", "1", "100"};
  const std::vector<std::string> decimals = {R"("1.50")", R"("-99.99")"};
  return {{arrow::null(), {"null"}},
          {arrow::boolean(), {"true", "false"}},
          {arrow::int8(), numbers},
          {arrow::uint16(), numbers},
          {arrow::float16(), numbers},
          {arrow::float64(), numbers},
          {arrow::time32(arrow::TimeUnit::MILLI), numbers},
          {arrow::timestamp(arrow::TimeUnit::NANO, "UTC"), numbers},
          {arrow::decimal32(4, 2), decimals},
          {arrow::decimal128(4, 2), decimals},
          {arrow::decimal256(4, 2), decimals},
          {arrow::utf8(), texts},
          {arrow::large_binary(), texts},
          {arrow::utf8_view(), texts},
          {arrow::fixed_size_binary(2), {R"("ab")", R"("cd")"}},
          {arrow::dictionary(arrow::int8(), arrow::utf8()), texts},
          {arrow::dictionary(arrow::int32(), arrow::int64()), numbers},
          {arrow::large_list(arrow::utf8_view()), lists},
          {arrow::list_view(arrow::utf8()), lists},
          {arrow::fixed_size_list(arrow::int8(), 2), {"[1, 2]", "[null, 3]"}},
          {arrow::map(arrow::utf8(), arrow::list(arrow::boolean())),
           {"[]", R"([["k", [true]], ["l", null]])"}},
          {arrow::struct_(
               {arrow::field("a", arrow::int8()), arrow::field("b", arrow::list(arrow::utf8()))}),
           {R"([1, ["x"]])", "[null, null]"}}};
}

std::shared_ptr<arrow::Array> array_of(const std::shared_ptr<arrow::DataType>& type,
                                       const std::vector<std::string>& cells) {
  std::string json;
  for (const std::string& cell : cells) json += (json.empty() ? "" : ",") + cell;
  return check(arrow::json::ArrayFromJSONString(type, "[" + json + "]"));
}

TEST(Arrow, EveryEncodingSurvivesSlicingSelectingAndStoring) {
  std::mt19937 random(1);
  for (const auto& [encoding, choices] : encodings()) {
    for (const TextLayout layout :
         {TextLayout::Offsets, TextLayout::LargeOffsets, TextLayout::Views}) {
      std::vector<std::string> cells(150);
      for (size_t i = 0; i < cells.size(); ++i)
        cells[i] = i > 40 && random() % 4 == 0 ? "null" : choices[random() % choices.size()];
      const auto array = array_of(encoding, cells)->Slice(3);
      const Type type = type_from_arrow(*encoding);

      const auto builder = ArrayBuilder::make(type, layout, 10);
      std::vector<std::string> kept;
      for (int64_t start = 0, rows = 0; start < array->length(); start += rows) {
        rows = std::min(static_cast<int64_t>(1 + random() % 30), array->length() - start);
        Arena arena;
        Vector vector = load_vector(*array->data(), type, start, rows, arena);
        if (random() % 3 == 0) vector = deep_copy(vector, type, rows, arena);
        Bool* mask = arena.allocate<Bool>(rows);
        for (int64_t i = 0; i < rows; ++i) {
          mask[i] = random() % 5 != 0;
          if (mask[i]) kept.push_back(cells[3 + start + i]);
        }
        auto* selected = arena.allocate<RowIndex>(rows);
        const size_t count = select_true(mask, rows, selected);
        const auto among = static_cast<size_t>(rows);
        builder->append(
            vector,
            {count == among ? nullptr : selected, count, random() % 2 == 0 ? mask : nullptr, among},
            arena);
      }

      const auto actual = arrow::MakeArray(builder->finish());
      ASSERT_TRUE(actual->ValidateFull().ok()) << *encoding << ": " << actual->ValidateFull();
      EXPECT_TRUE(actual->Equals(array_of(type_to_arrow(type, layout), kept))) << *encoding;
    }
  }
}

}  // namespace
}  // namespace isoplan
