// The queries that take rows and evidence out.
#include <algorithm>

#include "isoplan/engine/support.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/sql/translation/aggregator.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// The rows that are not the first with their key, in one pass that numbers none of them.
Sql count_repeats(Scope& sql, const Sql& key) {
  return sql.fill("count(*) - @n_unique({0}) - CASE WHEN count({0}) < count(*) THEN 1 ELSE 0 END",
                  {key}, {.over = ""});
}

const ir::Observe& observe_of(const Watch& watch) { return *watch.node->as<ir::Observe>(); }

bool is_counted(const Watch& watch) {
  const ir::Observe& observe = observe_of(watch);
  return !watch.is_hashed || !observe.counts.empty() || !observe.measures.empty();
}

Sql count_where(const std::vector<Sql>& conditions) {
  const Sql all = joined(conditions, "AND");
  return all.empty() ? "count(*)" : format("count(CASE WHEN {} THEN 1 END)", all);
}

}  // namespace

void Translator::deliver(size_t output) {
  node_ = job_.outputs[output].node.get();
  const Schema& schema = node_->schema;
  Rows rows = take(job_.outputs[output].node);
  rows.order.is_promised |= options_.keeps_order;
  if (!options_.stays_in_database[output])
    return settle(rows, Read{.kept = View{schema}, .output = output});

  const Dialect& dialect = program_.dialect();
  if (dialect.names_ignore_case && !program_.is_script() && has_twin_names(schema))
    throw refusal(dialect.name, "names that differ only in case in its own tables");
  for (const Field& field : schema) {
    if (dialect.longest_name != SIZE_MAX &&
        (field.name.empty() || field.name.size() > dialect.longest_name))
      throw refusal(dialect.name, "an empty or long name in its own tables")
          .within({.column = field.name});
  }
  const bool is_order_hashed = node_->as<ir::Observe>() && node_->as<ir::Observe>()->order_hash;
  settle(rows);
  Block query{.kind = Block::Kind::Query};
  if (rows.order.is_promised) query.clauses = final_order(rows, schema, is_order_hashed);
  Scope sql = scope(rows);
  for (size_t i = 0; i < schema.size(); ++i)
    query.items.push_back(
        {program_.name(schema[i].name), store(sql, rows.columns[i], schema[i].type)});
  result_.tasks.emplace(sql.finish(std::move(query)), Handover{output});
}

BlockId Translator::add_query(BlockId input, const std::vector<Sql>& values, Sql clauses,
                              Task task) {
  Block query{.kind = Block::Kind::Query, .inputs = {input}, .clauses = std::move(clauses)};
  for (const Sql& value : values) query.items.push_back({format("r{}", query.items.size()), value});
  const BlockId id = program_.add(std::move(query));
  result_.tasks.emplace(id, std::move(task));
  return id;
}

// An order hash must not depend on how the database breaks ties.
Sql Translator::final_order(Rows& rows, const Schema& schema, bool breaks_ties) {
  std::vector<OrderTerm> terms = rows.order.terms;
  if (!breaks_ties || rows.order.is_total) return order_by(terms);
  Scope sql = scope(rows);
  for (size_t i = 0; i < schema.size(); ++i)
    terms.push_back({sql.share(key_of(sql, rows.columns[i], schema[i].type))});
  rows.block = sql.finish(Block{});
  return order_by(terms);
}

void Translator::settle(Rows& rows, std::optional<Read> delivery) {
  if (rows.is_waiting()) add_count(rows);
  const bool is_hashed = std::ranges::any_of(rows.watches, &Watch::is_hashed);
  const bool is_one_read = delivery && is_hashed && !program_.dialect().hashes_remotely;
  if (is_hashed) add_read(rows, is_one_read ? *delivery : Read());
  rows.watches.clear();
  rows.checks.clear();
  if (is_one_read) return;
  if (!rows.alive.empty()) keep_where(rows, std::exchange(rows.alive, {}));
  if (delivery) add_read(rows, *delivery);
}

