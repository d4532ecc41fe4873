#include "isoplan/native/operators/accumulator.h"

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

using Kind = Aggregation::Kind;

const RowIndex* nulls_to_spare_state(const RowIndex* groups, const Bool* valid, size_t rows,
                                     Arena& scratch) {
  auto* out = scratch.allocate<RowIndex>(rows);
  for_each_row(rows, [=](size_t i) { out[i] = groups[i] | (valid[i] - 1U); });
  return out;
}

// An aggregate with a state of fixed size. The rule has a State with `merge`, and:
//   void add(State&, size_t row)      for a row where no operand is null
//   bool store(const State&, ...)     the result, or false for null
//   void add_all(State&, valid, rows) if it has a faster way for one group
template <class Rule>
class Fold : public Accumulator {
  using State = typename Rule::State;

 public:
  Fold(const Aggregation& aggregation, MemoryBudget& memory)
      : aggregation_(aggregation), states_(memory) {}

  void reserve(size_t groups) override { states_.reserve(groups + 1); }
  void grow_to(size_t groups) override { states_.resize(groups + 1, State{}); }

  void add(const GroupedRows& batch) override {
    const size_t rows = batch.rows;
    const Rule rule(aggregation_, batch);
    const Bool* valid = nullptr;
    for (const size_t operand : aggregation_.operands) {
      valid = both(valid, batch.columns[operand].valid, rows, batch.scratch);
    }
    const RowIndex* groups = batch.groups;
    if (!groups) {
      if constexpr (requires { &Rule::add_all; }) return rule.add_all(states_[1], valid, rows);
      groups = batch.scratch.filled<RowIndex>(rows, 0);
    }
    if (valid) groups = nulls_to_spare_state(groups, valid, rows, batch.scratch);
    State* const states = states_.data();
    const auto state_of = [=](size_t row) {
      return states + static_cast<RowIndex>(groups[row] + 1);
    };
    size_t row = 0;
    if (states_.size() * sizeof(State) > kCacheBytes) {
      for (; row + kPrefetchRows < rows; ++row) {
        const char* ahead = reinterpret_cast<char*>(state_of(row + kPrefetchRows));
        for (size_t byte = 0; byte < sizeof(State); byte += 64) __builtin_prefetch(ahead + byte);
        __builtin_prefetch(ahead + sizeof(State) - 1);
        rule.add(*state_of(row), row);
      }
    }
    for (; row < rows; ++row) rule.add(*state_of(row), row);
  }

  void merge(const Accumulator& other, const GroupPairs& pairs) override {
    const State* sources = static_cast<const Fold&>(other).states_.data() + 1;
    for (size_t i = 0; i < pairs.count; ++i) {
      __builtin_prefetch(sources + pairs.from[std::min(i + kPrefetchRows, pairs.count - 1)]);
      states_[pairs.to[i] + 1].merge(sources[pairs.from[i]]);
    }
  }

  void finish(Column out, Arena&, Arena&) override {
    const size_t groups = states_.size() - 1;
    std::memset(out.values, 0, groups * out.width);
    for (size_t group = 0; group < groups; ++group) {
      out.valid[group] = Rule::store(aggregation_, states_[group + 1], out, group);
    }
  }

 private:
  const Aggregation& aggregation_;
  Buffer<State> states_;  // The first is a spare that takes the null rows, to save a branch.
};

template <class T>
const T* operand(const Aggregation& aggregation, const GroupedRows& batch, size_t index = 0) {
  return batch.columns[aggregation.operands[index]].as<T>();
}

struct CorrelationRule {
  using State = CoMoments;
  const double* a;
  const double* b;

  CorrelationRule(const Aggregation& aggregation, const GroupedRows& batch)
      : a(operand<double>(aggregation, batch)), b(operand<double>(aggregation, batch, 1)) {}
  void add(State& state, size_t row) const { state.add(a[row], b[row]); }
  static bool store(const Aggregation&, const State& state, Column out, size_t row) {
    const std::optional<double> result = state.correlation();
    out.as<double>()[row] = result.value_or(0);
    return result.has_value();
  }
};

// The least word. For a maximum, words have their bits flipped.
struct ExtremeRule {
  struct State {
    Word least = INT64_MAX;
    bool is_set = false;
    void merge(const State& other) {
      least = std::min(least, other.least);
      is_set |= other.is_set;
    }
  };
  const Word* words;
  Word flip;

  ExtremeRule(const Aggregation& aggregation, const GroupedRows& batch)
      : words(to_words(batch.columns[aggregation.operands[0]], aggregation.input, batch.rows,
                       batch.scratch)),
        flip(aggregation.kind == Kind::Max ? -1 : 0) {}
  void add(State& state, size_t row) const {
    state = {std::min(state.least, words[row] ^ flip), true};
  }
  void add_all(State& state, const Bool* valid, size_t rows) const {
    const WordRange range = WordRange::of(words, valid, rows);
    state.merge({flip ? ~range.high : range.low, !range.is_empty()});
  }
  static bool store(const Aggregation& aggregation, const State& state, Column out, size_t row) {
    const Word word = aggregation.kind == Kind::Max ? ~state.least : state.least;
    if (state.is_set) from_words(&word, aggregation.input, 1, out.from(row).values);
    return state.is_set;
  }
};

}  // namespace

std::unique_ptr<Accumulator> Accumulator::make(const Aggregation& aggregation,
                                               MemoryBudget& memory) {
  const auto fold = [&]<class Rule>(Tag<Rule>) -> std::unique_ptr<Accumulator> {
    return std::make_unique<Fold<Rule>>(aggregation, memory);
  };
  switch (aggregation.kind) {
    case Kind::Corr:
      return fold(Tag<CorrelationRule>{});
    case Kind::Min:
    case Kind::Max:
      if (fits_word(aggregation.input)) return fold(Tag<ExtremeRule>{});
      return make_pick(aggregation, memory);
    case Kind::First:
    case Kind::Last:
      return make_pick(aggregation, memory);
    case Kind::Quantile:
      return make_quantile(aggregation, memory);
    default:
      throw internal_error("This aggregate has no accumulator of its own");
  }
}

}  // namespace isoplan::native
