#include "isoplan/sql/driver/execution.h"

#include <algorithm>
#include <chrono>
#include <random>

#include <arrow/table.h>

#include "isoplan/columns/arrow_status.h"
#include "isoplan/columns/table_values.h"
#include "isoplan/columns/workers.h"
#include "isoplan/engine/custom_step.h"
#include "isoplan/engine/handle_source.h"
#include "isoplan/engine/support.h"
#include "isoplan/io/plain_arrays.h"
#include "isoplan/sql/driver/table_writer.h"
#include "isoplan/sql/driver/tally.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// A file with more pieces than this goes to the database in parts, so that it need not fit memory.
constexpr size_t kPiecesPerUpload = 32;

// The database's words name no step, but its statement covers only some.
Error during(const Error& error, const std::set<int>& steps) {
  const Diagnostic& first = error.first();
  // A refusal that names a column but no step is of an input.
  const bool needs_step =
      first.code == kEngineFailed || (first.code == kRefusalCode && !first.column);
  if (steps.empty() || first.step || !needs_step) return error;
  Diagnostic context{.step = *steps.rbegin()};
  if (steps.size() > 1)
    context.position = format("in one statement for the steps from {} on", *steps.begin());
  return error.within(context);
}

}  // namespace

std::string new_table_prefix() {
  std::random_device random;
  return format("isoplan_{:08x}{:08x}", random(), random());
}

Execution::Execution(const Dialect& dialect, Connection& connection, const Job& job,
                     const TranslationOptions& options)
    : connection_(connection),
      job_(job),
      faults_(options.faults),
      program_(dialect, Program::Use::Engine, new_table_prefix()),
      translation_(translate(job, program_, options)),
      stages_(program_.stages()) {
  result_.tables.resize(job.outputs.size());
}

Execution::~Execution() {
  for (const auto& [id, name] : temporaries_) connection_.drop(name);
}

const std::string& Execution::create(BlockId id) {
  return temporaries_[id] = program_.table_name(id);
}

