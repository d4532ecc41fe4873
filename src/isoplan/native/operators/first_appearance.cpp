#include "isoplan/native/operators/first_appearance.h"

#include "isoplan/columns/simd.h"
#include "isoplan/native/operators/key_index.h"
#include "isoplan/native/operators/row_order.h"

namespace isoplan::native {

void PositionRuns::add(uint64_t start, size_t rows) {
  if (runs_.empty() || runs_.back().start + runs_.back().rows != start) runs_.push_back({start});
  runs_.back().rows += rows;
}

void PositionRuns::gather(std::span<const PositionRuns* const> others) {
  for (const PositionRuns* other : others) {
    runs_.insert(runs_.end(), other->runs_.begin(), other->runs_.end());
  }
  std::sort(runs_.begin(), runs_.end(),
            [](const Run& a, const Run& b) { return a.start < b.start; });
  uint64_t rows = 0;
  for (Run& run : runs_) {
    run.first_row = rows;
    rows += run.rows;
  }
}

void PositionRuns::to_rows(std::span<uint64_t> positions) const {
  if (runs_.empty()) return;
  const Run* run = runs_.data();
  for (uint64_t& position : positions) {
    if (position - run->start >= run->rows) {
      // A binary search with no branch to mispredict.
      run = runs_.data();
      for (size_t left = runs_.size(); left > 1; left -= left / 2)
        run += run[left / 2].start <= position ? left / 2 : 0;
    }
    position += run->first_row - run->start;
  }
}

const RowIndex* ascending(std::span<const uint64_t> numbers, Arena& keep, Context context) {
  const size_t count = numbers.size();
  auto* order = keep.allocate<RowIndex>(count);
  const auto most =
      static_cast<uint64_t>(word_range({numbers.data()}, TypeId::Int64, count, context).high);
  if (most / 64 > count) {
    const SortColumn by_number[] = {{{numbers.data()}, TypeId::Int64}};
    std::copy_n(sort_rows(by_number, count, context).rows.data(), count, order);
    return order;
  }

  // With a bit for each number, a number's place is the count of the bits below its own.
  struct Bits {
    uint64_t set = 0;
    uint64_t before = 0;
  };
  Buffer<Bits> buffer(context.memory);
  buffer.assign(most / 64 + 1, {});
  Bits* const bits = buffer.data();
  for (const uint64_t number : numbers) bits[number / 64].set |= uint64_t{1} << number % 64;
  for (size_t i = 1; i < buffer.size(); ++i) {
    bits[i].before = bits[i - 1].before + std::popcount(bits[i - 1].set);
  }
  for_each_block(context, count, [&](const RowBlock& block) {
    for_each_row(block.rows, [=, start = block.start](size_t i) {
      const uint64_t number = numbers[start + i];
      const auto [set, before] = bits[number / 64];
      order[before + std::popcount(set & ~(UINT64_MAX << number % 64))] =
          static_cast<RowIndex>(start + i);
    });
  });
  return order;
}

}  // namespace isoplan::native
