#include "isoplan/native/operators/row_order.h"

#include <array>
#include <atomic>

#include "isoplan/columns/bits.h"
#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/key_index.h"
#include "isoplan/native/operators/radix_sort.h"

// Rows are sorted in rounds, each by a 64-bit key and only among the rows that are still tied. A
// key holds as many columns as fit, each in the bits that its range needs, or else seven bytes of
// text.
namespace isoplan::native {
namespace {

// Some bits of a round's key.
struct Part {
  enum class Kind { Nulls, Words, HighWords, LowWords };  // The last two are a wide decimal's.
  Kind kind;
  SortColumn column;
  WordRange range;

  int bits() const { return std::bit_width(range.span()); }

  const Word* words(const Vector& values, size_t rows, Arena& scratch) const {
    if (kind == Kind::Words) return to_words(values, column.type, rows, scratch);
    Word* words = scratch.allocate<Word>(rows);
    if (kind == Kind::Nulls) {
      for (size_t i = 0; i < rows; ++i) words[i] = values.valid[i] != column.order.nulls_last;
      return words;
    }
    for (size_t i = 0; i < rows; ++i) {
      const Int128 number = values.as<Int128>()[i];
      words[i] = kind == Kind::HighWords ? static_cast<Word>(number >> 64)
                                         : static_cast<Word>(number) ^ INT64_MIN;
    }
    return words;
  }

  void append_to(uint64_t* keys, const RowBlock& block) const {
    const Vector values = slice(column.values, column.type, block.start);
    const Word* own = words(values, block.rows, block.scratch);
    const Bool* valid = kind == Kind::Nulls ? nullptr : values.valid;
    const bool descends = kind != Kind::Nulls && column.order.descending;
    const uint64_t flip = descends ? UINT64_MAX : 0;
    const uint64_t origin = static_cast<uint64_t>(descends ? range.high : range.low) ^ flip;
    const int shift = bits() % 64;
    for_each_row(block.rows, [=](size_t i) {
      const uint64_t digit = (static_cast<uint64_t>(own[i]) ^ flip) - origin;
      keys[i] = keys[i] << shift | (valid ? digit & -uint64_t{valid[i]} : digit);
    });
  }
};

using Tiers = std::array<uint8_t, 65>;  // By the width of the difference between two keys.

constexpr size_t kTextStep = 7;

// Seven bytes, then how many bytes there are from here on, up to eight.
uint64_t text_key(Text text, size_t depth) {
  const size_t left = std::min(text.size - depth, kTextStep + 1);
  const uint64_t bytes = load_word(text.data + depth);
  return (__builtin_bswap64(bytes) & ~(UINT64_MAX >> (8 * std::min(left, kTextStep)))) | left;
}

class Sorter {
 public:
  Sorter(size_t rows, Context context)
      : context_(context),
        count_(rows),
        order_{Buffer<RowIndex>(context.memory, rows), Buffer<uint8_t>(context.memory, rows + 1)},
        keys_(context.memory, rows),
        spare_keys_(context.memory, rows),
        spare_rows_(context.memory, rows),
        arena_(&context.memory),
        ties_(rows > 0 ? rows - 1 : 0) {
    for_each_block(context, rows, [&](const RowBlock& block) {
      RowIndex* out = order_.rows.data();
      for (size_t i = block.start, end = block.end(); i < end; ++i)
        out[i] = static_cast<RowIndex>(i);
      std::fill_n(&order_.breaks[block.start], block.rows, 0);
    });
    order_.breaks[0] = order_.breaks[rows] = RowOrder::kStart;
  }

  void then_by(const SortColumn& column) {
    if (ties_ == 0) return;
    if (column.values.valid) add({Part::Kind::Nulls, column, {0, 1}});
    if (fits_word(column.type)) {
      add({Part::Kind::Words, column, word_range(column.values, column.type, count_, context_)});
    } else if (column.type.is(TypeId::Decimal)) {
      add_wide_decimal(column);
    } else if (!add_ranks_of_few(column)) {
      sort_by_parts();
      sort_by_text(column);
    }
  }

  RowOrder finish() {
    sort_by_parts();
    order_.ties = ties_;
    return std::move(order_);
  }

 private:
  SortItems items() const { return {keys_.data(), order_.rows.data()}; }
  SortItems spare() const { return {spare_keys_.data(), spare_rows_.data()}; }
  bool is_tied(size_t place) const { return !order_.breaks[place] || !order_.breaks[place + 1]; }

  void add(Part part) {
    if (part.bits() == 0) return;
    if (part_bits_ + part.bits() > 64) sort_by_parts();
    part_bits_ += part.bits();
    parts_.push_back(std::move(part));
  }

