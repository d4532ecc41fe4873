#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "isoplan/native/pipeline/program.h"

namespace isoplan::native {

// A column of values, whichever rows of it are wanted later.
using ValueId = uint32_t;
inline constexpr ValueId kNoValue = UINT32_MAX;

// Assembles a program. A value is loaded or gathered only when an instruction asks for it, so a
// filter copies nothing, and a column that no step reads is touched once, by the sink.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(const Feed& feed);

  // Labels the instructions that follow.
  void set_origin(const ir::Origin* origin) { origin_ = origin; }
  const ir::Origin* origin() const { return origin_; }
  const Feed& feed() const { return feed_; }

  ValueId feed_column(size_t index) const { return static_cast<ValueId>(index); }
  ValueId constant(const Value& value, const Type& type);
  // A value that the caller's next instruction writes for the current rows.
  ValueId add_value(Type type);
  Register add_register();
  // A register that stays empty: as a selection, it is all rows.
  Register nothing() const { return all_rows_; }

  const Type& type(ValueId value) const { return values_[value].type; }
  bool is_constant(ValueId value) const { return values_[value].constant.has_value(); }
  const Value& constant_of(ValueId value) const { return *values_[value].constant; }
  // Which column of the feed it is, if it is one and no row has been removed or repeated.
  std::optional<size_t> untouched_column(ValueId value) const;

  // The value for the current rows.
  Register here(ValueId value);
  // The value as it stands, and the selection of it that is the current rows.
  struct Selected {
    Register values;
    Register selection;
  };
  Selected selected(ValueId value);

  RowSet row_set() const { return static_cast<RowSet>(selections_.size()); }
  // Starts a set. The caller's next instruction writes the selection that this returns.
  Register begin_row_set();
  // The current rows as positions in an earlier set.
  Register selection_from(RowSet set);

  // Adds an instruction that has an effect, or one that only computes a register.
  Instruction& act(std::vector<Register> reads, std::function<bool(Machine&)> run);
  template <class Compute>
  Instruction& compute(Register result, std::vector<Register> reads, Compute compute) {
    Instruction& added =
        act(std::move(reads), [result, compute = std::move(compute)](Machine& machine) {
          machine.registers[result] = compute(machine);
          return true;
        });
    added.result = result;
    return added;
  }
  // The same for `void fill(Machine&, uint64_t* out)`, which writes a word for each row.
  template <class Fill>
  void compute_words(Register result, std::vector<Register> reads, Fill fill) {
    compute(result, std::move(reads), [result, fill = std::move(fill)](Machine& machine) {
      uint64_t* out = machine.words_for(result);
      fill(machine, out);
      return Vector{out};
    }).only_looks = true;
  }
  // Offers a value's kernel the place where the pipeline's last instruction will put its entries.
  void offer_final_place(ValueId value, std::function<void*(Machine&)> place);

  // What `build` adds is a side branch: it may filter the rows, and later instructions see none of
  // it.
  void side_branch(FunctionRef<void()> build);

  void prefer_morsel_rows(size_t rows) { preferred_rows_ = std::max(preferred_rows_, rows); }
  void need_every_row() { program_->needs_every_row = true; }
  void allow_more_rows_than_fed() { multiplies_rows_ = true; }

  // With `read_all`, the source is asked for every column, used or not.
  std::shared_ptr<Program> finish(size_t morsel_rows, bool read_all) &&;

 private:
  struct Slot {
    Type type;
    Register where = kNoRegister;
    RowSet set = 0;
    std::optional<Value> constant;
  };
  struct Composed {
    RowSet up_to;
    Register selection;
  };

  Register materialize(ValueId value);
  Slot& move(ValueId value, RowSet set);
  std::vector<bool> drop_dead_instructions();
  void find_last_reads(std::vector<bool>& lasting);
  size_t fit_morsel_to_cache(const std::vector<bool>& lasting) const;

  const Feed& feed_;
  std::shared_ptr<Program> program_ = std::make_shared<Program>();
  const ir::Origin* origin_ = nullptr;
  std::vector<Slot> values_;
  std::vector<size_t> register_widths_;
  std::vector<std::tuple<size_t, Register, RowSet>> loads_;  // Of the feed's columns.
  std::unordered_multimap<size_t, ValueId> constants_;
  std::vector<Register> selections_;  // Set n + 1 from set n.
  std::map<RowSet, Composed> composed_;
  size_t branch_ = 0;
  std::vector<std::pair<ValueId, Slot>> moved_in_branch_;
  Register all_rows_;
  size_t preferred_rows_ = 0;
  bool multiplies_rows_ = false;
};

}  // namespace isoplan::native
