#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/grouper.h"
#include "isoplan/native/operators/join.h"

namespace isoplan::native {
namespace {

using How = ir::Join::How;

// The rows where no key is null, or absent for all.
const Bool* keys_present(std::span<const Vector> keys, size_t rows, Arena& scratch) {
  const Bool* present = nullptr;
  for (const Vector& key : keys) {
    if (!key.valid) continue;
    const Vector mask{key.valid, nullptr, key.codes, key.entries};
    present =
        both(present, flatten(mask, TypeId::Boolean, rows, scratch).as<Bool>(), rows, scratch);
  }
  return present;
}

class Probe : public JoinProbe {
 public:
  Probe(std::shared_ptr<const JoinTable> table, Duties duties, Context context)
      : table_(std::move(table)),
        join_(*table_->node().as<ir::Join>()),
        right_(table_->right()),
        added_(table_->added()),
        context_(context),
        is_matched_(context.memory),
        tallies_(context.workers.count()) {
    if (duties.counts || keeps_right(join_)) is_matched_.assign(table_->bound() + 1, 0);
    if (duties.validates && join_.left_unique) count_left_keys();
  }

  void expand(const Morsel& keys, size_t max_rows, Emit emit) override {
    if (left_keys_) left_keys_->add(keys);
    const size_t rows = keys.rows;
    Arena& scratch = keys.scratch;
    auto* ids = scratch.allocate<RowIndex>(rows);
    table_->index().find(keys.columns, rows, ids, scratch);
    const Run* runs = table_->runs() ? runs_of(ids, rows, scratch) : nullptr;
    const Bool* found = are_rows(ids, rows, scratch);
    const size_t matched = count_true(found, rows);
    note_matches(ids, runs, rows, matched, tallies_[keys.worker]);
    if (runs && !is_filter(join_)) return emit_runs(runs, keys, max_rows, emit);

    const bool is_anti = join_.how == How::Anti;
    const size_t kept = is_anti ? rows - matched : keeps_left(join_) ? rows : matched;
    if (kept == rows) return emit_pairs(nullptr, ids, rows, scratch, emit);
    auto* left = scratch.allocate<RowIndex>(rows);
    select_true(is_anti ? negated(found, rows, scratch) : found, rows, left);
    for (size_t i = 0; added_.size() > 0 && i < kept; ++i) ids[i] = ids[left[i]];
    emit_pairs(left, ids, kept, scratch, emit);
  }

  Frame finish() override {
    if (left_keys_) check_left_keys();
    if (is_matched_.size() == 0) return {};
    Frame rest = right_;
    const auto unmatched = select_rows(context_, right_.rows, frame_arena(rest, context_.memory),
                                       [&](const RowBlock& block, Bool* mask) {
                                         const RowIndex* ids = table_->ids() + block.start;
                                         for (size_t i = 0; i < block.rows; ++i) {
                                           mask[i] = ids[i] == kNoRow || !is_matched_[ids[i]];
                                         }
                                       });
    right_unmatched_ = unmatched.count;
    if (!keeps_right(join_)) return {};
    reorder(rest, unmatched.rows, unmatched.count);
    return keep_leading(std::move(rest), added_);
  }

  JoinCounts counts() const override {
    JoinCounts total{
        .right_matched = static_cast<int64_t>(right_.rows - right_unmatched_),
        .right_unmatched = static_cast<int64_t>(right_unmatched_ + table_->rows_dropped())};
    for (const Tally& tally : tallies_) {
      total.left_matched += static_cast<int64_t>(tally.matched);
      total.left_unmatched += static_cast<int64_t>(tally.unmatched);
      total.pairs += static_cast<int64_t>(tally.pairs);
    }
    return total;
  }

 private:
  struct alignas(64) Tally {
    size_t matched = 0;
    size_t unmatched = 0;
    size_t pairs = 0;
  };
  struct Run {
    RowIndex start;
    RowIndex size;
  };

  // Also takes the id from a row whose run is empty.
  const Run* runs_of(RowIndex* ids, size_t rows, Arena& scratch) const {
    auto* runs = scratch.allocate<Run>(rows);
    const RowIndex* starts = table_->runs()->starts.data();
    const auto none = static_cast<RowIndex>(table_->bound());
    for (size_t i = 0; i < rows; ++i) {
      const RowIndex* start = starts + std::min(ids[i], none);
      runs[i] = {start[0], start[1] - start[0]};
    }
    for_each_row(rows, [=](size_t i) { ids[i] |= -RowIndex{runs[i].size == 0}; });
    return runs;
  }

  void note_matches(const RowIndex* ids, const Run* runs, size_t rows, size_t matched,
                    Tally& tally) {
    if (is_matched_.size() == 0) return;
    tally.matched += matched;
    tally.unmatched += rows - matched;
    // Left rows with no partner mark a spare entry. Reading first keeps shared lines unwritten.
    Bool* const marks = is_matched_.data();
    const auto spare = static_cast<RowIndex>(table_->bound());
    for (size_t i = 0; i < rows; ++i) {
      Bool& mark = marks[std::min(ids[i], spare)];
      if (!load_shared(mark)) store_shared<Bool>(mark, 1);
    }
    size_t pairs = runs ? 0 : matched;
    for (size_t i = 0; runs && i < rows; ++i) pairs += runs[i].size;
    tally.pairs += pairs;
  }

