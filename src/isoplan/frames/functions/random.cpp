// The draws of columns/draw.h, in UInt64 arithmetic that wraps around.
#include "isoplan/columns/draw.h"
#include "isoplan/frames/functions/formula.h"

namespace isoplan::frames {
namespace {

Term word(uint64_t bits) { return literal(bits, TypeId::UInt64); }
Term word_of(const Term& number) { return op("wrap", {number, cells({}, TypeId::UInt64)}); }
Term shifted(const Term& bits, int places) { return floor_quotient(bits, word(1ULL << places)); }

Term mixed(Formula& f, const Term& bits) {
  const auto fold = [&](const Term& value, int places) {
    const Term shared = f.let(value);
    return op("xor", {shared, shifted(shared, places)});
  };
  return f.let(
      fold(fold(fold(bits, 30) * word(0xBF58476D1CE4E5B9), 27) * word(0x94D049BB133111EB), 31));
}

// The draw of the call's row, from its seed or from the seed's own draw for a place in a text.
Term drawn(Formula& f, std::optional<uint64_t> place) {
  const Term step = word(kGoldenStep);
  Term stream;
  if (const auto known = f.constant(1)) {
    stream = word(mix((place ? draw(*place, *known) : *known) + kGoldenStep));
  } else {
    stream = mixed(f, word_of(f[1]) + step);
    if (place) stream = mixed(f, mixed(f, stream + word(*place * kGoldenStep)) + step);
  }
  return mixed(f, stream + word_of(f[0]) * step);
}

// The top 64 bits of a product with a factor below 2^48.
Term scaled(const Term& fraction, uint64_t factor) {
  Term carry = word(0);
  for (const int low : {0, 16, 32, 48})
    carry = shifted(shifted(fraction * word(1ULL << (48 - low)), 48) * word(factor) + carry, 16);
  return carry;
}

Term random_text(Formula& f) {
  const std::string_view pattern = f.call.option("pattern").as_string();
  Term written = only(!is_null(f[0]) && !is_null(f[1]), text(""), TypeId::String);
  std::string fixed;
  for (size_t start = 0; start < pattern.size(); start += kCharactersPerDraw) {
    const std::string_view marks = pattern.substr(start, kCharactersPerDraw);
    uint64_t choices = 1;
    for (const char mark : marks) choices *= std::max<size_t>(alphabet_for(mark).size(), 1);
    // The characters are the digits of this number, in the bases of their alphabets.
    const Term choice = f.let(scaled(drawn(f, start), choices));
    std::vector<Term> parts{written};
    for (const char mark : marks) {
      Value::List letters;
      for (const char letter : alphabet_for(mark)) letters.emplace_back(std::string{letter});
      if (letters.empty()) {
        fixed += mark;
        continue;
      }
      if (!fixed.empty()) parts.push_back(text(std::exchange(fixed, {})));
      choices /= letters.size();
      const Term digit =
          floor_remainder(floor_quotient(choice, word(choices)), word(letters.size()));
      parts.push_back(pick(letters, TypeId::String, as(digit, TypeId::Int64)));
    }
    written = f.let(concat(std::move(parts)));
  }
  return concat({written, text(fixed)});
}

}  // namespace

void add_random_formulas(FormulaTable& table) {
  table["random"] = [](Formula& f) {
    return as(shifted(drawn(f, std::nullopt), 11), TypeId::Float64) * real(0x1p-53);
  };
  table["random_text"] = random_text;
}

}  // namespace isoplan::frames
