#include "isoplan/native/operators/moving.h"

#include "isoplan/columns/vector_ops.h"
#include "isoplan/native/operators/buffer.h"

namespace isoplan::native {
namespace {

using Kind = Aggregation::Kind;

// Any aggregate whose states merge, with no subtraction, so that no rounding error, infinity or
// overflow outlasts the value that caused it. A frame is a front part, for each of whose rows the
// state from there on is stored, and a back part with one state. When the start passes the front,
// the whole frame becomes the front; so each row is merged at most three times.
template <class State, class Lift, class Store>
MovingAggregate moving_fold(const Bool* valid, MemoryBudget& memory, Lift lift, Store store) {
  struct Parts {
    Buffer<State> front;  // Last row first.
    State back{};
    size_t middle = 0;
    size_t end = 0;
  };
  const auto parts = std::make_shared<Parts>(Parts{Buffer<State>(memory)});
  return [parts, rules = std::tuple(valid, lift, store)](Bounds frames, size_t count, Column out,
                                                         Arena&) {
    // Copies stay in registers, where any write might have changed the originals.
    const auto [valid, lift, store] = rules;
    State back = parts->back;
    size_t middle = parts->middle;
    size_t end = parts->end;
    State* front = parts->front.data();
    for (size_t i = 0; i < count; ++i) {
      const size_t start = frames.starts[i];
      if (start >= end) {
        middle = end = start;
        back = {};
      }
      for (; end < frames.ends[i]; ++end) {
        if (!valid || valid[end]) back.merge(lift(end));
      }
      if (start > middle) {
        parts->front.resize(end - start);
        front = parts->front.data();
        State rest{};
        for (size_t row = end; row-- > start;) {
          if (!valid || valid[row]) rest.merge(lift(row));
          front[end - 1 - row] = rest;
        }
        middle = end;
        back = {};
      }
      // Frames that each take in one more row stay in this loop, which has no call to spill for.
      for (State steady = back;; ++i, ++end) {
        State whole = steady;
        if (frames.starts[i] < middle) whole.merge(front[middle - 1 - frames.starts[i]]);
        out.valid[i] = store(whole, out, i);
        if (i + 1 == count || frames.ends[i + 1] != end + 1 || frames.starts[i + 1] > middle ||
            frames.starts[i + 1] >= end) {
          back = steady;
          break;
        }
        if (!valid || valid[end]) steady.merge(lift(end));
      }
    }
    parts->back = back;
    parts->middle = middle;
    parts->end = end;
  };
}

// A float sum, and the sum of the rounding errors made on the way to it.
struct CompensatedSum {
  double sum = 0;
  double error = 0;
  int64_t count = 0;

  void merge(const CompensatedSum& other) {
    const double next = sum + other.sum;
    const double taken = next - sum;
    error += (sum - (next - taken)) + (other.sum - taken) + other.error;
    sum = next;
    count += other.count;
  }
  double total() const { return std::isfinite(sum) ? sum + error : sum; }
};

// A mean is held as a distance from one of its values, so that a large one loses no digits.
struct Spread {
  double count = 0;
  double origin = 0;
  double offset = 0;
  double squares = 0;  // Of deviations from the mean.

  static Spread of(double value) { return {1, value, 0, value * 0}; }
  double gap_to(const Spread& other) const {
    return (other.origin - origin) + (other.offset - offset);
  }
  void merge(const Spread& other) {
    if (count == 0) {
      *this = other;
    } else if (other.count > 0) {
      const double gap = gap_to(other);
      const double share = other.count / (count + other.count);
      squares += other.squares + gap * gap * count * share;
      offset += gap * share;
      count += other.count;
    }
  }
};

struct JointSpread {
  Spread a;
  Spread b;
  double products = 0;

