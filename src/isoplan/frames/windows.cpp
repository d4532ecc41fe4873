// Windows, on rows that are sorted so that each partition is a run of positions.
#include <algorithm>
#include <bit>

#include "isoplan/engine/faults.h"
#include "isoplan/expr/function.h"
#include "isoplan/frames/aggregates.h"
#include "isoplan/frames/moments.h"
#include "isoplan/frames/storage.h"
#include "isoplan/ir/range_frame.h"

namespace isoplan::frames {
namespace {

constexpr int64_t kFar = int64_t{1} << 40;  // More rows than a table has.
// Statistics that need each frame's rows side by side get at most this many in all.
constexpr int64_t kMostFrameRows = 50'000'000;

// Positions from `start` up to, but without, `stop`.
struct Span {
  Term start;
  Term stop;
};

class Partitions {
 public:
  Partitions(Sheet& sheet, const Names& keys, std::vector<SortColumn> order) : sheet_(sheet) {
    const Term original = sheet.add_positions();
    if (!keys.empty()) {
      keys_ = {sheet.spread(keys, "min", original).name()};
      order.insert(order.begin(), {keys_.front()});
    }
    if (!order.empty()) original_ = original.name();
    sheet.sort(order);
    position_ = order.empty() ? original : sheet.add_positions();
    all_ = run_of({});
  }

  void restore_order() {
    if (original_) sheet_.sort({{*original_}});
  }

  // The rows of the partition that have the same values in these columns, which lead its order.
  Span run_of(Names columns) {
    columns.insert(columns.end(), keys_.begin(), keys_.end());
    const Term start = sheet_.spread(columns, "min", position_);
    return {start, sheet_.add(sheet_.spread(columns, "max", position_) + whole(1))};
  }

  Term row_number() const { return position_ - all_.start + whole(1); }

  Term rank(std::string_view method, const Names& by) {
    if (method == "ordinal") return row_number();
    const Span peers = run_of(by);
    Term least = peers.start - all_.start + whole(1);
    Term most = peers.stop - all_.start;
    if (method == "min") return least;
    if (method == "max") return most;
    if (method == "average") return as(least + most, TypeId::Float64) * real(0.5);
    if (method == "dense")
      return total(as(position_ == peers.start, TypeId::Int64), {all_.start, peers.stop});
    const Term others = greater(all_.stop - all_.start - whole(1), whole(1));
    return as(least - whole(1), TypeId::Float64) / as(others, TypeId::Float64);
  }

  Term bucket(int64_t buckets) {
    const Term rows = sheet_.add(all_.stop - all_.start);
    const Term size = sheet_.add(floor_quotient(rows, whole(buckets)));
    const Term larger = sheet_.add(floor_remainder(rows, whole(buckets)));
    const Term place = sheet_.add(position_ - all_.start);
    return choose(place < larger * (size + whole(1)), floor_quotient(place, size + whole(1)),
                  floor_quotient(place - larger, greater(size, whole(1)))) +
           whole(1);
  }

  Term shifted(const Expr& call, const Term& values) {
    const Term from =
        sheet_.add(position_ - whole(std::clamp(call.option("n").as_int(), -kFar, kFar)));
    const Term inside = sheet_.add(from >= all_.start && from < all_.stop);
    const Term found = take(values, inside, from);
    const Value& fill = call.option("fill_value");
    return fill.is_null() ? found : choose(inside, found, literal(fill, call.type()));
  }

  Span rows_frame(const WindowFrame& frame) {
    const auto edge = [&](const Value& bound, int64_t after, const Term& end) {
      if (bound.is_null()) return end;
      const Term place = position_ + whole(std::clamp(bound.as_int(), -kFar, kFar) + after);
      return sheet_.add(greater(all_.start, sheet_.add(lesser(place, all_.stop))));
    };
    const Term start = edge(frame.start, 0, all_.start);
    return {start, sheet_.add(greater(start, edge(frame.end, 1, all_.stop)))};
  }