void Translator::add_count(const Rows& rows) {
  Count count;
  std::vector<Sql> troubles;
  for (const Check& check : rows.checks) {
    count.probes.push_back(add_probe(rows, check));
    troubles.push_back(check.trouble.condition);
  }
  if (std::ranges::none_of(rows.watches, is_counted)) {
    if (troubles.empty()) return;
    // As a filter, this may be settled by constraints or statistics, with no row read.
    const BlockId bad = scope(rows).finish_where(joined(troubles, "OR"));
    add_query(bad, std::vector<Sql>(troubles.size(), "count(*)"), "", std::move(count));
    return;
  }
  Aggregator aggregator(*this, rows, {});
  std::vector<Sql> values;
  values.reserve(troubles.size());
  for (const Sql& trouble : troubles) values.push_back(aggregator.add(count_where({trouble})));
  for (const Watch& watch : rows.watches) {
    if (!is_counted(watch)) continue;
    const ir::Observe& observe = observe_of(watch);
    count.observations.push_back(&observe);
    values.push_back(aggregator.add(count_where({watch.alive})));
    for (size_t i = 0; i < watch.conditions.size(); ++i) {
      values.push_back(aggregator.add(watch.repeated.contains(i)
                                          ? count_repeats(aggregator.before(), watch.repeated.at(i))
                                          : count_where({watch.alive, watch.conditions[i]})));
    }
    for (size_t i = 0; i < observe.measures.size(); ++i)
      values.push_back(aggregator.measure(observe.measures[i], watch.measured[i], watch.alive,
                                          watch.node->origin));
  }
  Rows totals{.block = aggregator.finish({}), .order = {.is_total = true}};
  values = aggregator.conclude(totals, values);
  for (const Check& overflow : totals.checks)
    std::get<Probe>(result_.tasks.at(add_probe(totals, overflow))).is_on_demand = false;
  add_query(totals.block, values, "", std::move(count));
}

BlockId Translator::add_probe(const Rows& rows, const Check& check) {
  const Order& order = check.order;
  Scope sql = scope(rows);
  Sql place = order.place;
  if (place.empty() && order.is_total && !order.terms.empty())
    place =
        sql.compute(sql.fill("@row_number() - 1", {}, {.over = over({}, order_by(order.terms))}));
  Probe probe{.is_on_demand = true};
  std::vector<Sql> values{sql.apply("int", {check.trouble.site}),
                          place.empty() ? sql.null(TypeId::Int64) : place};
  for (const Site& site : check.sites) {
    Fault& fault = probe.faults.emplace_back(site.fault);
    if (!place.empty() && order.counted_step > 0)
      fault.diagnostic.position =
          format("counting the rows that step {} gives", order.counted_step);
    values.insert(values.end(), site.shown.begin(), site.shown.end());
  }
  const Sql first = place.empty() ? "LIMIT 1" : order_by({{place}}) + " LIMIT 1";
  return add_query(sql.finish_where(check.trouble.condition), values, first, std::move(probe));
}

void Translator::add_read(Rows& rows, Read read) {
  std::vector<Sql> values;
  std::unordered_map<Sql, size_t> places;
  const auto place_of = [&](const Sql& column) {
    const auto [entry, is_new] = places.try_emplace(column, values.size());
    if (is_new) values.push_back(column);
    return entry->second;
  };
  const auto view_of = [&](const Schema& schema, const std::vector<Sql>& columns,
                           const Sql& alive) {
    View view{schema};
    for (const Sql& column : columns) view.columns.push_back(place_of(column));
    if (!alive.empty()) view.flag = place_of(alive);
    return view;
  };
  // The few rows of a slice may name the columns of a later step, so their ties are broken too.
  Sql order = read.kept && rows.order.is_promised
                  ? final_order(rows, read.kept->schema, node_->as<ir::Slice>() != nullptr)
                  : "";
  for (const Watch& watch : rows.watches) {
    const ir::Observe& observe = observe_of(watch);
    if (!watch.is_hashed) continue;
    read.hashed.push_back({observe.name, view_of(watch.node->schema, watch.columns, watch.alive),
                           observe.order_hash, observe.approximate_columns});
    if (!observe.order_hash) continue;
    Rows watched{.block = rows.block, .columns = watch.columns, .order = rows.order};
    order = final_order(watched, watch.node->schema, true);
    rows.block = watched.block;
  }
  if (read.kept) read.kept = view_of(read.kept->schema, rows.columns, rows.alive);
  add_query(rows.block, values, order, std::move(read));
}

}  // namespace isoplan::sql
