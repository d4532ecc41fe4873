#include "isoplan/native/kernels/text/char_classes.h"

#include "isoplan/columns/simd.h"
#include "isoplan/expr/text/utf8.h"

namespace isoplan::native {
namespace {

uint8_t first_byte(char32_t code) {
  char bytes[4];
  utf8::encode(bytes, code);
  return static_cast<uint8_t>(bytes[0]);
}

// The bytes that the members' UTF-8 starts with.
ByteSet::Bits first_bytes(const CodePoints& set) {
  ByteSet::Bits bits;
  for (const auto& [first, last] : set.ranges()) {
    for (int byte = first_byte(first); byte <= first_byte(last); ++byte) {
      bits[byte] = !utf8::is_continuation(static_cast<char>(byte));
    }
  }
  return bits;
}

// The place of a set among others, which it joins if it is new.
uint32_t place_of(const CodePoints& set, std::vector<CodePoints>& known) {
  const auto same = [](const auto& a, const auto& b) {
    return a.first == b.first && a.last == b.last;
  };
  const auto found = std::ranges::find_if(known, [&](const CodePoints& other) {
    return std::ranges::equal(set.ranges(), other.ranges(), same);
  });
  const auto place = static_cast<uint32_t>(found - known.begin());
  if (found == known.end()) known.push_back(set);
  return place;
}

}  // namespace

WideSet::WideSet(const CodePoints& members) {
  constexpr size_t kFew = 4;
  size_t count = 0;
  for (const auto& [first, last] : members.ranges()) count += last - first + 1;
  if (count > kFew) {
    const ByteSet::Bits firsts = first_bytes(members);
    first_bytes_ = ByteSet(firsts);
    doubtful_bytes_ = ByteSet(firsts & first_bytes(members.complement()));
    members_ = CharSet(members);
    return;
  }
  for (const auto& [first, last] : members.ranges()) {
    for (char32_t code = first; code <= last; ++code) utf8::append(few_.emplace_back(), code);
  }
}

void WideSet::mark(const TextBatch& batch, Marks* out, std::array<Marks*, 2> spare) const {
  const size_t words = batch.words();
  const char* bytes = batch.bytes();
  Marks* found = spare[0];
  if (!few_.empty()) {
    std::fill_n(out, words, 0);
    for (const std::string& member : few_) {
      mark_byte(bytes, words, member[0], found);
      for (size_t at = 1; at < member.size(); ++at) {
        mark_byte(bytes + at, words, member[at], spare[1]);
        for_each_row(words, [found, next = spare[1]](size_t i) { found[i] &= next[i]; });
      }
      for_each_row(words, [=](size_t i) { out[i] |= found[i]; });
    }
    return;
  }
  first_bytes_.mark(bytes, words, out);
  doubtful_bytes_.mark(bytes, words, found);
  vectorized([=, this, continuations = batch.continuations()] {
    for (size_t i = 0; i < words; ++i) {
      Marks members = out[i] & later(continuations + i, 1);
      for (Marks doubts = members & found[i]; doubts != 0; doubts &= doubts - 1) {
        const int place = std::countr_zero(doubts);
        const char* at = bytes + 64 * i + place;
        members ^= Marks{!members_.contains(utf8::decode(at))} << place;
      }
      out[i] = members;
    }
  });
}

uint32_t CharClasses::add(const CodePoints& set) {
  const uint32_t index = place_of(set, members_);
  if (index < classes_.size()) return index;
  const ByteSet::Bits ascii = first_bytes(set) << 0x80 >> 0x80;
  used_ |= ascii;
  Class& chars = classes_.emplace_back();
  chars.ascii = ByteSet(ascii);
  if (ascii.count() == 1) chars.only_ascii = static_cast<char>(set.ranges()[0].first);
  std::vector<CodePoints::Range> ranges;
  for (const auto& [first, last] : set.ranges()) {
    if (last >= 0x80) ranges.push_back({std::max<char32_t>(first, 0x80), last});
  }
  if (ranges.empty()) return index;
  const CodePoints wide(std::move(ranges));
  chars.wide = place_of(wide, wide_members_);
  if (chars.wide == wide_sets_.size()) wide_sets_.emplace_back(wide);
  return index;
}

void CharClasses::mark(const TextBatch& batch) const {
  const auto of_wide_set = [&](size_t index) { return batch.scratch(size() + index); };
  const size_t count = wide_sets_.size();
  for (size_t i = 0; i < count && !batch.is_ascii(); ++i) {
    wide_sets_[i].mark(batch, of_wide_set(i), {of_wide_set(count), of_wide_set(count + 1)});
  }
  for (size_t index = 0; index < size(); ++index) {
    const Class& chars = classes_[index];
    Marks* out = batch.scratch(index);
    if (chars.only_ascii) {
      mark_byte(batch.bytes(), batch.words(), *chars.only_ascii, out);
    } else {
      chars.ascii.mark(batch.bytes(), batch.words(), out);
    }
    if (chars.wide && !batch.is_ascii()) {
      for_each_row(batch.words(),
                   [out, wide = of_wide_set(*chars.wide)](size_t i) { out[i] |= wide[i]; });
    }
  }
}

}  // namespace isoplan::native
