#include <algorithm>
#include <cmath>

#include "isoplan/columns/vector_ops.h"
#include "isoplan/expr/value_order.h"
#include "isoplan/native/kernels/logic/choose.h"
#include "isoplan/native/kernels/logic/compare.h"
#include "isoplan/native/kernels/parts.h"

namespace isoplan::native {
namespace {

// Each comparison is equality or "less", perhaps with its operands swapped or its result negated.
KernelFactory comparison(decltype(&equal_rows) test, bool swap, bool negate) {
  return [=](const Expr& call) -> Kernel {
    return {[=, type = operand_type(call)](KernelCall& c) {
      c.result.values = test(c.operands[swap], c.operands[!swap], type, c.rows, c.arena, negate);
    }};
  };
}

KernelFactory equality(bool negate) {
  return [negate](const Expr& call) -> Kernel {
    const auto* text = call.args()[1].value().get_if<std::string>();
    if (!text || text->size() > kTwoWords) return comparison(equal_rows, false, negate)(call);
    return {[negate](KernelCall& c) {
      if (c.rows == 0) return;
      c.result.values =
          equal_to_short(c.operand<Text>(0), *c.operand<Text>(1), c.rows, c.arena, negate);
    }};
  };
}

template <class Op>
const Bool* combine(KernelCall& call, const Bool* a, const Bool* b, const Bool* c, Op op) {
  Bool* out = call.arena.allocate<Bool>(call.rows);
  for_each_row(call.rows, [=](size_t row) { out[row] = op(a[row], b[row], c[row]); });
  return out;
}

const Bool* valid_rows(KernelCall& call, const Vector& vector) {
  return validity(vector, call.rows, call.arena);
}

const Bool* either(KernelCall& call, const Bool* a, const Bool* b) {
  return combine(call, a, b, b, [](Bool x, Bool y, Bool) { return x | y; });
}

const Bool* opposite(KernelCall& call, const Bool* mask) {
  return combine(call, mask, mask, mask, [](Bool x, Bool, Bool) { return x ^ 1; });
}

Kernel eq_missing(const Expr& call) {
  return {[type = operand_type(call)](KernelCall& c) {
    const Vector& a = c.operands[0];
    const Vector& b = c.operands[1];
    c.result.values = combine(c, equal_rows(a, b, type, c.rows, c.arena), valid_rows(c, a),
                              valid_rows(c, b), [](Bool equal, Bool has_a, Bool has_b) {
                                return (equal & has_a & has_b) | ((has_a | has_b) ^ 1);
                              });
  }};
}

template <class A, class B, class Order>
Kernel exact_order(Order order) {
  return {[order](KernelCall& c) {
    map_each_checked<int8_t, A, B>(c, [order](A a, B b, int8_t& sign) {
      const std::strong_ordering result = order(a, b);
      sign = static_cast<int8_t>((result > 0) - (result < 0));
      return true;
    });
  }};
}

// Up to 2^53 an integer is a float exactly.
void order_integers_and_floats(KernelCall& call) {
  const bool exact =
      try_map_rows<int8_t, int64_t, double>(call, [](int64_t a, double b, int8_t& sign) {
        const auto x = static_cast<double>(a);
        sign = static_cast<int8_t>((x > b) - !(x >= b));
        return beyond<53>(a);
      });
  if (!exact) exact_order<int64_t, double>(compare_integer_with_float).run(call);
}

Kernel compare_exact(const Expr& call) {
  if (operand_type(call).is(TypeId::Int64)) return {order_integers_and_floats};
  if (operand_type(call).is_integer())
    return exact_order<uint64_t, double>(compare_integer_with_float);
  const int left = operand_type(call).scale();
  if (operand_type(call, 1).is_float()) {
    return exact_order<Int128, double>(
        [left](Int128 a, double b) { return compare_decimal_with_float({a, left}, b); });
  }
  return exact_order<Int128, Int128>(
      [left, right = operand_type(call, 1).scale()](Int128 a, Int128 b) {
        return compare_decimals({a, left}, {b, right});
      });
}

// One value decides the result, null or not: false for AND, and true for OR.
template <bool Decisive>
void connective(KernelCall& call) {
  Bool* out = call.arena.filled<Bool>(call.rows, !Decisive);
  const Bool* all_valid = nullptr;
  for (const Vector& operand : call.operands) {
    const Bool* value = operand.as<Bool>();
    if (const Bool* valid = operand.valid) {
      all_valid = both(all_valid, valid, call.rows, call.arena);
      for_each_row(call.rows, [=](size_t row) {
        out[row] = Decisive ? out[row] | (value[row] & valid[row])
                            : out[row] & (value[row] | (valid[row] ^ 1));
      });
    } else {
      for_each_row(call.rows, [=](size_t row) {
        out[row] = Decisive ? out[row] | value[row] : out[row] & value[row];
      });
    }
  }
  call.result.values = out;
  if (all_valid) call.result.valid = either(call, all_valid, Decisive ? out : opposite(call, out));
}

const Bool* true_rows(KernelCall& call, const Vector& condition) {
  return both(condition.as<Bool>(), condition.valid, call.rows, call.arena);
}

// From the last branch to the first, so that the first true condition wins.
void choose_branches(KernelCall& call, const Type& type) {
  call.result = call.operands.back();
  for (size_t end = call.operands.size() - 1; end > 0; end -= 2) {
    call.result =
        choose(true_rows(call, call.operands[end - 2]), call.operands[end - 1], call.result, type,
               call.rows, call.arena, end == 2 ? call.offered : nullptr);
  }
}

void choose_labels(KernelCall& call, const Literals& labels) {
  auto* codes = call.arena.filled<RowIndex>(call.rows, labels.size() - 1);
  for (RowIndex branch = labels.size() - 1; branch-- > 0;) {
    const Bool* taken = true_rows(call, call.operands[2 * branch]);
    for_each_row(call.rows, [=](size_t row) {
      const RowIndex later = codes[row];
      codes[row] = taken[row] ? branch : later;
    });
  }
  call.result = labels.pick(codes, call.rows, call.arena);
}

Kernel when_kernel(const Expr& call) {
  const size_t count = call.args().size();
  Value::List labels;
  for (size_t i = 1; i <= count; i += 2) {
    const size_t result = std::min(i, count - 1);
    if (!call.type().is_bytes() || !is_literal(call, result)) {
      return {[type = call.type()](KernelCall& c) { choose_branches(c, type); }};
    }
    labels.push_back(call.args()[result].value());
  }
  return {[labels = Literals(labels, call.type())](KernelCall& c) { choose_labels(c, labels); }};
}

Vector without_nulls(Vector vector) {
  vector.valid = nullptr;
  return vector;
}

// Goes through the operands in turn. `keeps` gives the rows where the result so far stays.
using Keeps = const Bool* (*)(KernelCall&, const Vector& next, const Type&);

KernelFactory skipping_nulls(Keeps keeps) {
  return [keeps](const Expr& call) -> Kernel {
    return {[keeps, type = call.type()](KernelCall& c) {
      c.result = c.operands[0];
      for (const Vector& next : c.operands.subspan(1)) {
        const Bool* mask = keeps(c, next, type);
        if (!mask) return;
        const Bool* valid = c.result.valid;
        c.result = choose(mask, without_nulls(c.result), without_nulls(next), type, c.rows, c.arena,
                          &next == &c.operands.back() ? c.offered : nullptr);
        if (valid && next.valid) c.result.valid = either(c, valid, next.valid);
      }
    }};
  };
}

template <bool Largest>
const Bool* keeps_extreme(KernelCall& call, const Vector& next, const Type& type) {
  const Vector& best = call.result;
  const Bool* unbeaten =
      less_rows(Largest ? best : next, Largest ? next : best, type, call.rows, call.arena, true);
  if (!best.valid && !next.valid) return unbeaten;
  return combine(
      call, unbeaten, valid_rows(call, best), valid_rows(call, next),
      [](Bool stays, Bool has_best, Bool has_next) { return has_best & (stays | (has_next ^ 1)); });
}

// Spares flattening a dictionary, whose values do not matter here.
KernelFactory null_test(bool wants_null) {
  const auto run = [wants_null](KernelCall& c) {
    const Vector& operand = c.operands[0];
    if (!operand.valid) {
      c.result.values = c.arena.filled<Bool>(c.rows, !wants_null);
      return;
    }
    const Vector valid{.values = operand.valid, .codes = operand.codes, .entries = operand.entries};
    const Bool* mask = flatten(valid, TypeId::Boolean, c.rows, c.arena).as<Bool>();
    c.result.values = wants_null ? opposite(c, mask) : mask;
  };
  return [run](const Expr&) { return Kernel{.run = run, .takes_dictionaries = true}; };
}

}  // namespace

void add_logic_kernels(KernelTable& table) {
  table["eq"] = equality(false);
  table["ne"] = equality(true);
  table["lt"] = comparison(less_rows, false, false);
  table["ge"] = comparison(less_rows, false, true);
  table["gt"] = comparison(less_rows, true, false);
  table["le"] = comparison(less_rows, true, true);
  table["eq_missing"] = eq_missing;
  table["compare_exact"] = compare_exact;
  table["and"] = fixed_kernel(connective<false>);
  table["or"] = fixed_kernel(connective<true>);
  table["not"] =
      fixed_kernel([](KernelCall& c) { c.result.values = opposite(c, c.operand<Bool>(0)); });
  table["when"] = when_kernel;
  table["is_null"] = null_test(true);
  table["is_not_null"] = null_test(false);
  table["is_nan"] = fixed_kernel(
      [](KernelCall& c) { map_rows<Bool, double>(c, [](double x) { return std::isnan(x); }); });
  table["coalesce"] =
      skipping_nulls([](KernelCall& c, const Vector&, const Type&) { return c.result.valid; });
  table["min_horizontal"] = skipping_nulls(keeps_extreme<false>);
  table["max_horizontal"] = skipping_nulls(keeps_extreme<true>);
  add_lookup_kernels(table);
}

}  // namespace isoplan::native