  void add_wide_decimal(const SortColumn& column) {
    Word* narrow = arena_.allocate<Word>(count_);
    std::atomic<bool> is_wide = false;
    for_each_block(context_, count_, [&](const RowBlock& block) {
      bool lost = false;
      for (size_t i = block.start; i < block.end(); ++i) {
        narrow[i] = static_cast<Word>(column.values.as<Int128>()[i]);
        lost |= narrow[i] != column.values.as<Int128>()[i];
      }
      if (lost) is_wide = true;
    });
    if (!is_wide) {
      return then_by({{narrow, column.values.valid}, TypeId::Int64, column.order, column.tier});
    }
    add({Part::Kind::HighWords, column, {INT64_MIN, INT64_MAX}});
    add({Part::Kind::LowWords, column, {INT64_MIN, INT64_MAX}});
  }

  // Where a long column has few different texts, those are sorted once, and rows go by their ranks.
  bool add_ranks_of_few(const SortColumn& column) {
    constexpr size_t kWorthRanking = size_t{1} << 18;
    if (count_ < kWorthRanking || ties_ < count_ / 2) return false;
    const KeyIndex index({{column.values}, {column.type}, count_}, context_,
                         KeyIndex::Use::IdsIfFew);
    if (!index.is_complete()) return false;
    const size_t texts = index.bound() - 1;
    const RowsById examples = first_rows(index.ids(), count_, texts, context_);
    const SortColumn by_text[] = {
        {gather(column.values, column.type, examples.rows.data(), texts, arena_), column.type,
         column.order}};
    const RowOrder sorted = sort_rows(by_text, texts, context_);
    auto* rank_of = arena_.allocate<RowIndex>(texts);
    for (size_t i = 0; i < texts; ++i) rank_of[sorted.rows[i]] = static_cast<RowIndex>(i);
    auto* ranks = arena_.allocate<RowIndex>(count_);
    for_each_block(context_, count_, [&](const RowBlock& block) {
      const RowIndex* ids = index.ids();
      for (size_t i = block.start, end = block.end(); i < end; ++i) ranks[i] = rank_of[ids[i]];
    });
    add({Part::Kind::Words,
         {{ranks}, TypeId::UInt32, {}, column.tier},
         {0, static_cast<Word>(texts) - 1}});
    return true;
  }

  void sort_by_parts() {
    if (!parts_.empty() && ties_ > 0) {
      uint64_t* by_row = has_moved_ ? spare_keys_.data() : keys_.data();
      for_each_block(context_, count_, [&](const RowBlock& block) {
        std::fill_n(by_row + block.start, block.rows, 0);
        for (const Part& part : parts_) part.append_to(by_row + block.start, block);
      });
      if (has_moved_) {
        for_each_block(context_, count_, [&](const RowBlock& block) {
          const SortItems out = items();
          for (size_t i = block.start, end = block.end(); i < end; ++i) {
            if (is_tied(i)) out.keys[i] = by_row[out.rows[i]];
          }
        });
      }
      Tiers tiers{};
      int top = part_bits_;
      for (const Part& part : parts_) {
        for (int bit = 0; bit < part.bits(); ++bit) tiers[top--] = part.column.tier;
      }
      sort_ties_by_key(tiers);
    }
    parts_.clear();
    part_bits_ = 0;
  }

  void sort_by_text(const SortColumn& column) {
    const Text* texts = column.values.as<Text>();
    const Bool* valid = column.values.valid;
    const uint64_t flip = column.order.descending ? UINT64_MAX : 0;
    const auto goes_on = [flip](uint64_t key) { return ((key ^ flip) & 0xFF) > kTextStep; };
    Tiers tiers;
    tiers.fill(column.tier);
    tiers[0] = 0;
    for (size_t depth = 0; ties_ > 0; depth += kTextStep) {
      std::atomic<size_t> unfinished = 0;
      std::atomic<size_t> loaded = 0;
      for_each_block(context_, count_, [&](const RowBlock& block) {
        const SortItems out = items();
        auto* places = block.scratch.allocate<RowIndex>(block.rows + 1);
        size_t count = 0;
        for (size_t i = block.start, end = block.end(); i < end; ++i) {
          places[count] = static_cast<RowIndex>(i);
          count += is_tied(i) && (depth == 0 || goes_on(out.keys[i]));
        }
        auto* found = block.scratch.allocate<Text>(count);
        for (size_t i = 0; i < count; ++i) {
          const RowIndex row = out.rows[places[i]];
          found[i] = !valid || valid[row] ? texts[row] : kEmptyText;
        }
        size_t longer = 0;
        for (size_t i = 0; i < count; ++i) {
          out.keys[places[i]] = text_key(found[i], depth) ^ flip;
          longer += found[i].size > depth + kTextStep;
        }
        loaded += count;
        unfinished += longer;
      });
      if (loaded > 0) sort_ties_by_key(tiers);
      if (unfinished == 0) return;
      // A round passes over all rows, which is too much for a few long texts.
      if (loaded < count_ / 32) {
        const auto finish_run = [&](size_t start, size_t end) {
          if (goes_on(keys_[start])) sort_by_comparing(column, start, end);
        };
        return for_each_tie(finish_run, finish_run);
      }
    }
  }

