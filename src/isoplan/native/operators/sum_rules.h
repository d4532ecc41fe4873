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

// A float from 2^-22 to below 2^30 has 52 bits in each of the digits that a FloatSum gives it.
struct FloatSumRule {
  using Entry = uint64_t;
  using Value = double;
  using State = FloatSum;
  static constexpr size_t kLanes = 2;
  static constexpr int kDigitBits = 52;
  static constexpr int kUnusedBits = FloatSum::kBinBits - kDigitBits;  // The low digit's last.

  static uint64_t place(uint64_t bits) {
    return (bits >> 52 & 0x7FF) - (1023 + FloatSum::kEverydayUnit);
  }
  static uint64_t doubt(uint64_t bits) { return place(bits) >= kDigitBits; }
  static std::array<uint64_t, 2> unsigned_digits(uint64_t bits) {
    constexpr uint64_t kOne = uint64_t{1} << kDigitBits;
    const uint64_t significand = (bits & (kOne - 1)) | kOne;
    return {significand >> ((kDigitBits - place(bits)) & 63),
            significand << (place(bits) & 63) & (kOne - 1)};
  }
  static std::array<int64_t, kLanes> cut(uint64_t bits) {
    const auto digits = unsigned_digits(bits);
    const uint64_t sign = -(bits >> 63);
    return {static_cast<int64_t>((digits[0] ^ sign) - sign),
            static_cast<int64_t>((digits[1] ^ sign) - sign)};
  }
  static State everyday(const int64_t* lanes, int64_t count) {
    return FloatSum::everyday(lanes[0], Int128{lanes[1]} << kUnusedBits, count);
  }
  static State join(const int64_t* lanes, int64_t count) {
    return (lanes[0] | lanes[1] | count) == 0 ? State() : everyday(lanes, count);
  }
  static bool store(const Aggregation& aggregation, const State& state, Column out, size_t row) {
    if (state.count() == 0) return false;
    const int64_t divisor = aggregation.kind == Aggregation::Kind::Mean ? state.count() : 1;
    out.as<double>()[row] = state.total(static_cast<double>(divisor));
    return true;
  }
};

// The two digits, then their three products, each multiplied out by halves.
struct SpreadRule {
  using Entry = uint64_t;
  using Value = double;
  using State = Moments;
  static constexpr size_t kLanes = 11;
  static constexpr int kHalf = FloatSumRule::kDigitBits / 2;

  static uint64_t doubt(uint64_t bits) { return FloatSumRule::doubt(bits); }
  static std::array<int64_t, kLanes> cut(uint64_t bits) {
    const auto sum = FloatSumRule::cut(bits);
    const auto digits = FloatSumRule::unsigned_digits(bits);
    constexpr uint64_t kMask = (uint64_t{1} << kHalf) - 1;
    const auto a = static_cast<int64_t>(digits[0] >> kHalf & kMask);
    const auto b = static_cast<int64_t>(digits[0] & kMask);
    const auto c = static_cast<int64_t>(digits[1] >> kHalf);
    const auto d = static_cast<int64_t>(digits[1] & kMask);
    return {sum[0],        sum[1], a * a, 2 * a * b, b * b, a * c,
            a * d + b * c, b * d,  c * c, 2 * c * d, d * d};
  }
  static State join(const int64_t* lanes, int64_t count) {
    const auto product = [=](size_t first) -> WideInteger<3> {
      return (((Int128{lanes[first]} << kHalf) + lanes[first + 1]) << kHalf) + lanes[first + 2];
    };
    if ((lanes[2] | lanes[4] | count) == 0) return {};
    constexpr int kUnused = FloatSumRule::kUnusedBits;
    return {FloatSumRule::everyday(lanes, count),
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
