#include "isoplan/frames/sheet.h"

#include <algorithm>

#include "isoplan/columns/table_values.h"
#include "isoplan/engine/support.h"
#include "isoplan/frames/storage.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

// Lazy libraries plan a query recursively, and in more than linear time.
constexpr size_t kLongestQuery = 500;
// With fewer right rows, a join keeps its order for less than a sort would cost.
constexpr int64_t kLargeLookup = 100'000;

Term listed(const std::vector<Measure>& measures) {
  Value::List list;
  for (const auto& [name, reduction, column] : measures)
    list.emplace_back(Value::List{name, reduction, column});
  return plain(std::move(list));
}

Names distinct(Names names) {
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

std::string Pass::new_name() { return format("c{}", ++names); }

Error Pass::refusal(std::string_view feature) const {
  return isoplan::refusal(library.name(), feature);
}

void Sheet::apply(const char* operation, const std::vector<Term>& arguments,
                  const std::vector<Sheet>& others) {
  constexpr std::string_view kRowWise[] = {"derive", "select", "drop", "filter", "guard", "need"};
  if (std::ranges::count(kRowWise, operation) == 0) restore_order();
  std::vector<Handle> frames{frame_};
  for (Sheet other : others) {
    other.restore_order();
    frames.push_back(other.frame_);
    needs_every_row_ |= other.needs_every_row_;
    pending_ = std::max(pending_, other.pending_);
  }
  frame_ = pass_->library.apply(operation, frames, arguments);
  if (++pending_ > kLongestQuery) hold();
}

bool Sheet::may_lose_order() const {
  return pass_->mode != Pass::Mode::Careful && pass_->library.knows("join_unordered");
}

void Sheet::restore_order() {
  if (const auto places = std::exchange(order_, std::nullopt)) sort({{*places}});
}

void Sheet::hold() {
  needs_every_row_ = false;
  if (std::exchange(pending_, 0) == 0 || pass_->mode == Pass::Mode::Dry) return;
  frame_ = pass_->library.apply("hold", {&frame_, 1}, {});
}

Term Sheet::add(const Term& term) {
  if (term.op == "column") return term;
  const std::string name = pass_->new_name();
  apply("derive", {plain(name), term});
  return column(name);
}

Term Sheet::add_positions() {
  const std::string name = pass_->new_name();
  apply("number", {plain(name)});
  return column(name);
}

Term Sheet::spread(const Names& keys, const std::string& reduction, const Term& values) {
  const Measure measure{pass_->new_name(), reduction, add(values).name()};
  apply("spread", {plain(distinct(keys)), listed({measure})});
  return column(measure.name);
}

void Sheet::keep(const Names& names) {
  Names kept = distinct(names);
  if (places_) kept.push_back(*places_);
  if (order_) kept.push_back(*order_);
  if (kept.empty()) kept.push_back(add_positions().name());
  apply("select", {plain(kept), plain(kept)});
}

void Sheet::drop(const std::vector<Term>& columns) {
  Names names;
  for (const Term& column : columns) names.push_back(column.name());
  apply("drop", {plain(names)});
}

void Sheet::rename(const Names& names, const Names& new_names) {
  forget_rows();
  restore_order();
  apply("select", {plain(names), plain(new_names)});
}

void Sheet::filter(const Term& condition) { apply("filter", {plain(add(condition).name())}); }

void Sheet::sort(const std::vector<SortColumn>& keys) {
  Names names;
  Value::List descending;
  Value::List nulls_last;
  for (const auto& [name, order] : keys) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    names.push_back(name);
    descending.emplace_back(order.descending);
    nulls_last.emplace_back(order.nulls_last);
  }
  if (!names.empty()) apply("sort", {plain(names), plain(descending), plain(nulls_last)});
}

void Sheet::slice(int64_t start, std::optional<int64_t> stop) {
  if (needs_every_row_) hold();
  if (start < 0 || stop.value_or(0) < 0) {
    hold();
    const int64_t rows = total("len", whole(0));
    const auto place = [&](int64_t bound) {
      return bound < 0 ? std::max<int64_t>(bound + rows, 0) : bound;
    };
    start = place(start);
    stop = place(stop.value_or(rows));
  }
  // More rows than a library counts.
  constexpr int64_t kAll = UINT32_MAX - 1;
  start = std::min(start, kAll);
  apply("slice", {plain(start), plain(std::clamp(stop.value_or(kAll), start, kAll) - start)});
}