JobResult Execution::run() {
  std::map<BlockId, BlockId> last_reader;
  for (const auto& [id, stage] : stages_) {
    for (const BlockId table : stage.reads) last_reader[table] = id;
  }
  double done = 0;
  for (const auto& [id, stage] : stages_) {
    if (job_.resources.poll) job_.resources.poll();
    if (job_.resources.progress)
      job_.resources.progress(done++ / static_cast<double>(stages_.size()));
    const auto start = std::chrono::steady_clock::now();
    try {
      perform(id);
    } catch (const Error& error) {
      throw during(error, stage.steps);
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    for (const int step : stage.steps)
      result_.seconds[step] += took.count() / static_cast<double>(stage.steps.size());

    // A probe may yet be run by the Count that follows it.
    if (task<Probe>(id)) continue;
    std::erase_if(temporaries_, [&, now = id](const auto& table) {
      const bool is_spent = last_reader[table.first] <= now;
      if (is_spent) connection_.drop(table.second);
      return is_spent;
    });
  }
  return std::move(result_);
}

void Execution::perform(BlockId id) {
  if (const auto* input = task<Feed>(id)) return feed(id, *input);
  if (const auto* rows = task<Read>(id)) return read(id, *rows);
  if (const auto* counts = task<Count>(id)) return count(id, *counts);
  if (const auto* handover = task<Handover>(id)) return hand_over(id, handover->output);
  if (const auto* check = task<Probe>(id)) return check->is_on_demand ? void() : probe(id);
  const auto* join = task<CountJoin>(id);
  if (!join) return connection_.store(create(id), stages_.at(id).statement);
  const Value::List row = row_of(id, std::vector<Type>(5, TypeId::Int64)).value();
  result_.joins[join->step] = {row[0].as_int(), row[1].as_int(), row[2].as_int(), row[3].as_int(),
                               row[4].as_int()};
}

void Execution::feed(BlockId id, const Feed& feed) {
  const auto* custom = feed.node->as<ir::Custom>();
  if (!custom) {
    Source& source = *job_.inputs.at(feed.node->as<ir::Scan>()->input);
    if (feed.kind != Feed::Kind::Handle) return send(id, feed, source);
    return connection_.attach(create(id), dynamic_cast<HandleSource&>(source).handle());
  }
  SourcePtr result;
  try {
    result =
        table_source(run_custom_step(*custom, custom_inputs_.extract(feed.custom_input).mapped()));
  } catch (const Error& error) {
    throw error.within({.step = feed.node->origin.step, .verb = feed.node->origin.verb});
  }
  send(id, feed, *result);
}

// Files that the database scans itself are still opened here, which checks that they go together.
void Execution::send(BlockId id, const Feed& feed, Source& source) {
  const Schema& schema = feed.node->schema;
  const bool uploads = feed.kind == Feed::Kind::Upload;
  const bool is_in_memory = source.table() != nullptr;
  const auto reader = source.read({.columns = schema.names(), .digest = job_.digest_inputs});
  const auto arrow_schema = schema_to_arrow(schema);
  Workers workers(job_.resources.threads, job_.resources.poll);
  Tally tally(feed.hashed);
  int64_t sent = 0;
  std::optional<Piece> next = reader->next();
  for (bool is_first = true; next || is_first; is_first = false) {
    std::vector<Piece> pieces;
    for (; next && (is_in_memory || pieces.size() < kPiecesPerUpload); next = reader->next())
      pieces.push_back(std::move(*next));
    if (!uploads && feed.hashed.empty()) continue;

    arrow::RecordBatchVector batches(pieces.size());
    workers.for_each(pieces.size(), [&](size_t i, size_t) {
      batches[i] = pieces[i].decode();
      // The pieces of files may differ in their encodings.
      if (uploads && !is_in_memory) batches[i] = plain_batch(*batches[i], schema, arrow_schema);
    });
    std::vector<int64_t> starts{sent};
    for (const BatchPtr& batch : batches) starts.push_back(starts.back() + batch->num_rows());
    if (!feed.hashed.empty())
      workers.for_each(batches.size(),
                       [&](size_t i, size_t) { tally.add_whole(*batches[i], starts[i]); });
    if (uploads) {
      const TablePtr table =
          batches.empty() ? empty_table(schema) : check(arrow::Table::FromRecordBatches(batches));
      connection_.upload(create(id), to_held(program_.dialect(), *table, schema, sent),
                         is_first && !next);
    }
    sent = starts.back();
  }
  tally.record(tally.totals(), result_);
}

void Execution::read(BlockId id, const Read& read) {
  const Statement& statement = stages_.at(id).statement;
  Tally tally(read.hashed);
  if (!read.kept && program_.dialect().hashes_remotely)
    return tally.record(connection_.tally(statement, tally.to_json()), result_);

  Writer* writer = read.output ? job_.outputs[*read.output].writer : nullptr;
  const TextLayout layout = read.output && !writer ? job_.text_layout : TextLayout::Offsets;
  arrow::RecordBatchVector kept;
  connection_.query(statement, writer || !read.kept, [&](const TablePtr& part) {
    Viewer viewer(part);
    tally.add(viewer, job_.resources.poll);
    if (!read.kept) return;
    arrow::TableBatchReader reader(viewer.table(*read.kept, layout));
    while (BatchPtr batch = check(reader.Next())) {
      has_written_ |= writer != nullptr;
      writer ? writer->encode(std::move(batch))() : kept.push_back(std::move(batch));
    }
  });
  tally.record(tally.totals(), result_);
  if (!read.kept || writer) return;
  (read.output ? result_.tables[*read.output] : custom_inputs_[id]) =
      kept.empty() ? empty_table(read.kept->schema, layout)
                   : check(arrow::Table::FromRecordBatches(kept));
}

std::optional<Value::List> Execution::row_of(BlockId id, const std::vector<Type>& types) {
  std::optional<Value::List> row;
  connection_.query(stages_.at(id).statement, false, [&](const TablePtr& part) {
    if (!row) row = first_row(part, types);
  });
  return row;
}

void Execution::probe(BlockId id) {
  const std::vector<Fault>& faults = task<Probe>(id)->faults;
  std::vector<Type> types(2, TypeId::Int64);
  std::vector<size_t> starts;
  for (const Fault& fault : faults) {
    starts.push_back(types.size());
    types.insert(types.end(), fault.shown.begin(), fault.shown.end());
  }
  const std::optional<Value::List> row = row_of(id, types);
  if (!row) return;
  const auto which = static_cast<size_t>((*row)[0].as_int());
  const Fault& fault = faults.at(which);
  Diagnostic diagnostic = fault.diagnostic;
  if (!(*row)[1].is_null()) diagnostic.row = (*row)[1].as_int();
  std::vector<std::string> values;
  for (const Value& value : std::span(*row).subspan(starts[which], fault.shown.size())) {
    if (!value.is_null() || fault.names_nulls)
      values.push_back(value.is_null() ? "null" : value.to_text());
  }
  if (!values.empty()) diagnostic.value = join(values, ", ");
  throw Error(fault.kind, {std::move(diagnostic)});
}

void Execution::count(BlockId id, const Count& count) {
  std::vector<Type> types(count.probes.size(), TypeId::Int64);
  for (const ir::Observe* observe : count.observations) {
    types.insert(types.end(), 1 + observe->counts.size(), TypeId::Int64);
    for (const Expr& measure : observe->measures) types.push_back(measure.type());
  }
  const Value::List row = row_of(id, types).value();
  auto next = row.begin();
  bool is_troubled = false;
  for (const BlockId check : count.probes) {
    if ((next++)->as_int() == 0) continue;
    is_troubled = true;
    probe(check);
  }
  if (is_troubled) {
    throw resource_error({.code = "input_changed",
                          .message = "An input changed during the run",
                          .suggestion = "run again when nothing is writing to it"});
  }
  for (const ir::Observe* observe : count.observations) {
    Observation& seen = result_.observations[observe->name];
    seen.rows = (next++)->as_int();
    for (size_t i = 0; i < observe->counts.size(); ++i) seen.counts.push_back((next++)->as_int());
    for (size_t i = 0; i < observe->measures.size(); ++i) seen.measures.push_back(*next++);
  }
}

void Execution::hand_over(BlockId id, size_t output) {
  const Statement& statement = stages_.at(id).statement;
  if (auto* table = dynamic_cast<TableWriter*>(job_.outputs[output].writer))
    return table->fill(statement);
  // Rows that were counted, checked or hashed must be the ones that the caller gets.
  const bool is_unobserved = std::ranges::all_of(stages_, [&](const auto& stage) {
    const auto* feed = task<Feed>(stage.first);
    return feed ? feed->hashed.empty() : task<Handover>(stage.first) != nullptr;
  });
  result_.handles[output] =
      connection_.keep(statement, is_unobserved && (faults_ == Faults::Raise || !can_raise()));
}

std::string Execution::explain_feed(BlockId id, const Feed& feed, bool own_plan) {
  const auto* scan = feed.node->as<ir::Scan>();
  if (feed.kind == Feed::Kind::Parquet) return "";
  const Schema& schema = feed.node->schema;
  if (own_plan && feed.kind == Feed::Kind::Handle) this->feed(id, feed);
  if (own_plan && feed.kind == Feed::Kind::Upload)
    connection_.upload(create(id), to_held(program_.dialect(), *empty_table(schema), schema, 0),
                       true);
  return format("-- {} holds {}", program_.table_name(id),
                scan ? "the input " + quote(scan->input, '`') : "the result of a custom step");
}

std::string Execution::explain(bool own_plan) {
  std::vector<std::string> parts;
  for (const auto& [id, stage] : stages_) {
    if (const auto* feed = task<Feed>(id)) parts.push_back(explain_feed(id, *feed, own_plan));
    if (task<Feed>(id) || (task<Probe>(id) && task<Probe>(id)->is_on_demand)) continue;
    const bool is_stored = !translation_.tasks.contains(id);
    const auto& [text, values] = stage.statement;
    parts.push_back((is_stored ? format("-- Stored as {}\n", program_.table_name(id)) : "") + text +
                    ";");
    if (!own_plan) continue;
    parts.push_back(connection_.explain(stage.statement));
    if (is_stored)
      connection_.store(create(id),
                        {format("SELECT * FROM ({}) AS no_rows LIMIT 0", text), values});
  }
  std::erase(parts, std::string());
  return join(parts, "\n\n");
}

}  // namespace isoplan::sql
