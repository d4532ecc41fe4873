#include "isoplan/frames/shortcuts.h"

#include <algorithm>

#include "isoplan/expr/function.h"

namespace isoplan::frames {
namespace {

bool calls_only(const Expr& expr, std::initializer_list<std::string_view> names) {
  return !expr.contains([&](const Expr& part) {
    return part.is(Expr::Kind::Call) && std::ranges::count(names, part.function().name) == 0;
  });
}

const ir::Node* reader_of(const ir::Node& node, const Readers& readers) {
  const auto found = readers.find(&node);
  return found == readers.end() ? nullptr : found->second;
}

}  // namespace

bool can_wait(const ir::Node& filter, const Readers& readers) {
  // A test for nulls seldom drops many rows. After any other, only cheap work may see them.
  const bool keeps_most = calls_only(filter.as<ir::Filter>()->predicate, {"and", "is_not_null"});
  const auto may_see_all = [&](const Expr& expr) {
    return keeps_most ? !may_raise(expr)
                      : calls_only(expr, {"and", "or", "not", "is_null", "is_not_null", "eq", "ne",
                                          "lt", "le", "gt", "ge"});
  };
  for (const ir::Node* next = reader_of(filter, readers); next; next = reader_of(*next, readers)) {
    if (const auto* later = next->as<ir::Filter>()) return may_see_all(later->predicate);
    const auto* derive = next->as<ir::Derive>();
    if (derive ? !std::ranges::all_of(derive->columns, may_see_all, &NamedExpr::expr)
               : !next->as<ir::Select>())
      break;
  }
  return false;
}

bool is_certain(const Expr& condition, const Rows& rows) {
  if (!condition.is_call("is_not_null")) return false;
  const Expr& tested = condition.operands()[0];
  return tested.is(Expr::Kind::Column) && rows.complete.contains(rows.name_of(tested.name()));
}

bool number_unique_rows(const ir::Node& node, const Readers& readers, Rows& rows) {
  const ir::Window& window = *node.as<ir::Window>();
  const ir::Node* reader = reader_of(node, readers);
  Sheet& sheet = rows.sheet;
  if (sheet.pass().mode != Pass::Mode::Quick || !reader || !reader->as<ir::Observe>() ||
      window.partition_by.empty() || window.columns.size() > 1 ||
      !window.columns[0].call.is_call("row_number"))
    return false;
  const Names keys = rows.keys(window.partition_by);
  std::vector<Term> parts;
  for (const std::string& key : keys) parts.push_back(column(key));
  sheet.hold();
  if (sheet.total("n_unique", parts.size() == 1 ? parts[0] : op("struct", parts)) <
      sheet.total("len", parts[0]))
    return false;
  rows.unique = keys;
  rows.columns.push_back(sheet.add(whole(1)).name());
  return true;
}

}  // namespace isoplan::frames
