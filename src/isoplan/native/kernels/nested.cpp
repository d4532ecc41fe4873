// Lists, structs and maps.
#include <cstring>

#include "isoplan/columns/patchwork.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/kernels/logic/choose.h"
#include "isoplan/native/kernels/logic/compare.h"
#include "isoplan/native/kernels/parts.h"

namespace isoplan::native {
namespace {

RowIndex size_at(const Vector& lists, size_t row) {
  return lists.as<Nested>()[row].size * (lists.valid ? lists.valid[row] : 1);
}

size_t checked_items(size_t count) {
  if (count < kNoRow) return count;
  throw resource_error({.code = "limit_exceeded",
                        .message = "The lists of a few thousand rows hold over 4 billion items",
                        .suggestion = "explode them into rows first"});
}

// Lists that lie end to end in `items`.
template <class SizeOf>
void give_lists(KernelCall& call, const Vector& items, SizeOf size_of) {
  const Vector* kept = call.arena.filled(1, items);
  auto* out = call.allocate_result<Nested>();
  RowIndex start = 0;
  for (size_t row = 0; row < call.rows; start += out[row++].size) {
    out[row] = {kept, start, static_cast<RowIndex>(size_of(row))};
  }
}

const Nested* structs_over(const Vector* members, size_t count, Arena& arena) {
  auto* structs = arena.allocate<Nested>(count);
  for (RowIndex i = 0; i < count; ++i) structs[i] = {members, i, 0};
  return structs;
}

// Every `step`th operand from `first`, row by row.
Vector interleave(KernelCall& call, size_t first, size_t step, const Type& type) {
  const size_t width = call.operands.size() / step;
  const size_t count = checked_items(call.rows * width);
  const auto weave = [&]<class T>(Tag<T>, auto source_of) -> const T* {
    T* out = call.arena.allocate<T>(count);
    for (size_t i = 0; i < width; ++i) {
      const auto* source = static_cast<const T*>(source_of(call.operands[first + i * step]));
      for (size_t row = 0; row < call.rows; ++row) out[row * width + i] = source[row];
    }
    return out;
  };
  Vector items{visit_entry_width(entry_width(type), [&](auto tag) -> const void* {
    return weave(tag, [](const Vector& operand) { return operand.values; });
  })};
  if (std::any_of(call.operands.begin(), call.operands.end(),
                  [](const Vector& v) { return v.valid; })) {
    items.valid =
        weave(Tag<Bool>{}, [&](const Vector& v) { return validity(v, call.rows, call.arena); });
  }
  return items;
}

void make_list(KernelCall& call, const Type& type) {
  give_lists(call, interleave(call, 0, 1, type.element()),
             [&](size_t) { return call.operands.size(); });
}

void make_map(KernelCall& call, const Type& type) {
  const size_t width = call.operands.size() / 2;
  const std::vector<Field>& fields = type.element().children();
  for (size_t i = 0; i < width; ++i) {
    const Vector& key = call.operands[2 * i];
    if (key.valid) call.reject_unless(key.valid);
    const Arena::Mark mark = call.arena.mark();
    for (size_t earlier = 0; earlier < i; ++earlier) {
      call.reject_unless(
          equal_rows(key, call.operands[2 * earlier], fields[0].type, call.rows, call.arena, true));
    }
    if (!call.rejected) call.arena.rewind(mark);
  }
  auto* members = call.arena.allocate<Vector>(2);
  for (const size_t m : {0, 1}) members[m] = interleave(call, m, 2, fields[m].type);
  const Vector* entries =
      call.arena.filled(1, Vector{structs_over(members, call.rows * width, call.arena)});
  // A rejected row has no entries, but its operands still take their places.
  auto* out = call.allocate_result<Nested>();
  for (size_t row = 0; row < call.rows; ++row) {
    out[row] = {entries, static_cast<RowIndex>(row * width),
                static_cast<RowIndex>(call.result.is_valid(row) ? width : 0)};
  }
}

void make_struct(KernelCall& call) {
  auto* members = call.arena.allocate<Vector>(call.operands.size());
  std::copy(call.operands.begin(), call.operands.end(), members);
  call.result.values = structs_over(members, call.rows, call.arena);
}

// Writes first, first + step and so on, and perhaps a few more. Short lists take no branch.
RowIndex* put_places(RowIndex* out, RowIndex count, RowIndex first, RowIndex step) {
  constexpr RowIndex kAtOnce = kPadding / sizeof(RowIndex);
  size_t done = 0;
  do {
    for (RowIndex i = 0; i < kAtOnce; ++i)
      out[done + i] = first + step * static_cast<RowIndex>(done + i);
  } while ((done += kAtOnce) < count);
  return out + count;
}

// The items of each operand are put one after the other, and then gathered in the order of rows.
void concat_lists(KernelCall& call, const Type& type) {
  std::vector<Items> sources;
  std::vector<RowIndex> next_items;
  size_t total = 0;
  for (const Vector& lists : call.operands) {
    next_items.push_back(static_cast<RowIndex>(total));
    total += sources.emplace_back(list_items(lists, type, call.rows, call.arena)).count;
  }
  Patchwork all(type.element(), checked_items(total), call.arena);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].count > 0) all.copy(next_items[i], sources[i].vector, 0, sources[i].count);
  }
  auto* places = call.arena.allocate<RowIndex>(total);
  auto* sizes = call.arena.allocate<size_t>(call.rows);
  RowIndex* end = places;
  for (size_t row = 0; row < call.rows; ++row) {
    RowIndex* start = end;
    for (size_t i = 0; i < sources.size(); ++i) {
      const RowIndex size = size_at(call.operands[i], row);
      end = put_places(end, size, next_items[i], 1);
      next_items[i] += size;
    }
    sizes[row] = (end - start) * static_cast<size_t>(call.result.is_valid(row));
    end = start + sizes[row];
  }
  give_lists(call, gather(all.vector(), type.element(), places, end - places, call.arena),
             [&](size_t row) { return sizes[row]; });
}

