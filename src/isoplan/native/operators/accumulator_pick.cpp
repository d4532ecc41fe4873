#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/accumulator.h"
#include "isoplan/native/operators/row_buffer.h"

namespace isoplan::native {
namespace {

using Kind = Aggregation::Kind;

// Keeps one row's value for each group: the first, the last, or the extreme of text and wide
// decimals. A batch first settles which of its rows win, and only those are copied.
class Pick : public Accumulator {
 public:
  Pick(const Aggregation& aggregation, MemoryBudget& memory)
      : aggregation_(aggregation),
        type_(aggregation.input),
        width_(entry_width(type_)),
        memory_(memory),
        values_(memory),
        valid_(memory),
        ranks_(memory),
        winners_(memory),
        copies_(&memory) {}

  void grow_to(size_t groups) override {
    const size_t before = valid_.size();
    values_.resize(groups * width_, 0);
    if (type_.is_bytes()) std::fill_n(kept().as<Text>() + before, groups - before, kEmptyText);
    valid_.resize(groups, 0);
    winners_.resize(groups, kNoRow);
    if (is_by_position()) ranks_.resize(groups, UINT64_MAX);
  }

  void add(const GroupedRows& batch) override {
    const Vector& values = batch.columns[aggregation_.operands[0]];
    if (!is_by_position()) return offer_extremes(values, batch);
    const Bool* valid = aggregation_.ignore_nulls ? values.valid : nullptr;
    const bool last = aggregation_.kind == Kind::Last;
    // The top bit keeps the rank of a last row at position 0 apart from that of no row.
    const uint64_t flip = last ? INT64_MAX : 0;
    if (!batch.groups && !batch.positions.each) return offer_end(values, valid, batch, flip);
    offer(values, batch, last, [&](size_t row, RowIndex group) {
      return (!valid || valid[row]) && lower_rank(group, batch.positions[row] ^ flip);
    });
  }

  void merge(const Accumulator& source, const GroupPairs& pairs) override {
    const auto& other = static_cast<const Pick&>(source);
    const Vector values =
        gather(other.kept().vector(), type_, pairs.from, pairs.count, pairs.scratch);
    const GroupedRows batch{{}, pairs.to, pairs.count, {}, pairs.scratch};
    if (!is_by_position()) return offer_extremes(values, batch);
    offer(values, batch, false, [&](size_t row, RowIndex group) {
      return lower_rank(group, other.ranks_[pairs.from[row]]);
    });
  }

  void finish(Column out, Arena& keep, Arena& scratch) override {
    out.copy(owned(kept().vector(), type_, valid_.size(), keep, scratch), valid_.size());
  }

 private:
  Column kept() const { return {values_.data(), valid_.data(), width_}; }
  bool is_by_position() const {
    return aggregation_.kind == Kind::First || aggregation_.kind == Kind::Last;
  }

  bool lower_rank(RowIndex group, uint64_t rank) {
    if (rank >= ranks_[group]) return false;
    ranks_[group] = rank;
    return true;
  }

  // With one group and rows in order, only the valid row nearest one end can win.
  void offer_end(const Vector& values, const Bool* valid, const GroupedRows& batch, uint64_t flip) {
    for (size_t i = 0; i < batch.rows; ++i) {
      const size_t row = flip != 0 ? batch.rows - 1 - i : i;
      if (valid && !valid[row]) continue;
      if (!lower_rank(0, batch.positions[row] ^ flip)) return;
      const RowIndex only_group = 0;
      winners_[only_group] = static_cast<RowIndex>(row);
      return keep_winners(values, &only_group, 1, batch.scratch);
    }
  }

  void offer_extremes(const Vector& values, const GroupedRows& batch) {
    const auto offer_by = [&]<class T>(Tag<T>, auto key) {
      const bool wants_most = aggregation_.kind == Kind::Max;
      offer(values, batch, false, [&](size_t row, RowIndex group) {
        if (!values.is_valid(row)) return false;
        const RowIndex winner = winners_[group];
        if (winner == kNoRow && !valid_[group]) return true;
        const auto best = key(winner == kNoRow ? kept().as<T>()[group] : values.as<T>()[winner]);
        return wants_most ? best < key(values.as<T>()[row]) : key(values.as<T>()[row]) < best;
      });
    };
    if (type_.is_bytes()) return offer_by(Tag<Text>{}, [](Text text) { return text.view(); });
    offer_by(Tag<Int128>{}, [](Int128 number) { return number; });
  }

  template <class Wins>
  void offer(const Vector& values, const GroupedRows& batch, bool backwards, Wins wins) {
    auto* changed = batch.scratch.allocate<RowIndex>(batch.rows);
    size_t changes = 0;
    for (size_t i = 0; i < batch.rows; ++i) {
      const size_t row = backwards ? batch.rows - 1 - i : i;
      const RowIndex group = batch.group(row);
      if (!wins(row, group)) continue;
      if (winners_[group] == kNoRow) changed[changes++] = group;
      winners_[group] = static_cast<RowIndex>(row);
    }
    if (changes > 0) keep_winners(values, changed, changes, batch.scratch);
  }

  void keep_winners(const Vector& values, const RowIndex* groups, size_t count, Arena& scratch) {
    auto* rows = scratch.allocate<RowIndex>(count);
    for (size_t i = 0; i < count; ++i) rows[i] = std::exchange(winners_[groups[i]], kNoRow);
    const Vector winners = gather(values, type_, rows, count, scratch);
    kept().scatter(owned(winners, type_, count, copies_, scratch), groups, count);
    // Copies that were replaced are dropped now and then, so that memory follows the groups.
    copies_made_ += count;
    if (!borrows(type_) || copies_made_ < 4 * valid_.size() + kSpareCopies) return;
    Arena fresh(&memory_);
    kept().copy(deep_copy(kept().vector(), type_, valid_.size(), fresh), valid_.size());
    copies_ = std::move(fresh);
    copies_made_ = 0;
  }

  static constexpr size_t kSpareCopies = 1024;

  const Aggregation& aggregation_;
  const Type& type_;
  size_t width_;
  MemoryBudget& memory_;
  Buffer<char> values_;
  Buffer<Bool> valid_;
  Buffer<uint64_t> ranks_;    // For first and last: the least rank wins.
  Buffer<RowIndex> winners_;  // Rows of the batch at hand.
  Arena copies_;
  size_t copies_made_ = 0;
};

}  // namespace

std::unique_ptr<Accumulator> make_pick(const Aggregation& aggregation, MemoryBudget& memory) {
  return std::make_unique<Pick>(aggregation, memory);
}

}  // namespace isoplan::native
