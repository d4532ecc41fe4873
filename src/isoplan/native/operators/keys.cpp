#include "isoplan/native/operators/keys.h"

#include <array>
#include <cstring>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/intrinsics.h"
#include "isoplan/columns/value_code.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kShortText = 15;

// By the text's length: which bytes of each of its words it fills.
constexpr auto kTextMasks = [] {
  std::array<std::array<uint64_t, 2>, kShortText + 1> masks{};
  for (size_t size = 0; size <= kShortText; ++size) {
    for (size_t byte = 1; byte <= size; ++byte) {
      masks[size][byte / 8] |= uint64_t{0xFF} << (byte % 8 * 8);
    }
  }
  return masks;
}();

// An address differs from run to run, so no input can be made to collide. No result depends on it.
uint64_t hash_seed() { return reinterpret_cast<uintptr_t>(&kTextMasks); }

template <class T>
void append_plain(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Bytes that are equal exactly when the values are.
void append_value(std::string& out, const Vector& vector, const Type& type, size_t row) {
  out.push_back(static_cast<char>(vector.is_valid(row)));
  if (!vector.is_valid(row)) return;
  const size_t entry = vector.entry(row);
  if (!type.is_nested()) {
    return visit_entry_type(type, [&]<class T>(Tag<T>) {
      const T value = vector.as<T>()[entry];
      if constexpr (std::is_same_v<T, Text>) {
        append_plain(out, value.size);
        out.append(value.view());
      } else if constexpr (std::is_floating_point_v<T>) {
        append_plain(out, float_word(value));
      } else {
        append_plain(out, value);
      }
    });
  }
  const Nested nested = vector.as<Nested>()[entry];
  if (type.is(TypeId::Struct)) {
    for (size_t i = 0; i < type.children().size(); ++i) {
      append_value(out, nested.vectors[i], type.children()[i].type, nested.start);
    }
    return;
  }
  append_plain(out, nested.size);
  // The order of a map's entries means nothing.
  std::vector<std::string> entries(type.is(TypeId::Map) ? nested.size : 0);
  for (size_t i = 0; i < nested.size; ++i) {
    append_value(entries.empty() ? out : entries[i], *nested.vectors, type.element(),
                 nested.start + i);
  }
  std::sort(entries.begin(), entries.end());
  for (const std::string& each : entries) out.append(each);
}

const Text* nested_as_text(const Vector& vector, const Type& type, size_t rows, Arena& arena) {
  auto* texts = arena.allocate<Text>(rows);
  std::string bytes;
  for (size_t row = 0; row < rows; ++row) {
    bytes.clear();
    append_value(bytes, vector, type, row);
    texts[row] = Text::of(arena.copy(bytes));
  }
  return texts;
}

#ifdef ISOPLAN_X86
// Eight at a time, until it meets a long one. Returns how many it did, and ors in their sizes.
[[ISOPLAN_AVX512]] size_t encode_short_texts(const Text* texts, size_t rows, uint64_t* heads,
                                             uint64_t* tails, size_t& sizes) {
  const Lanes ones = ~Lanes{};
  Lanes all_sizes{};
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    const TextLanes text(texts + row);
    if (lanes_below(text.size, kShortText + 1) != 0xFF) break;
    const Lanes bits = text.size << 3;
    const Lanes head = (text.low & ~shifted_up(ones, bits)) << 8 | text.size;
    const Lanes tail = (text.low >> 56 | text.high << 8) & shifted_down(ones, 120 - bits);
    std::memcpy(heads + row, &head, sizeof head);
    std::memcpy(tails + row, &tail, sizeof tail);
    all_sizes |= text.size;
  }
  for (size_t lane = 0; lane < 8; ++lane) sizes |= all_sizes[lane];
  return row;
}
#endif

