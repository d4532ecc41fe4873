#include <algorithm>
#include <cmath>

#include "isoplan/engine/faults.h"
#include "isoplan/expr/bind.h"
#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"
#include "isoplan/ir/range_frame.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/sql/translation/aggregator.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// Some engines take offsets of 32 bits, and add a row's place to them.
constexpr int64_t kFarthest = 1 << 30;

// The size of a bound as text, and its value with its sign.
struct Offset {
  Sql size;
  long double value = 0;
};

Sql bound_text(const std::optional<Offset>& offset, std::string_view open_end) {
  if (!offset) return format("UNBOUNDED {}", open_end);
  if (offset->value == 0) return "CURRENT ROW";
  return offset->size + (offset->value < 0 ? " PRECEDING" : " FOLLOWING");
}

Offset offset_of(Int128 steps) {
  return {number(steps < 0 ? -steps : steps), static_cast<long double>(steps)};
}

Sql frame_text(Scope& sql, std::string_view unit, const WindowFrame& frame,
               FunctionRef<Offset(const Value&, bool is_start)> offset) {
  const auto start =
      frame.start.is_null() ? std::nullopt : std::optional(offset(frame.start, true));
  const auto end = frame.end.is_null() ? std::nullopt : std::optional(offset(frame.end, false));
  // SQL has no words for a frame that starts on the other side of the row from where it ends,
  // and some engines refuse any that ends before it starts.
  if (start && end && start->value > end->value) return sql.apply("empty_frame", {});
  return format("{} BETWEEN {} AND {}", unit, bound_text(start, "PRECEDING"),
                bound_text(end, "FOLLOWING"));
}

class WindowWriter {
 public:
  WindowWriter(Translator& translator, const Rows& rows, const ir::Window& window,
               std::vector<Sql> partition, std::vector<OrderTerm> order)
      : translator_(translator),
        rows_(rows),
        window_(window),
        partition_(std::move(partition)),
        order_(std::move(order)),
        aggregator_(translator, rows, partition_),
        sql_(aggregator_.before()) {}

  Aggregator& aggregator() { return aggregator_; }

  Sql value(const ir::Window::Column& column, const std::vector<Sql>& operands) {
    const Expr& call = column.call;
    const std::string& name = call.function().name;
    if (call.function().kind == Function::Kind::Aggregate)
      return aggregator_.value(call, operands, reach(column.frame, call.function().ordered));
    if (name == "rank") return rank(call, operands[0]);
    if (name == "shift") return shift(call, operands[0]);
    if (!sql_.dialect().rule(name)) throw unknown_function(sql_.dialect().name, name);
    std::vector<Sql> arguments;
    if (name == "ntile")
      arguments.push_back(number(std::min(call.option("n").as_int(), kFarthest)));
    return add(name, std::move(arguments), call.function().ordered ? full_order() : order_);
  }

 private:
  const std::vector<OrderTerm>& full_order() {
    if (!full_order_) full_order_ = translator_.require_order(rows_, partition_, order_);
    return *full_order_;
  }

  Sql add(std::string_view rule, std::vector<Sql> operands, const std::vector<OrderTerm>& order) {
    return aggregator_.add_rule(rule, TypeId::Int64, std::move(operands),
                                ranked_over(sql_, partition_, order));
  }

  Reach reach(const WindowFrame& frame, bool is_ordered) {
    const bool is_range = frame.unit == WindowFrame::Unit::Range;
    if (frame.is_whole_partition() || (is_range && order_.empty()))
      return {.over = over(partition_, ""), .order = order_};
    if (is_range) return {.over = range_over(frame), .is_moving = true, .order = order_};
    const Sql rows = frame_text(sql_, "ROWS", frame, [](const Value& bound, bool) {
      return offset_of(std::clamp(bound.as_int(), -kFarthest, kFarthest));
    });
    const Sql order = full_order().empty() ? sql_.apply("no_order", {}) : order_by(full_order());
    const Sql text = over(partition_, order, rows);
    return {
        .over = text, .is_moving = true, .order = order_, .ordered_over = is_ordered ? text : ""};
  }

  // Distances are whole steps of a wide key, which nothing overflows, or else floats.
  Sql range_over(const WindowFrame& frame) {
    std::vector<OrderTerm> order = order_;
    const Type& type = translator_.node().input()->schema.at(window_.order_by.front().column).type;
    const bool is_measured = ir::measures_distance(frame);
    if (is_measured) {
      Sql& key = order.front().column;
      key = sql_.share(type.is_float() ? sql_.apply("float", {key})
                                       : unscaled(sql_, ticks_of(sql_, key, type), type));
    }
    return over(partition_, order_by(order),
                frame_text(sql_, "RANGE", frame, [&](const Value& bound, bool is_start) {
                  if (!is_measured) return Offset();
                  if (!type.is_float())
                    return offset_of(ir::steps_of(bound, type, is_start).value());
                  const double distance = bound.is_number() ? bound.as_double() : 0;
                  return Offset{sql_.literal(std::abs(distance), TypeId::Float64), distance};
                }));
  }

