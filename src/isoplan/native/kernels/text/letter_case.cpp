#include <vector>

#include "isoplan/expr/text/unicode.h"
#include "isoplan/native/kernels/text/marks.h"
#include "isoplan/native/kernels/text/parts.h"
#include "isoplan/native/kernels/text/text_writer.h"

namespace isoplan::native {
namespace {

constexpr char32_t kCapitalSigma = U'Σ';

// A sigma ends a word if, marks and apostrophes aside, a letter precedes it and none follows.
bool is_final_sigma(Text text, const char* start, const char* end) {
  const auto is_letter = [](const char*& at) -> std::optional<bool> {
    const char32_t code = utf8::decode(at);
    if (unicode::case_ignorable().contains(code)) return std::nullopt;
    return unicode::cased().contains(code);
  };
  std::optional<bool> before;
  while (!before && start > text.data) {
    const char* at = start = utf8::previous(text.data, start);
    before = is_letter(at);
  }
  std::optional<bool> after;
  while (!after && end < end_of(text)) after = is_letter(end);
  return before.value_or(false) && !after.value_or(false);
}

class CaseTable {
 public:
  CaseTable(unicode::CaseMapping mapping, bool lowers) : mapping_(mapping), lowers_(lowers) {
    for (size_t code = 0; code < plain_.size(); ++code) plain_[code] = static_cast<uint16_t>(code);
    for (const unicode::CaseRun& run : mapping.runs) {
      for (char32_t code = run.first; code <= run.last && code < plain_.size(); code += run.step) {
        plain_[code] = static_cast<uint16_t>(code + run.shift);
      }
    }
    for (const unicode::CaseExpansion& expansion : mapping.expansions) plain_[expansion.code] = 0;
    if (lowers) plain_[kCapitalSigma] = 0;
    find_pairs();
  }

  // Converts the characters outside ASCII where they lie, if that keeps their size and needs no
  // context. Calls `leave` with the position of each other one. 64 bytes past the end are read.
  template <class Leave>
  void convert_in_place(char* bytes, size_t size, Arena& arena, Leave leave) const {
    const size_t words = (size + 63) / 64;
    auto* starts = arena.allocate<Marks>(words);
    cased_starts_.mark(bytes, words, starts);
    starts[words - 1] &= UINT64_MAX >> (64 * words - size);
    for (size_t i = 0; i < words; ++i) {
      for (Marks left = starts[i]; left != 0; left &= left - 1) {
        const size_t position = 64 * i + std::countr_zero(left);
        const char* at = bytes + position;
        const bool is_pair = static_cast<uint8_t>(at[0]) < 0xE0 && utf8::is_continuation(at[1]);
        const char32_t code = utf8::decode(at);
        if (is_pair && pairs_[code][0] != 0) [[likely]] {
          std::memcpy(bytes + position, pairs_[code].data(), 2);
        } else if (code > UINT16_MAX || plain_[code] != code) {
          leave(position);
        }
      }
    }
  }

  // Writes at most three bytes for each one read, and reads up to three past a cut character.
  char* convert(Text text, char* out) const {
    const uint16_t* plain = plain_.data();
    for (const char* at = text.data; at < end_of(text);) {
      const char* start = at;
      const char32_t code = utf8::decode(at);
      if (code <= UINT16_MAX && plain[code] != 0) [[likely]] {
        out = utf8::encode(out, plain[code]);
      } else if (lowers_ && code == kCapitalSigma) {
        out = utf8::encode(out, is_final_sigma(text, start, at) ? U'ς' : U'σ');
      } else {
        out = convert_rare(code, out);
      }
    }
    return out;
  }

 private:
  void find_pairs() {
    ByteSet::Bits starts;
    const auto note = [&](char32_t code) {
      char bytes[4];
      utf8::encode(bytes, code);
      starts[static_cast<uint8_t>(bytes[0])] = code >= 0x80;
    };
    for (const unicode::CaseRun& run : mapping_.runs) {
      for (char32_t code = run.first; code <= run.last; code += run.step) note(code);
    }
    for (const unicode::CaseExpansion& expansion : mapping_.expansions) note(expansion.code);
    cased_starts_ = ByteSet(starts);
    for (char32_t code = 0x80; code < pairs_.size(); ++code) {
      char mapped[12];
      const bool keeps_size = convert_rare(code, mapped) == mapped + 2;
      if (keeps_size && !(lowers_ && code == kCapitalSigma)) pairs_[code] = {mapped[0], mapped[1]};
    }
  }

