#include "isoplan/native/streamer.h"

#include <chrono>
#include <utility>

#include "isoplan/native/operators/join.h"
#include "isoplan/native/pipeline/driver.h"
#include "isoplan/native/pipeline/frame_sink.h"

namespace isoplan::native {
namespace {

void attach(Sink& sink, std::span<const Expr> exprs, const ir::Origin* user,
            PipelineCompiler& compiler) {
  compiler.builder().set_origin(user);
  std::vector<ValueId> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(compiler.compile(expr));
  sink.attach(compiler, values);
}

class CallbackSink final : public Sink {
 public:
  explicit CallbackSink(std::function<void(const Morsel&)> callback)
      : callback_(std::move(callback)) {}

  void attach(PipelineCompiler& compiler, std::span<const ValueId> values) override {
    compiler.consume(values, callback_);
  }

 private:
  std::function<void(const Morsel&)> callback_;
};

// Passes on the rows that a sieve keeps, with the column that it adds.
class SievedSink final : public Sink {
 public:
  SievedSink(Sink& sink, const Field& added, const std::vector<std::string>& keys,
             std::shared_ptr<RowExpander> sieve)
      : sink_(sink), step_{.schema = Schema({added})}, keys_(keys), sieve_(std::move(sieve)) {}

  void attach(PipelineCompiler& compiler, std::span<const ValueId> values) override {
    compiler.expand(step_, keys_, step_.schema, sieve_);
    std::vector<ValueId> all(values.begin(), values.end());
    all.push_back(compiler.compile(Expr::bound_column(step_.schema[0])));
    sink_.attach(compiler, all);
  }
  void prepare(const std::shared_ptr<const Program>& program) override { sink_.prepare(program); }

 private:
  Sink& sink_;
  ir::Node step_;
  const std::vector<std::string>& keys_;
  std::shared_ptr<RowExpander> sieve_;
};

// Named expressions, as a sink and a stream each take them.
struct Outputs {
  explicit Outputs(std::span<const NamedExpr> columns) {
    for (const auto& [name, expr] : columns) {
      fields.push_back({name, expr.type(), expr.nullable()});
      exprs.push_back(expr);
    }
  }

  std::vector<Field> fields;
  std::vector<Expr> exprs;
};

class NodeRows final : public Rows {
 public:
  NodeRows(Streamer& streamer, const ir::Node& node, const ir::Origin& user, Streamer::Mode mode)
      : streamer_(streamer), node_(node), user_(user), mode_(mode) {}

  void stream(std::span<const Expr> columns, FunctionRef<void(const Morsel&)> consume) override {
    CallbackSink sink(consume);
    streamer_.stream(node_, columns, &user_, sink, mode_);
  }

  Frame collect(std::span<const NamedExpr> columns) override {
    Outputs outputs(columns);
    FrameSink sink(Schema(std::move(outputs.fields)), streamer_.context());
    streamer_.stream(node_, outputs.exprs, &user_, sink, mode_);
    return std::move(sink).frame();
  }

  Frame collect_sieved(std::span<const NamedExpr> columns, const std::vector<std::string>& keys,
                       std::shared_ptr<RowExpander> sieve) override {
    Outputs outputs(columns);
    outputs.fields.push_back({"sieve", TypeId::UInt32, false});
    FrameSink sink(Schema(outputs.fields), streamer_.context());
    SievedSink sieved(sink, outputs.fields.back(), keys, std::move(sieve));
    streamer_.stream(node_, outputs.exprs, &user_, sieved, mode_);
    return std::move(sink).frame();
  }

