#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "isoplan/ir/node.h"
#include "isoplan/sql/dialect.h"

namespace isoplan::sql {

using BlockId = size_t;

struct Item {
  Sql column;
  Sql value;
};

// One SELECT. It gives the items that some later block needs, and passes on any other column that
// is needed: from the input that computes it, or else from the first.
struct Block {
  enum class Kind {
    Select,
    Union,  // Of its inputs, each of which computes the same columns.
    Table,  // Selects from `clauses`, which name a table of the database.
    Query,  // The end of a statement: it gives all its items, and passes nothing on.
  };

  Kind kind = Kind::Select;
  std::vector<BlockId> inputs;
  std::vector<Item> items;
  Sql clauses;             // What follows "FROM" and the first input.
  bool is_plain = true;    // Its rows have the columns of its first input, so `*` may pass them on.
  bool is_costly = false;  // Stored, rather than computed again, if several statements read it.
  // Its items only take a table's values in. Nothing keeps the database from writing them out
  // again, and so from moving a filter on to an index.
  bool is_load = false;
  Sql pinned;        // A column that stays even if nothing needs it.
  Sql filler = "1";  // What it selects when nothing is needed.
  ir::Origin origin;
};

struct Statement {
  std::string text;
  std::vector<std::string> values;  // For its placeholders. All are text.
};

// What to do at a block: fill a Table, store the rows of a Select, or run a Query.
struct Stage {
  Statement statement;
  std::set<int> steps;      // Those whose blocks it computes.
  std::set<BlockId> reads;  // The Tables and stored blocks.
};

// The blocks of one job, and their text.
class Program {
 public:
  enum class Use { Engine, Script };  // A script has no placeholders and no temporary tables.

  Program(const Dialect& dialect, Use use, std::string table_prefix = "");

  const Dialect& dialect() const { return dialect_; }
  bool is_script() const { return use_ == Use::Script; }

  Sql column(std::string_view like);  // A new one.
  Sql text(std::string value);        // A value, which is bound or quoted.
  Sql name(std::string_view name);    // A caller's name, quoted.
  Sql verbatim(std::string text);     // SQL that is never split, wrapped or computed beforehand.
  static Sql reference(BlockId block);
  static std::vector<size_t> columns_in(std::string_view sql);

  // Whether writing out the columns that it reads would repeat some expression.
  bool would_repeat(std::string_view sql) const;

  BlockId add(Block block);
  const Block& block(BlockId id) const { return blocks_[id]; }
  size_t size() const { return blocks_.size(); }
  // What a temporary table for the block is called. It needs no quotes.
  std::string table_name(BlockId id) const;

  // A stage for each Query, and for each Table and stored block that they read, in order.
  std::map<BlockId, Stage> stages() const;

 private:
  class Printer;

  std::vector<bool> choose_stored() const;
  void limit_inlining(Block& block, std::string_view barrier);

  const Dialect& dialect_;
  Use use_;
  std::string table_prefix_;
  std::vector<Block> blocks_;
  std::vector<std::string> columns_;
  std::set<size_t> repeating_columns_;
  std::unordered_map<std::string, int> uses_of_name_;
  std::unordered_map<size_t, size_t> inlined_sizes_;  // By column.
  std::vector<std::string> strings_;
  std::unordered_map<std::string, size_t> string_ids_;
};

// Whether the text is one column, value, name, number or word.
bool is_atom(std::string_view sql);

}  // namespace isoplan::sql
