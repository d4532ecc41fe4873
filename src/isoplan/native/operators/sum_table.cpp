#include "isoplan/native/operators/sum_table.h"

#include <map>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/sum_rules.h"

namespace isoplan::native {
namespace {

using Kind = Aggregation::Kind;

// Rows are added this many at a time, and a group that has as many is then spilled. So no lane
// ever holds the sum of twice as many.
constexpr size_t kStripRows = size_t{1} << (62 - kLaneBits);
// From one lane of a strip to the next. A whole page would put them all in one set of the cache.
constexpr size_t kLaneStep = kStripRows + 8;

// Some consecutive rows of a batch.
struct Strip {
  const GroupedRows& batch;
  size_t start;
  size_t rows;

  const RowIndex* groups() const { return batch.groups ? batch.groups + start : nullptr; }
  std::span<const RowIndex> where(const Bool* mask) const {
    auto* selected = batch.scratch.allocate<RowIndex>(rows);
    return {selected, select_true(mask, rows, selected)};
  }
};

}  // namespace

// The lanes of one operand, and its exact states. `groups` is the size of the table.
class SumTable::Summand {
 public:
  virtual ~Summand() = default;

  // Writes the strip's lanes. A row that has none gets zeros, and goes to its exact state.
  virtual void cut(const Strip& strip, int64_t* lanes, size_t groups) = 0;
  virtual void spill(const int64_t* lanes, int64_t rows, size_t group, size_t groups) = 0;
  virtual void merge(const Summand& other, const GroupPairs& pairs, size_t groups) = 0;
  virtual void finish(const Aggregation& aggregation, std::span<const int64_t> table, size_t stride,
                      Column out) const = 0;

  const void* family = nullptr;  // The same for those with the same rule.
  std::span<const size_t> operands;
  size_t first_lane = 0;
  size_t lanes = 0;
};

namespace {

template <class Rule>
class SummandBy final : public SumTable::Summand {
 public:
  explicit SummandBy(MemoryBudget& memory) : exact_(memory) {
    static constexpr char kFamily = 0;
    family = &kFamily;
    lanes = Rule::kLanes;
  }

  void cut(const Strip& strip, int64_t* out, size_t groups) override {
    if (operands.empty()) return;
    const Vector& column = strip.batch.columns[operands[0]];
    const Bool* valid = column.valid ? column.valid + strip.start : nullptr;
    const size_t rows = strip.rows;
    Arena& scratch = strip.batch.scratch;
    const Bool* has_lanes = valid;
    if constexpr (Rule::kLanes > 0) {
      const auto* entries = column.as<typename Rule::Entry>() + strip.start;
      if (!cut_all(entries, rows, out)) {
        Bool* is_sure = scratch.allocate<Bool>(rows);
        for_each_row(rows, [=](size_t i) { is_sure[i] = Rule::doubt(entries[i]) == 0; });
        has_lanes = both(valid, is_sure, rows, scratch);
        add_odd_values(strip, both(valid, negated(is_sure, rows, scratch), rows, scratch), groups);
      }
    }
    if (has_lanes) leave_out(strip, negated(has_lanes, rows, scratch), out, groups);
  }

  void spill(const int64_t* sums, int64_t rows, size_t group, size_t groups) override {
    Exact& exact = exact_states(groups)[group];
    exact.state.merge(Rule::join(sums, 0));
    exact.rows_in_lanes += rows;
  }

  void merge(const Summand& other, const GroupPairs& pairs, size_t groups) override {
    const Buffer<Exact>& sources = static_cast<const SummandBy&>(other).exact_;
    for (size_t i = 0; sources.size() > 0 && i < pairs.count; ++i) {
      if (pairs.from[i] >= sources.size()) continue;
      Exact& exact = exact_states(groups)[pairs.to[i]];
      exact.state.merge(sources[pairs.from[i]].state);
      exact.rows_in_lanes += sources[pairs.from[i]].rows_in_lanes;
    }
  }

  [[gnu::flatten]] void finish(const Aggregation& aggregation, std::span<const int64_t> table,
                               size_t stride, Column out) const override {
    const size_t groups = table.size() / stride;
    std::memset(out.values, 0, groups * out.width);
    for (size_t group = 0; group < groups; ++group) {
      const int64_t* own = table.data() + group * stride;
      if (group >= exact_.size()) {
        out.valid[group] =
            Rule::store(aggregation, Rule::join(own + first_lane, own[0]), out, group);
        continue;
      }
      auto state = Rule::join(own + first_lane, own[0] + exact_[group].rows_in_lanes);
      state.merge(exact_[group].state);
      out.valid[group] = Rule::store(aggregation, state, out, group);
    }
  }