void Sheet::group(const Names& keys, const std::vector<Measure>& measures) {
  forget_rows();
  const auto counts = [](const Measure& measure) {
    return measure.reduction == "len" || measure.reduction == "count" ||
           measure.reduction == "n_unique";
  };
  if (keys.empty() && std::ranges::all_of(measures, counts)) forget_order();
  apply("group", {plain(distinct(keys)), listed(measures)});
}

void Sheet::join(Sheet right, const char* how, const Names& keys, const Names& right_keys,
                 bool nulls_equal) {
  if (needs_every_row_) hold();
  if (right.needs_every_row_) right.hold();
  apply("join", {plain(how), plain(keys), plain(right_keys), plain(nulls_equal)}, {right});
}

void Sheet::group_loosely(const Names& keys, std::vector<Measure> measures) {
  if (keys.empty() || !may_lose_order()) return group(keys, measures);
  measures.push_back({pass_->new_name(), "min", add_positions().name()});
  apply("group_unordered", {plain(distinct(keys)), listed(measures)});
  order_ = measures.back().name;
}

void Sheet::join_loosely(Sheet right, const char* how, const Names& keys, const Names& right_keys,
                         bool nulls_equal) {
  const bool may_pay = may_lose_order() && pass_->mode == Pass::Mode::Quick;
  if (may_pay) right.hold();
  if (!may_pay || right.total("len", column(right_keys.front())) < kLargeLookup)
    return join(std::move(right), how, keys, right_keys, nulls_equal);
  if (needs_every_row_) hold();
  const std::string places = order_ ? *std::exchange(order_, std::nullopt) : add_positions().name();
  apply("join_unordered", {plain(how), plain(keys), plain(right_keys), plain(nulls_equal)},
        {right});
  order_ = places;
}

TablePtr Sheet::table(const Names& names, const Schema& schema, TextLayout layout) const {
  Sheet narrow = *this;
  narrow.restore_order();
  narrow.keep(names);
  return from_storage(*pass_->library.store(narrow.frame_), names, schema, layout);
}

Value Sheet::first(const Term& values, const Type& type) const {
  Sheet head = *this;
  const std::string name = head.add(values).name();
  head.slice(0, 1);
  const Value::List cells =
      column_values(*head.table({name}, Schema({{name, type}}), TextLayout::Offsets), 0);
  return cells.empty() ? Value() : cells.front();
}

int64_t Sheet::total(const std::string& reduction, const Term& values) const {
  Sheet totals = *this;
  const Measure measure{pass_->new_name(), reduction, totals.add(values).name()};
  totals.group({}, {measure});
  const Value found = totals.first(column(measure.name), TypeId::Int64);
  return found.is_null() ? 0 : found.as_int();
}

void Sheet::reject(const Term& bad, FunctionRef<Error(const Sheet&)> describe) {
  if (pass_->mode == Pass::Mode::Dry) return;
  const Term flags = add(bad);
  if (pass_->mode == Pass::Mode::Quick) return apply("guard", {plain(flags.name())});
  hold();
  Sheet culprit = *this;
  culprit.filter(flags);
  culprit.slice(0, 1);
  culprit.hold();
  if (!culprit.first(flags, TypeId::Boolean).is_null()) throw describe(culprit);
}

void Sheet::refuse(const Term& bad, std::string_view feature) {
  reject(bad, [&](const Sheet&) { return pass_->refusal(feature); });
}

void Sheet::count_rows_from(int step) {
  if (pass_->mode != Pass::Mode::Careful) return;
  places_ = add_positions().name();
  counted_step_ = step;
}

Diagnostic Sheet::place() const {
  if (!places_) return {};
  return {.row = first(column(*places_), TypeId::Int64).as_int(),
          .position = counted_step_ > 0
                          ? format("counting the rows that step {} gives", counted_step_)
                          : ""};
}

}  // namespace isoplan::frames