// Returns whether any text is long.
bool encode_text(const Text* texts, size_t rows, const Word** words, Arena& arena) {
  auto* heads = arena.allocate<uint64_t>(rows);
  auto* tails = arena.allocate<uint64_t>(rows);
  size_t sizes = 0;
  size_t i = 0;
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) i = encode_short_texts(texts, rows, heads, tails, sizes);
#endif
  for (; i < rows; ++i) {
    const Text text = texts[i];
    sizes |= text.size;
    if (text.size <= kShortText) {
      heads[i] = (load_word(text.data) << 8 & kTextMasks[text.size][0]) | text.size;
      tails[i] = load_word(text.data + 7) & kTextMasks[text.size][1];
    } else {
      heads[i] = hash_bytes(text.view(), hash_seed()) | 0xFF;
      tails[i] = reinterpret_cast<uintptr_t>(texts + i);
    }
  }
  words[0] = reinterpret_cast<Word*>(heads);
  words[1] = sizes < 8 ? nullptr : reinterpret_cast<Word*>(tails);
  return sizes > kShortText;
}

void encode_decimals(const Int128* numbers, size_t rows, const Word** words, Arena& arena) {
  Word* lows = arena.allocate<Word>(rows);
  Word* highs = arena.allocate<Word>(rows);
  for (size_t i = 0; i < rows; ++i) {
    lows[i] = static_cast<Word>(numbers[i]);
    highs[i] = static_cast<Word>(numbers[i] >> 64);
  }
  words[0] = lows;
  words[1] = highs;
}

const Word* zero_under_nulls(const Word* words, const Bool* valid, size_t rows, Arena& arena) {
  if (!words) return nullptr;
  Word* out = arena.allocate<Word>(rows);
  for_each_row(rows, [=](size_t i) { out[i] = words[i] & -Word{valid[i]}; });
  return out;
}

const Word* with_null_bit(const Word* bits, const Bool* valid, size_t bit, size_t rows,
                          Arena& arena) {
  Word* out = arena.allocate<Word>(rows);
  for_each_row(rows, [=](size_t i) { out[i] = (bits ? bits[i] : 0) | Word{valid[i] ^ 1} << bit; });
  return out;
}

void decode_text(const Word* heads, const Word* tails, size_t rows, Text* out, Arena& keep) {
  for (size_t i = 0; i < rows; ++i) {
    if (is_long_text(heads[i])) {
      out[i] = Text::of(keep.copy(long_text(tails[i]).view()));
      continue;
    }
    const size_t size = heads[i] & 0xFF;
    char* bytes = keep.allocate_bytes(size);
    const uint64_t first = static_cast<uint64_t>(heads[i]) >> 8;
    std::memcpy(bytes, &first, 8);
    std::memcpy(bytes + 7, tails + i, 8);
    out[i] = {bytes, size};
  }
}

}  // namespace

KeyColumns KeyColumns::of(const Frame& frame, std::span<const size_t> columns) {
  KeyColumns keys{.rows = frame.rows};
  for (const size_t column : columns) {
    keys.vectors.push_back(frame.columns[column]);
    keys.types.push_back(frame.schema[column].type);
  }
  return keys;
}

bool KeyColumns::has_nulls() const {
  return std::any_of(vectors.begin(), vectors.end(), [](const Vector& key) { return key.valid; });
}

Keys with_every_word(const Keys& keys, size_t width, Arena& scratch) {
  Keys full{scratch.allocate<const Word*>(width), keys.rows, keys.has_long_text};
  const Word* zeros = nullptr;
  for (size_t w = 0; w < width; ++w) {
    if (!keys.words[w] && !zeros) zeros = scratch.filled<Word>(keys.rows, 0);
    full.words[w] = keys.words[w] ? keys.words[w] : zeros;
  }
  return full;
}

Word copy_long_text(Word tail, Arena& arena) {
  const Text& text = long_text(tail);
  size_t room = alignof(Text) + sizeof(Text) + text.size;
  void* start = arena.allocate_bytes(room);
  auto* copy = static_cast<Text*>(std::align(alignof(Text), sizeof(Text), start, room));
  std::memcpy(copy + 1, text.data, text.size);
  *copy = {reinterpret_cast<const char*>(copy + 1), text.size};
  return std::bit_cast<Word>(copy);
}

KeyLayout::KeyLayout(std::vector<Type> types) : types_(std::move(types)) {
  for (const Type& type : types_) {
    first_word_.push_back(null_word_);
    if (borrows(type)) text_heads_.push_back(null_word_);
    null_word_ += fits_word(type) ? 1 : 2;
  }
  width_ = null_word_ + (types_.size() + 63) / 64;
}