  Span range_frame(const WindowFrame& frame, const std::vector<SortColumn>& order,
                   const Type& key) {
    Names by;
    for (const SortColumn& column : order) by.push_back(column.name);
    const Span peers = run_of(by);
    const auto edge = [&](const Value& bound, bool is_start) {
      if (bound.is_null()) return is_start ? all_.start : all_.stop;
      const Term& peer = is_start ? peers.start : peers.stop;
      if (!ir::measures_distance({frame.unit, bound, bound})) return peer;
      return sheet_.add(op("coalesce", {search(order.front(), key, bound, is_start), peer}));
    };
    const Term start = edge(frame.start, true);
    return {start, sheet_.add(greater(start, edge(frame.end, false)))};
  }

  Term reduce(const std::string& reduction, const Term& term, const Span& frame, bool is_float,
              std::optional<int64_t> width) {
    if (reduction == "len") return sheet_.add(frame.stop - frame.start);
    const Term values = sheet_.add(term);
    if (reduction == "count") return total(as(!is_null(values), TypeId::Int64), frame);
    if (reduction == "sum" && !is_float) return total(op("coalesce", {values, whole(0)}), frame);
    if (reduction.starts_with("first") || reduction.starts_with("last"))
      return end_of(reduction, values, frame);
    const auto combine = [&](const Summary& a, const Summary& b) -> Summary {
      if (reduction == "sum") return {a[0] + b[0]};
      if (reduction == "decimal_sum") return {op("decimal_add", {a[0], b[0]})};
      return {reduction == "min" ? lesser(a[0], b[0]) : greater(a[0], b[0])};
    };
    return fold({values}, frame, width, combine)[0];
  }

  Term spread_of(const Expr& call, const std::vector<Term>& operands, const Span& frame,
                 std::optional<int64_t> width) {
    const Moments moments(sheet_, operands);
    const auto merge = [&](const Summary& a, const Summary& b) { return moments.merge(a, b); };
    return moments.result(call, fold(moments.of_row(), frame, width, merge));
  }

  // An aggregate that needs each frame's rows as a group of their own.
  Term regroup(const NamedExpr& named, const std::vector<Term>& operands, const Span& frame) {
    sheet_.hold();
    if (sheet_.total("sum", frame.stop - frame.start) > kMostFrameRows)
      throw sheet_.pass().refusal("quantiles and `n_unique` over very wide window frames");
    Pass& pass = sheet_.pass();
    Names read{position_.name()};
    Names copies{pass.new_name()};
    std::vector<Term> values;
    for (const Term& operand : operands) {
      read.push_back(operand.name());
      values.push_back(column(copies.emplace_back(pass.new_name())));
    }
    Sheet source = sheet_;
    source.rename(read, copies);

    Sheet members = sheet_;
    const Names owner{pass.new_name()};
    const Names member{members.add(op("positions", {frame.start, frame.stop})).name()};
    members.rename({position_.name(), member[0]}, {owner[0], member[0]});
    members.apply("explode", {plain(member[0])});
    members.join(source, "left", member, {copies[0]}, false);
    const Term spread = spread_call(members, owner, named.expr, values, named.name);
    const std::string result = pass.new_name();
    members.group(owner, {{result, "first", spread.name()}});
    sheet_.join(members, "left", {position_.name()}, owner, false);
    return column(result);
  }

 private:
  Term take(const Term& values, const Term& wanted, const Term& positions) {
    return sheet_.add(op("take", {values, only(wanted, positions, TypeId::Int64)}));
  }

  int64_t widest(const Span& frame) {
    sheet_.hold();
    return sheet_.total("max", frame.stop - frame.start);
  }

  // Of integers without nulls.
  Term total(const Term& values, const Span& frame) {
    const Term running = sheet_.add(op("running_sum", {sheet_.add(values)}));
    const auto before = [&](const Term& place) {
      return op("coalesce", {take(running, place > whole(0), place - whole(1)), whole(0)});
    };
    const Term through = before(frame.stop);
    return sheet_.add(through - before(frame.start));
  }

  Term end_of(const std::string& reduction, const Term& values, const Span& frame) {
    const bool is_first = reduction.starts_with("first");
    Term place = is_first ? frame.start : frame.stop - whole(1);
    if (reduction.ends_with("_value")) {
      const Term marks = choose(is_null(values), whole(is_first ? kFar : -1), position_);
      const Term nearest = sheet_.add(op(is_first ? "later_min" : "running_max", {marks}));
      place = take(nearest, frame.start < frame.stop, place);
    }
    return take(values, place >= frame.start && place < frame.stop, place);
  }

