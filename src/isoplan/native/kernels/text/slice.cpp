#include <optional>

#include "isoplan/native/kernels/parts.h"
#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/scan.h"

namespace isoplan::native {
namespace {

// The bytes of the first `count` code points, or of all. The inner loops here and below run as
// often for each row, so their branches are predicted.
size_t head_bytes(Text text, size_t count) {
  if (count >= kWindow && count >= text.size) return text.size;
  for (size_t done = 0;; done += kWindow) {
    uint32_t starts = char_start_bits(text.data + done) & first_bits(text.size - done);
    const auto seen = static_cast<size_t>(std::popcount(starts));
    const bool is_last = text.size - done <= kWindow;
    if (count < std::max(seen, is_last ? kWindow : 0)) {
      for (; count > 0; --count) starts &= starts - 1;
      return std::min(text.size, done + std::countr_zero(starts));
    }
    if (is_last) return text.size;
    count -= seen;
  }
}

// The last `count` code points, at least one. `count` is left as the number that the text lacks.
Text take_tail(Text text, size_t& count) {
  for (size_t end = text.size;; end -= kWindow) {
    const size_t begin = end - std::min(end, kWindow);
    uint32_t starts = char_start_bits(text.data + begin) & first_bits(end);
    const size_t wanted = std::min(count, kWindow);
    count -= std::min<size_t>(count, std::popcount(starts));
    if (std::min(begin, count) == 0) {
      for (size_t i = 1; i < wanted; ++i) starts &= ~(0x8000'0000U >> std::countl_zero(starts | 1));
      return text_between(text.data + begin + std::bit_width(starts | 1) - 1, end_of(text));
    }
  }
}

Text slice_text(Text text, int64_t offset, int64_t length) {
  auto wanted = static_cast<size_t>(std::max<int64_t>(length, 0));
  if (offset >= 0) {
    text = text_between(text.data + head_bytes(text, offset), end_of(text));
  } else {
    size_t before_start = -static_cast<size_t>(offset);
    text = take_tail(text, before_start);
    if (length != INT64_MAX) wanted -= std::min(wanted, before_start);
  }
  return {text.data, head_bytes(text, wanted)};
}

// Gives nothing if the bytes that decide the slice are not all ASCII.
std::optional<Text> slice_ascii(Text text, int64_t offset, int64_t length) {
  const auto size = static_cast<int64_t>(text.size);
  const int64_t start = offset < 0 ? offset + size : std::min(offset, size);
  const int64_t begin = std::max<int64_t>(start, 0);
  const int64_t wanted = std::max<int64_t>(length, 0);
  const int64_t left = length == INT64_MAX ? size : std::max<int64_t>(wanted + (start - begin), 0);
  const int64_t end = begin + std::min(left, size - begin);
  const Text counted =
      offset < 0 ? text_between(text.data + begin, end_of(text))
                 : text_between(text.data, text.data + (length == INT64_MAX ? begin : end));
  if (!is_ascii(counted)) return std::nullopt;
  return text_between(text.data + begin, text.data + end);
}

// A morsel with one text outside ASCII tends to have more, so the quicker way is not tried again.
template <class OfAscii>
void slice_rows(KernelCall& call, OfAscii of_ascii) {
  bool all_ascii = true;
  map_texts_inlined<Text>(call, [&all_ascii, of_ascii, offsets = call.operand<int64_t>(1),
                                 lengths = call.operand<int64_t>(2)](size_t row, Text text) {
    if (all_ascii) {
      if (const auto sliced = of_ascii(text, offsets[row], lengths[row])) return *sliced;
      all_ascii = false;
    }
    return slice_text(text, offsets[row], lengths[row]);
  });
}

void slice_anywhere(KernelCall& call) {
  slice_rows(call, [](Text text, int64_t offset, int64_t length) {
    return slice_ascii(text, offset, length);
  });
}

// These two lie within one window, and so need no loop.
void slice_start(KernelCall& call) {
  slice_rows(call, [](Text text, size_t offset, size_t length) -> std::optional<Text> {
    const size_t end = std::min(text.size, offset + length);
    if ((non_ascii_bits(text.data) & first_bits(end)) != 0) return std::nullopt;
    return text_between(text.data + std::min(offset, end), text.data + end);
  });
}

void slice_end(KernelCall& call) {
  slice_rows(call, [](Text text, int64_t offset, int64_t) -> std::optional<Text> {
    const size_t size = std::min<size_t>(text.size, -offset);
    if ((non_ascii_bits(end_of(text) - size) & first_bits(size)) != 0) return std::nullopt;
    return Text{end_of(text) - size, size};
  });
}

Kernel slicing(const Expr& call) {
  const auto constant = [&](size_t index) {
    return is_literal(call, index) ? call.args()[index].value().get_if<int64_t>() : nullptr;
  };
  const int64_t* offset = constant(1);
  const int64_t* length = constant(2);
  constexpr auto kMost = static_cast<int64_t>(kWindow);
  if (!offset || !length || *length < 0) return {slice_anywhere};
  if (*offset >= 0) return {*length <= kMost - *offset ? slice_start : slice_anywhere};
  return {*offset >= -kMost && *length >= -*offset ? slice_end : slice_anywhere};
}

}  // namespace

void add_slice_kernels(KernelTable& table) { table["str.slice"] = slicing; }

}  // namespace isoplan::native
