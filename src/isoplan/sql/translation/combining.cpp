// The operators that put rows together: joins, unions and explode.
#include <algorithm>

#include "isoplan/engine/faults.h"
#include "isoplan/sql/translation/translator.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

using How = ir::Join::How;

Sql can_match(Scope& sql, const ir::Join& join, const std::vector<Sql>& keys) {
  std::vector<Sql> present;
  for (const Sql& key : keys) {
    if (!join.nulls_equal) present.push_back(sql.apply("is_not_null", {key}));
  }
  return present.empty() ? "TRUE" : joined(present, "AND");
}

Sql join_clause(How how, const Sql& right, const Sql& condition) {
  switch (how) {
    case How::Inner:
      return format("JOIN {} ON {}", right, condition);
    case How::Left:
    case How::Right:
    case How::Full:
      return format("{} JOIN {} ON {}",
                    how == How::Left    ? "LEFT"
                    : how == How::Right ? "RIGHT"
                                        : "FULL",
                    right, condition);
    case How::Semi:
    case How::Anti:
      return format("WHERE {}EXISTS (SELECT 1 FROM {} WHERE {})", how == How::Anti ? "NOT " : "",
                    right, condition);
    case How::Cross:
      break;
  }
  return "CROSS JOIN " + right;
}

// Gives the columns new names in a block of their own, since both sides may come from one table.
void rename_apart(Program& program, const ir::Node& node, Rows& rows, std::vector<Sql>& keys) {
  Block block{.inputs = {rows.block}, .is_plain = false, .origin = node.origin};
  std::unordered_map<Sql, Sql> renamed;
  const auto rename = [&](Sql& column, std::string_view like) {
    const auto [entry, is_new] = renamed.try_emplace(column);
    if (is_new) block.items.push_back({entry->second = program.column(like), column});
    column = entry->second;
  };
  for (size_t i = 0; i < rows.columns.size(); ++i)
    rename(rows.columns[i], node.inputs[1]->schema[i].name);
  for (Sql& key : keys) rename(key, "key");
  for (OrderTerm& term : rows.order.terms) rename(term.column, "row_number");
  rows.block = program.add(std::move(block));
}

void append_nullable(std::vector<OrderTerm>& terms, const std::vector<OrderTerm>& more) {
  for (const OrderTerm& term : more) terms.push_back({term.column, term.order});
}

}  // namespace

Rows Translator::join(const ir::Join& join) {
  Rows sides[2] = {settled(0), settled(1)};
  Rows& left = sides[0];
  Rows& right = sides[1];
  std::vector<Sql> join_keys[2] = {keys(left, join.left_keys, 0), keys(right, join.right_keys, 1)};
  if (join.right_unique) require_unique(join, 1, right, join_keys[1]);
  if (join.left_unique) require_unique(join, 0, left, join_keys[0]);
  if (job_.count_joins) count_join(join, sides, join_keys);
  const bool is_right_unique =
      join.right_unique ||
      (!right.unique.empty() && std::ranges::all_of(right.unique, [&](const Sql& column) {
        return std::ranges::any_of(join.right_keys, [&](const std::string& name) {
          return right.columns[node_->inputs[1]->schema.index(name)] == column;
        });
      }));
  rename_apart(program_, *node_, right, join_keys[1]);

  Scope sql = scope(left);
  std::vector<Sql> equalities;
  for (size_t i = 0; i < join.left_keys.size(); ++i) {
    const std::vector<Sql> pair{join_keys[0][i], join_keys[1][i]};
    const Type& type = node_->input()->schema.at(join.left_keys[i]).type;
    equalities.push_back(join.nulls_equal ? sql.apply_for("same_key", type, pair)
                                          : joined(pair, "="));
  }
  std::vector<OrderTerm> terms;
  const bool keeps_right = join.how == How::Right || join.how == How::Full;
  const bool is_filter = join.how == How::Semi || join.how == How::Anti;
  // This is null in the right rows that match nothing, and so puts them last.
  if (keeps_right && (left.order.is_total || !left.order.terms.empty()))
    terms.push_back({sql.compute("1", "is_left")});
  append_nullable(terms, left.order.terms);
  const bool is_one_to_one = is_filter || (is_right_unique && !keeps_right);
  if (!is_one_to_one) left.unique.clear();
  left.numbered.clear();
  left.twins = {};
  if (left.order.is_total && !is_one_to_one) append_nullable(terms, right.order.terms);

  left.block = sql.finish(
      Block{.inputs = {right.block},
            .clauses = join_clause(join.how, Program::reference(right.block),
                                   equalities.empty() ? "TRUE" : joined(equalities, "AND")),
            .is_plain = false,
            .is_costly = true});
  if (!is_filter)
    left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  if (!is_one_to_one) reorder(left, std::move(terms), left.order.is_total && right.order.is_total);
  if (keeps_right || left.order.place.empty()) renumber(left);
  return std::move(left);
}

