#include "isoplan/expr/function.h"
#include "isoplan/native/operators/grouper.h"
#include "isoplan/native/operators/key_index.h"
#include "isoplan/native/operators/moving.h"
#include "isoplan/native/operators/window_frames.h"
#include "isoplan/native/operators/window_functions.h"

namespace isoplan::native {
namespace {

// Aggregates over whole partitions are a grouping. All else sorts the rows by partition and order
// keys, computes along that order, and puts each result back in its row.
class WindowRun {
 public:
  WindowRun(const ir::Node& node, Rows& input, const Schema& needed, Context context)
      : window_(*node.as<ir::Window>()), context_(context) {
    ColumnRequest request(node.input()->schema, needed);
    kept_ = request.exprs().size();
    std::vector<size_t> partition_columns;
    partition_columns.reserve(window_.partition_by.size());
    for (const std::string& key : window_.partition_by) {
      partition_columns.push_back(request.add_column(key));
    }
    for (const ir::OrderKey& key : window_.order_by) {
      order_columns_.push_back(request.add_column(key.column));
    }
    for (const ir::Window::Column& column : window_.columns) {
      if (!needed.find(column.name)) continue;
      Result& result = results_.emplace_back(Result{column});
      for (const Expr& operand : column.call.operands())
        result.operands.push_back(request.add(operand));
    }
    frame_ = request.collect(input);
    keep_ = &frame_arena(frame_, context.memory);
    if (partition_columns.empty() || results_.empty()) return;
    partitions_.emplace(KeyColumns::of(frame_, partition_columns), context, KeyIndex::Use::Ids);
  }

  Frame run(const Schema& needed) {
    std::vector<Result*> totals;
    for (Result& result : results_) {
      if (is_total(result.column)) {
        totals.push_back(&result);
      } else if (result.column.call.is_call("rank")) {
        compute_rank(result);
      } else {
        compute_in_order(result);
      }
    }
    if (!totals.empty()) compute_totals(totals);
    if (order_.has_value() && !window_.order_by.empty()) {
      frame_.key_count = {{window_.partition_by.begin(), window_.partition_by.end()},
                          frame_.rows - order_->order().ties};
      for (const ir::OrderKey& key : window_.order_by) frame_.key_count->columns.insert(key.column);
    }
    frame_.columns.resize(kept_);
    for (const Result& result : results_) frame_.columns.push_back(result.values);
    return keep_leading(std::move(frame_), needed);
  }

 private:
  struct Result {
    const ir::Window::Column& column;
    std::vector<size_t> operands;
    Vector values;

    Aggregation aggregation() const { return Aggregation::of(column.call, "", operands); }
  };

  static bool is_aggregate(const Expr& call) {
    return call.function().kind == Function::Kind::Aggregate;
  }
  bool is_total(const ir::Window::Column& column) const {
    return is_aggregate(column.call) && column.frame.is_whole_partition() &&
           (window_.order_by.empty() || !column.call.function().ordered);
  }

  SortColumn sort_column(size_t column, SortOrder order, uint8_t tier) const {
    return {frame_.columns[column], frame_.schema[column].type, order, tier};
  }

  WindowOrder sort(const SortColumn* ranked) const {
    std::vector<SortColumn> keys;
    if (partitions_.has_value()) {
      keys.push_back({{partitions_->ids()}, TypeId::UInt32, {}, kPartitionTier});
    }
    if (ranked) keys.push_back(*ranked);
    for (size_t k = 0; k < order_columns_.size(); ++k) {
      keys.push_back(sort_column(order_columns_[k], window_.order_by[k].order, kOrderTier));
    }
    return {keys, frame_.rows, context_};
  }

  void compute_rank(Result& result) {
    const Expr& call = result.column.call;
    const SortColumn ranked = sort_column(
        result.operands[0], {.descending = call.option("descending").as_bool()}, kRankedTier);
    const Column out = Column::allocate(call.type(), frame_.rows, false, *keep_);
    write_ranks(call, sort(&ranked), out, context_);
    result.values = {out.values, ranked.values.valid};
  }

  void compute_in_order(Result& result) {
    if (!order_.has_value()) order_ = sort(nullptr);
    const Expr& call = result.column.call;
    const Column out = Column::allocate(call.type(), frame_.rows, may_be_null(result), *keep_);
    if (is_aggregate(call)) {
      write_moving(result, out);
    } else if (call.is_call("shift")) {
      write_shifted(call, frame_.columns[result.operands[0]], *order_, out, *keep_, context_);
    } else {
      write_ranks(call, *order_, out, context_);
    }
    result.values = out.vector();
    drop_mask_without_nulls(result.values, frame_.rows);
  }

