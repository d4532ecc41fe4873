#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "isoplan/columns/workers.h"
#include "isoplan/engine/engine.h"
#include "isoplan/ir/node.h"
#include "isoplan/native/frame.h"

// What the executor and the relational operators know of each other. The executor owns threads,
// morsels and expressions; an operator sees only vectors.
namespace isoplan::native {

// A few thousand rows on one worker, valid during one call.
struct Morsel {
  std::span<const Vector> columns;  // Flat, or small dictionaries.
  size_t rows;                      // At least one.
  // Row r comes at `position + r` in row order. Positions may have gaps, and depend on the morsel
  // size: only their order means anything. Each worker gets its morsels in that order.
  uint64_t position;
  size_t worker;
  Arena& scratch;  // Rewound after the call.
};

class RowExpander;

// The rows of a node's input, not yet computed. Use one of these methods, once.
class Rows {
 public:
  virtual ~Rows() = default;
  // Computes bound scalar expressions over the rows, and calls `consume` from all workers.
  virtual void stream(std::span<const Expr> columns, FunctionRef<void(const Morsel&)> consume) = 0;
  // The same as one frame, in row order, with flat columns.
  virtual Frame collect(std::span<const NamedExpr> columns) = 0;
  // The same for the rows that a sieve keeps, given their keys. Its one UInt32 column comes last.
  virtual Frame collect_sieved(std::span<const NamedExpr> columns,
                               const std::vector<std::string>& keys,
                               std::shared_ptr<RowExpander> sieve) = 0;
};

struct Context {
  Workers& workers;
  MemoryBudget& memory;  // Give it to every Arena and Block that grows with the input.
};

// The operators that need all their input before they give a row. `needed` lists, in order, the
// columns of the node's schema that its users read: the frame must have those.
Frame run_aggregate(const ir::Node& node, Rows& input, const Schema& needed, Context context);
Frame run_sort(const ir::Node& node, Rows& input, const Schema& needed, Context context);
Frame run_distinct(const ir::Node& node, Rows& input, const Schema& needed, Context context);
Frame run_window(const ir::Node& node, Rows& input, const Schema& needed, Context context);

// Aggregate calls over all rows, fed morsel by morsel: for ir::Observe's measures.
class Totals {
 public:
  static std::unique_ptr<Totals> make(std::span<const Expr> calls, Context context);
  virtual ~Totals() = default;
  // The morsel's columns are the operands of each call in turn.
  virtual void add(const Morsel& morsel) = 0;
  virtual std::vector<Value> finish() = 0;
};

// An operator that turns each row into any number of rows as morsels pass: a join's probe, or
// explode. The executor carries the input's other columns along.
class RowExpander {
 public:
  // Output row i comes from input row rows[i], which never decreases; absent `rows` means all of
  // them, once each. `added` has the operator's own columns, and may borrow from the scratch arena.
  using Emit = FunctionRef<void(const RowIndex* rows, size_t count, std::span<const Vector> added)>;

  virtual ~RowExpander() = default;
  // Called from all workers. It may emit any number of times, at most `max_rows` rows at a time,
  // which are no fewer than the morsel has.
  virtual void expand(const Morsel& keys, size_t max_rows, Emit emit) = 0;
  // After the last morsel: the added columns of rows that come from no input row.
  virtual Frame finish() { return {}; }
};

// Morsels hold the list column, and the one added column replaces it.
std::unique_ptr<RowExpander> make_explode(const ir::Node& node);

}  // namespace isoplan::native
