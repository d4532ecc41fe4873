#include "isoplan/columns/draw.h"
#include "isoplan/native/kernels/parts.h"

namespace isoplan::native {
namespace {

void write_texts(KernelCall& call, const std::string& pattern) {
  const size_t size = pattern.size();
  auto* alphabets = call.arena.allocate<std::string_view>(size);
  for (size_t i = 0; i < size; ++i) {
    alphabets[i] = alphabet_for(pattern[i]);
    if (alphabets[i].empty()) alphabets[i] = {&pattern[i], 1};
  }
  Text* texts = call.allocate_result<Text>();
  char* __restrict out = call.arena.allocate<char>(call.rows * size);
  for (size_t row = 0; row < call.rows; ++row, out += size) {
    const uint64_t seed = call.operand<uint64_t>(1)[row];
    const uint64_t number = call.operand<uint64_t>(0)[row];
    uint64_t fraction = 0;
    for (size_t i = 0; i < size; ++i) {
      if (i % kCharactersPerDraw == 0) fraction = draw(number, draw(i, seed));
      const UInt128 scaled = UInt128{fraction} * alphabets[i].size();
      out[i] = alphabets[i][static_cast<size_t>(scaled >> 64)];
      fraction = static_cast<uint64_t>(scaled);
    }
    texts[row] = {out, size};
  }
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table["random"] = fixed_kernel([](KernelCall& c) {
    map_rows<double, uint64_t, uint64_t>(c, [](uint64_t row, uint64_t seed) {
      return static_cast<double>(static_cast<int64_t>(draw(row, seed) >> 11)) * 0x1p-53;
    });
  });
  table["random_text"] = [](const Expr& call) -> Kernel {
    return {
        [pattern = call.option("pattern").as_string()](KernelCall& c) { write_texts(c, pattern); }};
  };
}

}  // namespace isoplan::native
