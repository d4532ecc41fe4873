// The parts under the relational operators, at sizes that reach their parallel paths.
#include <random>

#include <gtest/gtest.h>

#include "isoplan/native/operators/grouper.h"
#include "isoplan/native/operators/join_index.h"
#include "isoplan/native/operators/row_order.h"

namespace isoplan::native {
namespace {

class Operators : public testing::Test {
 protected:
  const int64_t* numbers(size_t rows, uint64_t bound, int64_t stride) {
    auto* values = arena.allocate<int64_t>(rows);
    for (size_t i = 0; i < rows; ++i) values[i] = static_cast<int64_t>(random() % bound) * stride;
    return values;
  }

  std::mt19937_64 random{7};
  Arena arena;
  Workers workers{3};
  MemoryBudget memory;
  Context context{workers, memory};
};

TEST_F(Operators, SortIsStableAndMarksWhereKeysChange) {
  constexpr size_t kRows = 150'000;
  const int64_t* first = numbers(kRows, 2, -(int64_t{1} << 62));
  auto* second = arena.allocate<Text>(kRows);
  for (size_t i = 0; i < kRows; ++i) {
    const std::string shared(random() % 100 == 0 ? 60 : 5, 'x');
    second[i] = Text::of(arena.copy(shared + std::to_string(random() % 40'000)));
  }
  const SortColumn columns[] = {{{first}, TypeId::Int64, {.descending = true}, 2},
                                {{second}, TypeId::String, {}, 1}};
  const RowOrder order = sort_rows(columns, kRows, context);

  const auto key = [&](RowIndex row) { return std::tuple(-first[row], second[row].view(), row); };
  for (size_t i = 1; i < kRows; ++i) {
    const RowIndex a = order.rows[i - 1];
    const RowIndex b = order.rows[i];
    ASSERT_TRUE(key(a) < key(b)) << i;
    ASSERT_EQ(order.breaks[i], first[a] != first[b] ? 2 : second[a].view() != second[b].view());
  }
}

TEST_F(Operators, AnIndexFindsJustTheKeysThatItHas) {
  // An array, an array behind bits, a hash table behind bits, and a hash table.
  for (const int64_t stride : {2, 20, 200, 2'000'000}) {
    const size_t rows = 50'000;
    auto* keys = arena.allocate<int64_t>(rows);
    for (size_t i = 0; i < rows; ++i) keys[i] = static_cast<int64_t>(i) * stride;
    const JoinIndex index({{{keys}}, {TypeId::Int64}, rows}, NullKeys::Apart, JoinIndex::Use::Ids,
                          context);
    EXPECT_FALSE(index.has_repeats());

    const int64_t probes[] = {0, stride * 777, stride * 777 + 1, -stride, 0};
    const Bool valid[] = {1, 1, 1, 1, 0};
    const Vector columns[] = {{probes, valid}};
    std::vector<RowIndex> found(std::size(probes));
    index.find(columns, found.size(), found.data(), arena);
    EXPECT_EQ(found, (std::vector<RowIndex>{0, 777, kNoRow, kNoRow, kNoRow}));
  }
}

TEST_F(Operators, ManyGroupsComeByFirstAppearance) {
  constexpr size_t kRows = 330'000;
  constexpr int64_t kStride = 1'000'003;
  constexpr size_t kKeys = 200'000;
  const Vector columns[] = {{numbers(kRows, kKeys, kStride)}, {numbers(kRows, 1'000, 1)}};
  const std::vector<Type> types = {TypeId::Int64, TypeId::Int64};
  const auto grouper = Grouper::make({types,
                                      {0},
                                      {{Aggregation::Kind::Sum, {1}, types[1], types[1]},
                                       {Aggregation::Kind::Last, {1}, types[1], types[1]}}},
                                     context);
  grouper->add_all(columns, types, kRows, nullptr, context);
  Groups groups = grouper->finish();
  const RowIndex* order = groups.order(context);

  std::vector<std::array<int64_t, 3>> expected;
  std::vector<size_t> places(kKeys, SIZE_MAX);
  for (size_t row = 0; row < kRows; ++row) {
    const int64_t key = columns[0].as<int64_t>()[row];
    size_t& place = places[key / kStride];
    if (place == SIZE_MAX) {
      place = expected.size();
      expected.push_back({key, 0, 0});
    }
    expected[place][1] += expected[place][2] = columns[1].as<int64_t>()[row];
  }
  ASSERT_EQ(groups.frame.rows, expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t c = 0; c < 3; ++c) {
      ASSERT_EQ(groups.frame.columns[c].as<int64_t>()[order[i]], expected[i][c]);
    }
  }
}

TEST_F(Operators, AFloatSumHasTheSameBitsHoweverItIsShared) {
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> values(40);
    const int center = static_cast<int>(random() % 1'900) - 1'000;
    for (double& value : values) {
      value = std::ldexp(static_cast<double>(static_cast<int64_t>(random())),
                         center - static_cast<int>(random() % 150));
    }
    FloatSum one_by_one;
    for (const double value : values) one_by_one.add(value);

    std::shuffle(values.begin(), values.end(), random);
    const size_t cut = random() % values.size();
    FloatSum merged;
    FloatSum rest;
    merged.add_all(values.data(), nullptr, cut);
    rest.add_all(values.data() + cut, nullptr, values.size() - cut);
    merged.merge(rest);
    ASSERT_EQ(std::bit_cast<uint64_t>(merged.total()), std::bit_cast<uint64_t>(one_by_one.total()));

    long double plain = 0;
    for (const double value : values) plain += value;
    ASSERT_NEAR(merged.total(), static_cast<double>(plain), std::ldexp(1.0, center + 63 - 45));
  }
}

// Group 0 has everyday numbers that cancel, group 1 has zeros, and both have tiny numbers. The
// later groups have ever larger ones too.
TEST_F(Operators, SumsInLanesHaveTheBitsOfSumsOneByOne) {
  constexpr size_t kRows = 60'000;
  constexpr size_t kGroups = 9;
  const int64_t* keys = numbers(kRows, kGroups, 1);
  auto* values = arena.allocate<double>(kRows);
  auto* integers = arena.allocate<int64_t>(kRows);
  Bool* valid = arena.allocate<Bool>(kRows);
  std::array<Moments, kGroups + 1> moments;
  std::array<IntegerSum<int64_t>, kGroups + 1> sums;
  double unit = 1;
  size_t last_unit = 0;
  for (size_t i = 0; i < kRows; ++i) {
    const int64_t key = keys[i];
    const auto digits = static_cast<int64_t>(random());
    const int exponent = static_cast<int>(random() % (key * 12 + 1)) - 90;
    values[i] = std::ldexp(static_cast<double>(digits), key < 2 ? -300 : exponent);
    integers[i] = key == 2 ? (int64_t{1} << 53) - 1 : digits >> (8 + random() % 8);
    valid[i] = key == 0 || random() % 50 != 0;
    if (key == 1 && digits > 0) values[i] = 0;
    if (key == 0 && (digits > 0 || unit < 0)) {
      values[last_unit = i] = unit;
      unit = -unit;
    }
  }
  if (unit < 0) values[last_unit] = 0;
  for (size_t i = 0; i < kRows; ++i) {
    for (const size_t group : {static_cast<size_t>(keys[i]), kGroups}) {
      if (!valid[i]) continue;
      moments[group].add(values[i]);
      sums[group].add(integers[i]);
    }
  }

  const std::vector<Type> types = {TypeId::Float64, TypeId::Int64, TypeId::Int64};
  const Vector columns[] = {{values, valid}, {integers, valid}, {keys}};
  using Kind = Aggregation::Kind;
  for (const std::vector<size_t>& by : {std::vector<size_t>{2}, {}}) {
    const auto grouper = Grouper::make({types,
                                        by,
                                        {{Kind::Sum, {0}, types[0], types[0]},
                                         {Kind::Var, {0}, types[0], types[0]},
                                         {Kind::Mean, {1}, types[1], types[0]}}},
                                       context);
    grouper->add_all(columns, types, kRows, nullptr, context);
    const Frame found = grouper->finish().frame;
    ASSERT_EQ(found.rows, by.empty() ? 1 : kGroups);
    for (size_t row = 0; row < found.rows; ++row) {
      const size_t group = by.empty() ? kGroups : found.columns[0].as<int64_t>()[row];
      const auto result = [&](size_t a) { return found.columns[by.size() + a].as<double>()[row]; };
      EXPECT_EQ(result(0), moments[group].sum().total()) << group;
      EXPECT_EQ(result(1), moments[group].variance(0, false)) << group;
      EXPECT_EQ(result(2), sums[group].total() / static_cast<double>(sums[group].count)) << group;
    }
  }
}

TEST_F(Operators, ASortPastTheMemoryLimitIsAnError) {
  MemoryBudget little(1'000'000);
  const SortColumn columns[] = {{{numbers(100'000, 1'000, 1)}, TypeId::Int64}};
  try {
    sort_rows(columns, 100'000, {workers, little});
    FAIL() << "It needs more than ten bytes for each row";
  } catch (const Error& error) {
    EXPECT_EQ(error.first().code, "memory_limit");
  }
}

}  // namespace
}  // namespace isoplan::native
