#include "isoplan/native/operators/grouper.h"

#include <atomic>
#include <mutex>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/dense_groups.h"
#include "isoplan/native/operators/first_appearance.h"
#include "isoplan/native/operators/shuffle.h"

namespace isoplan::native {
namespace {

// A worker's own table takes no more groups once it has this many, or half as many from rows
// that mostly differed.
constexpr size_t kLocalGroups = size_t{1} << 16;
// Merging and finishing are shared among workers from this many groups, or values that are held.
constexpr size_t kWorthSharing = size_t{1} << 15;
// Rows that were set aside are grouped when they pass both of these.
constexpr size_t kWaitingRowsPerGroup = 4;
constexpr int64_t kWaitingBytes = 256'000'000;
// Cells for every key are not worth their memory until a worker has had a row for so many.
constexpr size_t kCellsPerRow = 8;
// A full table is passed by for this many morsels after one that mostly missed it.
constexpr size_t kMorselsBetweenSearches = 32;

std::vector<Type> types_at(const std::vector<Type>& types, const std::vector<size_t>& places) {
  std::vector<Type> picked;
  picked.reserve(places.size());
  for (const size_t place : places) picked.push_back(types[place]);
  return picked;
}

// A batch's rows by whether their groups are known, or kNoRow.
struct Split {
  Split(const RowIndex* groups, size_t rows, Arena& scratch)
      : mask(are_rows(groups, rows, scratch)), rows(rows), known(count_true(mask, rows)) {}

  Selection select(bool is_known, Arena& scratch) const {
    const size_t count = is_known ? known : rows - known;
    if (count == rows) return {nullptr, rows};
    const Bool* wanted = is_known ? mask : negated(mask, rows, scratch);
    auto* selected = scratch.allocate<RowIndex>(rows);
    select_true(wanted, rows, selected);
    return {selected, count, wanted, rows};
  }

  const Bool* mask;
  size_t rows;
  size_t known;
};

const uint64_t* positions_of(const GroupedRows& batch, const Selection& selection) {
  if (batch.positions.each)
    return gather({batch.positions.each}, TypeId::UInt64, selection, batch.scratch).as<uint64_t>();
  auto* each = batch.scratch.allocate<uint64_t>(selection.count);
  for_each_row(selection.count, [=, start = batch.positions.start, rows = selection.rows](
                                    size_t i) { each[i] = start + (rows ? rows[i] : i); });
  return each;
}

class ShardedGrouper : public Grouper {
 public:
  ShardedGrouper(Grouping grouping, Context context)
      : context_(context),
        keys_(std::move(grouping.keys)),
        layout_(types_at(grouping.types, keys_)),
        aggregations_(std::move(grouping.aggregations)),
        results_(aggregations_.size()),
        locals_(context.workers.count()) {
    for (const size_t key : keys_) {
      const Type& type = grouping.types[key];
      if (KeyLayout::can_decode(type)) continue;
      aggregations_.push_back({Aggregation::Kind::First, {key}, type, type});
    }
    // Operands are numbered again, among only the columns that are operands.
    for (Aggregation& aggregation : aggregations_) {
      holds_values_ |= aggregation.kind == Aggregation::Kind::Quantile;
      for (size_t& operand : aggregation.operands) {
        const size_t place =
            std::find(operands_.begin(), operands_.end(), operand) - operands_.begin();
        if (place == operands_.size()) operands_.push_back(operand);
        operand = place;
      }
    }
    payload_types_ = types_at(grouping.types, operands_);
    payload_types_.emplace_back(TypeId::UInt64);
  }