void Translator::require_unique(const ir::Join& join, size_t side, Rows& rows,
                                const std::vector<Sql>& keys) {
  const std::vector<std::string>& names = side == 0 ? join.left_keys : join.right_keys;
  if (names.empty()) return;
  Fault fault{.diagnostic = at_step(repeated_join_key(*node_, side), node_->origin),
              .names_nulls = true};
  Scope sql = scope(rows);
  const Sql matchable = can_match(sql, join, keys);
  if (program_.is_script()) {
    const Sql repeats =
        joined({matchable, sql.compute("count(*)" + over(keys, ""), "copies") + " > 1"}, "AND");
    rows.block = sql.finish(Block{.clauses = "WHERE " + raise_where(sql, repeats, fault.diagnostic,
                                                                    "TRUE", TypeId::Boolean)});
    return;
  }
  std::vector<Sql> values{sql.apply("int", {"0"}), sql.null(TypeId::Int64)};
  values.insert(values.end(), keys.begin(), keys.end());
  for (const std::string& name : names)
    fault.shown.push_back(node_->inputs[side]->schema.at(name).type);
  const BlockId repeated =
      sql.finish(Block{.clauses = format("WHERE {} GROUP BY {} HAVING count(*) > 1", matchable,
                                         isoplan::join(keys, ", ")),
                       .is_plain = false});
  add_query(repeated, values, "LIMIT 1", Probe{{std::move(fault)}});
}

// From the number of rows that each key has on each side, so that no pair is ever made.
void Translator::count_join(const ir::Join& join, const Rows (&sides)[2],
                            const std::vector<Sql> (&keys)[2]) {
  std::vector<Sql> key(keys[0].size());
  for (Sql& column : key) column = program_.column("key");
  const Sql side = program_.column("side");
  Block both{.kind = Block::Kind::Union, .is_plain = false, .origin = node_->origin};
  for (const size_t i : {0, 1}) {
    Block tagged{.items = {{side, number(i)}}, .is_plain = false};
    for (size_t k = 0; k < key.size(); ++k) tagged.items.push_back({key[k], keys[i][k]});
    both.inputs.push_back(scope(sides[i]).finish(std::move(tagged)));
  }
  Scope sql(program_, program_.add(std::move(both)), node_->origin);
  const Sql left = program_.column("left_rows");
  const Sql right = program_.column("right_rows");
  const BlockId by_key =
      sql.finish(Block{.items = {{left, format("count(*) - count(NULLIF({}, 0))", side)},
                                 {right, format("count(NULLIF({}, 0))", side)}},
                       .clauses = key.empty() ? "" : "GROUP BY " + isoplan::join(key, ", "),
                       .is_plain = false});
  const Sql matches = joined({can_match(sql, join, key), left + " > 0", right + " > 0"}, "AND");
  const auto total = [&](const Sql& rows, bool is_matched) {
    return sql.fill(is_matched ? "@int(coalesce(sum(CASE WHEN {0} THEN {1} ELSE 0 END), 0))"
                               : "@int(coalesce(sum(CASE WHEN {0} THEN 0 ELSE {1} END), 0))",
                    {matches, rows}, {.over = ""});
  };
  add_query(by_key,
            {total(left, true), total(left, false), total(right, true), total(right, false),
             total(left + " * " + right, true)},
            "", CountJoin{node_->origin.step});
}

Rows Translator::concatenate() {
  Rows all;
  for (const Field& field : node_->schema) all.columns.push_back(program_.column(field.name));
  const Sql part = program_.column("part");
  const Sql place = program_.column("row_number");
  Block both{.kind = Block::Kind::Union, .is_plain = false, .origin = node_->origin};
  bool is_total = true;
  bool has_order = false;
  for (size_t input = 0; input < node_->inputs.size(); ++input) {
    Rows rows = settled(input);
    is_total &= rows.order.is_total;
    has_order |= rows.order.is_total || !rows.order.terms.empty();
    all.order.is_promised |= rows.order.is_promised;
    Block renamed{.items = {{part, number(input)}, {place, numbered(rows)}}, .is_plain = false};
    for (size_t i = 0; i < rows.columns.size(); ++i)
      renamed.items.push_back({all.columns[i], rows.columns[i]});
    both.inputs.push_back(scope(rows).finish(std::move(renamed)));
  }
  all.block = program_.add(std::move(both));
  if (has_order) reorder(all, {{.column = part}, {.column = place, .is_number = true}}, is_total);
  renumber(all);
  return all;
}

Rows Translator::explode(const ir::Explode& explode) {
  Rows rows = settled();
  Scope sql = scope(rows);
  const size_t index = node_->schema.index(explode.column);
  const auto rule = [&](std::string_view name) {
    return sql.apply(name, {rows.columns[index]}, {.type = node_->schema[index].type, .over = ""});
  };
  const Sql item = program_.column(explode.column);
  const Sql place = program_.column("item_number");
  rows.block =
      sql.finish(Block{.items = {{item, rule("explode_item")}, {place, rule("explode_place")}},
                       .clauses = rule("explode_join"),
                       .is_plain = false,
                       .is_costly = true,
                       .pinned = item});
  rows.columns[index] = item;
  rows.unique.clear();
  if (rows.order.place.empty()) renumber(rows);
  if (!rows.order.is_total) return rows;
  std::vector<OrderTerm> terms = rows.order.terms;
  terms.push_back({place});
  reorder(rows, std::move(terms), true);
  return rows;
}

}  // namespace isoplan::sql