 private:
  Streamer& streamer_;
  const ir::Node& node_;
  const ir::Origin& user_;
  Streamer::Mode mode_;
};

Schema sources_of(const ir::Select& select, const Schema& input) {
  std::set<size_t> places;
  for (const auto& column : select.columns) places.insert(input.index(column.source));
  std::vector<Field> fields;
  fields.reserve(places.size());
  for (const size_t place : places) fields.push_back(input[place]);
  return Schema(std::move(fields));
}

}  // namespace

std::vector<Expr> column_exprs(const Schema& schema) {
  std::vector<Expr> exprs;
  exprs.reserve(schema.size());
  for (const Field& field : schema) exprs.push_back(Expr::bound_column(field));
  return exprs;
}

void on_behalf_of(const ir::Origin& origin, JobResult& result, FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  std::map<int, double> outer = std::exchange(result.seconds, {});
  try {
    work();
  } catch (const Error& error) {
    // An error that has a place in a file comes from reading it, not from this step.
    if (origin.step == 0 || !error.first().position.empty()) throw;
    throw error.within({.step = origin.step, .verb = origin.verb});
  }
  double own = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (const auto& [step, seconds] : result.seconds) {
    outer[step] += seconds;
    own -= seconds;
  }
  outer[origin.step] += std::max(own, 0.0);
  result.seconds = std::move(outer);
}

std::unique_ptr<Rows> Streamer::rows(const ir::Node& node, const ir::Origin& user, Mode mode) {
  return std::make_unique<NodeRows>(*this, node, user, mode);
}

Frame Streamer::stream(const ir::Node& node, std::span<const Expr> exprs, const ir::Origin* user,
                       Sink& sink, Mode mode) {
  const Chain chain = find_chain(node);
  compute_statistics(chain);

  PipelineCompiler compiler(chain.feed, chain.schema, context_, mode == Mode::Performance);
  Pending pending;
  if (mode == Mode::Performance) compile_taps(*chain.start, compiler, pending);
  for (const ir::Node* op : chain.operators) {
    compile(*op, compiler, mode, pending);
    if (mode == Mode::Performance) compile_taps(*op, compiler, pending);
  }
  attach(sink, exprs, user, compiler);
  run(chain, compiler, sink, mode, pending);

  for (const auto& [op, tally] : pending.tallies) {
    try {
      result_.observations[op->as<ir::Observe>()->name] = tally->finish();
    } catch (const Error& error) {
      throw error.within({.step = op->origin.step, .verb = op->origin.verb});
    }
  }
  Frame unmatched;
  for (const auto& [op, probe] : pending.joins) {
    on_behalf_of(op->origin, result_, [&, &probe = probe] { unmatched = probe->finish(); });
    unmatched.owners.push_back(probe);
    if (mode == Mode::Performance) join_tables_.erase(op);
    if (job_.count_joins && mode == Mode::Performance)
      result_.joins[op->origin.step] = probe->counts();
  }
  return unmatched;
}

std::optional<size_t> Streamer::known_key_count(const ir::Node& node,
                                                const std::vector<std::string>& keys) const {
  const auto held = held_.find(&node);
  if (keys.empty() || held == held_.end() || held->second.frames.size() != 1) return std::nullopt;
  const std::optional<KeyCount>& count = held->second.frames[0].key_count;
  if (!count.has_value() || count->columns != std::set(keys.begin(), keys.end()))
    return std::nullopt;
  return count->keys;
}

Streamer::Chain Streamer::find_chain(const ir::Node& end) const {
  Chain chain{&end};
  for (; !chain.start->inputs.empty() && !held_.contains(chain.start);
       chain.start = chain.start->input().get()) {
    chain.operators.push_back(chain.start);
  }
  std::reverse(chain.operators.begin(), chain.operators.end());
  chain.schema = chain.start->schema;
  const auto held = held_.find(chain.start);
  const auto* select = chain.operators.empty() ? nullptr : chain.operators[0]->as<ir::Select>();
  if (held == held_.end()) {
    const auto* scan = chain.start->as<ir::Scan>();
    chain.feed = {.schema = scan->schema,
                  .source = job_.inputs.at(scan->input),
                  .predicate = scan->predicate,
                  .step = chain.start->origin.step,
                  .layout = job_.text_layout};
  } else if (select && !held->second.source && schedule_.taps_at(*chain.start).empty()) {
    // Many passes over a few columns each must not all pay for the table's width.
    chain.schema = sources_of(*select, chain.schema);
    chain.feed = held->second.narrowed(chain.schema);
  } else {
    chain.feed = held->second;
  }
  return chain;
}

// Each rehearsal computes all the statistics that wait for no other, from only the columns they
// need.
void Streamer::compute_statistics(const Chain& chain) {
  const auto is_missing = [&](const ir::Node* op) {
    return is_whole_table_window(*op) && !statistics_.contains(op);
  };
  for (;;) {
    const auto last = std::find_if(chain.operators.rbegin(), chain.operators.rend(), is_missing);
    if (last == chain.operators.rend()) return;
    PipelineCompiler compiler(chain.feed, chain.schema, context_, false);
    Pending pending;
    for (auto op = chain.operators.begin(); op != last.base(); ++op) {
      if (!compile(**op, compiler, Mode::Rehearsal, pending)) break;
    }
    if (pending.statistics.empty())
      throw internal_error("A whole-table statistic lacks its columns");
    CallbackSink nothing(nullptr);
    run(chain, compiler, nothing, Mode::Rehearsal, pending);
    for (const auto& statistic : pending.statistics) {
      on_behalf_of(statistic.first->origin, result_,
                   [&] { statistics_[statistic.first] = statistic.second->finish(); });
    }
  }
}

bool Streamer::compile(const ir::Node& node, PipelineCompiler& compiler, Mode mode,
                       Pending& pending) {
  compiler.builder().set_origin(&node.origin);
  if (node.as<ir::Filter>()) return compiler.filter(node);
  if (node.as<ir::Join>()) return compile_join(node, compiler, mode, pending);
  if (const auto* explode = node.as<ir::Explode>()) {
    return compiler.expand(node, {explode->column}, Schema({node.schema.at(explode->column)}),
                           make_explode(node));
  }

  if (node.as<ir::Select>()) {
    compiler.select(node);
  } else if (node.as<ir::Derive>()) {
    compiler.derive(node);
  } else if (is_row_numbering(node)) {
    compiler.append_row_numbers(node);
  } else if (const auto* window = node.as<ir::Window>()) {
    std::vector<Expr> calls;
    calls.reserve(window->columns.size());
    for (const auto& column : window->columns) calls.push_back(column.call);
    const auto known = statistics_.find(&node);
    if (known != statistics_.end()) {
      // The rehearsal let bad values in the operands pass.
      for (const Expr& call : calls) {
        for (const Expr& operand : call.operands()) compiler.compile(operand);
      }
    } else if (auto totals = compiler.total(calls)) {
      pending.statistics.emplace_back(&node, std::move(totals));
    }
    compiler.append_constants(node, known == statistics_.end() ? nullptr : &known->second);
  } else if (mode == Mode::Performance && node.as<ir::Assert>()) {
    compiler.require(node);
  } else if (mode == Mode::Performance &&
             !result_.observations.contains(node.as<ir::Observe>()->name)) {
    pending.tallies.emplace_back(&node, compiler.observe(node));
  }
  return true;
}

bool Streamer::compile_join(const ir::Node& node, PipelineCompiler& compiler, Mode mode,
                            Pending& pending) {
  const auto& join = *node.as<ir::Join>();
  const bool in_earnest = mode == Mode::Performance;
  const JoinProbe::Duties duties{.counts = in_earnest && job_.count_joins, .validates = in_earnest};
  std::shared_ptr<const JoinTable> table;
  on_behalf_of(node.origin, result_, [&] { table = join_table(node); });
  const std::shared_ptr<JoinProbe> probe = JoinProbe::make(table, duties, context_);
  if (duties.counts || (duties.validates && join.left_unique)) compiler.builder().need_every_row();
  pending.joins.emplace_back(&node, probe);
  pending.joined_rows = std::max(pending.joined_rows, table->fewest_pairs());
  return compiler.expand(node, join.left_keys, table->added(), probe);
}

std::shared_ptr<const JoinTable> Streamer::join_table(const ir::Node& node) {
  if (const auto known = join_tables_.find(&node); known != join_tables_.end())
    return known->second;
  auto table =
      std::make_shared<const JoinTable>(node, *rows(*node.inputs[1], node.origin),
                                        schedule_.needed(node, node.input()->schema.size()),
                                        few_left_keys(node), job_.count_joins, context_);
  return join_tables_[&node] = std::move(table);
}

// The keys of all left rows, if a rehearsal is cheap beside reading the right rows, and finds them
// to be far fewer.
std::optional<Frame> Streamer::few_left_keys(const ir::Node& node) {
  constexpr size_t kUsualMorselRows = 2'048;
  constexpr size_t kMostJoins = 16;                 // Each rehearsal repeats those before it.
  constexpr size_t kRowsOfAFile = size_t{1} << 20;  // They cannot be counted beforehand.
  const auto& join = *node.as<ir::Join>();
  if (!JoinTable::can_index_left(join)) return std::nullopt;
  const size_t right_rows = find_chain(*node.inputs[1]).feed.rows().value_or(kRowsOfAFile);
  const size_t morsel_rows = job_.resources.morsel_rows;
  if (right_rows <= 2 * (morsel_rows > 0 ? morsel_rows : kUsualMorselRows)) return std::nullopt;

  const Chain left = find_chain(*node.input());
  const size_t too_many = right_rows / 4 + 1;
  size_t joins = 0;
  for (const ir::Node* op : left.operators) {
    if (!op->as<ir::Join>()) continue;
    ++joins;
    const auto earlier = join_tables_.find(op);
    if (earlier != join_tables_.end() && earlier->second->fewest_pairs() >= too_many)
      return std::nullopt;
  }
  if (joins > kMostJoins || left.feed.rows().value_or(SIZE_MAX) > right_rows / (joins + 2))
    return std::nullopt;

  std::vector<NamedExpr> columns;
  columns.reserve(join.left_keys.size());
  for (const std::string& key : join.left_keys) {
    columns.push_back(
        {std::to_string(columns.size()), Expr::bound_column(node.input()->schema.at(key))});
  }
  Outputs keys(columns);
  FrameSink sink(Schema(std::move(keys.fields)), context_, too_many);
  stream(*node.input(), keys.exprs, &node.origin, sink, Mode::Rehearsal);
  Frame frame = std::move(sink).frame();
  return frame.rows < too_many ? std::optional(std::move(frame)) : std::nullopt;
}

void Streamer::compile_taps(const ir::Node& node, PipelineCompiler& compiler, Pending& pending) {
  for (const Tap& tap : schedule_.taps_at(node)) {
    const auto connection = tap_sinks_.extract(tap.output);
    if (!connection) continue;
    compiler.side_branch([&] {
      for (const ir::Node* op : tap.operators) compile(*op, compiler, Mode::Performance, pending);
      attach(*connection.mapped(), column_exprs(job_.outputs[tap.output].node->schema), nullptr,
             compiler);
    });
    pending.side_sinks.push_back(connection.mapped());
  }
}

void Streamer::run(const Chain& chain, PipelineCompiler& compiler, Sink& sink, Mode mode,
                   const Pending& pending) {
  const bool in_earnest = mode == Mode::Performance;
  const std::shared_ptr<const Program> program =
      std::move(compiler.builder()).finish(job_.resources.morsel_rows, in_earnest);
  sink.prepare(program);
  const bool digest = in_earnest && job_.digest_inputs && !chain.feed.rows() &&
                      digested_.insert(chain.feed.source.get()).second;
  drive({chain.feed, *program, sink, pending.side_sinks, digest, pending.joined_rows}, context_,
        job_.resources, result_.seconds);
}

}  // namespace isoplan::native