  void add(const Morsel& morsel, const uint64_t* positions) override {
    Arena& scratch = morsel.scratch;
    const size_t rows = morsel.rows;
    const std::span keys(scratch.allocate<Vector>(keys_.size()), keys_.size());
    for (size_t k = 0; k < keys.size(); ++k) keys[k] = morsel.columns[keys_[k]];
    const std::span payload(scratch.allocate<Vector>(operands_.size()), operands_.size());
    for (size_t p = 0; p < operands_.size(); ++p) {
      payload[p] = flatten(morsel.columns[operands_[p]], payload_types_[p], rows, scratch);
    }

    auto& local = locals_[morsel.worker];
    if (!local) local = std::make_unique<Local>(layout_, aggregations_, context_.memory);
    local->rows += rows;
    if (!positions) local->positions.add(morsel.position, rows);
    GroupedRows batch{payload, nullptr, rows, {morsel.position, positions}, scratch};
    if (!local->is_full) {
      local->table.add(keys, batch);
      local->is_full = has_become_full(*local, scratch);
    } else if (dense_) {
      batch.groups = dense_->locate(keys[0], rows, scratch);
      const Split split(batch.groups, rows, scratch);
      if (split.known > 0) dense_->add(morsel.worker, known_rows(batch, split));
      if (split.known < rows) set_aside(*local, layout_.encode(keys, rows, scratch), batch, &split);
    } else {
      add_past_full_table(*local, layout_.encode(keys, rows, scratch), batch);
    }
  }

  Groups finish() override {
    std::erase(locals_, nullptr);
    if (locals_.empty()) {
      locals_.push_back(std::make_unique<Local>(layout_, aggregations_, context_.memory));
    }
    size_t work = 0;
    for (const auto& local : locals_) work += holds_values_ ? local->rows : local->table.size();
    const bool is_shared = work >= kWorthSharing && context_.workers.count() > 1;
    if (dense_ && dense_->is_unused()) dense_.reset();
    return shards_ || dense_ || (is_shared && !keys_.empty()) ? finish_by_shard()
                                                              : finish_at_once();
  }

 private:
  struct Local {
    Local(const KeyLayout& layout, std::span<const Aggregation> aggregations, MemoryBudget& memory)
        : table(layout, aggregations, memory), by_shard(memory) {}

    GroupTable table;
    std::unique_ptr<Shuffle> shuffle;
    size_t rows = 0;
    PositionRuns positions;
    bool is_full = false;
    size_t rows_for_cells = 0;  // Until then, a table that is full goes on growing.
    size_t morsels_to_pass = 0;
    Buffer<RowIndex> by_shard;  // The table's groups.
    ShardStarts shard_starts{};
  };
  struct Shard {
    std::mutex mutex;
    std::unique_ptr<GroupTable> table;
  };

  void make_shards() {
    std::call_once(shards_made_, [this] { shards_ = std::make_unique<Shard[]>(kShards); });
  }

  GroupTable& shard_table(size_t shard) {
    auto& table = shards_[shard].table;
    if (!table) {
      table = std::make_unique<GroupTable>(layout_, aggregations_, context_.memory);
      table->reserve(shard_groups_ + shard_groups_ / 8 + Shuffle::kChunkRows / kShards);
    }
    return *table;
  }

  void drain(Shuffle& shuffle, size_t shard, Arena& scratch) {
    const std::lock_guard lock(shards_[shard].mutex);
    GroupTable& table = shard_table(shard);
    shuffle.drain(shard, scratch, [&](const Keys& keys, std::span<const Vector> payload) {
      table.add(keys,
                {payload, nullptr, keys.rows, {.each = payload.back().as<uint64_t>()}, scratch});
    });
    if (shard == 0) shard_groups_ = table.size();
  }

  // The first worker to fill its table decides whether there are dense groups.
  bool has_become_full(Local& local, Arena& scratch) {
    const size_t groups = local.table.size();
    if (groups < (groups > local.rows / 4 * 3 ? kLocalGroups / 2 : kLocalGroups)) return false;
    if (!is_one_integer(layout_.types()) || holds_values_) return true;
    if (local.rows < local.rows_for_cells) return false;
    const Type& type = layout_.types()[0];
    const Vector key = local.table.first_key(scratch);
    const WordRange seen = WordRange::of(to_words(key, type, groups, scratch), key.valid, groups);
    const size_t cells = DenseGroups::cells_for(seen, local.table.states().group_bytes(), context_);
    local.rows_for_cells = cells / kCellsPerRow * 9 / 8;
    if (local.rows < cells / kCellsPerRow) return false;
    std::call_once(density_known_, [&] {
      if (cells > 0) dense_.emplace(type, seen, aggregations_, context_);
    });
    return true;
  }