  Sql rank(const Expr& call, const Sql& operand) {
    const std::string& method = call.option("method").as_string();
    const Type& type = call.operands().front().type();
    std::vector<OrderTerm> order{
        {sql_.share(key_of(sql_, operand, type)), {call.option("descending").as_bool()}}};
    const auto highest = [&] {
      return aggregator_.add_rule(
          "len", type, {},
          over(partition_, order_by(order), "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"));
    };
    Scope& after = aggregator_.after();
    Sql place;
    if (method == "ordinal") {
      order.insert(order.end(), order_.begin(), order_.end());
      place = add("row_number", {}, translator_.require_order(rows_, partition_, order));
    } else if (method == "average") {
      place = after.fill("@float({0} + {1}) / 2", {add("min_rank", {}, order), highest()});
    } else {
      place = method == "max" ? highest() : add(method + "_rank", {}, order);
    }
    return after.fill("CASE WHEN {0} IS NOT NULL THEN {1} END", {operand, place});
  }

  Sql shift(const Expr& call, const Sql& operand) {
    const int64_t distance = std::clamp(call.option("n").as_int(), -kFarthest, kFarthest);
    if (distance == 0) return operand;
    const Expr fill = bound_cast(call.args().back(), call.type());
    return add(distance > 0 ? "lag" : "lead",
               {operand, number(std::abs(distance)), sql_.literal(fill.value(), call.type())},
               full_order());
  }

  Translator& translator_;
  const Rows& rows_;
  const ir::Window& window_;
  std::vector<Sql> partition_;
  std::vector<OrderTerm> order_;
  std::optional<std::vector<OrderTerm>> full_order_;
  Aggregator aggregator_;
  Scope& sql_;
};

}  // namespace

// Whether it numbers the rows of each key only so that a gate can count those after the first.
// That count is the same in any order.
bool Translator::only_counts_repeats(const ir::Window& window) const {
  if (window.columns.size() != 1 || !window.columns[0].call.is_call("row_number")) return false;
  const std::string& name = window.columns[0].name;
  const auto is_order_free = [&](const Expr& condition) {
    std::vector<std::string> read = condition.columns();
    return std::erase(read, name) == 0 || std::ranges::all_of(read, [&](const std::string& other) {
             return std::ranges::count(window.partition_by, other) > 0;
           });
  };
  for (const ir::Node* node = node_; node->schema.find(name);) {
    if (readers_.at(node) != 1 || !last_reader_.contains(node)) return false;
    node = last_reader_.at(node);
    const auto* observe = node->as<ir::Observe>();
    const auto* join = node->as<ir::Join>();
    const bool keeps_rows = node->as<ir::Select>() || node->as<ir::Derive>() ||
                            node->as<ir::Window>() || (join && join->how == ir::Join::How::Left);
    if (node->origin.step != node_->origin.step || (!observe && !keeps_rows)) return false;
    const auto* select = node->as<ir::Select>();
    if (select && std::ranges::any_of(select->columns, [&](const auto& column) {
          return column.source == name && column.name != name;
        }))
      return false;
    if (observe ? observe->hash || !std::ranges::all_of(observe->counts, is_order_free)
                : !select && std::ranges::count(ir::columns_read(*node), name) > 0) {
      return false;
    }
  }
  return true;
}

Rows Translator::window(const ir::Window& window) {
  Rows rows = take(node_->input());
  std::vector<Expr> calls;
  std::vector<std::string> names;
  for (const ir::Window::Column& column : window.columns) {
    calls.push_back(column.call);
    names.push_back(column.name);
  }
  const std::vector<std::vector<Sql>> operands = operands_of(rows, calls);
  settle(rows);
  std::vector<Sql> partition = keys(rows, window.partition_by);
  std::vector<OrderTerm> order = order_terms(rows, window.order_by);

  // Rows that are the same in every column may be numbered in any order.
  const bool is_counted = only_counts_repeats(window);
  const bool are_alike = std::set(window.partition_by.begin(), window.partition_by.end()).size() ==
                         node_->input()->schema.size();
  const bool has_plain_key =
      partition.size() == 1 && !node_->schema.at(window.partition_by.front()).type.is_nested();
  const Sql counted_key = is_counted && has_plain_key ? partition.front() : "";
  Rows seen = rows;
  if (is_counted || (are_alike && rows.order.terms.empty())) seen.order = {.is_total = true};
  WindowWriter writer(*this, seen, window, std::move(partition), std::move(order));
  std::vector<Sql> values;
  values.reserve(window.columns.size());
  for (const ir::Window::Column& column : window.columns)
    values.push_back(writer.value(column, operands[values.size()]));
  rows.block = writer.aggregator().finish({.is_costly = !is_counted});
  renumber(rows);
  for (Sql& column : writer.aggregator().conclude(rows, values, names))
    rows.columns.push_back(std::move(column));
  if (!counted_key.empty()) rows.numbered[rows.columns.back()] = counted_key;
  return rows;
}

}  // namespace isoplan::sql