  // False spares the scattering of a mask. Most aggregates have a value if the frame has one.
  bool may_be_null(const Result& result) const {
    const auto& [name, call, frame] = result.column;
    if (!call.nullable()) return false;
    if (!is_aggregate(call) || frame.unit != WindowFrame::Unit::Rows) return true;
    const bool has_own_row = (frame.start.is_null() || frame.start.as_int() <= 0) &&
                             (frame.end.is_null() || frame.end.as_int() >= 0);
    return !has_own_row || frame_.columns[result.operands[0]].valid || call.is_call("var") ||
           call.is_call("std") || call.is_call("corr");
  }

  void write_moving(const Result& result, Column out) const {
    const WindowFrame& frame = result.column.frame;
    const Aggregation aggregation = result.aggregation();
    KeyColumns operands = KeyColumns::of(frame_, result.operands);
    std::optional<KeyIndex> value_ids;
    if (aggregation.kind == Aggregation::Kind::NUnique) {
      value_ids.emplace(operands, context_, KeyIndex::Use::Ids);
      operands.vectors[0].values = value_ids->ids();
      operands.types[0] = TypeId::UInt32;
    }
    SortColumn key;
    if (!order_columns_.empty())
      key = sort_column(order_columns_[0], window_.order_by[0].order, kOrderTier);

    const std::vector<Stretch> stretches = order_->stretches(FrameCursor::piece_size(frame));
    for_each_task(context_, stretches.size(), [&](size_t task, size_t, Arena& scratch) {
      FrameCursor frames(*order_, frame, &key, stretches[task], scratch);
      std::vector<Vector> values = operands.vectors;
      for (size_t v = 0; v < values.size(); ++v) {
        values[v] = order_->read(values[v], operands.types[v], frames.reach(), scratch);
      }
      const MovingAggregate moving =
          make_moving(aggregation, values, frames.reach().size(), scratch, context_.memory);
      for_each_block(stretches[task].places, context_.workers, scratch, [&](Places places) {
        const Column results = Column::allocate(aggregation.result, places.size(), true, scratch);
        moving(frames.next(places, scratch), places.size(), results, scratch);
        order_->write(results.vector(), places, out);
      });
    });
  }

  // The results are dictionaries, with an entry for each partition.
  void compute_totals(const std::vector<Result*>& totals) {
    Grouping grouping;
    std::vector<Vector> columns = frame_.columns;
    for (const Field& field : frame_.schema) grouping.types.push_back(field.type);
    if (partitions_.has_value()) {
      grouping.keys.push_back(columns.size());
      grouping.types.emplace_back(TypeId::UInt32);
      columns.push_back({partitions_->ids()});
    }
    for (const Result* total : totals) grouping.aggregations.push_back(total->aggregation());
    const auto grouper = Grouper::make(grouping, context_);
    grouper->add_all(columns, grouping.types, frame_.rows, nullptr, context_);
    const Frame groups = grouper->finish().frame;
    frame_.owners.insert(frame_.owners.end(), groups.owners.begin(), groups.owners.end());

    const RowIndex* codes = partitions_.has_value() ? group_of_each_row(groups)
                                                    : keep_->filled<RowIndex>(frame_.rows, 0);
    for (size_t t = 0; t < totals.size(); ++t) {
      const Vector& entries = groups.columns[grouping.keys.size() + t];
      totals[t]->values = {entries.values, entries.valid, codes,
                           static_cast<RowIndex>(groups.rows)};
    }
  }

  const RowIndex* group_of_each_row(const Frame& groups) {
    const Buffer<RowIndex> buffer(context_.memory, partitions_->bound());
    RowIndex* const by_id = buffer.data();
    for_each_block(context_, groups.rows, [&](const RowBlock& block) {
      const auto* ids = groups.columns.front().as<RowIndex>();
      for (size_t group = block.start; group < block.end(); ++group) by_id[ids[group]] = group;
    });
    auto* codes = keep_->allocate<RowIndex>(frame_.rows);
    for_each_block(context_, frame_.rows, [&](const RowBlock& block) {
      const RowIndex* ids = partitions_->ids();
      for (size_t row = block.start, end = block.end(); row < end; ++row)
        codes[row] = by_id[ids[row]];
    });
    return codes;
  }

  const ir::Window& window_;
  Context context_;
  Frame frame_;  // The input's needed columns come first.
  size_t kept_;
  Arena* keep_;
  std::vector<size_t> order_columns_;
  std::vector<Result> results_;
  std::optional<KeyIndex> partitions_;
  std::optional<WindowOrder> order_;
};

}  // namespace

Frame run_window(const ir::Node& node, Rows& input, const Schema& needed, Context context) {
  return WindowRun(node, input, needed, context).run(needed);
}

}  // namespace isoplan::native
