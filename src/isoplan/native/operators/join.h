#pragma once

#include <optional>

#include "isoplan/native/operators/join_index.h"
#include "isoplan/native/operators/row_runs.h"

namespace isoplan::native {

inline bool is_filter(const ir::Join& join) {
  return join.how == ir::Join::How::Semi || join.how == ir::Join::How::Anti;
}
inline bool keeps_left(const ir::Join& join) {
  return join.how == ir::Join::How::Left || join.how == ir::Join::How::Full;
}
inline bool keeps_right(const ir::Join& join) {
  return join.how == ir::Join::How::Right || join.how == ir::Join::How::Full;
}

// The right rows of a join, by key.
//
// Left rows always stream past it, which keeps their order. But where they are the fewer, it is
// their keys that are indexed, and only the right rows that have one of those are held.
class JoinTable {
 public:
  // Whether the right rows that match nothing can be dropped as they come.
  static bool can_index_left(const ir::Join& join);

  // `added` are the right columns that are wanted. `left_keys`, if present, has those of all left
  // rows. With `count`, probes can tell their JoinCounts.
  JoinTable(const ir::Node& node, Rows& right, Schema added, std::optional<Frame> left_keys,
            bool count, Context context);

  const ir::Node& node() const { return node_; }
  const Schema& added() const { return added_; }
  const Frame& right() const { return right_; }  // The added columns come first.
  size_t fewest_pairs() const { return left_keys_ && !is_filter(join_) ? right_.rows : 0; }
  size_t rows_dropped() const { return rows_dropped_; }

  const JoinIndex& index() const { return *index_; }
  size_t bound() const { return left_keys_ ? left_keys_->rows : right_.rows; }  // Of its ids.
  const RowIndex* ids() const { return ids_; }  // Of the right rows.
  // Each id's right rows. Absent where an id is the one right row, or none is wanted.
  const RowRuns* runs() const { return runs_ ? &*runs_ : nullptr; }

 private:
  void index_left(Rows& right, const ColumnRequest& request, Context context);
  void index_right(Rows& right, ColumnRequest& request, bool count, Context context);

  const ir::Node& node_;
  const ir::Join& join_;
  Schema added_;
  std::optional<Frame> left_keys_;
  Frame right_;
  size_t rows_dropped_ = 0;
  std::optional<JoinIndex> index_;
  const RowIndex* ids_ = nullptr;
  std::optional<RowRuns> runs_;
};

// One pass of the left rows. Morsels hold the left keys.
class JoinProbe : public RowExpander {
 public:
  struct Duties {
    bool counts = false;
    bool validates = false;
  };
  static std::unique_ptr<JoinProbe> make(std::shared_ptr<const JoinTable> table, Duties duties,
                                         Context context);
  virtual JoinCounts counts() const = 0;  // After `finish`.
};

// For a key that `validate` forbids a side to repeat.
Error repeated_key(const ir::Node& node, size_t side, const KeyColumns& keys, size_t row);

}  // namespace isoplan::native
