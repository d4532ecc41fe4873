// Walks a job's graph, and has a library run each node.
#include <chrono>

#include <arrow/table.h>

#include "isoplan/audit/frame_hash.h"
#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/table_values.h"
#include "isoplan/engine/custom_step.h"
#include "isoplan/engine/handle_source.h"
#include "isoplan/engine/support.h"
#include "isoplan/expr/function.h"
#include "isoplan/frames/aggregates.h"
#include "isoplan/frames/joins.h"
#include "isoplan/frames/shortcuts.h"
#include "isoplan/frames/storage.h"
#include "isoplan/io/read_columns.h"
#include "isoplan/ir/graph.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

using Mode = Pass::Mode;
// What inputs and custom steps gave, so that a second pass does not ask them again.
using Fetched = std::unordered_map<const ir::Node*, TablePtr>;

std::vector<ir::NodePtr> roots_of(const Job& job) {
  std::vector<ir::NodePtr> roots;
  roots.reserve(job.outputs.size());
  for (const Job::Output& output : job.outputs) roots.push_back(output.node);
  return roots;
}

Expr bound(std::string_view name, std::vector<Expr> args, const Type& type) {
  return Expr::bound_call(functions().at(name), std::move(args), type, true);
}

class Driver {
 public:
  Driver(Library& library, const Job& job, Mode mode, Fetched& fetched)
      : job_(job), pass_{library, mode}, fetched_(fetched) {}

  // Whether an error that it just threw came from outside the library.
  bool is_fetching() const { return is_fetching_; }

  JobResult run() {
    walk();
    for (const Job::Output& output : job_.outputs) {
      const Rows& rows = done_.at(output.node.get());
      timed(*output.node, [&] { result_.tables.push_back(table_of(rows, job_.text_layout)); });
    }
    return std::move(result_);
  }

  std::string explain(bool own_plan) {
    walk();
    std::string text = kernels_.empty() ? "Every function runs on the library's own operators\n"
                                        : "Vectorized calls of native kernels\n" + kernels_;
    for (const Job::Output& output : job_.outputs) {
      if (own_plan) text += pass_.library.describe(done_.at(output.node.get()).sheet.frame());
    }
    return text;
  }

 private:
  void walk() {
    const std::vector<ir::NodePtr> roots = roots_of(job_);
    const std::vector<ir::NodePtr> order = ir::inputs_first(roots);
    for (const ir::NodePtr& root : roots) ++users_[root.get()];
    for (const ir::NodePtr& node : order) {
      for (const ir::NodePtr& input : node->inputs) ++users_[input.get()];
    }
    for (const ir::NodePtr& node : order) {
      for (const ir::NodePtr& input : node->inputs) {
        if (users_[input.get()] == 1) readers_[input.get()] = node.get();
      }
    }
    double finished = 0;
    for (const ir::NodePtr& node : order) {
      if (job_.resources.poll) job_.resources.poll();
      timed(*node, [&] { visit(*node); });
      if (job_.resources.progress)
        job_.resources.progress(++finished / static_cast<double>(order.size()));
    }
  }

