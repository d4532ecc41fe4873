// Where rows come in: uploads, the database's own tables and files, and custom steps.
#include <algorithm>
#include <set>

#include <arrow/chunked_array.h>
#include <arrow/table.h>

#include "isoplan/engine/handle_source.h"
#include "isoplan/engine/support.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/sql/translation/translator.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// Whether the engine's own reader gives the same values as ours.
bool is_plain_parquet(Source& source, const Schema& read) {
  const auto is_plain = [](const Field& field) {
    const Type& type = field.type;
    if (type.is(TypeId::Datetime)) return type.zone().empty() || type.unit() != TimeUnit::Nano;
    return type.is_numeric() || type.is(TypeId::Boolean) || type.is(TypeId::String) ||
           type.is(TypeId::Date);
  };
  const auto is_pattern = [](const std::string& path) {
    return path.find_first_of("*?[") != std::string::npos;
  };
  const std::vector<std::string> files = source.parquet_files();
  return !files.empty() && std::ranges::none_of(files, is_pattern) &&
         std::ranges::all_of(read, is_plain) &&
         !has_twin_names(source.schema(), {"", "file_row_number", "file_index"});
}

Fault misfit_fault(const Program& program, const Misfit& misfit, const std::string& input,
                   const std::string& column) {
  if (program.is_script())
    return {.diagnostic = {.message = std::string(misfit.limit), .column = column}};
  const Error error = refusal(program.dialect().name, misfit.limit);
  Fault fault{error.kind(), error.first()};
  fault.diagnostic.column = column;
  fault.diagnostic.position = "the input " + quote(input, '`');
  fault.diagnostic.suggestion = "replace or leave out such values in a view, and read that";
  return fault;
}

}  // namespace

bool has_twin_names(const Schema& schema, std::set<std::string> taken) {
  return std::ranges::any_of(
      schema, [&](const Field& field) { return !taken.insert(ascii_lower(field.name)).second; });
}

// `names` are those of the node's columns, and then those of the columns that give their order.
Rows Translator::read_table(Feed feed, const Sql& from, const std::vector<Sql>& names) {
  const Schema& schema = node_->schema;
  Block table{
      .kind = Block::Kind::Table, .clauses = from, .is_plain = false, .origin = node_->origin};
  if (const auto* scan = node_->as<ir::Scan>()) table.origin.verb = scan->input;
  Rows rows;
  for (size_t i = 0; i < names.size(); ++i) {
    const Sql column = program_.column(i < schema.size() ? schema[i].name : "row_number");
    table.items.push_back({column, names[i]});
    if (i < schema.size()) {
      rows.columns.push_back(column);
    } else {
      rows.order.terms.push_back({.column = column, .is_number = true});
    }
  }
  rows.order.is_total = !rows.order.terms.empty();
  if (rows.order.terms.size() == 1) rows.order.place = rows.order.terms.front().column;
  const ir::Origin origin = table.origin;
  rows.block = feeds_[node_] = program_.add(std::move(table));

  const Feed::Kind kind = feed.kind;
  feed.node = node_;
  result_.tasks.emplace(rows.block, std::move(feed));
  if (kind != Feed::Kind::Upload) take_in(rows, kind, origin);
  return rows;
}

