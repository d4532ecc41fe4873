#include "isoplan/native/pipeline/program_builder.h"

#include <utility>

#include "isoplan/columns/vector_ops.h"
#include "isoplan/types/error.h"

namespace isoplan::native {
namespace {

// A morsel's vectors should stay in a core's second-level cache. Below the smallest size the cost
// of each instruction's call shows, and above the largest a vector leaves the first-level cache.
constexpr size_t kCacheBytes = size_t{768} << 10;
constexpr size_t kFewestRows = 1'024;
constexpr size_t kMostRows = 2'048;

}  // namespace

ProgramBuilder::ProgramBuilder(const Feed& feed) : feed_(feed) {
  constexpr size_t kTypicalSize = 64;
  values_.reserve(feed.schema.size() + kTypicalSize);
  register_widths_.reserve(kTypicalSize);
  program_->instructions.reserve(kTypicalSize);
  for (const Field& field : feed.schema) values_.push_back({field.type});
  all_rows_ = add_register();
}

ValueId ProgramBuilder::constant(const Value& value, const Type& type) {
  const size_t hash = value.hash();
  for (auto [entry, end] = constants_.equal_range(hash); entry != end; ++entry) {
    const Slot& slot = values_[entry->second];
    if (slot.type == type && *slot.constant == value) return entry->second;
  }
  const ValueId id = add_value(type);
  values_[id].constant = value;
  constants_.emplace(hash, id);
  return id;
}

ValueId ProgramBuilder::add_value(Type type) {
  const Register where = add_register();
  register_widths_[where] = entry_width(type);
  values_.push_back({std::move(type), where, row_set()});
  return static_cast<ValueId>(values_.size() - 1);
}

Register ProgramBuilder::add_register() {
  register_widths_.push_back(sizeof(RowIndex));
  return static_cast<Register>(register_widths_.size() - 1);
}

std::optional<size_t> ProgramBuilder::untouched_column(ValueId value) const {
  return value < feed_.schema.size() && row_set() == 0 ? std::optional<size_t>(value)
                                                       : std::nullopt;
}

// Gives the value a new register, for the rows of a set.
ProgramBuilder::Slot& ProgramBuilder::move(ValueId value, RowSet set) {
  Slot& slot = values_[value];
  if (branch_ > 0) moved_in_branch_.emplace_back(value, slot);
  slot.where = add_register();
  slot.set = set;
  register_widths_[slot.where] = entry_width(slot.type);
  return slot;
}

Register ProgramBuilder::materialize(ValueId value) {
  if (values_[value].where != kNoRegister) return values_[value].where;
  const Slot& slot = move(value, 0);
  loads_.emplace_back(value, slot.where, row_set());
  compute(slot.where, {}, [value](Machine& machine) {
    const Field& field = machine.feed.schema[value];
    try {
      return machine.part->load(machine.program.part_columns[value], field.type, machine.start,
                                machine.rows(0), machine.arena);
    } catch (const Error& error) {
      throw error.within({.column = field.name});
    }
  });
  return slot.where;
}

ProgramBuilder::Selected ProgramBuilder::selected(ValueId value) {
  const Register values = materialize(value);
  return {values, is_constant(value) ? all_rows_ : selection_from(values_[value].set)};
}

Register ProgramBuilder::here(ValueId value) {
  const Selected from = selected(value);
  if (from.selection == all_rows_) return from.values;
  const Slot& slot = move(value, row_set());
  compute(slot.where, {from.values, from.selection},
          [from, type = slot.type, set = slot.set](Machine& machine) {
            return gather(machine.registers[from.values], type,
                          machine.selection(from.selection, set), machine.arena);
          });
  return slot.where;
}

Register ProgramBuilder::begin_row_set() {
  program_->row_sets = std::max<size_t>(program_->row_sets, row_set() + 2);
  return selections_.emplace_back(add_register());
}

void ProgramBuilder::side_branch(FunctionRef<void()> build) {
  const RowSet set = row_set();
  std::map<RowSet, Composed> composed = composed_;
  branch_ = program_->instructions.size() + 1;
  build();
  branch_ = 0;
  selections_.resize(set);
  composed_ = std::move(composed);
  for (; !moved_in_branch_.empty(); moved_in_branch_.pop_back()) {
    values_[moved_in_branch_.back().first] = moved_in_branch_.back().second;
  }
}

Register ProgramBuilder::selection_from(RowSet set) {
  if (set == row_set()) return all_rows_;
  Composed& known = composed_.try_emplace(set, Composed{set + 1, selections_[set]}).first->second;
  while (known.up_to < row_set()) {
    const Register outer = known.selection;
    const Register inner = selections_[known.up_to];
    known = {known.up_to + 1, add_register()};
    compute(known.selection, {outer, inner}, [outer, inner, set = known.up_to](Machine& machine) {
      return Machine::as_register(
          compose(machine.selection(outer, set - 1), machine.selection(inner, set), machine.arena));
    });
  }
  return known.selection;
}

Instruction& ProgramBuilder::act(std::vector<Register> reads, std::function<bool(Machine&)> run) {
  return program_->instructions.emplace_back(Instruction{
      .run = std::move(run), .reads = std::move(reads), .origin = origin_, .branch = branch_});
}

void ProgramBuilder::offer_final_place(ValueId value, std::function<void*(Machine&)> place) {
  const Slot& slot = values_[value];
  // A side branch may hand its result on while later instructions still read the value.
  if (branch_ > 0 || slot.set != row_set() || entry_width(slot.type) != sizeof(uint64_t)) return;
  program_->final_places.resize(register_widths_.size());
  program_->final_places[slot.where] = std::move(place);
}

std::vector<bool> ProgramBuilder::drop_dead_instructions() {
  std::vector<bool> live(register_widths_.size());
  auto& instructions = program_->instructions;
  const auto is_dead = [&](const Instruction& instruction) {
    return instruction.result != kNoRegister && !live[instruction.result];
  };
  for (size_t i = instructions.size(); i-- > 0;) {
    if (is_dead(instructions[i])) continue;
    for (const Register read : instructions[i].reads) live[read] = true;
  }
  std::erase_if(instructions, is_dead);
  return live;
}

// Leaves in each instruction's reads those that it is the last to need, and in `lasting` the
// others.
void ProgramBuilder::find_last_reads(std::vector<bool>& lasting) {
  auto& instructions = program_->instructions;
  // The part of the program that makes each register which only that part looks at; else 0.
  std::vector<uint32_t> home(lasting.size());
  uint32_t part = 1;
  for (const Instruction& instruction : instructions) {
    for (const Register read : instruction.reads) {
      if (!instruction.only_looks || home[read] != part) home[read] = 0;
    }
    const Register result = instruction.result;
    if (result != kNoRegister && instruction.only_looks && register_widths_[result] == 8)
      home[result] = part;
    part += static_cast<uint32_t>(instruction.repeats_rest);
  }
  for (size_t i = instructions.size(); i-- > 0;) {
    std::erase_if(instructions[i].reads, [&](Register read) {
      if (std::exchange(home[read], 0) == 0) return true;
      lasting[read] = false;
      return false;
    });
  }
}

size_t ProgramBuilder::fit_morsel_to_cache(const std::vector<bool>& lasting) const {
  size_t row_bytes = 1;
  for (size_t i = 0; i < lasting.size(); ++i) row_bytes += lasting[i] ? register_widths_[i] : 0;
  const size_t fitting = std::clamp(kCacheBytes / row_bytes / 64 * 64, kFewestRows, kMostRows);
  constexpr size_t kMostBytes = size_t{64} << 20;
  return std::max(fitting, std::min(preferred_rows_, kMostBytes / row_bytes));
}

std::shared_ptr<Program> ProgramBuilder::finish(size_t morsel_rows, bool read_all) && {
  const std::vector<bool> live = drop_dead_instructions();
  Program& program = *program_;

  std::vector<bool> lasting = live;
  find_last_reads(lasting);
  program.morsel_rows = morsel_rows > 0 ? morsel_rows : fit_morsel_to_cache(lasting);
  if (morsel_rows == 0 && std::count(live.begin(), live.end(), true) == 0)
    program.morsel_rows = kPieceRows;
  if (const auto rows = feed_.rows(); rows && !multiplies_rows_) {
    program.morsel_rows = std::clamp<size_t>(*rows, 1, program.morsel_rows);
  }

  std::vector<bool> wanted(feed_.schema.size(), read_all || !feed_.source);
  for (const auto& [column, where, set] : loads_) {
    if (!live[where]) continue;
    wanted[column] = true;
    program.loaded_columns.emplace_back(column, set);
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    program.part_columns.push_back(program.requested_columns.size());
    if (wanted[i]) program.requested_columns.push_back(feed_.schema[i].name);
  }

  // Spelled out for a whole morsel, so that no kernel needs a second loop for constants.
  program.initial_registers.resize(live.size());
  const RowIndex* zeros = nullptr;
  for (const auto& [hash, id] : constants_) {
    const Slot& slot = values_[id];
    if (!live[slot.where]) continue;
    if (!zeros) zeros = program.constants.filled<RowIndex>(program.morsel_rows, 0);
    const Vector one = vector_of({&*slot.constant, 1}, slot.type, program.constants);
    program.initial_registers[slot.where] = flatten({one.values, one.valid, zeros, 1}, slot.type,
                                                    program.morsel_rows, program.constants);
  }
  return std::move(program_);
}

}  // namespace isoplan::native