  // Most runs are short, so a fixed number of pairs is written and those too many are overwritten.
  void emit_runs(const Run* runs, const Morsel& keys, size_t max_rows, Emit emit) const {
    constexpr RowIndex kAtOnce = 8;
    Arena& scratch = keys.scratch;
    auto* left = scratch.allocate<RowIndex>(max_rows + kAtOnce);
    auto* right = scratch.allocate<RowIndex>(max_rows + kAtOnce);
    const RowIndex* by_key = table_->runs()->rows.data();
    const auto flush = [&](size_t count) {
      for (size_t i = 0; i < count; ++i) right[i] = by_key[right[i]];
      emit_pairs(left, right, count, scratch, emit);
    };
    const RowIndex no_partner = table_->runs()->starts[table_->bound()];
    const RowIndex fewest = keeps_left(join_);
    size_t count = 0;
    for (RowIndex row = 0; row < keys.rows; ++row) {
      RowIndex start = runs[row].size > 0 ? runs[row].start : no_partner;
      RowIndex size = std::max(runs[row].size, fewest);
      do {
        for (RowIndex i = 0; i < kAtOnce; ++i) left[count + i] = row;
        for (RowIndex i = 0; i < kAtOnce; ++i) right[count + i] = start + i;
        const auto taken =
            static_cast<RowIndex>(std::min<size_t>(std::min(size, kAtOnce), max_rows - count));
        start += taken;
        size -= taken;
        count += taken;
        if (count == max_rows) flush(std::exchange(count, 0));
      } while (size > 0);
    }
    flush(count);
  }

  void emit_pairs(const RowIndex* left, const RowIndex* right, size_t count, Arena& scratch,
                  Emit emit) const {
    if (count == 0) return;
    const Arena::Mark mark = scratch.mark();
    const std::span added(scratch.allocate<Vector>(added_.size()), added_.size());
    const bool has_gaps =
        keeps_left(join_) && std::find(right, right + count, kNoRow) != right + count;
    for (size_t c = 0; c < added.size(); ++c) {
      const Vector& column = right_.columns[c];
      const Type& type = added_[c].type;
      if (has_gaps) {
        added[c] = gather_or_null(column, type, right, count, scratch);
      } else if (type.is_bytes() && right_.rows * 4 <= count) {
        // As a dictionary, each text is hashed or changed once for the morsel.
        added[c] = {column.values, column.valid, right, static_cast<RowIndex>(right_.rows)};
      } else {
        added[c] = gather(column, type, right, count, scratch);
      }
    }
    emit(left, count, added);
    scratch.rewind(mark);
  }

  void count_left_keys() {
    Grouping grouping{{}, {}, {{Aggregation::Kind::Len, {}, {}, TypeId::Int64}}};
    for (const std::string& key : join_.left_keys) {
      grouping.keys.push_back(key_types_.size());
      key_types_.push_back(table_->node().input()->schema.at(key).type);
    }
    grouping.types = key_types_;
    left_keys_ = Grouper::make(std::move(grouping), context_);
  }

  void check_left_keys() {
    const Groups groups = std::exchange(left_keys_, nullptr)->finish();
    const std::vector<Vector>& columns = groups.frame.columns;
    const KeyColumns keys{{columns.begin(), columns.end() - 1}, key_types_, groups.frame.rows};
    Arena scratch(&context_.memory);
    const Bool* present =
        join_.nulls_equal ? nullptr : keys_present(keys.vectors, keys.rows, scratch);
    std::optional<size_t> earliest;
    for (size_t group = 0; group < keys.rows; ++group) {
      if (columns.back().as<int64_t>()[group] < 2 || (present && !present[group])) continue;
      if (!earliest.has_value() || groups.firsts[group] < groups.firsts[*earliest])
        earliest = group;
    }
    if (earliest.has_value()) {
      throw repeated_key(table_->node(), 0, keys, *earliest);
    }
  }

  std::shared_ptr<const JoinTable> table_;
  const ir::Join& join_;
  const Frame& right_;
  const Schema& added_;
  Context context_;
  Buffer<Bool> is_matched_;  // By id. Empty unless someone will ask.
  std::vector<Tally> tallies_;
  size_t right_unmatched_ = 0;
  std::vector<Type> key_types_;
  std::unique_ptr<Grouper> left_keys_;
};

}  // namespace

std::unique_ptr<JoinProbe> JoinProbe::make(std::shared_ptr<const JoinTable> table, Duties duties,
                                           Context context) {
  return std::make_unique<Probe>(std::move(table), duties, context);
}

}  // namespace isoplan::native
