#include "isoplan/native/pipeline/expression_compiler.h"

#include "isoplan/columns/value_code.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/engine/faults.h"
#include "isoplan/expr/function.h"
#include "isoplan/native/kernels/kernel.h"
#include "isoplan/types/format.h"

namespace isoplan::native {
namespace {

// Runs a kernel on the registers of a machine.
class KernelRunner {
 public:
  struct Operand {
    Register where;
    Type type;
    bool is_constant;
  };

  KernelRunner(const Expr& call, Kernel kernel, std::vector<Operand> operands, RowSet set,
               Register result, Register rejected)
      : run_(std::move(kernel.run)),
        operands_(std::move(operands)),
        type_(call.type()),
        set_(set),
        result_(result),
        rejected_(rejected),
        gives_words_(entry_width(type_) == sizeof(uint64_t)),
        takes_dictionaries_(kernel.takes_dictionaries),
        passes_nulls_on_(call.function().nulls == Function::Nulls::Propagate ||
                         call.function().nulls == Function::Nulls::Adds) {}

  Vector operator()(Machine& machine) const {
    const size_t rows = machine.rows(set_);
    if (const Vector* dictionary = only_dictionary(machine)) {
      const KernelCall call = invoke(machine, dictionary->entries, true, nullptr);
      // A rejected entry may be one that no row uses.
      if (!call.rejected) {
        const Vector entries = flatten(call.result, type_, dictionary->entries, machine.arena);
        machine.registers[rejected_] = {};
        machine.keep(result_);
        return {entries.values, entries.valid, dictionary->codes, dictionary->entries};
      }
    }
    const KernelCall call =
        invoke(machine, rows, false, gives_words_ ? machine.words_for(result_) : nullptr);
    machine.registers[rejected_] = {call.rejected};
    return call.result;
  }

 private:
  // The one operand that varies, if computing on its entries is less work than on its rows.
  const Vector* only_dictionary(const Machine& machine) const {
    const Vector* found = nullptr;
    for (const Operand& operand : operands_) {
      if (operand.is_constant) continue;
      const Vector& vector = machine.registers[operand.where];
      if (vector.is_flat() || vector.entries > machine.rows(set_) / 2) return nullptr;
      if (found && (found->codes != vector.codes || found->entries != vector.entries))
        return nullptr;
      found = &vector;
    }
    return found;
  }

  KernelCall invoke(Machine& machine, size_t rows, bool on_entries, void* offered) const {
    Arena& arena = machine.arena;
    auto* vectors = arena.allocate<Vector>(operands_.size());
    KernelCall call{
        .operands = {vectors, operands_.size()}, .rows = rows, .arena = arena, .offered = offered};
    for (size_t i = 0; i < operands_.size(); ++i) {
      Vector& vector = vectors[i] = machine.registers[operands_[i].where];
      if (on_entries) vector = vector.dictionary();
      if (operands_[i].is_constant) vector.entries = kSameInEveryRow;
      if (!vector.is_flat() && !takes_dictionaries_)
        vector = flatten(vector, operands_[i].type, rows, arena);
      if (passes_nulls_on_ && vector.valid) {
        const Vector valid{vector.valid, nullptr, vector.codes, vector.entries};
        call.result.valid =
            both(call.result.valid, flatten(valid, TypeId::Boolean, rows, arena).as<Bool>(), rows,
                 arena);
      }
    }
    run_(call);
    if (call.result.is_flat()) call.result.entries = 0;
    for (const Operand& operand : operands_) {
      if (call.result.values == machine.registers[operand.where].values)
        machine.keep(operand.where);
    }
    return call;
  }