  // Each frame is a few blocks whose lengths are powers of two, so a bad value spoils only the
  // frames that hold it.
  Summary fold(Summary block, const Span& frame, std::optional<int64_t> known_width,
               FunctionRef<Summary(const Summary&, const Summary&)> merge) {
    const auto take_all = [&](const Term& wanted, const Term& positions) {
      Summary taken;
      for (const Term& part : block) taken.push_back(take(part, wanted, positions));
      return taken;
    };
    // Frees the second, and gives back the first as it was.
    const auto extend = [&](Summary& a, const Summary& b) {
      Summary both = merge(a, b);
      for (size_t i = 0; i < both.size(); ++i)
        both[i] = sheet_.add(op("coalesce", {both[i], a[i], b[i]}));
      sheet_.drop(b);
      return std::exchange(a, both);
    };
    const int64_t width = known_width ? *known_width : widest(frame);
    const Term length = sheet_.add(frame.stop - frame.start);
    const auto has = [&](int64_t size) { return modulo(length, 2 * size) >= whole(size); };
    Summary result = take_all(has(1), frame.start);
    for (int64_t size = 2; size <= width; size *= 2) {
      const Term later = position_ + whole(size / 2);
      const Summary half = extend(block, take_all(later < all_.stop, later));
      if (size > 2) sheet_.drop(half);
      sheet_.drop(extend(result, take_all(has(size), frame.start + modulo(length, size))));
    }
    return result;
  }

  // The first position whose key is not before a bound, by bisection. Null for a null or NaN key.
  Term search(const SortColumn& order, const Type& type, const Value& bound, bool is_start) {
    const bool descending = order.order.descending;
    Term key = column(order.name);
    Term target;
    if (type.is_float()) {
      key = sheet_.add(only(!is_nan(key), as(key, TypeId::Float64), TypeId::Float64));
      target = key + real(descending ? -bound.as_double() : bound.as_double());
    } else {
      const Int128 steps = ir::steps_of(bound, type, is_start).value_or(0) * (descending ? -1 : 1);
      constexpr std::string_view kLimit = "RANGE frames over keys or distances past 18 digits";
      constexpr int64_t kLargest = INT64_MAX / 2;
      if (steps > kLargest || steps < -kLargest ||
          (type.is(TypeId::Decimal) && type.precision() > 18))
        throw sheet_.pass().refusal(kLimit);
      if (type.is(TypeId::Decimal)) key = as(op("digits", {key}), TypeId::Int64);
      sheet_.refuse(op("abs", {as(key, TypeId::Float64)}) >= real(0x1p62), kLimit);
      key = sheet_.add(as(key, TypeId::Int64));
      target = key + whole(static_cast<int64_t>(steps));
    }
    target = sheet_.add(target);
    const Term keyed = sheet_.add(only(!is_null(key), position_, TypeId::Int64));
    const Term last = sheet_.spread(keys_, "max", keyed);
    Term found = sheet_.add(only(!is_null(key), sheet_.spread(keys_, "min", keyed), TypeId::Int64));
    const char* is_before = descending ? (is_start ? "gt" : "ge") : (is_start ? "lt" : "le");
    for (uint64_t step = std::bit_floor<uint64_t>(widest(all_)); step > 0; step /= 2) {
      const Term probe = sheet_.add(found + whole(static_cast<int64_t>(step) - 1));
      const Term seen = take(key, probe <= last, probe);
      const Term next = sheet_.add(choose(op(is_before, {seen, target}), probe + whole(1), found));
      sheet_.drop({probe, seen, std::exchange(found, next)});
    }
    return found;
  }

  Sheet& sheet_;
  Names keys_;
  std::optional<std::string> original_;
  Term position_;
  Span all_;
};

class WindowWriter {
 public:
  WindowWriter(Rows& rows, const ir::Window& window)
      : sheet_(rows.sheet), keys_(rows.keys(window.partition_by)) {
    for (const auto& [name, order] : window.order_by) {
      order_.push_back({by_.emplace_back(rows.name_of(name)), order});
      order_type_ = rows.schema.at(name).type;
    }
  }

