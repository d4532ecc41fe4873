#include "isoplan/native/pipeline/pipeline_compiler.h"

#include <utility>

#include "isoplan/columns/row_sums.h"
#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

Morsel make_morsel(Machine& machine, const std::vector<Register>& registers, RowSet set) {
  auto* columns = machine.arena.allocate<Vector>(registers.size());
  for (size_t i = 0; i < registers.size(); ++i) columns[i] = machine.registers[registers[i]];
  return {{columns, registers.size()},
          machine.rows(set),
          machine.position(set),
          machine.worker,
          machine.arena};
}

bool has_unknown(std::span<const ValueId> values) {
  return std::find(values.begin(), values.end(), kNoValue) != values.end();
}

}  // namespace

Observation Tally::finish() {
  Observation sum;
  sum.counts.resize(shares.front().seen.counts.size());
  for (auto& [seen] : shares) {
    sum.rows += std::exchange(seen.rows, 0);
    sum.total += std::exchange(seen.total, 0);
    sum.exact_total += std::exchange(seen.exact_total, 0);
    sum.order_total += std::exchange(seen.order_total, 0);
    for (size_t i = 0; i < sum.counts.size(); ++i)
      sum.counts[i] += std::exchange(seen.counts[i], 0);
  }
  if (measures) sum.measures = measures->finish();
  return sum;
}

PipelineCompiler::PipelineCompiler(const Feed& feed, const Schema& schema, Context context,
                                   bool checks)
    : context_(context),
      builder_(feed),
      expressions_(std::make_unique<ExpressionCompiler>(builder_, checks)),
      hash_(std::in_place, builder_),
      columns_{schema} {
  for (const Field& field : schema) {
    const auto index = feed.schema.find(field.name);
    columns_.values.push_back(index ? builder_.feed_column(*index) : kNoValue);
  }
}

void PipelineCompiler::select(const ir::Node& node) {
  std::vector<ValueId> values;
  values.reserve(node.schema.size());
  for (const auto& column : node.as<ir::Select>()->columns)
    values.push_back(columns_[column.source]);
  columns_ = {node.schema, std::move(values)};
}

void PipelineCompiler::derive(const ir::Node& node) {
  std::vector<ValueId> values = columns_.values;
  values.resize(node.schema.size());
  for (const auto& [name, expr] : node.as<ir::Derive>()->columns) {
    values[node.schema.index(name)] = expressions_->compile(expr, columns_, name);
  }
  columns_ = {node.schema, std::move(values)};
}

bool PipelineCompiler::filter(const ir::Node& node) {
  const ValueId condition = compile(node.as<ir::Filter>()->predicate);
  if (condition == kNoValue) return false;
  const Register mask = truth(condition);
  const Register selection = builder_.begin_row_set();
  builder_.act({mask}, [mask, selection, set = builder_.row_set()](Machine& machine) {
    const size_t rows = machine.rows(set - 1);
    auto* selected = machine.arena.allocate<RowIndex>(rows);
    const Bool* holds = machine.registers[mask].as<Bool>();
    const size_t kept = select_true(holds, rows, selected);
    machine.registers[selection] =
        kept == rows ? Vector() : Machine::as_register({selected, kept, holds, rows});
    machine.enter(set, kept);
    return kept > 0;
  });
  columns_.schema = node.schema;
  return true;
}

void PipelineCompiler::require(const ir::Node& node) {
  const auto& assertion = *node.as<ir::Assert>();
  const Register mask = truth(compile(assertion.condition));
  const Register feed_rows = builder_.selection_from(0);
  const auto index =
      assertion.failure.column ? columns_.schema.find(*assertion.failure.column) : std::nullopt;
  const Register shown = index ? builder_.here(columns_.values[*index]) : mask;
  builder_.need_every_row();
  builder_.act(
      {mask, feed_rows, shown}, [=, &node, &assertion, set = builder_.row_set()](Machine& machine) {
        const Bool* holds = machine.registers[mask].as<Bool>();
        const size_t rows = machine.rows(set);
        if (count_true(holds, rows) == rows) return true;
        const size_t row = std::find(holds, holds + rows, 0) - holds;
        Diagnostic failure = at_row(assertion.failure, machine, feed_rows, row);
        const Value value =
            index ? value_at(machine.registers[shown], node.schema[*index].type, row) : Value();
        if (!value.is_null()) failure.value = value.to_text();
        throw data_error(std::move(failure));
      });
  columns_.schema = node.schema;
}

