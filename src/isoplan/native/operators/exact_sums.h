#pragma once

#include <array>
#include <optional>

#include "isoplan/columns/vector.h"
#include "isoplan/native/operators/wide_integer.h"

// Running totals that come out the same in any order of adding and merging.
namespace isoplan::native {

// Of Int64, UInt64 or Int128. It may pass the type's range and come back.
template <class T>
struct IntegerSum {
  T sum = 0;
  int64_t wraps = 0;  // The total is `sum` plus this many times the size of T's range.
  int64_t count = 0;

  void add(T number) {
    if (__builtin_add_overflow(sum, number, &sum)) [[unlikely]]
      wraps += number > 0 ? 1 : -1;
    ++count;
  }
  void merge(const IntegerSum& other) {
    add(other.sum);
    wraps += other.wraps;
    count += other.count - 1;
  }

  double total() const {
    if (wraps == 0) return static_cast<double>(sum);
    const WideInteger<3> half_range = Int128{1} << (4 * sizeof(T));
    return (half_range * half_range * Int128{wraps} + Int128{sum}).to_float().value();
  }
  // Rounded down.
  int64_t mean_ticks() const {
    const Int128 total = (Int128{wraps} << 64) + sum;
    return static_cast<int64_t>(total / count - (total % count < 0));
  }
};

// Floats as integers. The number line is cut into bins of 62 bits at fixed places, and each value
// into its digits in those bins. The highest bin that any value reaches and the one below it are
// added up exactly, with no carry between them; lower digits are dropped. So every value is cut at
// the same place whenever it arrives, at least 62 bits below the largest one's first bit.
class FloatSum {
 public:
  static constexpr int kBinBits = 62;
  struct Digits {
    int64_t high;
    int64_t low;
  };

  // What the last bit of an everyday number's high digit stands for, as a power of two.
  static constexpr int kEverydayUnit = -22;

  // Of the digits of values that are in the everyday bin, or zero.
  static FloatSum everyday(Int128 high, Int128 low, int64_t count, bool are_all_zero) {
    FloatSum sum;
    sum.high_ = high;
    sum.low_ = low;
    sum.count_ = count;
    sum.bin_ = are_all_zero ? 0 : (kEverydayUnit - kLowestUnit) / kBinBits;
    return sum;
  }

  int64_t count() const { return count_; }
  int bin() const { return bin_; }
  bool is_finite() const { return oddities_ == 0; }

  // Returns the value's digits. If the bins move up by `n`, it first calls on_raise(n).
  template <class OnRaise>
  Digits add(double value, OnRaise on_raise) {
    ++count_;
    double scaled = value * kScales[bin_];
    if (!(std::abs(scaled) < kBinSize)) [[unlikely]] {
      const int before = bin_;
      scaled = make_room(value);
      if (bin_ > before) on_raise(bin_ - before);
    }
    const Digits digits = digits_of(scaled);
    high_ += digits.high;
    low_ += digits.low;
    return digits;
  }
  void add(double value) {
    add(value, [](int) {});
  }
  // The same for the valid values of a column, with vector instructions.
  void add_all(const double* values, const Bool* valid, size_t rows);
  void merge(FloatSum other);

  double total(double divisor = 1) const {
    if (oddities_ != 0) return odd_total(oddities_);
    const ScaledFloat sum = rounded();
    return ScaledFloat{sum.fraction / divisor, sum.exponent + unit()}.value();
  }
  // The total is this many times two to the unit().
  template <size_t Limbs>
  WideInteger<Limbs> units() const {
    return (WideInteger<Limbs>(high_) << kBinBits) + low_;
  }
  int unit() const { return kLowestUnit + kBinBits * (bin_ - 1); }

 private:
  static constexpr double kBinSize = 0x1p62;
  // This puts everyday numbers in one bin, from 2^-22 to 2^40, and every float in some bin.
  static constexpr int kLowestUnit = -1014;
  static constexpr auto kScales = [] {
    std::array<double, 33> scales{0x1p1014};
    for (size_t bin = 1; bin < scales.size(); ++bin) scales[bin] = scales[bin - 1] / kBinSize;
    return scales;
  }();
  enum Oddity : uint8_t { kPlusInfinity = 1, kMinusInfinity = 2 };  // NaN is both.

