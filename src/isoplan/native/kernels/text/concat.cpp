#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/text_writer.h"

namespace isoplan::native {
namespace {

// The operands and separators in turn, with nothing in place of what is left out.
std::vector<const Text*> parts_to_join(KernelCall& call, Text separator, bool ignore_nulls) {
  const size_t rows = call.rows;
  const auto unless = [&](const Text* texts, const Bool* kept) {
    return emptied_unless(kept, texts, rows, call.arena);
  };
  const Text* separators = separator.size > 0 ? call.arena.filled(rows, separator) : nullptr;
  const Bool* follows_value = nullptr;  // Absent when every row has had a value.
  std::vector<const Text*> parts;
  for (const Vector& operand : call.operands) {
    const Bool* valid = ignore_nulls ? operand.valid : nullptr;
    if (!ignore_nulls && operand.valid) call.set_null_unless(operand.valid);
    const bool is_first = parts.empty();
    if (separators && !is_first) {
      parts.push_back(unless(separators, both(valid, follows_value, rows, call.arena)));
    }
    parts.push_back(unless(operand.as<Text>(), valid));
    if (is_first || !valid) {
      follows_value = valid;
    } else if (follows_value) {
      Bool* either = call.arena.allocate<Bool>(rows);
      for_each_row(rows, [=](size_t row) { either[row] = follows_value[row] | valid[row]; });
      follows_value = either;
    }
  }
  return parts;
}

void concatenate(KernelCall& call, Text separator, bool ignore_nulls) {
  std::vector<std::pair<const Text*, bool>> parts;
  const size_t rows = call.rows;
  size_t total = 0;
  size_t largest_mean = 0;
  for (const Text* part : parts_to_join(call, separator, ignore_nulls)) {
    const TextSizes sizes = sizes_of(part, rows);
    parts.emplace_back(part, sizes.longest <= kWindow);
    total += sizes.total;
    largest_mean = std::max(largest_mean, sizes.mean);
  }
  const size_t of_separators = std::min(total, separator.size * rows * (call.operands.size() - 1));
  if (total > kMaxTextBytes + 8 * (total - of_separators)) throw_text_too_large();
  Text* out = call.allocate_result<Text>();
  char* bytes = call.arena.allocate<char>(total);
  with_windows(largest_mean, [=, all = std::span(parts)](auto windows) {
    vectorized([=] {
      char* end = bytes;
      for (size_t row = 0; row < rows; ++row) {
        const char* start = end;
        for (const auto& [texts, is_short] : all) {
          end = is_short ? put_windows<1>(end, texts[row])
                         : put_windows<decltype(windows)::value>(end, texts[row]);
        }
        out[row] = text_between(start, end);
      }
    });
  });
  if (total > kMaxTextBytes && sizes_of(out, rows).longest > kMaxTextBytes) throw_text_too_large();
}

Kernel concatenation(const Expr& call) {
  return {[separator = PaddedText(call.option("separator").as_string()),
           ignore_nulls = call.option("ignore_nulls").as_bool()](KernelCall& rows) {
    concatenate(rows, separator.text(), ignore_nulls);
  }};
}

}  // namespace

void add_concat_kernels(KernelTable& table) { table["concat_str"] = concatenation; }

}  // namespace isoplan::native