  void merge(const JointSpread& other) {
    products += other.products;
    if (a.count > 0 && other.a.count > 0) {
      const double weight = a.count * other.a.count / (a.count + other.a.count);
      products += a.gap_to(other.a) * b.gap_to(other.b) * weight;
    }
    a.merge(other.a);
    b.merge(other.b);
  }
};

MovingAggregate moving_sum(const Aggregation& aggregation, const Vector& values,
                           MemoryBudget& memory) {
  if (aggregation.input.is_float()) {
    return moving_fold<CompensatedSum>(
        values.valid, memory,
        [numbers = values.as<double>()](size_t row) { return CompensatedSum{numbers[row], 0, 1}; },
        [is_mean = aggregation.kind == Kind::Mean](const CompensatedSum& sum, Column out,
                                                   size_t i) {
          out.as<double>()[i] =
              is_mean ? sum.total() / static_cast<double>(sum.count) : sum.total();
          return sum.count > 0;
        });
  }
  return visit_summed_type(aggregation.input, [&]<class T>(Tag<T>) {
    return moving_fold<IntegerSum<T>>(
        values.valid, memory,
        [numbers = values.as<T>()](size_t row) { return IntegerSum<T>{numbers[row], 0, 1}; },
        [&aggregation](const IntegerSum<T>& sum, Column out, size_t i) {
          if (sum.count > 0) {
            aggregation.store(sum, out, i);
          } else {
            std::memset(out.from(i).values, 0, out.width);
          }
          return sum.count > 0;
        });
  });
}

MovingAggregate moving_spread(const Aggregation& aggregation, const Vector& values,
                              MemoryBudget& memory) {
  const auto ddof = static_cast<double>(aggregation.ddof);
  return moving_fold<Spread>(
      values.valid, memory,
      [numbers = values.as<double>()](size_t row) { return Spread::of(numbers[row]); },
      [ddof, root = aggregation.kind == Kind::Std](const Spread& spread, Column out, size_t i) {
        const double variance = spread.squares / (spread.count - ddof);
        out.as<double>()[i] = root ? std::sqrt(variance) : variance;
        return spread.count > ddof;
      });
}

MovingAggregate moving_correlation(const double* a, const double* b, const Bool* valid,
                                   MemoryBudget& memory) {
  return moving_fold<JointSpread>(
      valid, memory,
      [a, b](size_t row) { return JointSpread{Spread::of(a[row]), Spread::of(b[row])}; },
      [](const JointSpread& joint, Column out, size_t i) {
        const double scale = std::sqrt(joint.a.squares) * std::sqrt(joint.b.squares);
        out.as<double>()[i] = std::clamp(joint.products / scale, -1.0, 1.0);
        return joint.a.count > 1;
      });
}

// Turns an aggregate that writes the row of its result, or kNoRow, into one that writes its value.
MovingAggregate value_of_row(MovingAggregate pick, const Vector& values, const Type& type) {
  return [pick = std::move(pick), values, &type](Bounds frames, size_t count, Column out,
                                                 Arena& scratch) {
    const Column rows = Column::allocate(TypeId::UInt32, count, true, scratch);
    pick(frames, count, rows, scratch);
    out.copy(gather_or_null(values, type, rows.as<RowIndex>(), count, scratch), count);
  };
}

// The least word. For a maximum, words have their bits flipped.
struct LeastWord {
  Word word = INT64_MAX;
  bool is_set = false;

  void merge(const LeastWord& other) {
    *this = {std::min(word, other.word), is_set || other.is_set};
  }
};

template <class Key>
struct BestRow {
  Key key{};
  RowIndex row = kNoRow;
  bool wants_most = false;

