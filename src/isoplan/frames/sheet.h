#pragma once

#include <optional>
#include <set>

#include "isoplan/frames/library.h"

namespace isoplan::frames {

using Names = std::vector<std::string>;

// What the sheets of one pass over a job share.
struct Pass {
  // A quick pass only notices that some row is bad, so that a lazy library's query stays whole.
  // A careful one then finds the row. A dry one has no rows, and serves `explain`.
  enum class Mode { Quick, Careful, Dry };

  Library& library;
  Mode mode;
  size_t names = 0;
  std::set<std::string> kernels;  // What went to a native kernel, and why.

  std::string new_name();
  // The error for something that the support table lists.
  Error refusal(std::string_view feature) const;
};

struct SortColumn {
  std::string name;
  SortOrder order;
};

// A reduction of each group's values: len, count, n_unique, sum, decimal_sum, min, max, first,
// last, first_value or last_value (which skip nulls), or list. Spread over rows, it may also be
// `position`, the row's place from 0 in its group, or `place`, that of its value in rising order.
struct Measure {
  std::string name;
  std::string reduction;
  std::string column;
};

// A library's frame, with working columns under generated names. Copies are independent.
class Sheet {
 public:
  Sheet(Pass& pass, Handle frame) : pass_(&pass), frame_(std::move(frame)) {}

  Pass& pass() const { return *pass_; }
  const Handle& frame() const { return frame_; }

  // A column with the term's values.
  Term add(const Term& term);
  Term add_positions();
  // A column that has its group's measure on each row.
  Term spread(const Names& keys, const std::string& reduction, const Term& values);

  void keep(const Names& names);
  void drop(const std::vector<Term>& columns);
  void rename(const Names& names, const Names& new_names);
  void filter(const Term& condition);
  void sort(const std::vector<SortColumn>& keys);  // Stable.
  void slice(int64_t start, std::optional<int64_t> stop);
  // Leaves the keys and measures, in order of first appearance. No keys give one row.
  void group(const Names& keys, const std::vector<Measure>& measures);
  // Inner, left, semi, anti and cross joins follow the left rows, then the right.
  void join(Sheet right, const char* how, const Names& keys, const Names& right_keys,
            bool nulls_equal);
  // The same two; here the right side has each key once. A library that is quicker without order
  // only notes each row's place, and sorts by it when something depends on it, if ever.
  void group_loosely(const Names& keys, std::vector<Measure> measures);
  void join_loosely(Sheet right, const char* how, const Names& keys, const Names& right_keys,
                    bool nulls_equal);
  void restore_order();
  void forget_order() { order_.reset(); }

  void apply(const char* operation, const std::vector<Term>& arguments,
             const std::vector<Sheet>& others = {});
  // Computes the rows now, so that using the sheet twice does not compute them twice.
  void hold();

  TablePtr table(const Names& names, const Schema& schema, TextLayout layout) const;
  // The first row's cell; null without rows.
  Value first(const Term& values, const Type& type) const;
  // A reduction of a whole Int64 column; 0 for null.
  int64_t total(const std::string& reduction, const Term& values) const;

  // Fails if `bad` is true anywhere. `describe` gets the first such row, as a sheet.
  void reject(const Term& bad, FunctionRef<Error(const Sheet&)> describe);
  // Keeps a later limit or join from stopping before the checks so far have seen every row.
  void need_every_row() { needs_every_row_ = true; }
  void refuse(const Term& bad, std::string_view feature);

  // In a careful pass: each row's place among those that an input or an earlier step gave.
  void count_rows_from(int step);
  void forget_rows() { places_.reset(); }
  // The first row's place, for an error.
  Diagnostic place() const;

 private:
  bool may_lose_order() const;

  Pass* pass_;
  Handle frame_;
  size_t pending_ = 0;  // Operations since it was held.
  bool needs_every_row_ = false;
  std::optional<std::string> places_;
  std::optional<std::string> order_;  // The column that the rows have yet to be sorted by.
  int counted_step_ = 0;
};

}  // namespace isoplan::frames
