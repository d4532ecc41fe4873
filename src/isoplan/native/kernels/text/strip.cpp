#include "isoplan/expr/text/unicode.h"
#include "isoplan/native/kernels/text/char_set.h"
#include "isoplan/native/kernels/text/class_pattern.h"
#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/scan.h"

namespace isoplan::native {
namespace {

struct Sides {
  bool start;
  bool end;
};

[[gnu::noinline]] Text strip(Text text, const CharSet& set, Sides sides) {
  const char* begin = text.data;
  const char* end = end_of(text);
  while (sides.start && begin < end) {
    const char* next = begin;
    if (!set.contains(utf8::decode(next))) break;
    begin = std::min(next, end);
  }
  while (sides.end && begin < end) {
    const char* last = utf8::previous(begin, end);
    if (const char* at = last; !set.contains(utf8::decode(at))) break;
    end = last;
  }
  return text_between(begin, end);
}

// Strips rows until one is longer than sixteen bytes, or has any below a space or outside ASCII.
// Returns how many it did: for a column of codes or identifiers, all.
size_t strip_short_plain(const Text* texts, size_t rows, Text* out) {
  for (size_t row = 0; row < rows; ++row) {
    const Text text = texts[row];
    const Lanes bytes = load_lanes(text.data);
    if (text.size > sizeof bytes) return row;
    const uint32_t inside = (1U << text.size) - 1;
    if ((sign_bits(bytes < ' ') & inside) != 0) return row;
    const uint32_t solid = sign_bits(bytes > ' ') & inside;
    const size_t end = std::bit_width(solid);
    const size_t begin = std::min<size_t>(std::countr_zero(solid), end);
    out[row] = {text.data + begin, end - begin};
  }
  return rows;
}

// Strips by the marks of sixteen bytes from each end, without a branch on what they hold. Text that
// has members for longer, or may have one outside ASCII at an end, takes the general way.
class Stripper {
 public:
  Stripper(const CodePoints& members, Sides sides) : set_(members), sides_(sides) {
    ByteSet::Bits ascii;
    ByteSet::Bits edges;
    for (const auto& [first, last] : members.ranges()) {
      for (char32_t code = first; code <= last; ++code) {
        char bytes[4];
        const char* end = utf8::encode(bytes, code);
        ByteSet::Bits& bits = code < 0x80 ? ascii : edges;
        bits.set(static_cast<uint8_t>(bytes[0])).set(static_cast<uint8_t>(end[-1]));
      }
    }
    ascii_ = ByteSet(ascii);
    wide_edges_ = ByteSet(edges);
  }

  void strip_rows(const Text* texts, size_t rows, Text* out) const {
    for (size_t first = 0; first < rows; first += kRowsAtOnce) {
      strip_some(texts + first, std::min(kRowsAtOnce, rows - first), out + first);
    }
  }

 private:
  static constexpr size_t kRowsAtOnce = 128;
  static constexpr size_t kSeen = sizeof(Lanes);

  void strip_some(const Text* texts, size_t rows, Text* out) const {
    Lanes ends[2 * kRowsAtOnce];
    Marks marks[kRowsAtOnce / 2];
    for (size_t row = 0; row < rows; ++row) {
      const auto [data, size] = texts[row];
      ends[2 * row] = load_lanes(data);
      ends[2 * row + 1] = load_lanes(data + size - std::min(size, kSeen));
    }
    if (rows % 2 != 0) ends[2 * rows] = ends[2 * rows + 1] = Lanes{};
    ascii_.mark(reinterpret_cast<const char*>(ends), (rows + 1) / 2, marks);
    vectorized([=, this, members = reinterpret_cast<const uint16_t*>(marks), sides = sides_] {
      for (size_t row = 0; row < rows; ++row) {
        const auto [data, size] = texts[row];
        const size_t seen = std::min(size, kSeen);
        const uint32_t inside = (1U << seen) - 1;
        const uint32_t head = ~uint32_t{members[2 * row]} & inside;
        const uint32_t tail = ~uint32_t{members[2 * row + 1]} & inside;
        const size_t first = sides.start ? std::countr_zero(head | (inside + 1)) : 0;
        const size_t end = sides.end ? size - seen + std::bit_width(tail) : size;
        out[row] = {data + first, std::max(first, end) - first};
        const bool goes_on = (size > seen) & (std::min(head, tail) == 0);
        const bool starts_wide = wide_edges_.contains(data[first]);
        const bool ends_wide = wide_edges_.contains(data[std::max<size_t>(end, 1) - 1]);
        if (goes_on | starts_wide | ends_wide) out[row] = strip(out[row], set_, sides);
      }
    });
  }

  CharSet set_;
  Sides sides_;
  ByteSet ascii_;
  ByteSet wide_edges_;  // The first and last bytes of the members outside ASCII.
};

KernelFactory stripping(Sides sides) {
  return [sides](const Expr& call) -> Kernel {
    const Value& characters = call.option("characters");
    std::vector<CodePoints::Range> ranges;
    if (!characters.is_null()) {
      for (const char32_t code : utf8::code_points(characters.as_string())) {
        ranges.push_back({code, code});
      }
    }
    const CodePoints members = characters.is_null() ? unicode::white_space() : CodePoints(ranges);
    return {[stripper = Stripper(members, sides),
             is_trim = characters.is_null() && sides.start && sides.end](KernelCall& rows) {
      const Text* texts = rows.operand<Text>(0);
      Text* out = rows.allocate_result<Text>();
      const size_t done =
          is_trim
              ? vectorized([=, count = rows.rows] { return strip_short_plain(texts, count, out); })
              : 0;
      stripper.strip_rows(texts + done, rows.rows - done, out + done);
    }};
  };
}

void normalize_whitespace(KernelCall& call) {
  static const ClassPattern blanks(unicode::white_space(), true);
  Text* texts = blanks.replace_all(call, " ");
  for (Text& text : std::span(texts, call.rows)) {
    const size_t before = (text.size > 0) & (text.data[0] == ' ');
    text = {text.data + before, text.size - before};
    text.size -= (text.size > 0) & (text.data[std::max<size_t>(text.size, 1) - 1] == ' ');
  }
}

}  // namespace

void add_strip_kernels(KernelTable& table) {
  table["str.strip_chars"] = stripping({true, true});
  table["str.strip_chars_start"] = stripping({true, false});
  table["str.strip_chars_end"] = stripping({false, true});
  table["str.normalize_whitespace"] = always(normalize_whitespace);
  table["str.strip_prefix"] = always([](KernelCall& call) {
    map_texts<Text>(call, [prefixes = call.operand<Text>(1)](size_t row, Text text) {
      const Text prefix = prefixes[row];
      const size_t cut = starts_with(text, prefix) ? prefix.size : 0;
      return Text{text.data + cut, text.size - cut};
    });
  });
  table["str.strip_suffix"] = always([](KernelCall& call) {
    map_texts<Text>(call, [suffixes = call.operand<Text>(1)](size_t row, Text text) {
      const Text suffix = suffixes[row];
      return Text{text.data, text.size - (ends_with(text, suffix) ? suffix.size : 0)};
    });
  });
}

}  // namespace isoplan::native
