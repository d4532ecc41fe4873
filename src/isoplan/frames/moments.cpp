#include "isoplan/frames/moments.h"

namespace isoplan::frames {
namespace {

// A summary is the count, these three for each operand, and for two the sum of their products. The
// mean is measured from the first value, so that a large one costs no accuracy.
enum Part : size_t { kFirst, kMean, kSquares, kParts };

size_t place(size_t operand, Part part) { return 1 + operand * kParts + part; }

}  // namespace

Summary Moments::of_row() const {
  const Term present = sheet_.add(!is_null(operands_.front()) && !is_null(operands_.back()));
  const auto part = [&](const Term& value) {
    return sheet_.add(only(present, value, TypeId::Float64));
  };
  Summary summary{part(real(1))};
  for (const Term& value : operands_) {
    // The difference is NaN unless the value is finite.
    summary.insert(summary.end(), {part(value), part(real(0)), part(value - value)});
  }
  if (operands_.size() == 2) summary.push_back(part(real(0)));
  return summary;
}

Summary Moments::merge(const Summary& a, const Summary& b) const {
  const Term share = b[0] / (a[0] + b[0]);
  Summary both{a[0] + b[0]};
  std::vector<Term> gaps;
  for (size_t i = 0; i < operands_.size(); ++i) {
    const size_t first = place(i, kFirst);
    const size_t mean = place(i, kMean);
    const size_t squares = place(i, kSquares);
    const Term& gap = gaps.emplace_back((b[first] - a[first]) + (b[mean] - a[mean]));
    both.insert(both.end(), {a[first], a[mean] + gap * share,
                             a[squares] + b[squares] + gap * gap * a[0] * share});
  }
  if (gaps.size() == 2) both.push_back(a.back() + b.back() + gaps[0] * gaps[1] * a[0] * share);
  return both;
}

Term Moments::result(const Expr& call, const Summary& summary) const {
  const Term& count = summary[0];
  const Term& squares = summary[place(0, kSquares)];
  if (call.is_call("corr")) {
    const Term sizes = op("sqrt", {squares}) * op("sqrt", {summary[place(1, kSquares)]});
    return only(count > real(1), summary.back() / sizes, TypeId::Float64);
  }
  const Term spare = count - real(static_cast<double>(call.option("ddof").as_int()));
  const Term variance = only(spare > real(0), squares / spare, TypeId::Float64);
  return call.is_call("std") ? op("sqrt", {variance}) : variance;
}

}  // namespace isoplan::frames
