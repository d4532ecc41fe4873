// Loops that have a twin in vector instructions, against the plainest way to say the same.
#include <random>

#include <gtest/gtest.h>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/selection.h"
#include "isoplan/columns/text_codes.h"
#include "isoplan/columns/value_code.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan {
namespace {

std::string noise(size_t size, std::mt19937& random) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::vector<Word128> aligned_noise(size_t bytes, std::mt19937& random) {
  std::vector<Word128> words((bytes + 15) / 16);
  for (Word128& word : words) word = {load_word(noise(8, random).data()), random()};
  return words;
}

std::string picked(const void* entries, size_t width, std::span<const RowIndex> rows) {
  std::string bytes;
  for (const RowIndex row : rows)
    bytes.append(static_cast<const char*>(entries) + row * width, width);
  return bytes;
}

Selection filter(size_t among, unsigned percent, std::mt19937& random, Arena& arena) {
  Bool* mask = arena.allocate<Bool>(among);
  std::vector<RowIndex> expected;
  for (RowIndex row = 0; row < among; ++row) {
    mask[row] = random() % 100 < percent;
    if (mask[row]) expected.push_back(row);
  }
  auto* rows = arena.allocate<RowIndex>(among);
  const size_t count = select_true(mask, among, rows);
  EXPECT_EQ(std::vector(rows, rows + count), expected);
  EXPECT_EQ(count_true(mask, among), expected.size());
  return {rows, count, mask, among};
}

TEST(TextCodes, AreTheLibrarysForEverySize) {
  std::mt19937 random(1);
  for (const size_t longest : {0, 3, 8, 16, 40, 300}) {
    Arena arena;
    std::vector<Text> texts;
    for (size_t row = 0; row < 1'003; ++row) {
      const std::string bytes = noise(random() % (longest + 1), random);
      texts.push_back(Text::of(arena.copy(bytes)));
    }
    std::vector<uint64_t> codes(texts.size());
    text_codes(texts.data(), texts.size(), codes.data(), arena);
    for (size_t row = 0; row < texts.size(); ++row)
      ASSERT_EQ(codes[row], hash_bytes(texts[row].view())) << texts[row].size;
  }
}

TEST(Selection, CopiesTheRowsOfOneFilterOrTwo) {
  std::mt19937 random(2);
  for (size_t trial = 0; trial < 500; ++trial) {
    Arena arena;
    const size_t width = size_t{1} << trial % 5;
    const Selection outer = filter(1 + random() % 300, random() % 101, random, arena);
    const Selection inner = filter(outer.count, random() % 101, random, arena);
    const auto entries = aligned_noise(outer.among * width, random);
    const std::string once = picked(entries.data(), width, {outer.rows, outer.count});
    const std::string twice = picked(once.data(), width, {inner.rows, inner.count});
    for (const auto& [selection, expected] :
         {std::pair(outer, once), std::pair(compose(outer, inner, arena), twice)}) {
      char* out = arena.filled(expected.size() + 1, '!');
      copy_selected(entries.data(), width, selection, out);
      ASSERT_EQ(std::string(out, expected.size() + 1), expected + '!') << trial;
    }
  }
}

TEST(Selection, DecodesDictionariesOfAnySize) {
  std::mt19937 random(3);
  for (size_t trial = 0; trial < 200; ++trial) {
    Arena arena;
    const size_t width = size_t{1} << trial % 5;
    const size_t size = 1 + trial / 5;
    const auto entries = aligned_noise(size * width, random);
    std::vector<RowIndex> codes(random() % 100);
    for (RowIndex& code : codes) code = random() % size;
    char* out = arena.filled(codes.size() * width + 1, '!');
    copy_decoded(entries.data(), width, size, codes.data(), codes.size(), out);
    ASSERT_EQ(std::string(out, codes.size() * width + 1),
              picked(entries.data(), width, codes) + '!');
  }
}

TEST(Bits, PackAndUnpackAtAnyOffset) {
  std::mt19937 random(4);
  for (size_t start = 0; start < 20; ++start) {
    Arena arena;
    const Selection rows = filter(random() % 400, 50, random, arena);
    std::vector<uint8_t> bits((start + rows.among + 7) / 8);
    pack_bits(rows.mask, rows.among, bits.data(), start);
    const Bool* back = unpack_bits(bits.data(), static_cast<int64_t>(start), rows.among, arena);
    for (size_t row = 0; row < rows.among; ++row) {
      ASSERT_EQ(bits[(start + row) / 8] >> (start + row) % 8 & 1, rows.mask[row]);
      ASSERT_EQ(back[row], rows.mask[row]);
    }
  }
}

}  // namespace
}  // namespace isoplan
