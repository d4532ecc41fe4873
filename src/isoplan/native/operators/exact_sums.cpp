#include "isoplan/native/operators/exact_sums.h"

#include <algorithm>
#include <limits>

#include "isoplan/columns/simd.h"
#include "isoplan/columns/vector_ops.h"

namespace isoplan::native {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Holds a count times a sum of that many products of 124-bit numbers.
constexpr size_t kMomentLimbs = 6;
using Moment = WideInteger<kMomentLimbs>;

// The only rounding comes after the subtraction, so a large mean costs no accuracy.
ScaledFloat centered(const WideInteger<3>& highs, const WideInteger<3>& mixed,
                     const WideInteger<3>& lows, const FloatSum& a, const FloatSum& b) {
  const Moment products =
      (((Moment(highs) << FloatSum::kBinBits) + Moment(mixed)) << FloatSum::kBinBits) +
      Moment(lows);
  const ScaledFloat moment =
      (products * Int128{a.count()} + -(a.units<kMomentLimbs>() * b.units<kMomentLimbs>()))
          .to_float();
  return {moment.fraction, moment.exponent + a.unit() + b.unit()};
}

ScaledFloat square_root(ScaledFloat number) {
  const int odd = number.exponent & 1;
  return {std::sqrt(number.fraction * (1 + odd)), (number.exponent - odd) / 2};
}

}  // namespace

void FloatSum::add_all(const double* values, const Bool* valid, size_t rows) {
  const auto bits_at = [=](size_t i) {
    return std::bit_cast<int64_t>(values[i]) & (valid ? -int64_t{valid[i]} : -1);
  };
  const double largest = std::bit_cast<double>(vectorized([=] {
    int64_t most = 0;
    for (size_t i = 0; i < rows; ++i) most = std::max(most, bits_at(i) & INT64_MAX);
    return most;
  }));
  if (!std::isfinite(largest)) {
    for (size_t i = 0; i < rows; ++i) {
      if (!valid || valid[i]) add(values[i]);
    }
    return;
  }
  make_room(largest);
  // Half digits leave room in a 64-bit lane for the sum of any morsel.
  const double scale = kScales[bin_];
  const auto sums = vectorized([=] {
    int64_t high_tops = 0;
    int64_t high_rests = 0;
    int64_t low_tops = 0;
    int64_t low_rests = 0;
    for (size_t i = 0; i < rows; ++i) {
      const Digits digits = digits_of(std::bit_cast<double>(bits_at(i)) * scale);
      high_tops += digits.high >> 31;
      high_rests += digits.high & INT32_MAX;
      low_tops += digits.low >> 31;
      low_rests += digits.low & INT32_MAX;
    }
    return std::array{high_tops, high_rests, low_tops, low_rests};
  });
  high_ += (Int128{sums[0]} << 31) + sums[1];
  low_ += (Int128{sums[2]} << 31) + sums[3];
  count_ += static_cast<int64_t>(valid ? count_true(valid, rows) : rows);
}

void FloatSum::merge(FloatSum other) {
  raise_to(other.bin_);
  other.raise_to(bin_);
  high_ += other.high_;
  low_ += other.low_;
  count_ += other.count_;
  oddities_ |= other.oddities_;
}

ScaledFloat FloatSum::rounded_widely(Int128 high, Int128 low) {
  return ((WideInteger<3>(high) << kBinBits) + low).to_float();
}

double FloatSum::odd_total(uint8_t oddities) {
  if (oddities == kPlusInfinity) return kInfinity;
  return oddities == kMinusInfinity ? -kInfinity : kNaN;
}

void ProductSum::raise(int a_bins, int b_bins) {
  for (int i = 0; i < std::min(a_bins, 2); ++i) sums_ = {{{}, {}, sums_[0], sums_[1]}};
  for (int i = 0; i < std::min(b_bins, 2); ++i) sums_ = {{{}, sums_[0], {}, sums_[2]}};
}

void ProductSum::merge(const ProductSum& other) {
  for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += other.sums_[i];
}

ScaledFloat ProductSum::co_moment(const FloatSum& a, const FloatSum& b) const {
  return centered(sums_[0], sums_[1] + sums_[2], sums_[3], a, b);
}

void Moments::raise(int bins) {
  for (int i = 0; i < std::min(bins, 2); ++i) squares_ = {{{}, {}, squares_[0]}};
}

void Moments::merge(Moments other) {
  raise(other.sum_.bin() - sum_.bin());
  other.raise(sum_.bin() - other.sum_.bin());
  sum_.merge(other.sum_);
  for (size_t i = 0; i < squares_.size(); ++i) squares_[i] += other.squares_[i];
}

ScaledFloat Moments::moment() const {
  return centered(squares_[0], squares_[1] + squares_[1], squares_[2], sum_, sum_);
}

std::optional<double> Moments::variance(int64_t ddof, bool root) const {
  const int64_t count = sum_.count();
  if (count <= ddof) return std::nullopt;
  if (!sum_.is_finite()) return kNaN;
  ScaledFloat variance = moment();
  variance.fraction /= static_cast<double>(count) * static_cast<double>(count - ddof);
  return (root ? square_root(variance) : variance).value();
}

void CoMoments::merge(CoMoments other) {
  const int a_bins = other.a_.sum().bin() - a_.sum().bin();
  const int b_bins = other.b_.sum().bin() - b_.sum().bin();
  products_.raise(a_bins, b_bins);
  other.products_.raise(-a_bins, -b_bins);
  products_.merge(other.products_);
  a_.merge(other.a_);
  b_.merge(other.b_);
}

std::optional<double> CoMoments::correlation() const {
  if (a_.sum().count() < 2) return std::nullopt;
  const ScaledFloat a = a_.moment();
  const ScaledFloat b = b_.moment();
  if (!a_.sum().is_finite() || !b_.sum().is_finite() || a.fraction == 0 || b.fraction == 0) {
    return kNaN;
  }
  const ScaledFloat spread = square_root({a.fraction * b.fraction, a.exponent + b.exponent});
  const ScaledFloat both = products_.co_moment(a_.sum(), b_.sum());
  const ScaledFloat ratio{both.fraction / spread.fraction, both.exponent - spread.exponent};
  return std::clamp(ratio.value(), -1.0, 1.0);
}

}  // namespace isoplan::native
