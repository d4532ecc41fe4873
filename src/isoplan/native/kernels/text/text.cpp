#include <optional>
#include <utility>

#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/text_writer.h"
#include "isoplan/types/sha256.h"

// Measuring, padding, splitting and hashing text.
namespace isoplan::native {
namespace {

enum class Padding { Start, End, AfterSign };

KernelFactory padding(Padding side) {
  return [side](const Expr& call) -> Kernel {
    const auto length = static_cast<size_t>(call.option("length").as_int());
    const std::string fill =
        side == Padding::AfterSign ? "0" : call.option("fill_char").as_string();
    std::string fills;
    for (size_t i = 0; i < length; ++i) fills += fill;
    return {[=, width = fill.size(), fills = PaddedText(fills)](KernelCall& rows) {
      TextWriter writer(rows.arena);
      map_texts_inlined<Text>(rows, [&](size_t, Text text) {
        if (text.size >= 4 * length) return text;
        const size_t missing = length - std::min(length, count_chars(text));
        const bool has_sign = text.size > 0 && (text.data[0] == '-' || text.data[0] == '+');
        const size_t before = side == Padding::End         ? text.size
                              : side == Padding::AfterSign ? static_cast<size_t>(has_sign)
                                                           : 0;
        char* end = put_text(writer.reserve(text.size + missing * width), {text.data, before});
        end = put_text(end, {fills.text().data, missing * width});
        writer.commit(put_text(end, {text.data + before, text.size - before}));
        return writer.finish();
      });
    }};
  };
}

// Calls `visit` with each part, until it returns false.
template <class Visit>
void for_each_part(Text text, Text separator, Visit visit) {
  const char* start = text.data;
  const bool finished = for_each_occurrence(start, end_of(text), separator, [&](const char* found) {
    return visit(text_between(std::exchange(start, found + separator.size), found));
  });
  if (finished) visit(text_between(start, end_of(text)));
}

Kernel splitting(const Expr& call) {
  return {[by = PaddedText(call.option("by").as_string())](KernelCall& rows) {
    Vector* items = rows.arena.filled(1, Vector{});
    size_t room = 4 * rows.rows + 1;
    Text* parts = rows.arena.allocate<Text>(room);
    size_t count = 0;
    map_texts<Nested>(rows, [&](size_t row, Text text) {
      const size_t start = count;
      if (rows.result.is_valid(row)) {
        for_each_part(text, by.text(), [&](Text part) {
          if (count == room) [[unlikely]] {
            room *= 2;
            if (room > kMaxTextBytes) throw_text_too_large();
            parts = std::copy_n(parts, count, rows.arena.allocate<Text>(room)) - count;
          }
          parts[count++] = part;
          return true;
        });
      }
      return Nested{items, static_cast<RowIndex>(start), static_cast<RowIndex>(count - start)};
    });
    items->values = parts;
  }};
}

[[gnu::noinline]] std::optional<Text> part_at(Text text, Text separator, int64_t index) {
  if (index < 0) {
    for_each_part(text, separator, [&](Text) {
      ++index;
      return true;
    });
  }
  std::optional<Text> found;
  for_each_part(text, separator, [&](Text part) {
    if (index == 0) found = part;
    if (index <= 0) return false;
    --index;
    return true;
  });
  return found;
}

// Sets `found` for one of the first few parts, by the marks of a separator of one byte. Gives
// nothing if the part does not end within the first window.
std::optional<Text> early_part(Text text, char separator, size_t index, Bool& found) {
  const uint32_t inside = first_bits(text.size);
  const auto wanted = static_cast<signed char>(separator);
  uint64_t ends = window_bits(text.data, [=](Lanes bytes) { return bytes == wanted; }) & inside;
  ends |= text.size <= kWindow ? uint64_t{inside} + 1 : 0;
  size_t start = 0;
  for (size_t skipped = 0; skipped < index; ++skipped, ends &= ends - 1) {
    start = std::countr_zero(ends) + 1;
  }
  if ((text.size > kWindow) & (ends == 0)) return std::nullopt;
  found = ends != 0;
  const size_t end = std::min<size_t>(std::countr_zero(ends), text.size);
  return text_between(text.data + std::min(start, end), text.data + end);
}

Kernel splitting_one_part(const Expr& call) {
  return {[by = PaddedText(call.option("by").as_string()),
           index = call.option("index").as_int()](KernelCall& rows) {
    Bool* found = rows.arena.allocate<Bool>(rows.rows);
    const bool is_early = by.text().size == 1 && index >= 0 && index < 8;
    map_texts_inlined<Text>(rows, [=, &by, separator = by.text().data[0]](size_t row, Text text) {
      if (is_early) {
        if (const auto part = early_part(text, separator, index, found[row])) return *part;
      }
      const auto part = part_at(text, by.text(), index);
      found[row] = part.has_value();
      return part.value_or(kEmptyText);
    });
    rows.set_null_unless(found);
  }};
}

void sha256(KernelCall& call) {
  constexpr size_t kDigits = 64;
  Sha256 digest;
  char* digits = call.arena.allocate<char>(kDigits * call.rows);
  map_texts<Text>(call, [&](size_t, Text text) {
    for (const char byte : digest.update(text.view()).finish()) {
      for (const int shift : {4, 0}) *digits++ = "0123456789abcdef"[byte >> shift & 15];
    }
    return Text{digits - kDigits, kDigits};
  });
}

}  // namespace

void add_text_kernels(KernelTable& table) {
  table["str.len_bytes"] = always([](KernelCall& call) {
    map_rows<int64_t, Text>(call, [](const Text& text) { return text.size; });
  });
  table["str.len_chars"] = always([](KernelCall& call) {
    map_texts_inlined<int64_t>(call, [](size_t, Text text) { return count_chars(text); });
  });
  table["str.pad_start"] = padding(Padding::Start);
  table["str.pad_end"] = padding(Padding::End);
  table["str.zfill"] = padding(Padding::AfterSign);
  table["str.split"] = splitting;
  table["str.split_part"] = splitting_one_part;
  table["str.sha256"] = always(sha256);
  add_slice_kernels(table);
  add_concat_kernels(table);
  add_case_kernels(table);
  add_strip_kernels(table);
  add_search_kernels(table);
}

}  // namespace isoplan::native
