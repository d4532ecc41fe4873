#include "isoplan/native/operators/group_table.h"

namespace isoplan::native {
namespace {

template <class Body>
void in_blocks(size_t count, Arena& scratch, Body body) {
  for (size_t start = 0; start < count; start += kBlockRows) {
    const Arena::Mark mark = scratch.mark();
    body(start, std::min(kBlockRows, count - start));
    scratch.rewind(mark);
  }
}

}  // namespace

GroupTable::GroupTable(const KeyLayout& layout, std::span<const Aggregation> aggregations,
                       MemoryBudget& memory)
    : table_(layout, memory), cache_(memory), firsts_(memory), states_(aggregations, memory) {
  if (!has_keys()) firsts_.resize(1, 0);
  states_.grow_to(size());
}

void GroupTable::reserve(size_t groups) {
  table_.reserve(groups);
  firsts_.reserve(groups);
  states_.reserve(groups);
}

Vector GroupTable::first_key(Arena& scratch) const {
  const KeyLayout& layout = table_.layout();
  const Column key = Column::allocate(layout.types()[0], size(), true, scratch);
  layout.decode(table_.keys(count_from(0, size(), scratch), size(), scratch), 0, key, scratch,
                scratch);
  return key.vector();
}

void GroupTable::add(std::span<const Vector> keys, GroupedRows rows) {
  if (has_keys()) {
    auto* groups = rows.scratch.allocate<RowIndex>(rows.rows);
    cache_.insert(table_, keys, rows.rows, groups, rows.scratch);
    rows.groups = groups;
    note_positions(rows);
  }
  accumulate(rows);
}

void GroupTable::add(const Keys& keys, GroupedRows rows) {
  auto* groups = rows.scratch.allocate<RowIndex>(rows.rows);
  table_.insert(keys, groups, rows.scratch);
  rows.groups = groups;
  note_positions(rows);
  accumulate(rows);
}

void GroupTable::note_positions(const GroupedRows& rows) {
  size_t next = size();
  if (table_.size() > next) {
    firsts_.resize(table_.size(), UINT64_MAX);
    states_.grow_to(size());
  }
  uint64_t* const firsts = firsts_.data();
  const RowIndex* groups = rows.groups;
  if (const uint64_t* each = rows.positions.each) {
    for (size_t i = 0; i < rows.rows; ++i) firsts[groups[i]] = std::min(firsts[groups[i]], each[i]);
    return;
  }
  // These rows come after all earlier ones, and new groups are numbered as they appear.
  for (size_t i = 0, end = size(); next < end; ++i) {
    firsts[next] = rows.positions.start + i;
    next += groups[i] == next;
  }
}

void GroupTable::find_shards(std::span<const RowIndex> groups, uint8_t* shards,
                             Arena& scratch) const {
  in_blocks(groups.size(), scratch, [&](size_t start, size_t count) {
    const Keys keys = table_.keys(&groups[start], count, scratch);
    const uint64_t* hashes = table_.layout().hash(keys, scratch);
    for (size_t i = 0; i < count; ++i) shards[start + i] = shard_of(hashes[i]);
  });
}

void GroupTable::merge(const GroupTable& other, std::span<const RowIndex> groups, Arena& scratch) {
  in_blocks(groups.size(), scratch, [&](size_t start, size_t count) {
    const RowIndex* from = groups.data() + start;
    RowIndex* to = scratch.filled<RowIndex>(count, 0);
    if (has_keys()) {
      table_.insert(other.table_.keys(from, count, scratch), to, scratch);
      auto* firsts = scratch.allocate<uint64_t>(count);
      for (size_t i = 0; i < count; ++i) firsts[i] = other.firsts_[from[i]];
      note_positions({{}, to, count, {.each = firsts}, scratch});
    }
    states_.merge(other.states_, {from, to, count, scratch});
  });
}

void GroupTable::finish(GroupRows out, Arena& keep, Arena& scratch) {
  std::copy_n(firsts_.data(), size(), out.firsts);
  const KeyLayout& layout = table_.layout();
  in_blocks(has_keys() ? size() : 0, scratch, [&](size_t start, size_t count) {
    const Keys keys = table_.keys(count_from(start, count, scratch), count, scratch);
    auto column = out.columns.begin();
    for (size_t key = 0; key < layout.types().size(); ++key) {
      if (!KeyLayout::can_decode(layout.types()[key])) continue;
      layout.decode(keys, key, (column++)->from(start), keep, scratch);
    }
  });
  states_.finish(out.columns, keep, scratch);
}

}  // namespace isoplan::native