  Term write(const ir::Window::Column& column, const std::vector<Term>& operands) {
    const Expr& call = column.call;
    if (call.function().kind == Function::Kind::Window) return placed(call, operands);
    const bool is_ordered = call.function().ordered && !order_.empty();
    if (column.frame.is_whole_partition() && !is_ordered) {
      finish();
      return spread_call(sheet_, keys_, call, operands, column.name);
    }
    const WindowFrame& bounds = column.frame;
    const bool counts_rows = bounds.unit == WindowFrame::Unit::Rows;
    const Span frame = counts_rows ? sorted().rows_frame(bounds)
                                   : sorted().range_frame(bounds, order_, order_type_);
    if (call.is_call("quantile") || call.is_call("n_unique"))
      return sorted().regroup({column.name, call}, operands, frame);
    const std::optional<int64_t> width = counts_rows ? narrow_width(bounds) : std::nullopt;
    if (takes_two_passes(call)) return sorted().spread_of(call, operands, frame, width);
    const bool is_float = !operands.empty() && call.operands()[0].type().is_float();
    const auto reduce = [&](const std::string& reduction, const Term& values) {
      return sorted().reduce(reduction, values, frame, is_float, width);
    };
    return checked(sheet_, reduce_call(sheet_, call, operands, reduce), call, column.name);
  }

  void finish() {
    if (sorted_) sorted_->restore_order();
    sorted_.reset();
  }

 private:
  // For wider frames it pays to ask the data.
  static std::optional<int64_t> narrow_width(const WindowFrame& frame) {
    if (frame.start.is_null() || frame.end.is_null()) return std::nullopt;
    const Int128 width = Int128{frame.end.as_int()} - frame.start.as_int() + 1;
    return width <= 1024 ? std::optional(static_cast<int64_t>(std::max<Int128>(width, 0)))
                         : std::nullopt;
  }

  Partitions& sorted() { return sorted_ ? *sorted_ : sorted_.emplace(sheet_, keys_, order_); }

  Term placed(const Expr& call, const std::vector<Term>& operands) {
    const std::string& name = call.function().name;
    if (name == "rank") return rank_of(call, operands[0]);
    if (name == "shift") return sorted().shifted(call, operands[0]);
    if (name == "ntile") return sorted().bucket(call.option("n").as_int());
    if (name == "row_number") {
      if (!order_.empty()) return sorted().row_number();
      return (keys_.empty() ? sheet_.add_positions()
                            : sheet_.spread(keys_, "position", truth(true))) +
             whole(1);
    }
    if (!name.ends_with("_rank")) throw unknown_function(sheet_.pass().library.name(), name);
    return sorted().rank(name.substr(0, name.find('_')), by_);
  }

  Term rank_of(const Expr& call, const Term& values) {
    finish();
    std::vector<SortColumn> order = order_;
    order.insert(order.begin(), {values.name(), {call.option("descending").as_bool()}});
    Partitions by_value(sheet_, keys_, order);
    const Term rank = by_value.rank(call.option("method").as_string(), {values.name()});
    const Term result = sheet_.add(only(!is_null(values), rank, call.type()));
    by_value.restore_order();
    return result;
  }

  Sheet& sheet_;
  Names keys_;
  Names by_;
  std::vector<SortColumn> order_;
  Type order_type_;
  std::optional<Partitions> sorted_;
};

}  // namespace

void add_window(Rows& rows, const ir::Window& window) {
  // Before any sort, so that the first bad value is that of the first row.
  Evaluator evaluator(rows);
  std::vector<std::vector<Term>> operands;
  operands.reserve(window.columns.size());
  for (const auto& column : window.columns)
    operands.push_back(evaluator.operands(column.call, column.name));
  WindowWriter writer(rows, window);
  for (size_t i = 0; i < operands.size(); ++i)
    rows.columns.push_back(rows.sheet.add(writer.write(window.columns[i], operands[i])).name());
  writer.finish();
}

}  // namespace isoplan::frames