void list_sizes(KernelCall& call) {
  map_rows<int64_t, Nested>(call, [](const Nested& list) { return list.size; });
}

void give_items(KernelCall& call, const Vector& items, const Type& type, const RowIndex* places) {
  call.result = gather_or_null(items, type, places, call.rows, call.arena);
}

void list_get(KernelCall& call, const Type& type) {
  const Vector& lists = call.operands[0];
  const auto* indices = call.operand<int64_t>(1);
  auto* places = call.arena.allocate<RowIndex>(call.rows);
  const auto* nested = lists.as<Nested>();
  const Bool* valid = validity(call.result, call.rows, call.arena);
  const Vector* items = call.rows > 0 ? nested[0].vectors : nullptr;
  const auto place = [=](size_t row, size_t start) {
    const int64_t size = nested[row].size;
    const auto index = static_cast<uint64_t>(indices[row] + (indices[row] < 0 ? size : 0));
    const bool inside = (index < static_cast<uint64_t>(size)) & valid[row];
    return static_cast<RowIndex>(start + index) | -static_cast<RowIndex>(!inside);
  };
  // Lists mostly share one vector of items, and can then be read where they lie.
  bool shared = items != nullptr;
  for (size_t row = 0, rows = call.rows; row < rows; ++row) {
    places[row] = place(row, nested[row].start);
    shared &= nested[row].vectors == items;
  }
  if (shared) return give_items(call, *items, type.element(), places);
  for (size_t row = 0, start = 0; row < call.rows; start += size_at(lists, row++)) {
    places[row] = place(row, start);
  }
  give_items(call, list_items(lists, type, call.rows, call.arena).vector, type.element(), places);
}

// For each row, the place of the first of its items that equals the second operand, or kNoRow.
const RowIndex* find_items(KernelCall& call, const Items& items, const Type& type) {
  const Vector& lists = call.operands[0];
  auto* owners = call.arena.allocate<RowIndex>(items.count);
  for (RowIndex row = 0, start = 0; row < call.rows; start += size_at(lists, row++)) {
    put_places(owners + start, size_at(lists, row), row, 0);
  }
  const Vector sought = gather(call.operands[1], type, owners, items.count, call.arena);
  const Bool* equal = equal_rows(items.vector, sought, type, items.count, call.arena);
  equal = both(equal, both(items.vector.valid, sought.valid, items.count, call.arena), items.count,
               call.arena);
  auto* matches = call.arena.allocate<RowIndex>(items.count);
  auto* places = call.arena.filled<RowIndex>(call.rows, kNoRow);
  for (size_t i = select_true(equal, items.count, matches); i-- > 0;)
    places[owners[matches[i]]] = matches[i];
  return places;
}

