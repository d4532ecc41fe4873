#pragma once

#include <unordered_map>

#include "isoplan/frames/expressions.h"
#include "isoplan/ir/node.h"

// Work that the driver may leave out, given what it knows of the rows and of the nodes to come.
namespace isoplan::frames {

// For each node that one other reads, that one.
using Readers = std::unordered_map<const ir::Node*, const ir::Node*>;

// Whether a filter's rows may stay until the next filter, so that columns are copied only once.
bool can_wait(const ir::Node& filter, const Readers& readers);

// Whether the condition says only that columns have no nulls, and they are known to have none.
bool is_certain(const Expr& condition, const Rows& rows);

// A gate numbers the rows of each key to find repeats, and most often there are none. Counting the
// keys then gives the window's result far sooner, and this adds it.
bool number_unique_rows(const ir::Node& node, const Readers& readers, Rows& rows);

}  // namespace isoplan::frames
