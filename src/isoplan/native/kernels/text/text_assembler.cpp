#include "isoplan/native/kernels/text/text_assembler.h"

#include <cstring>

namespace isoplan::native {
namespace {

size_t digits_of(uint64_t number) { return 8 - leading_zeros(spread_digits(number)); }

}  // namespace

TextAssembler::Column TextAssembler::add_column() {
  room_ = sizeof(uint64_t);
  return columns_.emplace_back(
      Column{arena_.allocate<uint64_t>(rows_), arena_.allocate<uint64_t>(rows_)});
}

void TextAssembler::add_text(std::string_view text) {
  while (!text.empty()) {
    Piece piece{0, std::min(text.size(), room_ > 0 ? room_ : sizeof(uint64_t))};
    std::memcpy(&piece.bytes, text.data(), piece.size);
    add(piece.size, [piece](size_t) { return piece; });
    text.remove_prefix(piece.size);
  }
}

void TextAssembler::add_integers(const int64_t* numbers, size_t width, char pad) {
  const auto [least, most] = vectorized([=, rows = rows_] {
    int64_t low = 0;
    int64_t high = 0;
    for (size_t row = 0; row < rows; ++row) {
      low = std::min(low, numbers[row]);
      high = std::max(high, numbers[row]);
    }
    return std::pair(low, high);
  });
  const auto* bits = reinterpret_cast<const uint64_t*>(numbers);
  if (least == 0) return add_digits(bits, most, width, pad);
  add(1, [bits](size_t row) { return Piece::mark('-', bits[row] >> 63); });
  auto* sizes = arena_.allocate<uint64_t>(rows_);
  for_each_row(rows_, [=](size_t row) { sizes[row] = numbers[row] < 0 ? -bits[row] : bits[row]; });
  add_digits(sizes, std::max<uint64_t>(most, -static_cast<uint64_t>(least)), width, pad);
}

void TextAssembler::add_digits(const uint64_t* numbers, uint64_t largest, size_t width, char pad) {
  if (largest < kEightDigits && digits_of(largest) <= width && pad == '0') {
    return add(width, [=](size_t row) {
      return Piece{(spread_digits(numbers[row]) | kZeros) >> 8 * (8 - width), width};
    });
  }
  const uint64_t* highs = nullptr;
  if (largest >= kEightDigits) {
    auto* high = arena_.allocate<uint64_t>(rows_);
    std::transform(numbers, numbers + rows_, high, [](uint64_t n) { return n / kEightDigits; });
    add_digits(high, largest / kEightDigits, 0, pad);
    highs = high;
  }
  const uint64_t base = highs ? kEightDigits : 0;
  const uint64_t padding = kEachByte * pad;
  add(highs ? 8 : std::max(digits_of(largest), width), [=, highs = highs ? highs
                                                                         : numbers](size_t row) {
    const uint64_t rest = numbers[row] - highs[row] * base;
    const uint64_t digits = spread_digits(rest);
    const uint64_t zeros = std::min<uint64_t>(leading_zeros(digits), width == 0 ? 8 : 7);
    const uint64_t blank = rest == numbers[row] ? zeros : 0;
    const uint64_t skipped = std::min<uint64_t>(blank, 8 - width);
    const uint64_t text = (digits | kZeros) ^ first_bytes_of((digits | kZeros) ^ padding, blank);
    return Piece{text >> 4 * skipped >> 4 * skipped, 8 - skipped};
  });
}

Text* TextAssembler::finish() const {
  Text* texts = arena_.allocate<Text>(rows_);
  char* end = arena_.allocate<char>(rows_ * columns_.size() * sizeof(uint64_t));
  const auto join = [&, rows = rows_, columns = columns_.data()](auto count) {
    for (size_t row = 0; row < rows; ++row) {
      char* start = end;
      for (size_t i = 0; i < count; ++i) {
        const uint64_t size = columns[i].sizes[row];
        std::memcpy(end, columns[i].words + row, sizeof(uint64_t));
        end += size;
      }
      texts[row] = {start, static_cast<size_t>(end - start)};
    }
  };
  switch (columns_.size()) {
    case 1:
      join(std::integral_constant<size_t, 1>());
      break;
    case 2:
      join(std::integral_constant<size_t, 2>());
      break;
    case 3:
      join(std::integral_constant<size_t, 3>());
      break;
    default:
      join(columns_.size());
  }
  return texts;
}

}  // namespace isoplan::native