Keys KeyLayout::encode(std::span<const Vector> columns, size_t rows, Arena& arena) const {
  Keys keys{arena.filled<const Word*>(width_, nullptr), rows, false};
  for (size_t c = 0; c < types_.size(); ++c) {
    const Type& type = types_[c];
    const Vector column = flatten(columns[c], type, rows, arena);
    const Word** words = keys.words + first_word_[c];
    if (fits_word(type)) {
      words[0] = to_words(column, type, rows, arena);
    } else if (type.is(TypeId::Decimal)) {
      encode_decimals(column.as<Int128>(), rows, words, arena);
    } else {
      const Text* texts =
          type.is_nested() ? nested_as_text(column, type, rows, arena) : column.as<Text>();
      keys.has_long_text |= encode_text(texts, rows, words, arena);
    }
    if (!column.valid) continue;
    words[0] = zero_under_nulls(words[0], column.valid, rows, arena);
    if (!fits_word(type)) words[1] = zero_under_nulls(words[1], column.valid, rows, arena);
    const Word*& nulls = keys.words[null_word_ + c / 64];
    nulls = with_null_bit(nulls, column.valid, c % 64, rows, arena);
  }
  return keys;
}

// Each word adds a term that is zero for a zero word, so an absent one costs nothing.
const uint64_t* KeyLayout::hash(const Keys& keys, Arena& arena) const {
  uint64_t* hashes = arena.filled<uint64_t>(keys.rows, 0);
  for (size_t w = 0; w < width_; ++w) {
    const Word* words = keys.words[w];
    if (!words) continue;
    if (keys.has_long_text && std::binary_search(text_heads_.begin(), text_heads_.end(), w - 1)) {
      const Word* heads = keys.words[w - 1];
      Word* tails = arena.allocate<Word>(keys.rows);
      for (size_t i = 0; i < keys.rows; ++i) tails[i] = is_long_text(heads[i]) ? 0 : words[i];
      words = tails;
    }
    const uint64_t factor = mix(hash_seed() + w) | 1;
    for_each_row(keys.rows, [=](size_t i) {
      const uint64_t product =
          static_cast<uint64_t>(words[i] ^ (words[i] >> 32 & 0xFFFFFFFF)) * factor;
      hashes[i] += (product ^ product >> 32) * 0x9E3779B97F4A7C15;
    });
  }
  return hashes;
}

bool KeyLayout::equal_by_text(const Word* stored, size_t width, const Word* const* words,
                              size_t row) const {
  auto head = text_heads_.begin();
  for (size_t w = 0; w < width; ++w) {
    if (stored[w] != words[w][row]) return false;
    if (head == text_heads_.end() || *head != w) continue;
    ++head;
    if (!is_long_text(stored[w])) continue;
    ++w;
    if (long_text(stored[w]).view() != long_text(words[w][row]).view()) return false;
  }
  return true;
}

void KeyLayout::rule_out_wider(const Keys& keys, size_t width, RowIndex* ids) const {
  for (size_t w = width; w < width_; ++w) {
    const Word* unused = keys.words[w];
    if (unused) for_each_row(keys.rows, [=](size_t i) { ids[i] |= -RowIndex{unused[i] != 0}; });
  }
}

void KeyLayout::decode(const Keys& keys, size_t column, Column out, Arena& keep,
                       Arena& scratch) const {
  const size_t rows = keys.rows;
  const auto word = [&](size_t w) -> const Word* {
    return keys.words[w] ? keys.words[w] : scratch.filled<Word>(rows, 0);
  };
  const Type& type = types_[column];
  const Word* first = word(first_word_[column]);
  if (fits_word(type)) {
    from_words(first, type, rows, out.values);
  } else if (const Word* second = word(first_word_[column] + 1); type.is_bytes()) {
    decode_text(first, second, rows, out.as<Text>(), keep);
  } else {
    for (size_t i = 0; i < rows; ++i) {
      out.as<Int128>()[i] = Int128{second[i]} << 64 | static_cast<uint64_t>(first[i]);
    }
  }
  const Word* nulls = word(null_word_ + column / 64);
  for (size_t i = 0; i < rows; ++i) out.valid[i] = ~nulls[i] >> (column % 64) & 1;
}

}  // namespace isoplan::native