  char* convert_rare(char32_t code, char* out) const {
    const auto expansion =
        std::ranges::lower_bound(mapping_.expansions, code, {}, &unicode::CaseExpansion::code);
    if (expansion != mapping_.expansions.end() && expansion->code == code) {
      for (const char32_t part : expansion->mapped) {
        if (part != 0) out = utf8::encode(out, part);
      }
      return out;
    }
    const auto run = std::ranges::lower_bound(mapping_.runs, code, {}, &unicode::CaseRun::last);
    const bool mapped =
        run != mapping_.runs.end() && code >= run->first && (code - run->first) % run->step == 0;
    return utf8::encode(out, mapped ? code + run->shift : code);
  }

  unicode::CaseMapping mapping_;
  bool lowers_;
  std::vector<uint16_t> plain_ = std::vector<uint16_t>(0x10000);  // Zero where it takes more work.
  // What each character of two bytes becomes, if that is two bytes.
  std::array<std::array<char, 2>, 0x800> pairs_{};
  ByteSet cased_starts_;  // The first bytes of the characters outside ASCII that may change.
};

const CaseTable& case_table(bool lowers) {
  if (lowers) {
    static const CaseTable lower(unicode::to_lower(), true);
    return lower;
  }
  static const CaseTable upper(unicode::to_upper(), false);
  return upper;
}

// Flips the case of the ASCII letters from `first`. Returns whether there was nothing but ASCII.
bool convert_ascii(const char* bytes, size_t size, char first, char* out) {
  return vectorized([=] {
    char any = 0;
    ISOPLAN_INDEPENDENT_ROWS
    for (size_t i = 0; i < size; ++i) {
      any = static_cast<char>(any | bytes[i]);
      out[i] =
          static_cast<char>(bytes[i] ^ (static_cast<uint8_t>(bytes[i] - first) < 26 ? 0x20 : 0));
    }
    return utf8::is_ascii(any);
  });
}

// All texts are converted as one, end to end. The few that this cannot do are then done again.
void convert_case(KernelCall& call, bool lowers) {
  const Text* texts = call.operand<Text>(0);
  const size_t rows = call.rows;
  const TextSizes sizes = sizes_of(texts, rows);
  Text* out = call.allocate_result<Text>();
  char* bytes = call.arena.allocate<char>(sizes.total + 64);
  const char* source = bytes;
  if (rows > 0 && lie_end_to_end(texts, rows)) {
    source = texts[0].data;
    for_each_row(rows, [=](size_t row) {
      out[row] = {bytes + (texts[row].data - source), texts[row].size};
    });
  } else {
    with_windows(sizes.mean, [=](auto windows) {
      vectorized([=] {
        char* end = bytes;
        for (size_t row = 0; row < rows; ++row) {
          const Text text = texts[row];
          out[row] = {end, text.size};
          end = put_windows<decltype(windows)::value>(end, text);
        }
      });
    });
  }
  if (convert_ascii(source, sizes.total, lowers ? 'A' : 'a', bytes)) return;

  const CaseTable& table = case_table(lowers);
  std::vector<size_t> left;
  table.convert_in_place(bytes, sizes.total, call.arena,
                         [&, row = size_t{0}](size_t position) mutable {
                           while (end_of(out[row]) <= bytes + position) ++row;
                           if (left.empty() || left.back() != row) left.push_back(row);
                         });
  TextWriter writer(call.arena);
  writer.allow_for(texts, rows);
  for (const size_t row : left) {
    const size_t most = 3 * (texts[row].size + 3);
    if (most <= kMaxTextBytes) {
      writer.commit(table.convert(texts[row], writer.reserve(most)));
    } else {
      // Only the worst case would pass the limit, and room that is not written takes no memory.
      char* room = call.arena.allocate<char>(most);
      writer.append(text_between(room, table.convert(texts[row], room)));
    }
    out[row] = writer.finish();
  }
}

}  // namespace

void add_case_kernels(KernelTable& table) {
  table["str.to_lowercase"] = always([](KernelCall& call) { convert_case(call, true); });
  table["str.to_uppercase"] = always([](KernelCall& call) { convert_case(call, false); });
}

}  // namespace isoplan::native
