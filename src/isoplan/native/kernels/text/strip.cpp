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

const CharSet& white_space() {
  static const CharSet set(unicode::white_space());
  return set;
}

Lanes is_blank(Lanes bytes) { return (bytes == ' ') | ((bytes >= '\t') & (bytes <= '\r')); }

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

// Looks at sixteen bytes from each end, without a branch on what they hold. Text that is blank for
// longer, or whose result starts or ends outside ASCII, takes the general way.
Text strip_ends(Text text, const CharSet& blanks, Sides sides) {
  const size_t seen = std::min(text.size, sizeof(Lanes));
  const uint32_t inside = (1U << seen) - 1;
  const char* tail = end_of(text) - seen;
  const uint32_t solid_head = ~sign_bits(is_blank(load_lanes(text.data))) & inside;
  const uint32_t solid_tail = ~sign_bits(is_blank(load_lanes(tail))) & inside;
  if (solid_head == 0 || solid_tail == 0) return strip(text, blanks, sides);
  const char* first = text.data + std::countr_zero(solid_head);
  const char* end = tail + std::bit_width(solid_tail);
  const Text stripped =
      text_between(sides.start ? first : text.data, sides.end ? end : end_of(text));
  return utf8::is_ascii(static_cast<char>(*first | end[-1])) ? stripped
                                                             : strip(stripped, blanks, sides);
}

void strip_white_space(KernelCall& call, Sides sides) {
  Text* out = call.allocate_result<Text>();
  vectorized([&call, &blanks = white_space(), out, sides] {
    const size_t done =
        sides.start && sides.end ? strip_short_plain(call.operand<Text>(0), call.rows, out) : 0;
    for_each_text(
        call, [&](size_t row, Text text) { out[row] = strip_ends(text, blanks, sides); }, done);
  });
}

KernelFactory stripping(Sides sides) {
  return [sides](const Expr& call) -> Kernel {
    const Value& characters = call.option("characters");
    if (characters.is_null())
      return {[sides](KernelCall& rows) { strip_white_space(rows, sides); }};
    std::vector<CodePoints::Range> ranges;
    for (const char32_t code : utf8::code_points(characters.as_string())) {
      ranges.push_back({code, code});
    }
    return {[sides, set = CharSet(CodePoints(ranges))](KernelCall& rows) {
      map_texts<Text>(rows, [&](size_t, Text text) { return strip(text, set, sides); });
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