 private:
  struct Exact {
    typename Rule::State state;
    // What to add to the group's count of rows, to have the number of values that went into lanes.
    int64_t rows_in_lanes = 0;
  };

  // Returns whether every entry has lanes.
  template <class Entry>
  static bool cut_all(const Entry* entries, size_t rows, int64_t* out) {
    return vectorized([=] {
      uint64_t doubts = 0;
      ISOPLAN_INDEPENDENT_ROWS
      for (size_t i = 0; i < rows; ++i) {
        doubts |= Rule::doubt(entries[i]);
        const auto cut = Rule::cut(entries[i]);
#pragma GCC unroll 16
        for (size_t lane = 0; lane < Rule::kLanes; ++lane) out[lane * kLaneStep + i] = cut[lane];
      }
      return doubts == 0;
    });
  }

  void add_odd_values(const Strip& strip, const Bool* mask, size_t groups) {
    const auto* values =
        strip.batch.columns[operands[0]].template as<typename Rule::Value>() + strip.start;
    const RowIndex* own = strip.groups();
    if constexpr (std::is_same_v<Rule, FloatSumRule>) {
      if (!own) return exact_states(groups)->state.add_all(values, mask, strip.rows);
    }
    for (const RowIndex row : strip.where(mask))
      exact_states(groups)[own ? own[row] : 0].state.add(values[row]);
  }

  void leave_out(const Strip& strip, const Bool* mask, int64_t* out, size_t groups) {
    const std::span<const RowIndex> rows = strip.where(mask);
    if (rows.empty()) return;
    for (size_t lane = 0; lane < Rule::kLanes; ++lane) {
      for (const RowIndex row : rows) out[lane * kLaneStep + row] = 0;
    }
    Exact* const exact = exact_states(groups);
    if (const RowIndex* own = strip.groups()) {
      for (const RowIndex row : rows) --exact[own[row]].rows_in_lanes;
    } else {
      exact->rows_in_lanes -= std::ssize(rows);
    }
  }

  Exact* exact_states(size_t groups) {
    if (exact_.size() < groups) exact_.resize(groups, {});
    return exact_.data();
  }