  void sort_by_comparing(const SortColumn& column, size_t start, size_t end) const {
    const auto text = [&](RowIndex row) { return column.values.as<Text>()[row].view(); };
    RowIndex* rows = order_.rows.data();
    std::sort(rows + start, rows + end, [&](RowIndex a, RowIndex b) {
      const int sign = text(a).compare(text(b));
      return sign == 0 ? a < b : (sign > 0) == column.order.descending;
    });
    for (size_t i = start + 1; i < end; ++i) {
      if (text(rows[i]) != text(rows[i - 1])) order_.breaks[i] = column.tier;
    }
  }

  void sort_ties_by_key(const Tiers& tiers) {
    const auto mark = [&tiers, keys = keys_.data(), breaks = order_.breaks.data()](size_t start,
                                                                                   size_t end) {
      for (size_t i = start; i < end; ++i) {
        const uint64_t difference = keys[i] ^ keys[i - 1];
        breaks[i] = tiers[std::bit_width(difference | 1) - (difference == 0)];
      }
    };
    for_each_tie(
        [&](size_t start, size_t end) {
          radix_sort(items() + start, spare() + start, end - start);
          mark(start + 1, end);
        },
        [&](size_t start, size_t end) {
          radix_sort(items() + start, spare() + start, end - start, context_.workers);
          for_each_block(context_, end - start - 1, [&](const RowBlock& block) {
            mark(start + 1 + block.start, start + 1 + block.end());
          });
        });
    has_moved_ = true;
  }

  // Calls `small` on all workers for the short runs of tied rows, then `large` for each long one.
  // They may split their runs.
  using RunAction = FunctionRef<void(size_t start, size_t end)>;
  void for_each_tie(RunAction small, RunAction large) {
    const uint8_t* breaks = order_.breaks.data();
    constexpr size_t kTaskRows = size_t{1} << 14;
    const size_t long_run = items_worth_sharing(count_, context_.workers);
    std::vector<size_t> cuts = {0};
    while (cuts.back() < count_) {
      cuts.push_back(order_.next_break(std::min(count_, cuts.back() + kTaskRows), count_));
    }
    std::vector<size_t> long_starts(cuts.size(), count_);  // Only a task's last run can be long.
    context_.workers.for_each(cuts.size() - 1, [&](size_t task, size_t) {
      const size_t stop = cuts[task + 1];
      for (size_t start = cuts[task]; start < stop;) {
        const auto* tie = static_cast<const uint8_t*>(std::memchr(breaks + start, 0, stop - start));
        if (!tie) return;
        start = tie - breaks - 1;
        const size_t end = order_.next_break(start + 1, stop);
        if (end - start < long_run) {
          small(start, end);
        } else {
          long_starts[task] = start;
        }
        start = end;
      }
    });
    for (size_t task = 0; task + 1 < cuts.size(); ++task) {
      if (long_starts[task] < count_) large(long_starts[task], cuts[task + 1]);
    }
    ties_ = vectorized([breaks, count = count_] {
      RowIndex zeros = 0;
      for (size_t i = 0; i < count; ++i) zeros += breaks[i] == 0;
      return zeros;
    });
  }

  Context context_;
  size_t count_;
  RowOrder order_;
  Buffer<uint64_t> keys_;  // By place, for the rows that were tied before the last round.
  Buffer<uint64_t> spare_keys_;
  Buffer<RowIndex> spare_rows_;
  Arena arena_;
  size_t ties_;  // How many breaks are zero.
  bool has_moved_ = false;
  std::vector<Part> parts_;  // Of the next round.
  int part_bits_ = 0;
};

}  // namespace

size_t RowOrder::next_break(size_t place, size_t limit, uint8_t tier) const {
  const uint64_t mask = uint64_t{0x0101010101010101} * static_cast<uint8_t>(-tier);
  for (; place + 8 <= limit; place += 8) {
    const uint64_t found = load_word(&breaks[place]) & mask;
    if (found != 0) return place + std::countr_zero(found) / 8;
  }
  while (place < limit && breaks[place] < tier) ++place;
  return place;
}

RowOrder sort_rows(std::span<const SortColumn> columns, size_t rows, Context context) {
  Sorter sorter(rows, context);
  for (const SortColumn& column : columns) sorter.then_by(column);
  return sorter.finish();
}

}  // namespace isoplan::native
