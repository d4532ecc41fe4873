// The draws of docs/semantics.md, on Int64 values that stand for their 64 bits.
#include "isoplan/columns/draw.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

Sql bits(Scope& sql, uint64_t word) {
  return sql.literal(static_cast<int64_t>(word), TypeId::Int64);
}

Sql shifted(Scope& sql, const Sql& word, int places) {
  return sql.fill("@shift_right({0}, {1}) & {2}",
                  {word, number(places), bits(sql, UINT64_MAX >> places)});
}

Sql multiply_add(Scope& sql, const Sql& word, uint64_t factor, const Sql& addend) {
  return sql.fill("@wrap(@wide({0}) * {1} + {2})", {word, bits(sql, factor), addend});
}

Sql mixed(Scope& sql, Sql word) {
  const auto fold = [&](int places) {
    word = sql.share(std::move(word));
    return sql.apply("bit_xor", {word, shifted(sql, word, places)});
  };
  word = multiply_add(sql, fold(30), 0xBF58476D1CE4E5B9, "0");
  word = multiply_add(sql, fold(27), 0x94D049BB133111EB, "0");
  return fold(31);
}

// A seed, and its value if that is known already.
struct Seed {
  Sql word;
  std::optional<uint64_t> known;
};

Sql draw(Scope& sql, const Sql& row, const Seed& seed) {
  const Sql stream = seed.known
                         ? bits(sql, mix(*seed.known + kGoldenStep))
                         : mixed(sql, multiply_add(sql, seed.word, 1, bits(sql, kGoldenStep)));
  return mixed(sql, multiply_add(sql, row, kGoldenStep, stream));
}

Seed seed_for_place(Scope& sql, size_t place, const Seed& seed) {
  if (!seed.known) return {draw(sql, number(place), seed)};
  return {"", isoplan::draw(place, *seed.known)};
}

Sql random_text(Lowering& c) {
  const std::string& pattern = c.option("pattern").as_string();
  const Seed seed{c.sql.share(c[1]), c.constant(1)};
  const Sql row = c.sql.share(c[0]);
  std::vector<Sql> parts;
  std::string fixed;
  for (size_t start = 0; start < pattern.size(); start += kCharactersPerDraw) {
    const std::string_view marks = std::string_view(pattern).substr(start, kCharactersPerDraw);
    int64_t choices = 1;
    for (const char mark : marks) choices *= std::max<int64_t>(std::ssize(alphabet_for(mark)), 1);
    // The characters are the digits of this number, in the bases of their alphabets.
    const Sql choice = c.sql.share(c.sql.fill(
        "@int(@wide_quotient((@wide({0}) + CASE WHEN {0} < 0 THEN {1} ELSE 0 END) * {2}, {1}))",
        {draw(c.sql, row, seed_for_place(c.sql, start, seed)), wide(c.sql, Int128{1} << 64),
         number(choices)}));
    for (const char mark : marks) {
      const std::string_view alphabet = alphabet_for(mark);
      if (alphabet.empty()) {
        fixed += mark;
        continue;
      }
      if (!fixed.empty()) parts.push_back(c.sql.text(std::exchange(fixed, {})));
      choices /= std::ssize(alphabet);
      parts.push_back(
          c.sql.fill("substring({0}, @int32(@quotient({1}, {2}) % {3} + 1), 1)",
                     {format("'{}'", alphabet), choice, number(choices), number(alphabet.size())}));
    }
  }
  if (!fixed.empty() || parts.empty()) parts.push_back(c.sql.text(fixed));
  return c.sql.fill("CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN {2} END",
                    {row, seed.word, joined(parts, "||")});
}

}  // namespace

void add_random(Lowerings& table) {
  table["random"] = [](Lowering& c) {
    const Sql word = draw(c.sql, c[0], {c[1], c.constant(1)});
    return c.sql.fill("@float({0}) / @float(9007199254740992)", {shifted(c.sql, word, 11)});
  };
  table["random_text"] = random_text;
}

}  // namespace isoplan::sql