  Buffer<Exact> exact_;
};

std::unique_ptr<SumTable::Summand> make_summand(const Aggregation& aggregation,
                                                MemoryBudget& memory) {
  const auto by = [&]<class Rule>(Tag<Rule>) -> std::unique_ptr<SumTable::Summand> {
    return std::make_unique<SummandBy<Rule>>(memory);
  };
  const Kind kind = aggregation.kind;
  if (kind == Kind::Len || kind == Kind::Count) return by(Tag<CountRule>{});
  if (kind == Kind::Var || kind == Kind::Std) return by(Tag<SpreadRule>{});
  if (aggregation.input.is_float()) return by(Tag<FloatSumRule>{});
  return visit_summed_type(aggregation.input,
                           [&]<class T>(Tag<T>) { return by(Tag<IntegerSumRule<T>>{}); });
}

// A strip on its way into the table.
struct Pass {
  int64_t* table;  // From the first lane to add to. A group's count of rows comes before all.
  size_t stride;
  const RowIndex* groups;
  size_t rows;
  const int64_t* lanes;
};

template <size_t Lanes, class Count>
void add_lanes(Pass pass, Count count) {
  for (size_t i = 0; i < pass.rows; ++i) {
    int64_t* sums = pass.table + pass.groups[i] * pass.stride;
    for (size_t lane = 0; lane < Lanes; ++lane) sums[lane] += pass.lanes[lane * kLaneStep + i];
    count(sums, i);
  }
}

// Returns how many of the lanes it added.
template <class Count>
size_t add_some_lanes(size_t lanes, Pass pass, Count count) {
  constexpr size_t kMostAtOnce = 6;
  constexpr auto kLoops = []<size_t... Lanes>(std::index_sequence<Lanes...>) {
    return std::array{&add_lanes<Lanes, Count>...};
  }(std::make_index_sequence<kMostAtOnce + 1>());
  kLoops[std::min(lanes, kMostAtOnce)](pass, count);
  return std::min(lanes, kMostAtOnce);
}

// Adds a strip to its groups, and lists those that are due to be spilled.
size_t add_to_groups(Pass pass, RowIndex* due) {
  size_t count = 0;
  const size_t lanes = pass.stride - 1;
  const auto note = [due, &count, groups = pass.groups](int64_t* sums, size_t i) {
    if (++sums[-1] == kStripRows) [[unlikely]]
      due[count++] = groups[i];
  };
  for (size_t done = add_some_lanes(lanes, pass, note); done < lanes;) {
    done += add_some_lanes(
        lanes - done,
        {pass.table + done, pass.stride, pass.groups, pass.rows, pass.lanes + done * kLaneStep},
        [](int64_t*, size_t) {});
  }
  return count;
}

size_t add_to_one_group(Pass pass, RowIndex* due) {
  vectorized([pass] {
    for (size_t lane = 0; lane + 1 < pass.stride; ++lane) {
      int64_t sum = 0;
      for (size_t i = 0; i < pass.rows; ++i) sum += pass.lanes[lane * kLaneStep + i];
      pass.table[lane] += sum;
    }
  });
  due[0] = 0;
  pass.table[-1] += static_cast<int64_t>(pass.rows);
  return pass.table[-1] >= static_cast<int64_t>(kStripRows) ? 1 : 0;
}

}  // namespace

bool SumTable::takes(const Aggregation& aggregation) {
  const Kind kind = aggregation.kind;
  return kind == Kind::Len || kind == Kind::Count || kind == Kind::Sum || kind == Kind::Mean ||
         kind == Kind::Var || kind == Kind::Std;
}

SumTable::SumTable(std::span<const Aggregation> aggregations, MemoryBudget& memory)
    : aggregations_(aggregations), summand_of_(aggregations.size()), lanes_(memory) {
  std::map<std::pair<const void*, std::vector<size_t>>, const Summand*> known;
  for (size_t a = 0; a < aggregations.size(); ++a) {
    if (!takes(aggregations[a])) continue;
    auto summand = make_summand(aggregations[a], memory);
    const auto [entry, is_new] =
        known.try_emplace({summand->family, aggregations[a].operands}, summand.get());
    summand_of_[a] = entry->second;
    if (!is_new) continue;
    summand->operands = aggregations[a].operands;
    summand->first_lane = std::max<size_t>(stride_, 1);
    stride_ = summand->first_lane + summand->lanes;
    summands_.push_back(std::move(summand));
  }
}

SumTable::~SumTable() = default;

void SumTable::grow_to(size_t groups) {
  groups_ = groups;
  lanes_.resize(groups * stride_, 0);
}

void SumTable::add(const GroupedRows& batch) {
  if (summands_.empty()) return;
  auto* lanes = batch.scratch.allocate<int64_t>((stride_ - 1) * kLaneStep);
  auto* due = batch.scratch.allocate<RowIndex>(kStripRows);
  const Arena::Mark mark = batch.scratch.mark();
  for (size_t start = 0; start < batch.rows; start += kStripRows) {
    const Strip strip{batch, start, std::min(kStripRows, batch.rows - start)};
    if (lanes_.size() * sizeof(int64_t) > kCacheBytes) {
      for (const RowIndex group : std::span(strip.groups(), batch.groups ? strip.rows : 0)) {
        __builtin_prefetch(&lanes_[group * stride_], 1);
        __builtin_prefetch(&lanes_[(group + 1) * stride_ - 1], 1);
      }
    }
    for (const auto& summand : summands_)
      summand->cut(strip, lanes + (summand->first_lane - 1) * kLaneStep, groups_);
    const Pass pass{lanes_.data() + 1, stride_, strip.groups(), strip.rows, lanes};
    const size_t count = batch.groups ? add_to_groups(pass, due) : add_to_one_group(pass, due);
    for (size_t k = 0; k < count; ++k) spill(due[k]);
    batch.scratch.rewind(mark);
  }
}

void SumTable::spill(size_t group) {
  int64_t* own = &lanes_[group * stride_];
  for (const auto& summand : summands_)
    summand->spill(own + summand->first_lane, own[0], group, groups_);
  std::fill_n(own, stride_, 0);
}

void SumTable::merge(const SumTable& other, const GroupPairs& pairs) {
  if (summands_.empty()) return;
  const size_t stride = stride_;
  const int64_t* sources = other.lanes_.data();
  for (size_t i = 0; i < pairs.count; ++i) {
    __builtin_prefetch(sources + pairs.from[std::min(i + kPrefetchRows, pairs.count - 1)] * stride);
    int64_t* own = &lanes_[pairs.to[i] * stride];
    const int64_t* source = sources + pairs.from[i] * stride;
    for (size_t lane = 0; lane < stride; ++lane) own[lane] += source[lane];
    if (own[0] >= static_cast<int64_t>(kStripRows)) spill(pairs.to[i]);
  }
  for (size_t s = 0; s < summands_.size(); ++s)
    summands_[s]->merge(*other.summands_[s], pairs, groups_);
}

void SumTable::finish(size_t aggregation, Column out) const {
  summand_of_[aggregation]->finish(aggregations_[aggregation], {lanes_.data(), lanes_.size()},
                                   stride_, out);
}

}  // namespace isoplan::native
