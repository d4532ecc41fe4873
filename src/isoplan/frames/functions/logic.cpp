// Comparisons, conditions and lookups.
#include <algorithm>

#include "isoplan/expr/value_order.h"
#include "isoplan/frames/functions/casts.h"
#include "isoplan/frames/functions/digits.h"
#include "isoplan/frames/functions/nested.h"

namespace isoplan::frames {
namespace {

Term are_equal(Formula& f) { return equal(f.sheet, f[0], f[1], f.type(0)); }

// -1 or 1, or else `tie`.
Term order_of(const Term& a, const Term& b, const Term& tie) {
  return choose(a < b, whole(-1), choose(a > b, whole(1), only(a == b, tie, TypeId::Int64)));
}

// The order of two exact numbers, one of which is null where it has too many digits for a decimal.
Term order_or_sign(const Term& a, const Term& b, const Term& sign_of_excess) {
  return coalesce(order_of(a, b, whole(0)), sign_of_excess);
}

Term compare_decimals(Formula& f) {
  const int shift = f.type(1).scale() - f.type(0).scale();
  const Term a = digits_of(f, f[0], f.type(0));
  const Term b = digits_of(f, f[1], f.type(1));
  const Term excess = choose(shift > 0 ? a > wide(0) : b < wide(0), whole(1), whole(-1));
  const Term left = shift_digits(f, a, std::max(shift, 0));
  return order_or_sign(left, shift_digits(f, b, std::max(-shift, 0)), excess);
}

// Rounding to a float keeps order, so only a tie needs the float as an exact number.
Term compare_with_float(Formula& f) {
  const Type& type = f.type(0);
  const Term rounded = convert(f.sheet, f[0], type, TypeId::Float64).value;
  const Term tied = only(rounded == f[1], f[1], TypeId::Float64);
  const Term exact = convert(f.sheet, tied, TypeId::Float64, type).value;
  const Term excess = choose(f[1] < real(0), whole(1), whole(-1));
  return order_of(rounded, f[1], order_or_sign(f[0], exact, excess));
}

Term compare_exact(Formula& f) {
  const Term order = f.type(1).is_float() ? compare_with_float(f) : compare_decimals(f);
  return only(!is_null(f[0]) && !is_null(f[1]), as(order, TypeId::Int8), TypeId::Int8);
}

// Joins the operands two at a time.
template <class Combine>
auto folded(Combine combine) {
  return [combine](Formula& f) {
    Term result = f[0];
    for (size_t i = 1; i < f.operands().size(); ++i) result = f.let(combine(result, f[i]));
    return result;
  };
}

Term place_among_nested(Formula& f, const Value::List& keys) {
  Term place = literal({}, TypeId::Int64);
  for (size_t i = keys.size(); i-- > 0;) {
    const Term matches = keys[i].is_null()
                             ? is_null(f[0])
                             : equal(f.sheet, f[0], literal(keys[i], f.type(0)), f.type(0));
    place = f.let(choose(matches, whole(static_cast<int64_t>(i)), place));
  }
  return place;
}

// Each value's place among the keys, or null.
Term place_among(Formula& f, const Value::List& keys) {
  if (f.type(0).is_nested()) return place_among_nested(f, keys);
  Value::List distinct;
  Value::List places;
  std::vector<size_t> order;
  Term for_null = literal({}, TypeId::Int64);
  for (size_t i = keys.size(); i-- > 0;) {
    if (keys[i].is_null()) for_null = whole(static_cast<int64_t>(i));
    if (!keys[i].is_null()) order.push_back(i);
  }
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    const auto relation = compare_values(keys[a], keys[b]);
    return relation == 0 ? a < b : relation < 0;
  });
  for (const size_t i : order) {
    if (!distinct.empty() && compare_values(distinct.back(), keys[i]) == 0) continue;
    distinct.push_back(keys[i]);
    places.emplace_back(i);
  }
  const Term found =
      distinct.empty()
          ? literal({}, TypeId::Int64)
          : op("lookup", {f.let(f[0]), cells(distinct, f.type(0)), cells(places, TypeId::Int64)});
  return f.let(choose(is_null(f[0]), for_null, found));
}

Term is_in(Formula& f) {
  const Value::List& items = f.call.option("other").as_list();
  if (!f.type(0).is_nested()) return op("is_in", {f.let(f[0]), cells(items, f.type(0))});
  return only(!is_null(f[0]), !is_null(place_among(f, items)), TypeId::Boolean);
}

Term replace_strict(Formula& f) {
  Value::List keys;
  Value::List results;
  for (const Value& pair : f.call.option("mapping").as_list()) {
    keys.push_back(pair.as_list()[0]);
    results.push_back(pair.as_list()[1]);
  }
  const Term place = place_among(f, keys);
  if (f.call.option("strict").as_bool()) f.reject(is_null(place) && !is_null(f[0]));
  if (keys.empty()) return f[1];
  return choose(is_null(place), f[1], pick(results, f.call.type(), place));
}

Term cut(Formula& f) {
  const Value::List& breaks = f.call.option("breaks").as_list();
  const Value::List& labels = f.call.option("labels").as_list();
  const char* above = f.call.option("left_closed").as_bool() ? "ge" : "gt";
  const Term value =
      f.type(0).is_float() ? f.let(only(!is_nan(f[0]), f[0], f.type(0))) : f.let(f[0]);
  const TypeId counter = breaks.size() <= INT8_MAX ? TypeId::Int8 : TypeId::Int32;
  MaybeTerm place;
  for (size_t i = 0; i < breaks.size(); ++i) {
    const Term passed = as(op(above, {value, literal(breaks[i], f.type(0))}), counter);
    place = place ? *place + passed : passed;
    if (i % 16 == 15) place = f.let(*place);  // Terms are read recursively.
  }
  return pick(labels, f.call.type(),
              place.value_or(only(!is_null(value), whole(0), TypeId::Int64)));
}

}  // namespace

void add_logic_formulas(FormulaTable& table) {
  add_direct_formulas(table, {"lt", "le", "gt", "ge", "not", "is_null", "is_nan"});
  table["eq"] = are_equal;
  table["compare_exact"] = compare_exact;
  table["ne"] = [](Formula& f) { return !are_equal(f); };
  table["eq_missing"] = [](Formula& f) {
    return coalesce(are_equal(f), is_null(f[0]) && is_null(f[1]));
  };
  table["is_not_null"] = [](Formula& f) { return !is_null(f[0]); };
  table["and"] = folded([](const Term& a, const Term& b) { return a && b; });
  table["or"] = folded([](const Term& a, const Term& b) { return a || b; });
  table["coalesce"] = folded(coalesce);
  table["min_horizontal"] =
      folded([](const Term& a, const Term& b) { return choose(is_null(a) || b < a, b, a); });
  table["max_horizontal"] =
      folded([](const Term& a, const Term& b) { return choose(is_null(a) || b > a, b, a); });
  table["is_in"] = is_in;
  table["replace_strict"] = replace_strict;
  table["cut"] = cut;
}

}  // namespace isoplan::frames
