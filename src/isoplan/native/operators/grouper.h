#pragma once

#include <memory>

#include "isoplan/native/operators/accumulator.h"
#include "isoplan/native/operators/keys.h"

namespace isoplan::native {

// What to group by and compute, among columns of these types.
struct Grouping {
  std::vector<Type> types;
  std::vector<size_t> keys;
  std::vector<Aggregation> aggregations;
};

// Groups in no set order: flat columns of the keys and then the aggregates, with no schema.
struct Groups {
  Frame frame;
  const uint64_t* firsts;  // Numbers that are in the order of the groups' first rows.
  bool is_in_order;

  // The groups by first appearance, as rows of the frame, or null if they lie that way.
  const RowIndex* order(Context context);
};

// Groups rows as they stream past on all workers.
//
// Each worker fills a table of its own while that fits the cache. After that it sets the rows of
// other groups aside by shard, and they go into one table for each shard: at the end, or sooner
// once they take much memory and far outnumber the groups. Integers in a limited range go to
// DenseGroups instead.
class Grouper {
 public:
  static std::unique_ptr<Grouper> make(Grouping grouping, Context context);
  virtual ~Grouper() = default;

  // `positions`, if present, replaces the morsel's, and may be in any order.
  virtual void add(const Morsel& morsel, const uint64_t* positions = nullptr) = 0;
  virtual Groups finish() = 0;

  // Adds all rows of some flat columns.
  void add_all(std::span<const Vector> columns, std::span<const Type> types, size_t rows,
               const uint64_t* positions, Context context);
};

// The same for groupings without n_unique.
std::unique_ptr<Grouper> make_plain_grouper(Grouping grouping, Context context);

}  // namespace isoplan::native
