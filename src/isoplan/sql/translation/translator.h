#pragma once

#include <unordered_map>

#include "isoplan/sql/translation/expressions.h"
#include "isoplan/sql/translation/tasks.h"

// From IR to blocks and tasks. Private to this folder.
namespace isoplan::sql {

struct OrderTerm {
  Sql column;  // Already in the form of a key.
  SortOrder order;
  bool is_number = false;  // An Int64 that is never null.
};

// What row order comes down to. Its columns cost nothing unless some block sorts by them.
struct Order {
  std::vector<OrderTerm> terms;
  bool is_total = false;     // No two rows tie. Not so for rows from a database's table.
  bool is_promised = false;  // After a sort or a slice, results come in this order.
  Sql place;                 // Each row's number in its input, for errors, if it still has one.
  int counted_step = 0;      // Else the last step that moved or removed rows.
};

// An observation or a check that waits for the end of a run of row-wise steps.
struct Watch {
  const ir::Node* node;
  std::vector<Sql> columns;
  Sql alive;
  std::vector<Sql> conditions;
  std::map<size_t, Sql> repeated;  // By condition: the key, if all it does is count its repeats.
  std::vector<std::vector<Sql>> measured;  // The operands of each measure.
  bool is_hashed = false;
};
struct Check {
  Trouble trouble;
  std::vector<Site> sites;
  Order order;
};

// The rows that a node gives.
//
// While anything waits, filters remove no rows and only clear the flag `alive`. So one pass over
// the last block sees the result of every step of the run.
struct Rows {
  BlockId block = 0;
  std::vector<Sql> columns;  // As in the node's schema.
  Order order;
  Sql alive;
  std::vector<Watch> watches;
  std::vector<Check> checks;
  std::vector<Sql> unique;  // If any: columns that together tell all rows apart.
  Twins twins;
  std::map<Sql, Sql> numbered;  // For a column that numbers the rows of each key, that key.

  bool is_waiting() const { return !watches.empty() || !checks.empty(); }
};

// Which ties in an order would change a step's result.
struct Ties {
  enum class Matter { Anywhere, AtStart, AtEnd, AtBounds };
  Matter matter = Matter::Anywhere;
  std::vector<int64_t> bounds;  // As in a Slice.
  Sql among;                    // A condition for the rows that take part, if not all do.
};

class Translator {
 public:
  Translator(const Job& job, Program& program, const TranslationOptions& options)
      : job_(job), program_(program), options_(options) {}

  Translation run() &&;

  Program& program() const { return program_; }
  const ir::Node& node() const { return *node_; }
  Scope scope(const Rows& rows) const { return {program_, rows.block, node_->origin}; }

  // The values of expressions over the node's input, as columns of the rows.
  std::vector<Sql> compute(Rows& rows, const std::vector<NamedExpr>& expressions);
  // Ends the scope with a column for each value, and takes over what the writer found.
  std::vector<Sql> finish(Rows& rows, Scope& scope, ExpressionWriter& writer,
                          const std::vector<std::pair<std::string, Sql>>& values);
  ExpressionWriter writer(Scope& scope, const Rows& rows) const;
  // Columns of the node's input, in the form of keys.
  std::vector<Sql> keys(Rows& rows, const std::vector<std::string>& names, size_t input = 0);
  std::vector<OrderTerm> order_terms(Rows& rows, const std::vector<ir::OrderKey>& keys);

  // These terms and then the rows' own, for a step whose result depends on their order within each
  // partition. It is refused where that order is open.
  std::vector<OrderTerm> require_order(const Rows& rows, const std::vector<Sql>& partition,
                                       std::vector<OrderTerm> terms, const Ties& ties = {});

 private:
  Rows translate(const ir::Node& node);
  Rows take(const ir::NodePtr& node);
  Rows settled(size_t input = 0);

  // inputs.cpp
  Rows scan(const ir::Scan& scan);
  Rows custom();
  Rows read_table(Feed feed, const Sql& from, const std::vector<Sql>& names);
  void take_in(Rows& rows, Feed::Kind kind, const ir::Origin& origin);

  // queries.cpp
  void deliver(size_t output);
  BlockId add_query(BlockId input, const std::vector<Sql>& values, Sql clauses, Task task);
  Sql final_order(Rows& rows, const Schema& schema, bool breaks_ties);
  void settle(Rows& rows, std::optional<Read> delivery = std::nullopt);
  void add_count(const Rows& rows);
  BlockId add_probe(const Rows& rows, const Check& check);
  void add_read(Rows& rows, Read read);

  // row_steps.cpp
  Rows select(const ir::Select& select);
  Rows derive(const ir::Derive& derive);
  Rows filter(const ir::Filter& filter);
  Rows require(const ir::Assert& assertion);
  Rows observe(const ir::Observe& observe);
  void take_checks(Rows& rows, Scope& scope, ExpressionWriter& writer);
  void keep_where(Rows& rows, const Sql& condition);

  // ordering.cpp
  Rows sort(const ir::Sort& sort);
  Rows slice(Rows rows, const ir::Slice& bounds);
  Rows distinct(const ir::Distinct& distinct);
  void add_tie_probe(const Rows& rows, const std::vector<Sql>& partition,
                     const std::vector<OrderTerm>& terms, const Ties& ties);
  Sql numbered(Rows& rows);
  void reorder(Rows& rows, std::vector<OrderTerm> terms, bool is_total);
  void renumber(Rows& rows) const;

  // combining.cpp
  Rows join(const ir::Join& join);
  void count_join(const ir::Join& join, const Rows (&sides)[2], const std::vector<Sql> (&keys)[2]);
  void require_unique(const ir::Join& join, size_t side, Rows& rows, const std::vector<Sql>& keys);
  Rows concatenate();
  Rows explode(const ir::Explode& explode);

  // aggregates.cpp and windows.cpp
  Rows aggregate(const std::vector<std::string>& keys, const std::vector<NamedExpr>& calls,
                 bool is_by_last_row = false);
  Rows window(const ir::Window& window);
  bool only_counts_repeats(const ir::Window& window) const;
  std::vector<std::vector<Sql>> operands_of(Rows& rows, const std::vector<Expr>& calls);

  const Job& job_;
  Program& program_;
  const TranslationOptions& options_;
  Translation result_;
  const ir::Node* node_ = nullptr;
  std::unordered_map<const ir::Node*, Rows> rows_;
  std::unordered_map<const ir::Node*, int> readers_;
  std::unordered_map<const ir::Node*, const ir::Node*> last_reader_;
  std::unordered_map<const ir::Node*, BlockId> feeds_;
  std::set<Sql> complete_inputs_;  // Columns of tables in memory that hold no null.
};

// Whether two of its names, or one and a name that is taken, differ only in case.
bool has_twin_names(const Schema& schema, std::set<std::string> taken = {});

Sql order_by(const std::vector<OrderTerm>& terms);  // Empty without terms.
// " OVER (...)"
Sql over(const std::vector<Sql>& partition, const Sql& order, std::string_view frame = "");
// The same for a ranking, which some engines want an order for.
Sql ranked_over(Scope& scope, const std::vector<Sql>& partition,
                const std::vector<OrderTerm>& terms);

}  // namespace isoplan::sql
