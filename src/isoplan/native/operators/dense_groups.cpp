#include "isoplan/native/operators/dense_groups.h"

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/key_index.h"

namespace isoplan::native {
namespace {

// Past this for all workers, setting rows aside by shard is faster.
constexpr int64_t kMostBytes = 128'000'000;
constexpr uint64_t kUnused = UINT64_MAX;

// A sample falls a little short of the ends.
WordRange with_margins(WordRange seen) {
  const auto margin = static_cast<Word>(seen.span() / 256);
  return {seen.low < INT64_MIN + margin ? INT64_MIN : seen.low - margin,
          seen.high > INT64_MAX - margin ? INT64_MAX : seen.high + margin};
}

}  // namespace

size_t DenseGroups::cells_for(WordRange seen, size_t group_bytes, Context context) {
  const size_t most = std::min(kMostBytes, context.memory.limit() / 8) / context.workers.count() /
                      (group_bytes + sizeof(uint64_t));
  return seen.span() < most ? seen.span() : 0;
}

DenseGroups::DenseGroups(Type key, WordRange seen, std::span<const Aggregation> aggregations,
                         Context context)
    : key_(std::move(key)),
      range_(with_margins(seen)),
      aggregations_(aggregations),
      memory_(context.memory),
      locals_(context.workers.count()) {}

bool DenseGroups::is_unused() const {
  return std::count(locals_.begin(), locals_.end(), nullptr) == std::ssize(locals_);
}

DenseGroups::Local& DenseGroups::local_of(size_t worker) {
  auto& local = locals_[worker];
  if (!local) {
    local = std::make_unique<Local>(aggregations_, memory_);
    local->states.grow_to(cells());
    local->firsts.assign(cells(), kUnused);
  }
  return *local;
}

RowIndex* DenseGroups::locate(const Vector& key, size_t rows, Arena& scratch) const {
  auto* out = scratch.allocate<RowIndex>(rows);
  write_cells(flatten(key, key_, rows, scratch), key_, range_, rows, out, scratch);
  for_each_row(rows, [=, outside = static_cast<RowIndex>(cells())](size_t i) {
    out[i] |= -RowIndex{out[i] == outside};
  });
  return out;
}

void DenseGroups::add(size_t worker, const GroupedRows& rows) {
  Local& local = local_of(worker);
  uint64_t* const firsts = local.firsts.data();
  const Positions positions = rows.positions;
  const RowIndex* cells = rows.groups;
  for (size_t i = 0, count = rows.rows; i < count; ++i) {
    __builtin_prefetch(firsts + cells[std::min(i + 2 * kPrefetchRows, count - 1)], 1);
    firsts[cells[i]] = std::min(firsts[cells[i]], positions[i]);
  }
  local.states.add(rows);
}

void DenseGroups::merge(size_t worker, const GroupTable& table, const GroupPairs& pairs) {
  if (pairs.count == 0) return;
  Local& local = local_of(worker);
  for (size_t i = 0; i < pairs.count; ++i) {
    uint64_t& first = local.firsts[pairs.to[i]];
    first = std::min(first, table.first_of(pairs.from[i]));
  }
  local.states.merge(table.states(), pairs);
}

void DenseGroups::finish(size_t first_cell, size_t cells, FunctionRef<GroupRows(size_t)> room,
                         Arena& keep, Arena& scratch) const {
  uint64_t* firsts = scratch.filled(cells, kUnused);
  for (const auto& local : locals_) {
    if (!local) continue;
    for_each_row(cells, [=, own = &local->firsts[first_cell]](size_t i) {
      firsts[i] = std::min(firsts[i], own[i]);
    });
  }
  auto* used = scratch.allocate<RowIndex>(cells + 1);
  size_t count = 0;
  for (size_t i = 0; i < cells; ++i) {
    used[count] = static_cast<RowIndex>(first_cell + i);
    count += firsts[i] != kUnused;
  }
  if (count == 0) return;

  const GroupRows out = room(count);
  Word* words = scratch.allocate<Word>(count);
  for (size_t i = 0; i < count; ++i) {
    out.firsts[i] = firsts[used[i] - first_cell];
    out.columns[0].valid[i] = used[i] > 0;
    words[i] = used[i] > 0 ? range_.low + (used[i] - 1) : 0;
  }
  from_words(words, key_, count, out.columns[0].values);

  GroupStates states(aggregations_, memory_);
  states.grow_to(count);
  const GroupPairs pairs{used, count_from(0, count, scratch), count, scratch};
  for (const auto& local : locals_) {
    if (local) states.merge(local->states, pairs);
  }
  states.finish(out.columns, keep, scratch);
}

}  // namespace isoplan::native