  void merge(const BestRow& other) {
    if (other.row == kNoRow) return;
    if (row == kNoRow || (wants_most ? key < other.key : other.key < key)) *this = other;
  }
};

MovingAggregate moving_extreme(const Aggregation& aggregation, const Vector& values, size_t rows,
                               Arena& arena, MemoryBudget& memory) {
  const Type& type = aggregation.input;
  const bool wants_most = aggregation.kind == Kind::Max;
  if (fits_word(type)) {
    const Word* words = to_words(values, type, rows, arena);
    const Word flip = wants_most ? -1 : 0;
    const MovingAggregate least = moving_fold<LeastWord>(
        values.valid, memory, [=](size_t row) { return LeastWord{words[row] ^ flip, true}; },
        [=](const LeastWord& found, Column out, size_t i) {
          out.as<Word>()[i] = found.is_set ? found.word ^ flip : 0;
          return found.is_set;
        });
    return [least, &type](Bounds frames, size_t count, Column out, Arena& scratch) {
      const Column found{scratch.allocate<char>(count * sizeof(Word)), out.valid, sizeof(Word)};
      least(frames, count, found, scratch);
      from_words(found.as<Word>(), type, count, out.values);
    };
  }
  const auto best_by = [&](auto key_at) {
    using Best = BestRow<decltype(key_at(0))>;
    const auto lift = [=](size_t row) {
      return Best{key_at(row), static_cast<RowIndex>(row), wants_most};
    };
    const auto store = [](const Best& best, Column out, size_t i) {
      out.as<RowIndex>()[i] = best.row;
      return true;
    };
    return value_of_row(moving_fold<Best>(values.valid, memory, lift, store), values, type);
  };
  if (type.is_bytes()) return best_by([=](size_t row) { return values.as<Text>()[row].view(); });
  return best_by([=](size_t row) { return values.as<Int128>()[row]; });
}

// For each boundary between rows, the nearest row after it (or before it) that is valid, or kNoRow.
const RowIndex* nearest_valid(const Bool* valid, size_t rows, bool after, Arena& arena) {
  auto* nearest = arena.allocate<RowIndex>(rows + 1);
  RowIndex found = kNoRow;
  nearest[after ? rows : 0] = found;
  for (size_t i = 0; i < rows; ++i) {
    const auto row = static_cast<RowIndex>(after ? rows - 1 - i : i);
    found ^= (found ^ row) & -RowIndex{valid[row]};
    nearest[after ? row : row + 1] = found;
  }
  return nearest;
}

MovingAggregate moving_end(const Aggregation& aggregation, const Vector& values, size_t rows,
                           Arena& arena) {
  const bool is_first = aggregation.kind == Kind::First;
  const RowIndex* nearest = aggregation.ignore_nulls && values.valid
                                ? nearest_valid(values.valid, rows, is_first, arena)
                                : nullptr;
  const auto pick = [=](Bounds frames, size_t count, Column out, Arena&) {
    for (size_t i = 0; i < count; ++i) {
      const RowIndex edge = is_first ? frames.starts[i] : frames.ends[i];
      const RowIndex row = nearest ? nearest[edge] : edge - !is_first;
      const bool is_inside = row - frames.starts[i] < frames.ends[i] - frames.starts[i];
      out.as<RowIndex>()[i] = is_inside ? row : kNoRow;
    }
  };
  return value_of_row(pick, values, aggregation.input);
}

MovingAggregate moving_count(const Bool* valid, size_t rows, Arena& arena) {
  RowIndex* before = nullptr;
  if (valid) {
    before = arena.allocate<RowIndex>(rows + 1);
    RowIndex seen = before[0] = 0;
    for (size_t row = 0; row < rows; ++row) before[row + 1] = seen += valid[row];
  }
  return [before](Bounds frames, size_t count, Column out, Arena&) {
    const auto [starts, ends] = frames;
    auto* counts = out.as<int64_t>();
    for (size_t i = 0; i < count; ++i) {
      counts[i] = before ? before[ends[i]] - before[starts[i]] : ends[i] - starts[i];
    }
    std::fill_n(out.valid, count, 1);
  };
}

}  // namespace

MovingAggregate make_moving(const Aggregation& aggregation, std::span<const Vector> operands,
                            size_t rows, Arena& arena, MemoryBudget& memory) {
  switch (aggregation.kind) {
    case Kind::Len:
      return moving_count(nullptr, rows, arena);
    case Kind::Count:
      return moving_count(operands[0].valid, rows, arena);
    case Kind::NUnique:
      return make_moving_n_unique(operands[0], rows, arena);
    case Kind::Sum:
    case Kind::Mean:
      return moving_sum(aggregation, operands[0], memory);
    case Kind::Min:
    case Kind::Max:
      return moving_extreme(aggregation, operands[0], rows, arena, memory);
    case Kind::First:
    case Kind::Last:
      return moving_end(aggregation, operands[0], rows, arena);
    case Kind::Var:
    case Kind::Std:
      return moving_spread(aggregation, operands[0], memory);
    case Kind::Corr:
      return moving_correlation(operands[0].as<double>(), operands[1].as<double>(),
                                both(operands[0].valid, operands[1].valid, rows, arena), memory);
    case Kind::Quantile:
      break;
  }
  return make_moving_quantile(aggregation, operands[0], rows, arena);
}

}  // namespace isoplan::native
