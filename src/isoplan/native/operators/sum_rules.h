#pragma once

#include "isoplan/native/operators/aggregation.h"

// How counts, sums and moments are cut into lanes: integers below 2^53, which add up with no check.
// A rule has the Value that it adds, read as an Entry, the exact State that lanes stand for, and:
//   uint64_t doubt(Entry)                other than zero if the value has no lanes
//   std::array<int64_t, kLanes> cut(Entry)
//   State join(lanes, count)             of the sums of that many values' lanes
//   bool store(Aggregation, State, ...)  the result, or false for null
namespace isoplan::native {

inline constexpr int kLaneBits = 53;

struct CountRule {
  struct State {
    int64_t count = 0;
    void merge(const State& other) { count += other.count; }
  };
  static constexpr size_t kLanes = 0;

  static State join(const int64_t*, int64_t count) { return {count}; }
  static bool store(const Aggregation&, const State& state, Column out, size_t row) {
    out.as<int64_t>()[row] = state.count;
    return true;
  }
};

template <class T>
struct IntegerSumRule {
  // Vector instructions take a decimal by its halves.
  using Entry = std::conditional_t<sizeof(T) == 8, uint64_t, Word128>;
  using Value = T;
  using State = IntegerSum<T>;
  static constexpr size_t kLanes = 1;

  static uint64_t doubt(uint64_t number) {
    if constexpr (std::is_same_v<T, uint64_t>) return number >> kLaneBits;
    return (number + (uint64_t{1} << kLaneBits)) >> (kLaneBits + 1);
  }
  static uint64_t doubt(const Word128& number) {
    return doubt(number.low) | (number.high + (number.low >> 63));
  }
  static std::array<int64_t, kLanes> cut(uint64_t number) { return {static_cast<int64_t>(number)}; }
  static std::array<int64_t, kLanes> cut(const Word128& number) { return cut(number.low); }
  static State join(const int64_t* lanes, int64_t count) {
    return {static_cast<T>(lanes[0]), 0, count};
  }
  static bool store(const Aggregation& aggregation, const State& state, Column out, size_t row) {
    if (state.count > 0) aggregation.store(state, out, row);
    return state.count > 0;
  }
};

// The digits that a FloatSum gives an everyday float or a zero, from its bits. The low one has 52
// bits, and the high one up to 62.
struct EverydayDigits {
  static constexpr int kBits = 52;
  static constexpr uint64_t kMask = (uint64_t{1} << kBits) - 1;
  static constexpr int kUnusedBits = FloatSum::kBinBits - kBits;  // After the low digit.

  explicit EverydayDigits(uint64_t bits)
      : place((bits >> kBits & 0x7FF) - (1023 + FloatSum::kEverydayUnit)),
        is_nonzero(bits << 1 != 0),
        sign(-(bits >> 63)) {
    const uint64_t significand = (bits & kMask) | is_nonzero << kBits;
    high = significand << kUnusedBits >> ((FloatSum::kBinBits - place) & 63);
    low = significand << (place & 63) & kMask;
  }

  uint64_t is_beyond(uint64_t high_bits) const { return is_nonzero & uint64_t{place >= high_bits}; }
  int64_t with_sign(uint64_t digit) const { return static_cast<int64_t>((digit ^ sign) - sign); }

  uint64_t place;
  uint64_t is_nonzero;
  uint64_t sign;
  uint64_t high;
  uint64_t low;
};

// The last lane has the high digit's top bits, over a count of the values that are not zero.
struct FloatSumRule {
  using Entry = uint64_t;
  using Value = double;
  using State = FloatSum;
  using Digits = EverydayDigits;
  static constexpr size_t kLanes = 3;
  static constexpr int kCountBits = 16;

  static uint64_t doubt(uint64_t bits) { return Digits(bits).is_beyond(FloatSum::kBinBits); }
  static std::array<int64_t, kLanes> cut(uint64_t bits) {
    const Digits digits(bits);
    return {digits.with_sign(digits.high & Digits::kMask), digits.with_sign(digits.low),
            digits.with_sign(digits.high >> Digits::kBits << kCountBits) +
                static_cast<int64_t>(digits.is_nonzero)};
  }
  static State join(const int64_t* lanes, int64_t count) {
    return FloatSum::everyday((Int128{lanes[2] >> kCountBits} << Digits::kBits) + lanes[0],
                              Int128{lanes[1]} << Digits::kUnusedBits, count,
                              lanes[2] % (1 << kCountBits) == 0);
  }
  static bool store(const Aggregation& aggregation, const State& state, Column out, size_t row) {
    if (state.count() == 0) return false;
    const int64_t divisor = aggregation.kind == Aggregation::Kind::Mean ? state.count() : 1;
    out.as<double>()[row] = state.total(static_cast<double>(divisor));
    return true;
  }
};

// For floats below 2^30: the two digits, then their three products, each multiplied out by halves.
struct SpreadRule {
  using Entry = uint64_t;
  using Value = double;
  using State = Moments;
  using Digits = EverydayDigits;
  static constexpr size_t kLanes = 11;
  static constexpr int kHalf = Digits::kBits / 2;

  static uint64_t doubt(uint64_t bits) { return Digits(bits).is_beyond(Digits::kBits); }
  static std::array<int64_t, kLanes> cut(uint64_t bits) {
    const Digits digits(bits);
    constexpr uint64_t kMask = (uint64_t{1} << kHalf) - 1;
    const auto a = static_cast<int64_t>(digits.high >> kHalf & kMask);
    const auto b = static_cast<int64_t>(digits.high & kMask);
    const auto c = static_cast<int64_t>(digits.low >> kHalf);
    const auto d = static_cast<int64_t>(digits.low & kMask);
    return {digits.with_sign(digits.high),
            digits.with_sign(digits.low),
            a * a,
            2 * a * b,
            b * b,
            a * c,
            a * d + b * c,
            b * d,
            c * c,
            2 * c * d,
            d * d};
  }
  static State join(const int64_t* lanes, int64_t count) {
    const auto product = [=](size_t first) -> WideInteger<3> {
      return (((Int128{lanes[first]} << kHalf) + lanes[first + 1]) << kHalf) + lanes[first + 2];
    };
    constexpr int kUnused = Digits::kUnusedBits;
    return {FloatSum::everyday(lanes[0], Int128{lanes[1]} << kUnused, count,
                               (lanes[2] | lanes[4]) == 0),
            {product(2), product(5) << kUnused, product(8) << 2 * kUnused}};
  }
  static bool store(const Aggregation& aggregation, const State& state, Column out, size_t row) {
    const auto result =
        state.variance(aggregation.ddof, aggregation.kind == Aggregation::Kind::Std);
    out.as<double>()[row] = result.value_or(0);
    return result.has_value();
  }
};

}  // namespace isoplan::native