  std::span<Vector> payload_of(const GroupedRows& batch, const Selection& selection) const {
    auto* payload = batch.scratch.allocate<Vector>(payload_types_.size());
    for (size_t p = 0; p < operands_.size(); ++p)
      payload[p] = gather(batch.columns[p], payload_types_[p], selection, batch.scratch);
    payload[operands_.size()] = {positions_of(batch, selection)};
    return {payload, payload_types_.size()};
  }

  GroupedRows known_rows(const GroupedRows& batch, const Split& split) const {
    if (split.known == batch.rows) return batch;
    const Selection known = split.select(true, batch.scratch);
    const std::span<const Vector> payload = payload_of(batch, known);
    return {payload,
            gather({batch.groups}, TypeId::UInt32, known, batch.scratch).as<RowIndex>(),
            known.count,
            {.each = payload.back().as<uint64_t>()},
            batch.scratch};
  }

  // Frequent keys are seen early, so with skewed keys a full table still has most rows' groups.
  void add_past_full_table(Local& local, const Keys& keys, GroupedRows batch) {
    if (local.morsels_to_pass > 0) {
      --local.morsels_to_pass;
    } else if (!batch.positions.each) {
      auto* groups = batch.scratch.allocate<RowIndex>(batch.rows);
      local.table.find(keys, groups, batch.scratch);
      batch.groups = groups;
      if (const Split split(groups, batch.rows, batch.scratch);
          split.known >= (batch.rows + 1) / 2) {
        local.table.accumulate(known_rows(batch, split));
        if (split.known < batch.rows) set_aside(local, keys, batch, &split);
        return;
      }
      local.morsels_to_pass = kMorselsBetweenSearches;
    }
    set_aside(local, keys, batch, nullptr);
  }

  // The rows whose groups are not known, or all.
  void set_aside(Local& local, Keys keys, const GroupedRows& batch, const Split* split) {
    Arena& scratch = batch.scratch;
    const Selection rows = split ? split->select(false, scratch) : Selection{nullptr, batch.rows};
    keys.rows = rows.count;
    for (const Word*& words : std::span(keys.words, layout_.width())) {
      if (words) words = gather({words}, TypeId::Int64, rows, scratch).as<Word>();
    }
    if (!local.shuffle) {
      make_shards();
      local.shuffle = std::make_unique<Shuffle>(layout_, payload_types_, context_.memory);
    }
    Shuffle& shuffle = *local.shuffle;
    if (!shuffle.add(keys, payload_of(batch, rows), scratch)) return;
    // The first shard is kept up to date, as a sample of how many groups there are.
    drain(shuffle, 0, scratch);
    const size_t allowance = std::min(kWaitingBytes, context_.memory.limit() / 8);
    if (shuffle.rows() * locals_.size() < kWaitingRowsPerGroup * kShards * shard_groups_ ||
        shuffle.bytes() * locals_.size() < allowance) {
      return;
    }
    for (size_t shard = 1; shard < kShards; ++shard) {
      context_.workers.checkpoint();
      drain(shuffle, shard, scratch);
    }
    shuffle.clear();
  }

  // The columns that GroupTable::finish writes.
  std::vector<Column> allocate(size_t groups, Arena& arena) const {
    std::vector<Column> columns;
    for (const Type& type : layout_.types()) {
      if (KeyLayout::can_decode(type))
        columns.push_back(Column::allocate(type, groups, true, arena));
    }
    for (const Aggregation& aggregation : aggregations_) {
      columns.push_back(Column::allocate(aggregation.result, groups, true, arena));
    }
    return columns;
  }

