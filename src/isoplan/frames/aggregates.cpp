#include "isoplan/frames/aggregates.h"

#include <cmath>

#include "isoplan/engine/faults.h"
#include "isoplan/expr/function.h"
#include "isoplan/frames/functions/formula.h"
#include "isoplan/frames/functions/nested.h"

namespace isoplan::frames {
namespace {

constexpr int64_t kLimb = int64_t{1} << 32;
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Term to_float(const Term& number) { return as(number, TypeId::Float64); }

// An exact total of integers: high * 2^32 + low.
struct Limbs {
  Term high;
  Term low;
};

Limbs total_of(const Expr& operand, const Term& values, const Reduce& reduce) {
  const Type type = operand.type().is_unsigned() ? TypeId::UInt64 : TypeId::Int64;
  const Term limb = literal(kLimb, type);
  const Term high = reduce("sum", as(floor_quotient(values, limb), TypeId::Int64));
  const Term low = reduce("sum", as(floor_remainder(values, limb), TypeId::Int64));
  return {high + floor_quotient(low, whole(kLimb)), floor_remainder(low, whole(kLimb))};
}

Term decimal_total(Sheet& sheet, const Type& type, const Term& values, const Reduce& reduce) {
  // No table has ten billion rows.
  if (type.precision() > kMaxDecimalDigits - 10) {
    const Term size = sheet.spread({}, "sum", op("abs", {to_float(values)}));
    sheet.refuse(size > real(0.99 * std::pow(10.0, kMaxDecimalDigits - type.scale())),
                 "totals of decimals near 38 digits");
  }
  return reduce("decimal_sum", as(values, Type::decimal(kMaxDecimalDigits, type.scale())));
}

Reduced sum(Sheet& sheet, const Expr& call, const Term& values, const Reduce& reduce) {
  const Expr& operand = call.operands()[0];
  const Type& type = call.type();
  const Term any = reduce("count", values) > whole(0);
  if (type.is(TypeId::Decimal))
    return {only(any, decimal_total(sheet, operand.type(), values, reduce), type)};
  if (type.is_float() || is_narrow(operand)) return {only(any, reduce("sum", values), type)};
  const auto [high, low] = total_of(operand, values, reduce);
  if (!type.is_unsigned()) {
    return {only(any, high * whole(kLimb) + low, type),
            high < whole(INT32_MIN) || high > whole(INT32_MAX)};
  }
  return {only(any, as(high, type) * literal(kLimb, type) + as(low, type), type),
          high >= whole(kLimb)};
}

Term mean(Sheet& sheet, const Expr& call, const Term& values, const Reduce& reduce) {
  const Expr& operand = call.operands()[0];
  const Term counted = reduce("count", values);
  const Term count = only(counted > whole(0), counted, TypeId::Int64);
  if (operand.type().is(TypeId::Decimal))
    return to_float(decimal_total(sheet, operand.type(), values, reduce)) / to_float(count);
  if (is_narrow(operand)) return to_float(reduce("sum", values)) / to_float(count);
  if (operand.type().is_float()) {
    // The total may overflow where the mean does not.
    const Term total = reduce("sum", values);
    const Term scaled = reduce("sum", values * real(0x1p-64)) / to_float(count) * real(0x1p64);
    return choose(is_finite(total), total / to_float(count), scaled);
  }
  const auto [high, low] = total_of(operand, values, reduce);
  if (call.type().is_float())
    return (to_float(high) * real(kLimb) + to_float(low)) / to_float(count);
  return floor_quotient(high, count) * whole(kLimb) +
         floor_quotient(floor_remainder(high, count) * whole(kLimb) + low, count);
}

// Libraries skip NaN here, which for us is the greatest float.
Term float_extreme(const Expr& call, const Term& values, const Reduce& reduce) {
  const std::string& name = call.function().name;
  const Type& type = call.type();
  const Term number = reduce(name, only(!is_nan(values), values, type));
  const Term nan = only(reduce("max", is_nan(values)), literal(kNaN, type), type);
  const Term found = name == "max" ? op("coalesce", {nan, number}) : op("coalesce", {number, nan});
  return as(without_negative_zero(to_float(found)), type);
}

// Statistics that are computed on each row of a group.
class Group {
 public:
  Group(Sheet& sheet, const Names& keys) : sheet_(sheet), keys_(keys) {}

  Term variance(const Term& values, int64_t ddof) {
    const Term count = spread("count", values);
    const Term off = deviations(values, count);
    return only(count > whole(ddof), spread("sum", off * off) / to_float(count - whole(ddof)),
                TypeId::Float64);
  }

  Term correlation(const Term& a, const Term& b) {
    const Term paired = sheet_.add(!is_null(a) && !is_null(b));
    const Term count = spread("count", only(paired, a, TypeId::Float64));
    const Term x = deviations(sheet_.add(only(paired, a, TypeId::Float64)), count);
    const Term y = deviations(sheet_.add(only(paired, b, TypeId::Float64)), count);
    const Term product = spread("sum", x * y);
    const Term x_size = op("sqrt", {spread("sum", x * x)});
    const Term y_size = op("sqrt", {spread("sum", y * y)});
    return only(count > whole(1), product / (x_size * y_size), TypeId::Float64);
  }