// Turns the database's own types into the held ones, and refuses the values that those lack.
void Translator::take_in(Rows& rows, Feed::Kind kind, const ir::Origin& origin) {
  Scope sql(program_, rows.block, origin);
  ExpressionWriter checks = writer(sql, rows);
  // A table in a database may change between two statements, and a view may be costly.
  Block loaded{.is_costly = kind == Feed::Kind::Handle && !options_.has_fixed_inputs,
               .is_load = true};
  for (size_t i = 0; i < node_->schema.size(); ++i) {
    const Field& field = node_->schema[i];
    if (kind == Feed::Kind::Parquet && !field.type.is_temporal()) continue;
    const Sql own = rows.columns[i];
    Sql value = own;
    for (const Misfit& misfit : sql.dialect().misfits) {
      const Sql condition = has_misfit(sql, own, field.type, misfit);
      if (condition.empty()) continue;
      if (options_.faults == Faults::Count)
        value = sql.fill("CASE WHEN {0} THEN NULL ELSE {1} END", {condition, value});
      value = checks.checked(value, field.type, condition,
                             {misfit_fault(program_, misfit, origin.verb, field.name)});
    }
    const Sql held = load(sql, value, field.type);
    if (held == own) continue;
    rows.columns[i] = program_.column(field.name);
    loaded.items.push_back({rows.columns[i], held});
    if (held == value && !field.type.is_nested()) rows.twins.compared[rows.columns[i]] = own;
  }
  take_checks(rows, sql, checks);
  rows.block = sql.finish(std::move(loaded));
}

Rows Translator::scan(const ir::Scan& scan) {
  const Dialect& dialect = program_.dialect();
  const auto found = job_.inputs.find(scan.input);
  Source* source = found == job_.inputs.end() ? nullptr : found->second.get();
  const bool is_named = program_.is_script();
  const bool is_handle = is_named || dynamic_cast<HandleSource*>(source) != nullptr;
  const bool is_parquet = !is_handle && source && dialect.rule("read_parquet") &&
                          is_plain_parquet(*source, scan.schema);
  const Sql table = program_.verbatim(program_.table_name(program_.size()));
  std::vector<Sql> names;
  if (!is_handle && !is_parquet) {
    for (size_t i = 0; i <= scan.schema.size(); ++i) names.push_back(format("c{}", i));
    Rows rows = read_table({}, table, names);
    for (size_t i = 0; i < scan.schema.size() && source && source->table(); ++i) {
      const auto index = static_cast<int>(source->schema().index(scan.schema[i].name));
      if (source->table()->column(index)->ComputeLogicalNullCount() == 0)
        complete_inputs_.insert(rows.columns[i]);
    }
    return rows;
  }

  Scope sql(program_, 0, {});
  for (const Field& field : scan.schema) names.push_back(program_.name(field.name));
  if (is_parquet) {
    std::vector<Sql> paths;
    for (std::string& path : source->parquet_files()) paths.push_back(sql.text(std::move(path)));
    if (paths.size() > 1) names.push_back(sql.apply("parquet_file", {}));
    names.push_back(sql.apply("parquet_position", {}));
    return read_table({Feed::Kind::Parquet},
                      sql.apply("read_parquet", {sql.apply("make_list", paths)}), names);
  }
  if (dialect.names_ignore_case && has_twin_names(source ? source->schema() : scan.schema))
    throw refusal(dialect.name, "names that differ only in case in its own tables");
  if (is_named && dialect.rule("scan_position") && (!source || source->is_ordered()))
    names.push_back(sql.apply("scan_position", {}));
  return read_table({Feed::Kind::Handle}, is_named ? program_.name(scan.input) : table, names);
}

Rows Translator::custom() {
  if (program_.is_script()) {
    throw unsupported_error({.code = "custom_step",
                             .message = "A custom step's own code has no SQL",
                             .suggestion = "give the step a portable plan, or use `process`"});
  }
  Rows input = take(node_->input());
  input.order.is_promised = true;
  settle(input, Read{.kept = View{node_->input()->schema}});
  const Feed feed{.custom_input = result_.tasks.rbegin()->first};
  std::vector<Sql> names;
  names.reserve(node_->schema.size() + 1);
  for (size_t i = 0; i < node_->schema.size() + (input.order.is_total ? 1 : 0); ++i)
    names.push_back(format("c{}", i));
  Rows rows = read_table(feed, program_.verbatim(program_.table_name(program_.size())), names);
  rows.order.is_promised = true;
  renumber(rows);
  return rows;
}

}  // namespace isoplan::sql
