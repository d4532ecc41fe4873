#pragma once

#include <memory>
#include <span>

#include "isoplan/native/operators/operator.h"
#include "isoplan/native/pipeline/expression_compiler.h"
#include "isoplan/native/pipeline/incremental_hash.h"

namespace isoplan::native {

// What an ir::Observe sees, gathered by each worker apart.
struct Tally {
  struct alignas(64) Share {
    Observation seen;
  };
  std::vector<Share> shares;
  std::unique_ptr<Totals> measures;

  Observation finish();  // The counts and hash totals start again from zero.
};

// Compiles row-wise operators, one after another, into a program over a feed. Where a method
// returns false, the operator reads a column that is kNoValue, and nothing was added.
class PipelineCompiler {
 public:
  PipelineCompiler(const Feed& feed, const Schema& schema, Context context, bool checks);

  ProgramBuilder& builder() { return builder_; }
  const Columns& columns() const { return columns_; }
  ValueId compile(const Expr& expr) { return expressions_->compile(expr, columns_); }

  void select(const ir::Node& node);
  void derive(const ir::Node& node);
  bool filter(const ir::Node& node);
  void require(const ir::Node& node);
  std::shared_ptr<Tally> observe(const ir::Node& node);
  // A join's probe or an explode, which adds or replaces the columns `added`.
  bool expand(const ir::Node& node, const std::vector<std::string>& keys, const Schema& added,
              std::shared_ptr<RowExpander> expander);
  // Appends the node's new columns as constants, or as unknown when there are no values yet.
  void append_constants(const ir::Node& node, const std::vector<Value>* values);
  // Appends the node's new columns as each row's place, from 1.
  void append_row_numbers(const ir::Node& node);
  // What `build` compiles takes the current rows aside, and leaves them as they are.
  void side_branch(FunctionRef<void()> build);
  // Feeds aggregate calls with the current rows. Null if an operand is not to be had.
  std::unique_ptr<Totals> total(std::span<const Expr> calls);
  // Hands each morsel of these values to a callback.
  void consume(std::span<const ValueId> values, std::function<void(const Morsel&)> callback);

 private:
  // Gives the place, from 0, of a morsel's first current row among all. Call it once for each
  // morsel.
  std::function<uint64_t(const Machine&)> first_place() const;
  // A mask of the rows where a condition is true.
  Register truth(ValueId condition);
  std::vector<Register> registers_here(std::span<const ValueId> values);

  Context context_;
  ProgramBuilder builder_;
  std::unique_ptr<ExpressionCompiler> expressions_;
  std::optional<IncrementalHash> hash_;
  Columns columns_;
};

}  // namespace isoplan::native