  Term quantile(const Expr& call, const Term& values) {
    const std::string& method = call.option("interpolation").as_string();
    const Term quantile = real(call.option("quantile").as_double());
    const Term count = to_float(spread("count", values));
    const Term exact = sheet_.add(quantile * (count - real(1)));
    Term below = sheet_.add(op("floor", {exact}));
    const Term share = sheet_.add(exact - below);
    if (method == "nearest") below = choose(share >= real(0.5), below + real(1), below);
    if (method == "higher") below = op("ceil", {exact});
    if (method == "equiprobable") {
      const Term rank = op("ceil", {quantile * count});
      below = choose(rank > real(1), rank - real(1), real(0));
    }

    const Term places = to_float(spread("place", values));
    const Type& type = call.type();
    const auto at = [&](const Term& place) {
      return spread("first_value", only(places == place, values, type));
    };
    Term found = at(below);
    if (method == "linear" || method == "midpoint") {
      const Term high = at(below + real(1));
      const Term part = method == "linear" ? share : real(0.5);
      found = sheet_.add(choose(
          share > real(0) && found != high,
          type.is_float() ? between_floats(found, high, part) : between_ticks(found, high, part),
          found));
    }
    return type.is_float() ? without_negative_zero(found) : found;
  }

 private:
  Term spread(const std::string& reduction, const Term& values) {
    return sheet_.spread(keys_, reduction, values);
  }

  // Measured from the first value at first, so that equal values have no spread at all.
  Term deviations(const Term& values, const Term& count) {
    const Term shifted = sheet_.add(values - spread("first_value", values));
    return sheet_.add(shifted - spread("sum", shifted) / to_float(count));
  }

  static Term between_floats(const Term& low, const Term& high, const Term& share) {
    return choose(is_finite(high - low), low + (high - low) * share,
                  low * (real(1) - share) + high * share);
  }

  // The top half of a 128-bit product, since a float would round the ticks.
  Term between_ticks(const Term& low, const Term& high, const Term& share) {
    const auto bottom = [](const Term& word) { return floor_remainder(word, whole(kLimb)); };
    const auto top = [&](const Term& word) { return bottom(floor_quotient(word, whole(kLimb))); };
    const Term gap = sheet_.add(high - low);
    const Term scaled = sheet_.add(share * real(kLimb));
    const Term upper = sheet_.add(as(scaled, TypeId::Int64));
    const Term lower = sheet_.add(as((scaled - to_float(upper)) * real(kLimb), TypeId::Int64));
    const Term middle = sheet_.add(top(gap) * lower + top(bottom(gap) * lower));
    return low + top(gap) * upper + top(middle) + top(bottom(middle) + bottom(gap) * upper);
  }

  Sheet& sheet_;
  const Names& keys_;
};

}  // namespace

bool takes_two_passes(const Expr& call) {
  return call.is_call("var") || call.is_call("std") || call.is_call("corr") ||
         call.is_call("quantile");
}

Reduced reduce_call(Sheet& sheet, const Expr& call, const std::vector<Term>& operands,
                    const Reduce& reduce) {
  const std::string& name = call.function().name;
  if (name == "len") return {reduce(name, truth(true))};
  const Term& values = operands.at(0);
  if (name == "sum") return sum(sheet, call, values, reduce);
  if (name == "mean") return {mean(sheet, call, values, reduce)};
  if (name == "first" || name == "last")
    return {reduce(call.option("ignore_nulls").as_bool() ? name + "_value" : name, values)};
  if (name == "min" || name == "max")
    return {call.type().is_float() ? float_extreme(call, values, reduce) : reduce(name, values)};
  if (name != "count" && name != "n_unique")
    throw unknown_function(sheet.pass().library.name(), name);
  return {
      reduce(name, name == "count" ? values : key_of(sheet, values, call.operands()[0].type()))};
}

Term checked(Sheet& sheet, const Reduced& reduced, const Expr& call, const std::string& name) {
  if (reduced.overflows) {
    sheet.reject(*reduced.overflows, [&](const Sheet&) {
      const Names columns = call.columns();
      return data_error(sum_overflow(call.type(), columns.size() == 1 ? columns.front() : name));
    });
  }
  return sheet.add(reduced.value);
}

Term spread_call(Sheet& sheet, const Names& keys, const Expr& call,
                 const std::vector<Term>& operands, const std::string& name) {
  if (!takes_two_passes(call)) {
    const auto spread = [&](const std::string& reduction, const Term& values) {
      return sheet.spread(keys, reduction, values);
    };
    return checked(sheet, reduce_call(sheet, call, operands, spread), call, name);
  }
  Group group(sheet, keys);
  if (call.is_call("quantile")) return sheet.add(group.quantile(call, operands[0]));
  if (call.is_call("corr")) return sheet.add(group.correlation(operands[0], operands[1]));
  const Term variance = group.variance(operands[0], call.option("ddof").as_int());
  return sheet.add(call.is_call("std") ? op("sqrt", {variance}) : variance);
}

Names aggregate(Rows& rows, const Names& keys, const std::vector<NamedExpr>& aggregates) {
  Sheet& sheet = rows.sheet;
  std::vector<Measure> measures;
  const Reduce request = [&](const std::string& reduction, const Term& values) {
    const std::string source = sheet.add(values).name();
    for (const Measure& earlier : measures) {
      if (earlier.reduction == reduction && earlier.column == source) return column(earlier.name);
    }
    return column(measures.emplace_back(Measure{sheet.pass().new_name(), reduction, source}).name);
  };
  Evaluator evaluator(rows);
  std::vector<Reduced> results;
  for (const auto& [name, call] : aggregates) {
    const std::vector<Term> operands = evaluator.operands(call, name);
    results.push_back(
        takes_two_passes(call)
            ? Reduced{request("first", spread_call(sheet, keys, call, operands, name))}
            : reduce_call(sheet, call, operands, request));
  }
  if (measures.empty() && keys.empty()) request("len", truth(true));
  sheet.group_loosely(keys, measures);
  Names columns;
  for (size_t i = 0; i < results.size(); ++i)
    columns.push_back(checked(sheet, results[i], aggregates[i].expr, aggregates[i].name).name());
  return columns;
}

}  // namespace isoplan::frames