  std::function<void(KernelCall&)> run_;
  std::vector<Operand> operands_;
  Type type_;
  RowSet set_;
  Register result_;
  Register rejected_;
  bool gives_words_;
  bool takes_dictionaries_;
  bool passes_nulls_on_;
};

Kernel make_kernel(const Expr& call) {
  const auto found = kernel_table().find(call.function().name);
  if (found != kernel_table().end()) return found->second(call);
  throw unknown_function("native", call.function().name);
}

// What a call that only deals with nulls comes to, if its operand is a column that has none.
std::optional<ValueId> without_nulls(const Expr& call, std::span<const ValueId> operands,
                                     ProgramBuilder& builder) {
  const bool is_test = call.is_call("is_null") || call.is_call("is_not_null");
  if (!is_test && !call.is_call("coalesce")) return std::nullopt;
  const Feed& feed = builder.feed();
  if (operands[0] >= feed.schema.size() || !feed.is_plain_and_full(operands[0]))
    return std::nullopt;
  return is_test ? builder.constant(call.is_call("is_not_null"), TypeId::Boolean) : operands[0];
}

bool same_call(const Expr& a, const Expr& b) {
  const auto options_a = a.args().subspan(a.operands().size());
  const auto options_b = b.args().subspan(b.operands().size());
  return &a.function() == &b.function() && a.type() == b.type() &&
         std::equal(options_a.begin(), options_a.end(), options_b.begin(), options_b.end(),
                    [](const Expr& x, const Expr& y) { return x.value() == y.value(); });
}

}  // namespace

Diagnostic at_row(Diagnostic failure, const Machine& machine, Register feed_rows, size_t row) {
  const RowIndex* selection = machine.registers[feed_rows].as<RowIndex>();
  failure.row = machine.part->first_row +
                static_cast<int64_t>(machine.start + (selection ? selection[row] : row));
  if (machine.feed.step > 0) {
    failure.position = format("counting the rows that step {} gives", machine.feed.step);
  }
  return failure;
}

ValueId ExpressionCompiler::compile(const Expr& expr, const Columns& columns,
                                    std::string_view target) {
  columns_ = &columns;
  target_ = target;
  visited_.clear();
  return visit(expr, nullptr);
}

ValueId ExpressionCompiler::visit(const Expr& expr, const GuardPtr& guard) {
  if (expr.is(Expr::Kind::Column)) return (*columns_)[expr.name()];
  if (expr.is(Expr::Kind::Literal)) return builder_.constant(expr.value(), expr.type());

  const auto key = std::pair<const void*, GuardPtr>(expr.args().data(), guard);
  if (const auto found = visited_.find(key); key.first && found != visited_.end())
    return found->second;
  std::vector<ValueId> operands = visit_operands(expr, guard);
  if (std::find(operands.begin(), operands.end(), kNoValue) != operands.end())
    return visited_[key] = kNoValue;
  if (const auto known = without_nulls(expr, operands, builder_)) return visited_[key] = *known;
  Computed& computed = find_or_compute(expr, std::move(operands));
  if (checks_ && can_fail(expr) && !computed.checked_for_all) check(expr, computed, guard);
  return visited_[key] = computed.value;
}

// Every branch is computed for every row. Only errors depend on the branch that a row takes.
std::vector<ValueId> ExpressionCompiler::visit_operands(const Expr& call, const GuardPtr& guard) {
  const auto operands = call.operands();
  const bool branches = checks_ && call.is_call("when");
  std::vector<ValueId> values;
  values.reserve(operands.size());
  GuardPtr undecided = guard;
  for (size_t i = 0; i < operands.size(); ++i) {
    GuardPtr own = undecided;
    if (branches && i % 2 == 1) {
      own = std::make_shared<Guard>(Guard{undecided, values.back(), true});
      undecided = std::make_shared<Guard>(Guard{undecided, values.back(), false});
    }
    values.push_back(visit(operands[i], branches && !may_raise(operands[i]) ? nullptr : own));
  }
  return values;
}

ExpressionCompiler::Computed& ExpressionCompiler::find_or_compute(const Expr& call,
                                                                  std::vector<ValueId> operands) {
  size_t hash = std::hash<const void*>{}(&call.function());
  for (const ValueId operand : operands) hash = mix(hash + operand);
  for (const Expr& option : call.args().subspan(operands.size())) hash = mix(hash + option.hash());
  for (auto [entry, end] = computed_.equal_range(hash); entry != end; ++entry) {
    Computed& earlier = entry->second;
    // Which rows were rejected is known only among the rows that it was computed for.
    const bool usable =
        !can_fail(call) || earlier.checked_for_all || earlier.set == builder_.row_set();
    if (usable && earlier.operands == operands && same_call(earlier.call, call)) return earlier;
  }

  Kernel kernel = make_kernel(call);
  builder_.prefer_morsel_rows(kernel.preferred_rows);
  std::vector<Register> reads;
  std::vector<KernelRunner::Operand> inputs;
  for (const ValueId operand : operands) {
    reads.push_back(builder_.here(operand));
    inputs.push_back({reads.back(), builder_.type(operand), builder_.is_constant(operand)});
  }
  Computed computed{call,
                    std::move(operands),
                    builder_.add_value(call.type()),
                    builder_.row_set(),
                    builder_.add_register(),
                    std::move(kernel.failure)};
  const Register result = builder_.here(computed.value);
  KernelRunner runner(call, std::move(kernel), std::move(inputs), computed.set, result,
                      computed.rejected);
  builder_.compute(result, std::move(reads), std::move(runner)).only_looks =
      !call.type().is_nested();
  return computed_.emplace(hash, std::move(computed))->second;
}

void ExpressionCompiler::check(const Expr& call, Computed& computed, const GuardPtr& guard) {
  computed.checked_for_all = !guard;
  std::vector<Register> reads{builder_.here(computed.value), builder_.selection_from(0)};
  const Register feed_rows = reads.back();
  std::vector<std::pair<Register, bool>> conditions;
  for (const Guard* link = guard.get(); link; link = link->outer.get()) {
    conditions.emplace_back(reads.emplace_back(builder_.here(link->condition)), link->is_true);
  }
  // Literals are left out, since they may be secret, unless there is nothing else to show.
  std::vector<std::pair<Register, Type>> shown;
  for (size_t i = 0; i < computed.operands.size(); ++i) {
    const Expr& operand = call.operands()[i];
    if (operand.is(Expr::Kind::Literal) &&
        (computed.operands.size() > 1 || !operand.name().empty()))
      continue;
    shown.emplace_back(reads.emplace_back(builder_.here(computed.operands[i])), operand.type());
  }

  auto raise = [=, failure = computed.failure, rejected = computed.rejected, set = computed.set,
                target = std::string(target_)](Machine& machine) {
    const Bool* bad = machine.registers[rejected].as<Bool>();
    for (size_t row = 0; bad && row < machine.rows(set); ++row) {
      const auto holds = [&](const std::pair<Register, bool>& condition) {
        const Vector& vector = machine.registers[condition.first];
        return (vector.is_valid(row) && vector.as<Bool>()[vector.entry(row)]) == condition.second;
      };
      if (!bad[row] || !std::all_of(conditions.begin(), conditions.end(), holds)) continue;

      Diagnostic diagnostic = at_row(failure, machine, feed_rows, row);
      const std::vector<std::string> columns = call.columns();
      if (!columns.empty() || !target.empty())
        diagnostic.column = columns.empty() ? target : columns.front();
      std::vector<std::string> values;
      values.reserve(shown.size());
      for (const auto& [where, type] : shown)
        values.push_back(value_at(machine.registers[where], type, row).to_text());
      if (!values.empty()) diagnostic.value = join(values, ", ");
      throw data_error(std::move(diagnostic));
    }
    return true;
  };
  builder_.act(std::move(reads), std::move(raise)).only_looks = true;
}

}  // namespace isoplan::native
