#include <atomic>
#include <numeric>

#include "isoplan/columns/vector_ops.h"
#include "isoplan/engine/faults.h"
#include "isoplan/native/operators/join.h"
#include "isoplan/native/operators/key_index.h"
#include "isoplan/types/format.h"

namespace isoplan::native {
namespace {

NullKeys null_keys(const ir::Join& join) {
  return join.nulls_equal ? NullKeys::Equal : NullKeys::Apart;
}

// Keeps the rows whose keys are in an index, and adds their ids.
class Sieve : public RowExpander {
 public:
  explicit Sieve(const JoinIndex& index) : index_(index) {}

  void expand(const Morsel& keys, size_t, Emit emit) override {
    auto* ids = keys.scratch.allocate<RowIndex>(keys.rows);
    index_.find(keys.columns, keys.rows, ids, keys.scratch);
    auto* rows = keys.scratch.allocate<RowIndex>(keys.rows);
    const size_t kept = select_true(are_rows(ids, keys.rows, keys.scratch), keys.rows, rows);
    dropped_.fetch_add(keys.rows - kept, std::memory_order_relaxed);
    const Vector added[] = {gather({ids}, TypeId::UInt32, rows, kept, keys.scratch)};
    emit(kept == keys.rows ? nullptr : rows, kept, added);
  }

  size_t dropped() const { return dropped_; }

 private:
  const JoinIndex& index_;
  alignas(64) std::atomic<size_t> dropped_ = 0;
};

}  // namespace

Error repeated_key(const ir::Node& node, size_t side, const KeyColumns& keys, size_t row) {
  std::vector<std::string> values;
  for (size_t k = 0; k < keys.types.size(); ++k) {
    const Value value = value_at(keys.vectors[k], keys.types[k], row);
    values.push_back(value.is_null() ? "null" : value.to_text());
  }
  Diagnostic fault = repeated_join_key(node, side);
  fault.value = join(values, ", ");
  return data_error(std::move(fault));
}

bool JoinTable::can_index_left(const ir::Join& join) {
  return !join.left_keys.empty() && !keeps_right(join) && !join.right_unique;
}

JoinTable::JoinTable(const ir::Node& node, Rows& right, Schema added,
                     std::optional<Frame> left_keys, bool count, Context context)
    : node_(node),
      join_(*node.as<ir::Join>()),
      added_(std::move(added)),
      left_keys_(std::move(left_keys)) {
  ColumnRequest request(node.inputs[1]->schema, added_);
  if (left_keys_.has_value()) {
    index_left(right, request, context);
  } else {
    index_right(right, request, count, context);
  }
}

void JoinTable::index_left(Rows& right, const ColumnRequest& request, Context context) {
  std::vector<size_t> places(join_.left_keys.size());
  std::iota(places.begin(), places.end(), 0);
  index_.emplace(KeyColumns::of(*left_keys_, places), null_keys(join_), JoinIndex::Use::Ids,
                 context);
  const auto sieve = std::make_shared<Sieve>(*index_);
  right_ = right.collect_sieved(request.columns(), join_.right_keys, sieve);
  rows_dropped_ = sieve->dropped();
  ids_ = right_.columns.back().as<RowIndex>();
  runs_.emplace(ids_, right_.rows, bound(), context);
}

void JoinTable::index_right(Rows& right, ColumnRequest& request, bool count, Context context) {
  std::vector<size_t> places;
  places.reserve(join_.right_keys.size());
  for (const std::string& key : join_.right_keys) places.push_back(request.add_column(key));
  right_ = request.collect(right);
  const KeyColumns keys = KeyColumns::of(right_, places);
  const bool needs_rows = count || !is_filter(join_);
  index_.emplace(keys, null_keys(join_),
                 needs_rows || join_.right_unique ? JoinIndex::Use::Ids : JoinIndex::Use::Presence,
                 context);
  ids_ = index_->ids();
  if (!index_->has_repeats()) return;
  if (join_.right_unique) {
    const RowsById firsts = first_rows(ids_, keys.rows, bound(), context);
    size_t row = 0;
    while (ids_[row] == kNoRow || firsts.rows[ids_[row]] == row) ++row;
    throw repeated_key(node_, 1, keys, row);
  }
  if (needs_rows) runs_.emplace(ids_, right_.rows, bound(), context);
}

}  // namespace isoplan::native
