#include "isoplan/native/pipeline/program.h"

#include <chrono>
#include <utility>

#include "isoplan/native/pipeline/turnstile.h"

namespace isoplan::native {
namespace {

// Reading the clock costs as much as a cheap instruction on a small morsel.
constexpr size_t kTimedOneIn = 16;
constexpr size_t kSparseRows = 12;
constexpr int kPositionBitsInPart = 40;

int64_t tick() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Machine::Machine(const Program& program, const Feed& feed, size_t worker, Turnstile& turnstile,
                 MemoryBudget& memory)
    : program(program),
      feed(feed),
      worker(worker),
      memory(memory),
      arena(&memory),
      registers(program.initial_registers),
      nanoseconds(program.instructions.size()),
      turnstile_(turnstile),
      sets_(program.row_sets),
      words_(registers.size()) {}

void Machine::begin_part(const Part& next) {
  part = &next;
  std::fill(sets_.begin(), sets_.end(),
            SetState{.position = uint64_t{next.number} << kPositionBitsInPart});
}

void Machine::run_morsel(size_t first, size_t rows) {
  start = first;
  arena.reset();
  spare_words_.clear();
  enter(0, rows);
  prefetcher_.clear();
  if (const size_t next = first + rows; next < part->rows) {
    for (const auto& [column, set] : program.loaded_columns) {
      // Going by the morsel before, most of its lines would not be read.
      if (sets_[set].rows * kSparseRows < rows) continue;
      part->prefetch(program.part_columns[column], feed.schema[column].type, next,
                     std::min(rows, part->rows - next), prefetcher_);
    }
  }
  prefetcher_.divide(program.instructions.size());
  last_tick_ = morsels_++ % kTimedOneIn == 0 ? tick() : 0;
  try {
    run_from(0);
  } catch (const Error& error) {
    const ir::Origin* origin = program.instructions[current_].origin;
    if (!origin || origin->step == 0) throw;
    throw error.within({.step = origin->step, .verb = origin->verb});
  }
}

uint64_t* Machine::words_for(Register result) {
  if (result < program.final_places.size() && program.final_places[result]) {
    if (void* place = program.final_places[result](*this)) return static_cast<uint64_t*>(place);
  }
  if (spare_words_.empty()) return words_[result] = arena.allocate<uint64_t>(program.morsel_rows);
  words_[result] = spare_words_.back();
  spare_words_.pop_back();
  return words_[result];
}

void Machine::enter(RowSet set, size_t rows) {
  sets_[set] = {.rows = rows, .position = sets_[set].position + sets_[set].rows};
}

void Machine::run_rest() {
  const size_t caller = current_;
  const Arena::Mark mark = arena.mark();
  clock(caller);
  run_from(caller + 1);
  arena.rewind(mark);
  spare_words_.clear();
  current_ = caller;
}

void Machine::wait_for_turn() const { turnstile_.wait_for(part->number); }

void Machine::run_from(size_t first) {
  const size_t count = program.instructions.size();
  for (size_t i = first; i < count; ++i) {
    const Instruction& instruction = program.instructions[i];
    current_ = i;
    prefetcher_.fetch_share();
    const bool go_on = instruction.run(*this);
    for (const Register read : instruction.reads) {
      if (uint64_t* words = std::exchange(words_[read], nullptr)) spare_words_.push_back(words);
    }
    if (!go_on || i + 1 == count || program.instructions[i + 1].origin != instruction.origin)
      clock(i);
    if (go_on) continue;
    if (instruction.branch == 0) return;
    while (i + 1 < count && program.instructions[i + 1].branch == instruction.branch) ++i;
  }
}

void Machine::clock(size_t instruction) {
  if (last_tick_ == 0) return;
  const int64_t now = tick();
  nanoseconds[instruction] += now - std::exchange(last_tick_, now);
}

}  // namespace isoplan::native