  void timed(const ir::Node& node, FunctionRef<void()> work) {
    const auto start = std::chrono::steady_clock::now();
    try {
      work();
    } catch (const Error& error) {
      if (node.origin.step == 0) throw;
      throw error.within({.step = node.origin.step, .verb = node.origin.verb});
    }
    result_.seconds[node.origin.step] +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  void visit(const ir::Node& node) {
    Rows rows = std::visit([&](const auto& op) { return compute(node, op); }, node.op);
    rows.schema = node.schema;
    const bool streams = node.as<ir::Select>() || node.as<ir::Derive>() || node.as<ir::Filter>() ||
                         node.as<ir::Join>() || node.as<ir::Explode>() || node.as<ir::Assert>() ||
                         node.as<ir::Observe>() || node.as<ir::Window>();
    if (!streams) rows.sheet.count_rows_from(node.origin.step);
    Names kept = rows.columns;
    if (rows.wanted) kept.push_back(rows.wanted->name());
    if (!node.as<ir::Observe>()) rows.sheet.keep(kept);
    if (users_[&node] > 1) rows.sheet.restore_order();
    if (users_[&node] > 1 || pass_.mode == Mode::Careful) rows.sheet.hold();
    for (const std::string& function : std::exchange(pass_.kernels, {}))
      kernels_ += format("  step {}: {}\n", node.origin.step, function);
    done_.emplace(&node, std::move(rows));
  }

  Rows input(const ir::Node& node, size_t position = 0) {
    const ir::Node* source = node.inputs[position].get();
    Rows rows = done_.at(source);
    if (--users_[source] == 0) done_.erase(source);
    return rows;
  }

  static TablePtr table_of(const Rows& rows, TextLayout layout) {
    return rows.sheet.table(rows.columns, rows.schema, layout);
  }

  Names names_for(const Schema& schema) {
    Names names(schema.size());
    for (std::string& name : names) name = pass_.new_name();
    return names;
  }

  Rows fetch(const ir::Node& node, FunctionRef<TablePtr()> read) {
    TablePtr& table = fetched_[&node];
    is_fetching_ = true;
    if (!table) table = pass_.mode == Mode::Dry ? empty_table(node.schema) : read();
    is_fetching_ = false;
    const Names names = names_for(node.schema);
    Library& library = pass_.library;
    const TablePtr stored = to_storage(*table, node.schema, names, library.layout());
    Rows rows{{pass_, library.load(stored)}, node.schema, names};
    for (size_t i = 0; pass_.mode != Mode::Dry && i < names.size(); ++i) {
      if (stored->column(static_cast<int>(i))->null_count() == 0) rows.complete.insert(names[i]);
    }
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Scan& scan) {
    const auto source = job_.inputs.find(scan.input);
    const auto* held =
        source == job_.inputs.end() ? nullptr : dynamic_cast<HandleSource*>(source->second.get());
    if (held) {
      Rows rows{{pass_, held->handle()}, node.schema, names_for(node.schema)};
      rows.sheet.apply("adopt", {plain(scan.schema.names()), plain(rows.columns)});
      return rows;
    }
    return fetch(node, [&] {
      const TablePtr table = source->second->table();
      return table ? table
                   : read_columns(*source->second, scan.schema, job_.digest_inputs,
                                  job_.resources.poll);
    });
  }

  Rows compute(const ir::Node& node, const ir::Custom& step) {
    const Rows rows = input(node);
    TablePtr given;
    if (!fetched_[&node] && pass_.mode != Mode::Dry) given = table_of(rows, TextLayout::Offsets);
    return fetch(node, [&] { return run_custom_step(step, given); });
  }

  Rows compute(const ir::Node& node, const ir::Select& select) {
    Rows rows = input(node);
    Names columns;
    for (const auto& column : select.columns) columns.push_back(rows.name_of(column.source));
    rows.columns = std::move(columns);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Derive& derive) {
    Rows rows = input(node);
    Names columns = rows.columns;
    columns.resize(node.schema.size());
    Evaluator evaluator(rows);
    for (const auto& [name, expr] : derive.columns)
      columns[node.schema.index(name)] = rows.sheet.add(evaluator.evaluate(expr, name)).name();
    rows.columns = std::move(columns);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Filter& filter) {
    Rows rows = input(node);
    const Term own = Evaluator(rows).evaluate(filter.predicate);
    const Term condition = rows.sheet.add(rows.wanted ? *rows.wanted && own : own);
    rows.wanted = can_wait(node, readers_) ? std::optional(condition) : std::nullopt;
    if (rows.wanted) return rows;
    Names needed = rows.columns;
    needed.push_back(condition.name());
    rows.sheet.keep(needed);
    rows.sheet.filter(condition);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Aggregate& op) {
    Rows rows = input(node);
    const Names keys = rows.keys(op.keys);
    Names columns = keys;
    std::vector<NamedExpr> calls = op.aggregates;
    // A group shows its first row's key, and not the column that stands for it.
    std::vector<size_t> stand_ins;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i] == rows.name_of(op.keys[i])) continue;
      const Expr key = Expr::bound_column(rows.schema.at(op.keys[i]));
      calls.push_back(
          {"", bound("first", {key, Expr::bound_literal(false, TypeId::Boolean)}, key.type())});
      stand_ins.push_back(i);
    }
    Names results = aggregate(rows, keys, calls);
    for (size_t i = 0; i < stand_ins.size(); ++i)
      columns[stand_ins[i]] = results[op.aggregates.size() + i];
    results.resize(op.aggregates.size());
    rows.unique = columns;
    columns.insert(columns.end(), results.begin(), results.end());
    rows.columns = std::move(columns);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Window& window) {
    Rows rows = input(node);
    if (!number_unique_rows(node, readers_, rows)) add_window(rows, window);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Join&) {
    const bool counts = job_.count_joins && pass_.mode != Mode::Dry;
    Rows left = input(node, 0);
    return join_rows(node, std::move(left), input(node, 1),
                     counts ? &result_.joins[node.origin.step] : nullptr);
  }

  Rows compute(const ir::Node& node, const ir::Union&) {
    std::vector<Rows> parts;
    parts.reserve(node.inputs.size());
    for (size_t i = 0; i < node.inputs.size(); ++i) parts.push_back(input(node, i));
    return concatenate(std::move(parts));
  }

  Rows compute(const ir::Node& node, const ir::Sort& sort) {
    Rows rows = input(node);
    std::vector<SortColumn> keys;
    keys.reserve(sort.keys.size());
    Names names;
    for (const auto& [name, order] : sort.keys) {
      keys.push_back({rows.name_of(name), order});
      names.push_back(name);
    }
    if (rows.differ_in(names)) rows.sheet.forget_order();
    rows.sheet.sort(keys);
    if (sort.limit) rows.sheet.slice(0, sort.limit);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Slice& slice) {
    Rows rows = input(node);
    rows.sheet.slice(slice.start, slice.stop);
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Distinct& distinct) {
    constexpr const char* kKept[] = {"first", "last", "none"};
    Rows rows = input(node);
    const Names keys = rows.keys(distinct.keys);
    std::set<std::string> once(keys.begin(), keys.end());
    if (once.empty()) once.insert(rows.sheet.add(truth(true)).name());
    rows.sheet.apply("distinct", {plain(Names(once.begin(), once.end())),
                                  plain(kKept[static_cast<size_t>(distinct.keep)])});
    rows.unique = keys;
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Explode& explode) {
    Rows rows = input(node);
    // Another column of the schema may be the same one of the sheet.
    std::string& items = rows.columns[rows.schema.index(explode.column)];
    const std::string lists = std::exchange(items, pass_.new_name());
    rows.sheet.apply("derive", {plain(items), column(lists)});
    rows.sheet.keep(rows.columns);
    rows.unique.reset();
    rows.sheet.apply("explode", {plain(items)});
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Assert& assertion) {
    Rows rows = input(node);
    if (is_certain(assertion.condition, rows)) return rows;
    rows.sheet.reject(
        !is_true(Evaluator(rows).evaluate(assertion.condition)), [&](const Sheet& row) {
          Diagnostic failure = assertion.failure;
          if (const auto shown = rows.schema.find(failure.column.value_or(""));
              shown && failure.column) {
            const Value value = row.first(column(rows.columns[*shown]), rows.schema[*shown].type);
            if (!value.is_null()) failure.value = value.to_text();
          }
          return data_error(std::move(failure)).within(row.place());
        });
    rows.sheet.need_every_row();
    return rows;
  }

  Rows compute(const ir::Node& node, const ir::Observe& observe) {
    Rows rows = input(node);
    if (observe.hash || observe.order_hash) rows.sheet.restore_order();
    rows.sheet.hold();
    Observation& seen = result_.observations[observe.name];
    measure(rows, observe, seen);
    if (observe.hash || observe.order_hash) hash(rows, observe, seen);
    return rows;
  }

  void measure(Rows rows, const ir::Observe& observe, Observation& seen) {
    std::vector<NamedExpr> calls;
    const Expr unknown = Expr::bound_literal({}, TypeId::Boolean);
    calls.push_back({"", bound("len", {}, TypeId::Int64)});
    for (const Expr& condition : observe.counts) {
      const Expr if_true = bound("when", {condition, condition, unknown}, TypeId::Boolean);
      calls.push_back({"", bound("count", {if_true}, TypeId::Int64)});
    }
    for (const Expr& call : observe.measures) calls.push_back({"", call});
    const Names columns = aggregate(rows, {}, calls);
    if (pass_.mode == Mode::Dry) return;

    std::vector<Field> fields;
    fields.reserve(calls.size());
    for (const NamedExpr& call : calls)
      fields.push_back({member_name(fields.size()), call.expr.type()});
    const TablePtr totals = rows.sheet.table(columns, Schema(fields), TextLayout::Offsets);
    for (size_t i = 0; i < calls.size(); ++i) {
      Value value = column_values(*totals, i).front();
      if (i == 0) {
        seen.rows = value.as_int();
      } else if (i <= observe.counts.size()) {
        seen.counts.push_back(value.as_int());
      } else {
        seen.measures.push_back(std::move(value));
      }
    }
  }

  void hash(const Rows& rows, const ir::Observe& observe, Observation& seen) const {
    if (pass_.mode == Mode::Dry) return;
    const TablePtr table = table_of(rows, pass_.library.layout());
    TableHasher all(rows.schema);
    all.add(*table, job_.resources.poll);
    seen.total = all.total();
    seen.order_total = all.order_total();
    if (observe.approximate_columns.empty()) return;

    std::vector<Field> fields;
    std::vector<int> positions;
    for (const Field& field : rows.schema) {
      if (std::ranges::count(observe.approximate_columns, field.name) > 0) continue;
      fields.push_back(field);
      positions.push_back(static_cast<int>(rows.schema.index(field.name)));
    }
    TableHasher exact{Schema(fields)};
    exact.add(*check(table->SelectColumns(positions)), job_.resources.poll);
    seen.exact_total = exact.total();
  }

  const Job& job_;
  Pass pass_;
  Fetched& fetched_;
  bool is_fetching_ = false;
  std::unordered_map<const ir::Node*, int> users_;
  Readers readers_;
  std::unordered_map<const ir::Node*, Rows> done_;
  std::string kernels_;
  JobResult result_;
};