  void publish(const std::vector<Column>& columns, Frame& frame) const {
    const auto aggregates = columns.end() - static_cast<ptrdiff_t>(aggregations_.size());
    const auto others = aggregates + static_cast<ptrdiff_t>(results_);
    auto decoded_key = columns.begin();
    auto other_key = others;
    for (const Type& type : layout_.types()) {
      frame.columns.push_back(
          (KeyLayout::can_decode(type) ? decoded_key++ : other_key++)->vector());
    }
    for (auto column = aggregates; column != others; ++column)
      frame.columns.push_back(column->vector());
    for (Vector& column : frame.columns) drop_mask_without_nulls(column, frame.rows);
  }

  Groups finish_at_once() {
    Arena scratch(&context_.memory);
    GroupTable& table = locals_.front()->table;
    for (size_t l = 1; l < locals_.size(); ++l) {
      GroupTable& other = locals_[l]->table;
      other.seal();
      table.merge(other, {count_from(0, other.size(), scratch), other.size()}, scratch);
    }
    Frame frame{.rows = table.size()};
    Arena& keep = frame_arena(frame, context_.memory);
    const std::vector<Column> columns = allocate(frame.rows, keep);
    auto* firsts = keep.allocate<uint64_t>(frame.rows);
    table.finish({columns, firsts}, keep, scratch);
    publish(columns, frame);
    const bool is_in_order = std::is_sorted(firsts, firsts + frame.rows);
    return {std::move(frame), firsts, is_in_order};
  }

  size_t most_groups() const {
    size_t most = dense_ ? dense_->cells() : 0;
    for (const auto& local : locals_) {
      most += local->table.size() + (local->shuffle ? local->shuffle->rows() : 0);
    }
    for (size_t s = 0; s < kShards; ++s) most += shards_[s].table ? shards_[s].table->size() : 0;
    return most;
  }

  void seal_locals() {
    for_each_task(context_, locals_.size(), [&](size_t task, size_t, Arena& scratch) {
      Local& local = *locals_[task];
      local.table.seal();
      if (local.shuffle) local.shuffle->seal(scratch);
      const std::span<const RowIndex> groups = merge_dense_groups(local.table, task, scratch);
      auto* shards = scratch.allocate<uint8_t>(groups.size());
      local.table.find_shards(groups, shards, scratch);
      local.by_shard.resize(groups.size());
      local.shard_starts = sort_by_shard(shards, groups.size(), local.by_shard.data());
      for (RowIndex& place : std::span(local.by_shard.data(), groups.size())) place = groups[place];
    });
  }

  // Returns the table's other groups.
  std::span<const RowIndex> merge_dense_groups(const GroupTable& table, size_t worker,
                                               Arena& scratch) {
    const Vector all{count_from(0, table.size(), scratch)};
    if (!dense_) return {all.as<RowIndex>(), table.size()};
    const Vector cells{dense_->locate(table.first_key(scratch), table.size(), scratch)};
    const Split split(cells.as<RowIndex>(), table.size(), scratch);
    const auto part = [&](const Vector& numbers, bool has_cell) {
      return gather(numbers, TypeId::UInt32, split.select(has_cell, scratch), scratch)
          .as<RowIndex>();
    };
    dense_->merge(worker, table, {part(all, true), part(cells, true), split.known, scratch});
    return {part(all, false), split.rows - split.known};
  }

  void finish_shard(size_t shard, FunctionRef<GroupRows(size_t)> room, Arena& keep,
                    Arena& scratch) {
    GroupTable& table = shard_table(shard);
    for (const auto& local : locals_) {
      const RowIndex* groups = local->by_shard.data();
      table.merge(local->table,
                  {groups + local->shard_starts[shard], groups + local->shard_starts[shard + 1]},
                  scratch);
      if (local->shuffle) drain(*local->shuffle, shard, scratch);
    }
    if (table.size() > 0) table.finish(room(table.size()), keep, scratch);
    shards_[shard].table.reset();
  }