  static Digits digits_of(double scaled) {
    const auto high = static_cast<int64_t>(scaled);
    return {high, static_cast<int64_t>((scaled - static_cast<double>(high)) * kBinSize)};
  }
  // Returns the value scaled to the bin that is now the highest, or zero if it is not finite.
  double make_room(double value) {
    if (!std::isfinite(value)) {
      oddities_ |= (value < 0 ? 0 : kPlusInfinity) | (value > 0 ? 0 : kMinusInfinity);
      return 0;
    }
    const int exponent = static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023;
    raise_to((exponent - kLowestUnit) / kBinBits);
    return value * kScales[bin_];
  }
  void raise_to(int bin) {
    if (bin <= bin_) return;
    low_ = bin == bin_ + 1 ? high_ : 0;
    high_ = 0;
    bin_ = static_cast<uint8_t>(bin);
  }
  // Mostly each digit is a float as it is, and then one addition rounds their sum.
  ScaledFloat rounded() const {
    constexpr int64_t kExact = int64_t{1} << 53;
    const Int128 high = high_ + (low_ >> kBinBits);
    const int64_t low = static_cast<int64_t>(low_) & (INT64_MAX >> 1);
    if (high <= -kExact || high >= kExact || low % (1 << (kBinBits - 53)) != 0) [[unlikely]]
      return rounded_widely(high_, low_);
    return {static_cast<double>(static_cast<int64_t>(high)) * kBinSize + static_cast<double>(low),
            0};
  }
  // These take copies, so that a sum can stay in registers.
  static ScaledFloat rounded_widely(Int128 high, Int128 low);
  static double odd_total(uint8_t oddities);

  Int128 high_ = 0;
  Int128 low_ = 0;
  int64_t count_ = 0;
  uint8_t bin_ = 0;
  uint8_t oddities_ = 0;
};

// The exact sum of the products of two FloatSums' digits.
class ProductSum {
 public:
  void add(FloatSum::Digits a, FloatSum::Digits b) {
    sums_[0].add(Int128{a.high} * b.high);
    sums_[1].add(Int128{a.high} * b.low);
    sums_[2].add(Int128{a.low} * b.high);
    sums_[3].add(Int128{a.low} * b.low);
  }
  // Follows each side's bins up.
  void raise(int a_bins, int b_bins);
  void merge(const ProductSum& other);
  ScaledFloat co_moment(const FloatSum& a, const FloatSum& b) const;

 private:
  std::array<WideInteger<3>, 4> sums_;
};

// A FloatSum, and the exact sum of the squares of its digits.
class Moments {
 public:
  using Squares = std::array<WideInteger<3>, 3>;  // High by high, high by low, and low by low.

  Moments() = default;
  Moments(const FloatSum& sum, const Squares& squares) : sum_(sum), squares_(squares) {}

  FloatSum::Digits add(double value) {
    const FloatSum::Digits digits = sum_.add(value, [this](int bins) { raise(bins); });
    // The digits have one sign, so no product is negative.
    squares_[0].add(static_cast<UInt128>(Int128{digits.high} * digits.high));
    squares_[1].add(static_cast<UInt128>(Int128{digits.high} * digits.low));
    squares_[2].add(static_cast<UInt128>(Int128{digits.low} * digits.low));
    return digits;
  }
  void merge(Moments other);

  const FloatSum& sum() const { return sum_; }
  ScaledFloat moment() const;  // The count times the sum of squared deviations from the mean.
  std::optional<double> variance(int64_t ddof, bool root) const;

 private:
  void raise(int bins);

  FloatSum sum_;
  Squares squares_;
};

class CoMoments {
 public:
  void add(double a, double b) {
    const int a_bin = a_.sum().bin();
    const int b_bin = b_.sum().bin();
    const FloatSum::Digits a_digits = a_.add(a);
    const FloatSum::Digits b_digits = b_.add(b);
    if (a_.sum().bin() != a_bin || b_.sum().bin() != b_bin) [[unlikely]]
      products_.raise(a_.sum().bin() - a_bin, b_.sum().bin() - b_bin);
    products_.add(a_digits, b_digits);
  }
  void merge(CoMoments other);

  std::optional<double> correlation() const;

 private:
  Moments a_;
  Moments b_;
  ProductSum products_;
};

}  // namespace isoplan::native
