#include "isoplan/columns/vector_ops.h"

#include <array>
#include <bit>
#include <cstring>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/intrinsics.h"
#include "isoplan/columns/patchwork.h"
#include "isoplan/columns/selection.h"
#include "isoplan/columns/text_copy.h"

namespace isoplan {
namespace {

// For each pattern of eight rows, the positions of its true ones.
constexpr auto kPositions = [] {
  std::array<std::array<RowIndex, 8>, 256> table{};
  for (size_t pattern = 0; pattern < table.size(); ++pattern) {
    size_t count = 0;
    for (RowIndex bit = 0; bit < 8; ++bit) {
      if ((pattern >> bit & 1) != 0) table[pattern][count++] = bit;
    }
  }
  return table;
}();

#ifdef ISOPLAN_X86
[[ISOPLAN_AVX512]] size_t compress_positions(const Bool* mask, size_t rows, RowIndex* selected) {
  __m512i positions = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  size_t count = 0;
  for (size_t start = 0; start < rows; start += 64) {
    uint64_t bits = mask_bits(mask + start, rows - start);
    for (size_t quarter = 0; quarter < 4; ++quarter, bits >>= 16) {
      const auto kept = static_cast<uint16_t>(bits);
      _mm512_mask_storeu_epi32(selected + count, (1U << std::popcount(kept)) - 1,
                               _mm512_maskz_compress_epi32(kept, positions));
      count += std::popcount(kept);
      positions = _mm512_add_epi32(positions, _mm512_set1_epi32(16));
    }
  }
  return count;
}

[[ISOPLAN_AVX512]] size_t count_bits(const Bool* mask, size_t rows) {
  size_t count = 0;
  for (size_t start = 0; start < rows; start += 64)
    count += std::popcount(mask_bits(mask + start, rows - start));
  return count;
}
#endif

void copy_texts(Text* texts, const Bool* valid, size_t rows, Arena& arena) {
  size_t bytes = 0;
  for (size_t i = 0; i < rows; ++i) {
    if (valid && !valid[i]) texts[i].size = 0;
    bytes += texts[i].size;
  }
  char* out = arena.allocate<char>(bytes);
  for (size_t i = 0; i < rows; ++i) {
    copy_padded(out, texts[i]);
    texts[i].data = out;
    out += texts[i].size;
  }
}

void copy_nested(const Vector& flat, Nested* copies, const Type& type, size_t rows, Arena& arena) {
  auto* children = arena.allocate<Vector>(type.children().size());
  if (type.is(TypeId::Struct)) {
    for (size_t m = 0; m < type.children().size(); ++m) {
      children[m] = deep_copy(struct_member(flat, type, m, rows, arena), type.children()[m].type,
                              rows, arena);
    }
    for (RowIndex i = 0; i < rows; ++i) copies[i] = {children, i, 0};
    return;
  }
  const Items items = list_items(flat, type, rows, arena);
  *children = deep_copy(items.vector, type.element(), items.count, arena);
  RowIndex start = 0;
  for (size_t i = 0; i < rows; ++i) {
    copies[i] = {children, start, flat.is_valid(i) ? copies[i].size : 0};
    start += copies[i].size;
  }
}

}  // namespace

size_t entry_width(const Type& type) {
  if (type.is_nested()) return sizeof(Nested);
  return visit_entry_type(type, []<class T>(Tag<T>) { return sizeof(T); });
}

Vector slice(const Vector& vector, const Type& type, size_t start) {
  if (!vector.is_flat()) return {vector.values, vector.valid, vector.codes + start, vector.entries};
  return {vector.as<char>() + start * entry_width(type),
          vector.valid ? vector.valid + start : nullptr};
}

Vector gather(const Vector& vector, const Type& type, const RowIndex* rows, size_t count,
              Arena& arena) {
  static constexpr RowIndex kNone = 0;
  return gather(vector, type, Selection{count > 0 ? rows : &kNone, count}, arena);
}

Vector gather_or_null(const Vector& vector, const Type& type, const RowIndex* rows, size_t count,
                      Arena& arena) {
  const RowIndex* present =
      std::find_if(rows, rows + count, [](RowIndex row) { return row != kNoRow; });
  if (present == rows + count) return all_null(type, count, arena);

  // Missing rows borrow the value of one that is there, which is as safe as any.
  auto* safe = arena.allocate<RowIndex>(count);
  Bool* found = arena.allocate<Bool>(count);
  for_each_row(count, [=, stand_in = *present](size_t i) {
    found[i] = rows[i] != kNoRow;
    safe[i] = rows[i] != kNoRow ? rows[i] : stand_in;
  });
  Vector result = flatten(gather(vector, type, safe, count, arena), type, count, arena);
  if (count_true(found, count) == count) return result;
  result.valid = both(result.valid, found, count, arena);
  if (type.is_nested()) {
    auto* nested = const_cast<Nested*>(result.as<Nested>());
    for (size_t i = 0; i < count; ++i) nested[i].size *= found[i];
  }
  return result;
}

Vector flatten(const Vector& vector, const Type& type, size_t rows, Arena& arena) {
  if (vector.is_flat()) return vector;
  const auto decoded = [&]<class T>(const T* entries, size_t width) {
    void* out = arena.allocate<char>(rows * width);
    copy_decoded(entries, width, vector.entries, vector.codes, rows, out);
    return static_cast<const T*>(out);
  };
  return {decoded(vector.values, entry_width(type)),
          vector.valid ? decoded(vector.valid, 1) : nullptr};
}

Vector all_null(const Type& type, size_t rows, Arena& arena) {
  return Patchwork(type, rows, arena).vector();
}

Vector deep_copy(const Vector& vector, const Type& type, size_t rows, Arena& arena) {
  const auto duplicate = [&](const void* source, size_t width) {
    char* copy = arena.allocate<char>(rows * width);
    std::copy_n(static_cast<const char*>(source), rows * width, copy);
    return copy;
  };
  Vector copy = flatten(vector, type, rows, arena);
  if (vector.is_flat()) {
    copy.values = duplicate(vector.values, entry_width(type));
    if (vector.valid) copy.valid = reinterpret_cast<const Bool*>(duplicate(vector.valid, 1));
  }
  void* own = const_cast<void*>(copy.values);
  if (type.is_bytes()) copy_texts(static_cast<Text*>(own), copy.valid, rows, arena);
  if (type.is_nested()) copy_nested(copy, static_cast<Nested*>(own), type, rows, arena);
  return copy;
}

Items list_items(const Vector& lists, const Type& type, size_t rows, Arena& arena) {
  const auto* nested = lists.as<Nested>();
  const auto size = [nested, valid = lists.valid](size_t row) -> size_t {
    return nested[row].size * (valid ? valid[row] : 1);
  };
  size_t first = 0;
  while (first < rows && size(first) == 0) ++first;
  size_t count = 0;
  bool in_one_run = first < rows;
  for (size_t i = first; i < rows; ++i) {
    const bool follows = (nested[i].vectors == nested[first].vectors) &
                         (nested[i].start == nested[first].start + count);
    in_one_run &= follows | (size(i) == 0);
    count += size(i);
  }
  if (in_one_run)
    return {slice(*nested[first].vectors, type.element(), nested[first].start), count};

  Patchwork items(type.element(), count, arena);
  for (size_t i = 0, at = 0; i < rows; at += size(i++)) {
    if (size(i) > 0) items.copy(at, *nested[i].vectors, nested[i].start, size(i));
  }
  return {items.vector(), count};
}

Vector struct_member(const Vector& structs, const Type& type, size_t member, size_t rows,
                     Arena& arena) {
  const auto* nested = structs.as<Nested>();
  const Type& member_type = type.children()[member].type;
  // Under a null a list must be empty, but any other value can stay.
  bool in_one_run = rows > 0 && nested[0].vectors && !(structs.valid && member_type.is_nested());
  for (size_t i = 0; i < rows; ++i) {
    in_one_run &=
        (nested[i].vectors == nested[0].vectors) & (nested[i].start == nested[0].start + i);
  }
  if (in_one_run) {
    Vector values = slice(nested[0].vectors[member], member_type, nested[0].start);
    values.valid = both(values.valid, structs.valid, rows, arena);
    return values;
  }

  Patchwork values(member_type, rows, arena);
  for (size_t i = 0; i < rows; ++i) {
    if (structs.is_valid(i)) values.copy(i, nested[i].vectors[member], nested[i].start, 1);
  }
  return values.vector();
}

size_t count_true(const Bool* mask, size_t rows) {
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) return count_bits(mask, rows);
#endif
  return vectorized([=] {
    size_t total = 0;
    // Narrow sums fill more lanes, and a block of this size cannot overflow one.
    constexpr size_t kBlock = 32'768;
    for (size_t start = 0; start < rows; start += kBlock) {
      uint16_t count = 0;
      for (size_t i = start, end = std::min(rows, start + kBlock); i < end; ++i) count += mask[i];
      total += count;
    }
    return total;
  });
}

size_t select_true(const Bool* mask, size_t rows, RowIndex* selected) {
#ifdef ISOPLAN_X86
  if (kCpuLevel == CpuLevel::Avx512) return compress_positions(mask, rows, selected);
#endif
  return vectorized([=] {
    using Eight [[gnu::vector_size(8 * sizeof(RowIndex))]] = RowIndex;
    size_t count = 0;
    size_t row = 0;
    for (Eight base = {}; row + 8 <= rows; row += 8, base += 8) {
      const uint8_t pattern = pack_eight(mask + row);
      Eight positions;
      std::memcpy(&positions, &kPositions[pattern], sizeof positions);
      positions += base;
      std::memcpy(selected + count, &positions, sizeof positions);
      count += std::popcount(pattern);
    }
    for (; row < rows; ++row) {
      selected[count] = static_cast<RowIndex>(row);
      count += mask[row];
    }
    return count;
  });
}

const Bool* both(const Bool* a, const Bool* b, size_t rows, Arena& arena) {
  if (!a || !b || a == b) return a ? a : b;
  Bool* out = arena.allocate<Bool>(rows);
  for_each_row(rows, [=](size_t i) { out[i] = a[i] & b[i]; });
  return out;
}

}  // namespace isoplan