  Groups finish_by_shard() {
    make_shards();
    seal_locals();

    // Room for the most groups there can be. Pages that stay untouched cost no time, but they
    // count against the limit.
    size_t row_bytes = sizeof(uint64_t) * (layout_.width() + 1);
    for (const Aggregation& each : aggregations_) row_bytes += entry_width(each.result) + 1;
    if (most_groups() * row_bytes > static_cast<size_t>(context_.memory.limit() / 8)) {
      for_each_task(context_, kShards, [&](size_t shard, size_t, Arena& scratch) {
        for (const auto& local : locals_) {
          if (local->shuffle) drain(*local->shuffle, shard, scratch);
        }
      });
      for (const auto& local : locals_) local->shuffle.reset();
    }
    const size_t most = most_groups();
    Frame frame;
    Arena& arena = frame_arena(frame, context_.memory);
    const std::vector<Column> columns = allocate(most, arena);
    auto* firsts = arena.allocate<uint64_t>(most);
    std::vector<Arena*> keep(context_.workers.count());
    for (Arena*& each : keep) each = &frame_arena(frame, context_.memory);

    std::vector<const PositionRuns*> each_worker;
    each_worker.reserve(locals_.size());
    for (const auto& local : locals_) each_worker.push_back(&local->positions);
    PositionRuns positions;
    positions.gather(each_worker);

    std::atomic<size_t> written = 0;
    const size_t slices = dense_ ? (dense_->cells() + kBlockRows - 1) / kBlockRows : 0;
    for_each_task(context_, kShards + slices, [&](size_t task, size_t worker, Arena& scratch) {
      std::vector<Column> places = columns;
      std::span<uint64_t> own_firsts;
      const auto room = [&](size_t groups) -> GroupRows {
        const size_t start = written.fetch_add(groups);
        for (Column& place : places) place = place.from(start);
        own_firsts = {firsts + start, groups};
        return {places, own_firsts.data()};
      };
      if (task < kShards) {
        finish_shard(task, room, *keep[worker], scratch);
      } else {
        const size_t cell = (task - kShards) * kBlockRows;
        dense_->finish(cell, std::min(kBlockRows, dense_->cells() - cell), room, *keep[worker],
                       scratch);
      }
      positions.to_rows(own_firsts);
    });
    frame.rows = written;
    if (frame.rows >= kNoRow) throw too_many_keys();
    locals_.clear();
    dense_.reset();
    publish(columns, frame);
    return {std::move(frame), firsts, false};
  }

  Context context_;
  std::vector<size_t> keys_;
  KeyLayout layout_;
  // Those asked for, then the first value of each key that cannot be decoded.
  std::vector<Aggregation> aggregations_;
  size_t results_;
  std::vector<size_t> operands_;
  std::vector<Type> payload_types_;  // The operands, then the rows' positions.
  bool holds_values_ = false;
  std::vector<std::unique_ptr<Local>> locals_;
  std::once_flag density_known_;
  std::optional<DenseGroups> dense_;
  std::once_flag shards_made_;
  std::unique_ptr<Shard[]> shards_;
  std::atomic<size_t> shard_groups_ = 0;
};

}  // namespace

const RowIndex* Groups::order(Context context) {
  if (is_in_order) return nullptr;
  return ascending({firsts, frame.rows}, frame_arena(frame, context.memory), context);
}

void Grouper::add_all(std::span<const Vector> columns, std::span<const Type> types, size_t rows,
                      const uint64_t* positions, Context context) {
  for_each_block(context, rows, [&](const RowBlock& block) {
    add({slice_all(columns, types, block), block.rows, block.start, block.worker, block.scratch},
        positions ? positions + block.start : nullptr);
  });
}

std::unique_ptr<Grouper> make_plain_grouper(Grouping grouping, Context context) {
  return std::make_unique<ShardedGrouper>(std::move(grouping), context);
}

}  // namespace isoplan::native
