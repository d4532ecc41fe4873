#pragma once

#include "isoplan/native/kernels/kernel.h"

// The files that add_text_kernels draws on.
namespace isoplan::native {

void add_slice_kernels(KernelTable& table);
void add_concat_kernels(KernelTable& table);
void add_case_kernels(KernelTable& table);
void add_strip_kernels(KernelTable& table);
void add_search_kernels(KernelTable& table);

// The factory of a kernel that needs nothing from its call.
inline KernelFactory always(void (*run)(KernelCall&)) {
  return [run](const Expr&) { return Kernel{run}; };
}

struct TextSizes {
  size_t total;
  size_t longest;
  size_t mean;
};

inline TextSizes sizes_of(const Text* texts, size_t rows) {
  return vectorized([=] {
    size_t total = 0;
    size_t longest = 0;
    for (size_t row = 0; row < rows; ++row) {
      total += texts[row].size;
      longest = std::max(longest, texts[row].size);
    }
    return TextSizes{total, longest, total / std::max<size_t>(rows, 1)};
  });
}

// An absent mask keeps all.
inline const Text* emptied_unless(const Bool* kept, const Text* texts, size_t rows, Arena& arena) {
  if (!kept) return texts;
  Text* out = arena.allocate<Text>(rows);
  for_each_row(rows,
               [=](size_t row) { out[row] = {texts[row].data, texts[row].size * kept[row]}; });
  return out;
}

inline bool lie_end_to_end(const Text* texts, size_t rows) {
  return vectorized([=] {
    uint64_t gaps = 0;
    for (size_t row = 1; row < rows; ++row) {
      gaps |= reinterpret_cast<uintptr_t>(texts[row].data) ^
              (reinterpret_cast<uintptr_t>(texts[row - 1].data) + texts[row - 1].size);
    }
    return gaps == 0;
  });
}

// Long texts lie too far apart for the processor to fetch them ahead by itself.
inline void fetch_ahead(const Text* texts, size_t row, size_t rows) {
  constexpr size_t kAhead = 24;
  const Text& text = texts[std::min(row + kAhead, rows - 1)];
  __builtin_prefetch(text.data);
  __builtin_prefetch(text.data + text.size);
}

// Calls body(row, text) for the first operand, in row order.
template <class Body>
void for_each_text(const KernelCall& call, Body body, size_t first_row = 0) {
  const Text* texts = call.operand<Text>(0);
  for (size_t row = first_row, rows = call.rows; row < rows; ++row) {
    fetch_ahead(texts, row, rows);
    body(row, texts[row]);
  }
}

// result[row] = op(row, text).
template <class Out, class Op>
void map_texts(KernelCall& call, Op op) {
  Out* out = call.allocate_result<Out>();
  for_each_text(call, [&](size_t row, Text text) { out[row] = op(row, text); });
}

// The same for a short operation, compiled with the processor's instructions that count bits.
template <class Out, class Op>
void map_texts_inlined(KernelCall& call, Op op) {
  vectorized([&call, op] { map_texts<Out>(call, op); });
}

}  // namespace isoplan::native