std::shared_ptr<Tally> PipelineCompiler::observe(const ir::Node& node) {
  const auto& observe = *node.as<ir::Observe>();
  auto tally = std::make_shared<Tally>();
  tally->shares.resize(context_.workers.count());
  for (auto& share : tally->shares) share.seen.counts.resize(observe.counts.size());
  if (!observe.measures.empty()) tally->measures = total(observe.measures);

  std::vector<Register> masks;
  masks.reserve(observe.counts.size());
  for (const Expr& condition : observe.counts) masks.push_back(truth(compile(condition)));
  const Register sums =
      observe.hash || observe.order_hash ? hash_->sums(columns_) : builder_.nothing();
  const Register exact = observe.approximate_columns.empty()
                             ? builder_.nothing()
                             : hash_->sums_without(observe.approximate_columns);
  std::vector<Register> reads = masks;
  reads.insert(reads.end(), {sums, exact});

  builder_.need_every_row();
  auto count = [tally, masks = std::move(masks), sums, exact,
                place = observe.order_hash ? first_place() : nullptr,
                set = builder_.row_set()](Machine& machine) {
    const size_t rows = machine.rows(set);
    const auto* row_sums = machine.registers[sums].as<uint64_t>();
    Observation& seen = tally->shares[machine.worker].seen;
    seen.rows += static_cast<int64_t>(rows);
    seen.total += hash_total(row_sums, rows);
    seen.exact_total += hash_total(machine.registers[exact].as<uint64_t>(), rows);
    if (place) seen.order_total += order_total(row_sums, rows, place(machine));
    for (size_t i = 0; i < masks.size(); ++i) {
      seen.counts[i] +=
          static_cast<int64_t>(count_true(machine.registers[masks[i]].as<Bool>(), rows));
    }
    return true;
  };
  builder_.act(std::move(reads), std::move(count)).only_looks = true;
  return tally;
}

bool PipelineCompiler::expand(const ir::Node& node, const std::vector<std::string>& keys,
                              const Schema& added, std::shared_ptr<RowExpander> expander) {
  std::vector<ValueId> key_values;
  key_values.reserve(keys.size());
  for (const std::string& key : keys) key_values.push_back(columns_[key]);
  if (has_unknown(key_values)) return false;
  const std::vector<Register> reads = registers_here(key_values);

  const Register selection = builder_.begin_row_set();
  columns_.schema = node.schema;
  columns_.values.resize(node.schema.size(), kNoValue);
  std::vector<Register> writes;
  for (const Field& field : added) {
    writes.push_back(builder_.here(columns_.values[node.schema.index(field.name)] =
                                       builder_.add_value(field.type)));
  }
  builder_.allow_more_rows_than_fed();
  auto multiply = [reads, writes, selection, expander = std::move(expander),
                   set = builder_.row_set(), &workers = context_.workers](Machine& machine) {
    const auto emit = [&](const RowIndex* rows, size_t count, std::span<const Vector> columns) {
      if (count == 0) return;
      workers.checkpoint();
      machine.registers[selection] = {rows};
      for (size_t i = 0; i < writes.size(); ++i) machine.registers[writes[i]] = columns[i];
      machine.enter(set, count);
      machine.run_rest();
    };
    expander->expand(make_morsel(machine, reads, set - 1), machine.program.morsel_rows, emit);
    return false;
  };
  builder_.act(reads, std::move(multiply)).repeats_rest = true;
  return true;
}

