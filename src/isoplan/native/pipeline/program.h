#pragma once

#include <functional>
#include <vector>

#include "isoplan/columns/selection.h"
#include "isoplan/ir/node.h"
#include "isoplan/native/pipeline/feed.h"
#include "isoplan/native/pipeline/prefetcher.h"

namespace isoplan::native {

class Turnstile;
struct Machine;

// Names a vector. A selection is one too: see Machine::selection.
using Register = uint32_t;
inline constexpr Register kNoRegister = UINT32_MAX;

// The rows of a morsel at some point of a pipeline. Set 0 is the feed's; each filter, join or
// explode starts the next, and gives a selection from the one before.
using RowSet = uint32_t;

struct Instruction {
  // False ends the morsel.
  std::function<bool(Machine&)> run;
  // In a finished program, only those whose memory can be used again after this instruction.
  std::vector<Register> reads;
  // An instruction that only computes this register is dropped if nothing reads it.
  Register result = kNoRegister;
  const ir::Origin* origin = nullptr;
  // Those of a side branch share a number above 0; false then ends only the branch.
  size_t branch = 0;
  // Whether nothing that it leaves points into the entries of what it reads, unless it calls
  // Machine::keep.
  bool only_looks = false;
  bool repeats_rest = false;  // Whether it calls Machine::run_rest.
};

// A run of row-wise operators, compiled. A morsel goes through all of it while it is in cache.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<Vector> initial_registers;  // Constants are there from the start.
  size_t row_sets = 1;
  size_t morsel_rows = 0;
  // For each column of the feed, its place in a part; the source is asked only for these.
  std::vector<size_t> part_columns;
  std::vector<std::string> requested_columns;
  // Those whose values an instruction reads, each with the rows that it is first read for.
  std::vector<std::pair<size_t, RowSet>> loaded_columns;
  // By register, for some whose entries go to a result as they are: where the current rows' will.
  std::vector<std::function<void*(Machine&)>> final_places;
  // Whether something counts or checks the rows, so that all of them must pass.
  bool needs_every_row = false;
  Arena constants;
};

// One worker's state as it runs a program.
struct Machine {
  Machine(const Program& program, const Feed& feed, size_t worker, Turnstile& turnstile,
          MemoryBudget& memory);

  const Program& program;
  const Feed& feed;
  size_t worker;
  MemoryBudget& memory;
  Arena arena;
  std::vector<Vector> registers;
  const Part* part = nullptr;
  size_t start = 0;  // Of the morsel, within the part.
  // For each instruction, the time it took on a sample of morsels.
  std::vector<int64_t> nanoseconds;

  size_t rows(RowSet set) const { return sets_[set].rows; }
  // As Morsel::position.
  uint64_t position(RowSet set) const { return sets_[set].position; }
  // The rows of `set`, from the register that holds them. An empty one stands for all rows.
  Selection selection(Register where, RowSet set) const {
    const Vector& held = registers[where];
    return {held.as<RowIndex>(), rows(set), held.valid, held.entries};
  }
  static Vector as_register(const Selection& selection) {
    return {selection.rows, selection.mask, nullptr, static_cast<RowIndex>(selection.among)};
  }

  // Room for a morsel of 8-byte entries. After their last reader it serves another result, so that
  // a long program stays in the cache.
  uint64_t* words_for(Register result);
  void keep(Register where) { words_[where] = nullptr; }

  void begin_part(const Part& next);
  void run_morsel(size_t first, size_t rows);
  // Starts a set with this many rows.
  void enter(RowSet set, size_t rows);
  // Runs the instructions after the current one; an operator that multiplies rows does so
  // repeatedly.
  void run_rest();
  // Returns when all earlier parts are finished.
  void wait_for_turn() const;

 private:
  struct SetState {
    size_t rows = 0;
    uint64_t position = 0;
  };

  void run_from(size_t first);
  void clock(size_t instruction);

  Turnstile& turnstile_;
  Prefetcher prefetcher_;
  std::vector<SetState> sets_;
  std::vector<uint64_t*> words_;  // By register.
  std::vector<uint64_t*> spare_words_;
  size_t current_ = 0;
  size_t morsels_ = 0;
  int64_t last_tick_ = 0;  // 0 when this morsel is not timed.
};

}  // namespace isoplan::native