void list_contains(KernelCall& call, const Type& type) {
  const RowIndex* places =
      find_items(call, list_items(call.operands[0], type, call.rows, call.arena), type.element());
  Bool* out = call.allocate_result<Bool>();
  for (size_t row = 0; row < call.rows; ++row) out[row] = places[row] != kNoRow;
}

void join_lists(KernelCall& call, bool ignore_nulls) {
  Text* out = call.allocate_result<Text>();
  for (size_t row = 0; row < call.rows; ++row) {
    const Nested& list = call.operand<Nested>(0)[row];
    const Text separator = call.operand<Text>(1)[row];
    size_t present = 0;
    size_t bytes = 0;
    const auto each_text = [&](auto use) {
      for (size_t i = list.start, end = i + size_at(call.operands[0], row); i < end; ++i) {
        if (list.vectors->is_valid(i)) use(list.vectors->as<Text>()[i]);
      }
    };
    each_text([&](Text item) { bytes += item.size + (present++ > 0 ? separator.size : 0); });
    if (!ignore_nulls && present < list.size) call.set_null(row);
    char* end = call.arena.allocate_bytes(bytes);
    out[row] = {end, bytes};
    each_text([&](Text item) {
      end = std::copy_n(item.data, item.size, end);
      if (--present > 0) end = std::copy_n(separator.data, separator.size, end);
    });
  }
}

Items map_members(KernelCall& call, const Type& map, size_t member) {
  const Items entries = list_items(call.operands[0], map, call.rows, call.arena);
  return {struct_member(entries.vector, map.element(), member, entries.count, call.arena),
          entries.count};
}

template <size_t Member>
void map_lists(KernelCall& call, const Type& map) {
  give_lists(call, map_members(call, map, Member).vector,
             [&](size_t row) { return size_at(call.operands[0], row); });
}

void map_get(KernelCall& call, const Type& map) {
  const std::vector<Field>& fields = map.element().children();
  const RowIndex* places = find_items(call, map_members(call, map, 0), fields[0].type);
  give_items(call, map_members(call, map, 1).vector, fields[1].type, places);
}

Kernel struct_field(const Expr& call) {
  const Type& type = operand_type(call);
  size_t member = 0;
  while (type.children()[member].name != call.option("name").as_string()) ++member;
  return {[type, member](KernelCall& c) {
    c.result = struct_member(c.operands[0], type, member, c.rows, c.arena);
  }};
}

using TypedRun = void (*)(KernelCall&, const Type&);

KernelFactory with_result_type(TypedRun run, Diagnostic failure = {}) {
  return [run, failure = std::move(failure)](const Expr& call) -> Kernel {
    return {[run, type = call.type()](KernelCall& c) { run(c, type); }, failure};
  };
}

KernelFactory with_operand_type(TypedRun run) {
  return [run](const Expr& call) -> Kernel {
    return {[run, type = operand_type(call)](KernelCall& c) { run(c, type); }};
  };
}

}  // namespace

void add_nested_kernels(KernelTable& table) {
  table["make_list"] = with_result_type(make_list);
  table["concat_list"] = with_result_type(concat_lists);
  table["list.len"] = fixed_kernel(list_sizes);
  table["list.get"] = with_operand_type(list_get);
  table["list.contains"] = with_operand_type(list_contains);
  table["list.join"] = [](const Expr& call) -> Kernel {
    return {[skip = call.option("ignore_nulls").as_bool()](KernelCall& c) { join_lists(c, skip); }};
  };
  table["struct"] = fixed_kernel(make_struct);
  table["struct.field"] = struct_field;
  table["make_map"] = with_result_type(make_map, {.code = "bad_map_key",
                                                  .message = "A key of a map is null or repeated",
                                                  .suggestion = "filter out such rows first"});
  table["map.keys"] = with_operand_type(map_lists<0>);
  table["map.values"] = with_operand_type(map_lists<1>);
  table["map.get"] = with_operand_type(map_get);
}

}  // namespace isoplan::native