void PipelineCompiler::append_constants(const ir::Node& node, const std::vector<Value>* values) {
  const size_t first = columns_.values.size();
  columns_.schema = node.schema;
  for (size_t i = first; i < node.schema.size(); ++i) {
    columns_.values.push_back(values ? builder_.constant((*values)[i - first], node.schema[i].type)
                                     : kNoValue);
  }
}

void PipelineCompiler::append_row_numbers(const ir::Node& node) {
  const ValueId numbers = builder_.add_value(TypeId::Int64);
  builder_.compute(builder_.here(numbers), {},
                   [place = first_place(), set = builder_.row_set()](Machine& machine) {
                     auto* out = machine.arena.allocate<uint64_t>(machine.rows(set));
                     for_each_row(machine.rows(set), [out, first = place(machine) + 1](size_t row) {
                       out[row] = first + row;
                     });
                     return Vector{out};
                   });
  columns_.schema = node.schema;
  columns_.values.resize(node.schema.size(), numbers);
}

void PipelineCompiler::side_branch(FunctionRef<void()> build) {
  // Loads and selections that are made before the branch can serve those after it too.
  builder_.selection_from(0);
  for (const ValueId value : columns_.values) {
    if (value != kNoValue) builder_.selected(value);
  }
  Columns columns = columns_;
  IncrementalHash hash = *hash_;
  auto expressions =
      std::exchange(expressions_, std::make_unique<ExpressionCompiler>(builder_, true));
  builder_.side_branch(build);
  builder_.need_every_row();
  expressions_ = std::move(expressions);
  columns_ = std::move(columns);
  hash_.emplace(std::move(hash));
}

std::unique_ptr<Totals> PipelineCompiler::total(std::span<const Expr> calls) {
  std::vector<ValueId> operands;
  for (const Expr& call : calls) {
    for (const Expr& operand : call.operands()) operands.push_back(compile(operand));
  }
  if (has_unknown(operands)) return nullptr;
  std::unique_ptr<Totals> totals = Totals::make(calls, context_);
  consume(operands, [totals = totals.get()](const Morsel& morsel) { totals->add(morsel); });
  return totals;
}

void PipelineCompiler::consume(std::span<const ValueId> values,
                               std::function<void(const Morsel&)> callback) {
  const std::vector<Register> reads = registers_here(values);
  builder_.act(reads,
               [reads, callback = std::move(callback), set = builder_.row_set()](Machine& machine) {
                 const Arena::Mark mark = machine.arena.mark();
                 callback(make_morsel(machine, reads, set));
                 machine.arena.rewind(mark);
                 return true;
               });
}

std::function<uint64_t(const Machine&)> PipelineCompiler::first_place() const {
  if (builder_.row_set() == 0)
    return [](const Machine& machine) { return machine.part->first_row + machine.start; };
  // Past a filter, a part cannot know its place until the earlier ones are done.
  return
      [passed = std::make_shared<uint64_t>(0), set = builder_.row_set()](const Machine& machine) {
        machine.wait_for_turn();
        return std::exchange(*passed, *passed + machine.rows(set));
      };
}

Register PipelineCompiler::truth(ValueId condition) {
  const Register values = builder_.here(condition);
  const Register mask = builder_.add_register();
  builder_.compute(mask, {values}, [values, set = builder_.row_set()](Machine& machine) {
    const Vector flat =
        flatten(machine.registers[values], TypeId::Boolean, machine.rows(set), machine.arena);
    return Vector{both(flat.as<Bool>(), flat.valid, machine.rows(set), machine.arena)};
  });
  return mask;
}

std::vector<Register> PipelineCompiler::registers_here(std::span<const ValueId> values) {
  std::vector<Register> registers;
  registers.reserve(values.size());
  for (const ValueId value : values) registers.push_back(builder_.here(value));
  return registers;
}

}  // namespace isoplan::native
