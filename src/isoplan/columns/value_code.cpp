#include "isoplan/columns/value_code.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/text_codes.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/types/calendar.h"

namespace isoplan {
namespace {

void time_codes(const int64_t* ticks, TimeUnit unit, size_t rows, uint64_t* out) {
  if (unit == TimeUnit::Nano) {
    for (size_t i = 0; i < rows; ++i) {
      out[i] = floor_div<int64_t>(ticks[i], 1'000) + mix(floor_mod<int64_t>(ticks[i], 1'000));
    }
    return;
  }
  const uint64_t micros = 1'000'000 / ticks_per_second(unit);
  for_each_row(rows, [=](size_t i) { out[i] = static_cast<uint64_t>(ticks[i]) * micros; });
}

void struct_codes(const Vector& structs, const Type& type, size_t rows, uint64_t* out,
                  Arena& arena) {
  std::fill_n(out, rows, 0);
  for (size_t m = 0; m < type.children().size(); ++m) {
    const Field& field = type.children()[m];
    const uint64_t* codes =
        value_codes(struct_member(structs, type, m, rows, arena), field.type, rows, arena);
    const uint64_t name = name_code(field.name);
    for (size_t i = 0; i < rows; ++i) out[i] += mix(codes[i] ^ name);
  }
}

void list_codes(const Vector& lists, const Type& type, size_t rows, uint64_t* out, Arena& arena) {
  const Items items = list_items(lists, type, rows, arena);
  const bool is_map = type.is(TypeId::Map);
  const auto codes_of = [&](size_t member) {
    const Type& entry = type.element();
    return value_codes(struct_member(items.vector, entry, member, items.count, arena),
                       entry.children()[member].type, items.count, arena);
  };
  const uint64_t* keys = is_map ? codes_of(0) : nullptr;
  const uint64_t* codes =
      is_map ? codes_of(1) : value_codes(items.vector, type.element(), items.count, arena);
  size_t item = 0;
  for (size_t i = 0; i < rows; ++i) {
    uint64_t state = 1;
    for (const size_t end = item + (lists.is_valid(i) ? lists.as<Nested>()[i].size : 0); item < end;
         ++item) {
      state =
          is_map ? state + mix(mix(keys[item] ^ 1) + codes[item]) : mix(mix(state) + codes[item]);
    }
    out[i] = state;
  }
}

template <class T>
void plain_codes(const T* values, size_t rows, uint64_t* out, Arena& arena) {
  if constexpr (std::is_same_v<T, Text>) {
    text_codes(values, rows, out, arena);
  } else if constexpr (std::is_same_v<T, Int128>) {
    decimal_codes(values, rows, out);
  } else {
    for_each_row(rows, [=](size_t i) { out[i] = number_code(values[i]); });
  }
}

}  // namespace

[[gnu::noinline]] uint64_t hash_bytes(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

const uint64_t* value_codes(const Vector& vector, const Type& type, size_t rows, Arena& arena) {
  if (!vector.is_flat()) {
    if (vector.entries > rows)
      return value_codes(flatten(vector, type, rows, arena), type, rows, arena);
    const Vector of_entries{value_codes(vector.dictionary(), type, vector.entries, arena)};
    return gather(of_entries, TypeId::UInt64, vector.codes, rows, arena).as<uint64_t>();
  }
  if (is_own_code(type) && !vector.valid) return vector.as<uint64_t>();

  auto* out = arena.allocate<uint64_t>(rows);
  if (type.is(TypeId::Struct)) {
    struct_codes(vector, type, rows, out, arena);
  } else if (type.is_nested()) {
    list_codes(vector, type, rows, out, arena);
  } else if (type.has_unit()) {
    time_codes(vector.as<int64_t>(), type.unit(), rows, out);
  } else {
    visit_entry_type(type, [&]<class T>(Tag<T>) { plain_codes(vector.as<T>(), rows, out, arena); });
  }
  if (const Bool* valid = vector.valid) {
    for_each_row(rows, [=](size_t i) { out[i] = valid[i] ? out[i] : kNullCode; });
  }
  return out;
}

}  // namespace isoplan