class FrameEngine final : public Engine {
 public:
  explicit FrameEngine(std::shared_ptr<Library> library) : library_(std::move(library)) {}

  std::string name() const override { return library_->name(); }
  Value::Object versions() const override { return library_->versions(); }

  JobResult execute(const Job& job) override {
    check_support(name(), roots_of(job));
    JobResult result = compute(job);
    for (size_t i = 0; i < job.outputs.size(); ++i) {
      Writer* writer = job.outputs[i].writer;
      if (!writer) continue;
      arrow::TableBatchReader reader(std::exchange(result.tables[i], nullptr));
      reader.set_chunksize(kPieceRows);
      while (const BatchPtr batch = check(reader.Next())) {
        if (job.resources.poll) job.resources.poll();
        writer->encode(batch)();
      }
    }
    return result;
  }

  std::string explain(const Job& job, bool own_plan) override {
    // The library's plan would show the values of parameters, which may be secret.
    for (const ir::NodePtr& node : ir::inputs_first(roots_of(job))) {
      ir::for_each_expr(node->op, [&](const Expr& expr) {
        own_plan &= !expr.contains(
            [](const Expr& part) { return part.is(Expr::Kind::Literal) && !part.name().empty(); });
      });
    }
    Fetched fetched;
    return Driver(*library_, job, Mode::Dry, fetched).explain(own_plan);
  }

 private:
  JobResult compute(const Job& job) {
    Fetched fetched;
    {
      Driver quick(*library_, job, Mode::Quick, fetched);
      try {
        return quick.run();
      } catch (const Error& error) {
        if (quick.is_fetching() || error.kind() == ErrorKind::Cancelled) throw;
        library_->forget_failure();
      }
    }
    return Driver(*library_, job, Mode::Careful, fetched).run();
  }

  std::shared_ptr<Library> library_;
};

}  // namespace

EnginePtr frame_engine(std::shared_ptr<Library> library) {
  return std::make_shared<FrameEngine>(std::move(library));
}

}  // namespace isoplan::frames
