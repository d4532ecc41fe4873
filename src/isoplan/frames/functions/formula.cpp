#include "isoplan/frames/functions/formula.h"

#include "isoplan/engine/faults.h"
#include "isoplan/expr/function.h"
#include "isoplan/frames/storage.h"
#include "isoplan/types/calendar.h"

namespace isoplan::frames {

MaybeTerm Formula::write() {
  static const FormulaTable table = [] {
    FormulaTable all;
    for (const auto add : {add_logic_formulas, add_nested_formulas, add_number_formulas,
                           add_random_formulas, add_cast_formulas, add_text_formulas,
                           add_pattern_formulas, add_time_formulas, add_time_text_formulas})
      add(all);
    return all;
  }();
  const auto found = table.find(call.function().name);
  if (found == table.end())
    throw unknown_function(sheet.pass().library.name(), call.function().name);
  MaybeTerm value = found->second(*this);
  if (!value) return value;
  // A strict call fails for a bad value that anything could see.
  if (bad && !can_fail(call)) value = choose(*bad, literal({}, call.type()), std::move(*value));
  Term result = sheet.add(*value);
  std::erase_if(working_, [&](const Term& column) {
    const auto is = [&](const MaybeTerm& kept) { return kept && kept->name() == column.name(); };
    return is(result) || is(bad) || is(beyond);
  });
  // An eager library would hold them until the step ends.
  if (working_.size() > 4) sheet.drop(working_);
  return result;
}

bool Formula::leaves(KernelCase which) {
  kernel = find_kernel_use(sheet.pass().library.name(), which);
  return kernel != nullptr;
}

std::optional<int64_t> Formula::constant(size_t operand) const {
  const Expr& expr = call.operands()[operand];
  if (!expr.is(Expr::Kind::Literal) || !expr.value().is<int64_t>()) return std::nullopt;
  return expr.value().as_int();
}

Term Formula::let(const Term& term) {
  return term.op == "column" ? term : working_.emplace_back(sheet.add(term));
}

void Formula::reject(const Term& condition) { bad = let(bad ? *bad || condition : condition); }

Term Formula::required(const Term& result) {
  if (!can_fail(call)) return result;
  Term value = let(result);
  Term unexplained = is_null(value);
  for (const Term& operand : operands_) unexplained = unexplained && !is_null(operand);
  reject(unexplained);
  return value;
}

// A result that wrapped is off by a multiple of 2^64, which no rounding comes near.
void Formula::reject_wrapped(const Term& result, const Term& estimate) {
  reject(size_of(estimate - as(result, TypeId::Float64)) > real(0x1p63));
}

Term Formula::checked_total(const std::vector<std::pair<Term, int64_t>>& parts) {
  Term total = whole(0);
  Term estimate = real(0);
  for (const auto& [number, factor] : parts) {
    const Term shared = let(number);
    total = total + shared * whole(factor);
    estimate = estimate + as(shared, TypeId::Float64) * real(static_cast<double>(factor));
  }
  total = let(total);
  reject_wrapped(total, estimate);
  return total;
}

Term Formula::checked_sum(const Term& a, const Term& b) {
  const Term sum = let(a + b);
  reject((sum < a) != (b < whole(0)));
  return sum;
}

Term Formula::checked_scaling(const Term& a, int64_t factor) {
  if (factor == 1) return a;
  if (factor == -1) reject(a == whole(INT64_MIN));
  if (factor > 1 || factor < -1) {
    const int64_t ends[] = {INT64_MIN / factor, INT64_MAX / factor};
    reject(a < whole(ends[factor < 0]) || a > whole(ends[factor > 0]));
  }
  return let(a * whole(factor));
}

Term Formula::narrowed(const Term& number, const Type& type) {
  const auto [least, most] = range_of(type);
  if (least == INT64_MIN) return number;
  const Term shared = let(number);
  const Term outside = let(shared < whole(static_cast<int64_t>(least)) ||
                           shared > whole(static_cast<int64_t>(std::min<Int128>(most, INT64_MAX))));
  reject(outside);
  return as(choose(outside, whole(0), shared), type);
}

void add_direct_formulas(FormulaTable& table, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    table[name] = [name](Formula& f) {
      std::vector<Term> args = f.operands();
      for (const Expr& option : f.call.args().subspan(args.size()))
        args.push_back(plain(option.value()));
      return op(name, std::move(args));
    };
  }
}

std::pair<Int128, Int128> range_of(const Type& type) {
  if (type.is(TypeId::Time)) return {0, kSecondsPerDay * ticks_per_second(type.unit()) - 1};
  const Type stored = storage_type(type);
  const TypeId narrowest = stored.is_signed() ? TypeId::Int8 : TypeId::UInt8;
  const Int128 values =
      Int128{1} << (8 << (static_cast<int>(stored.id()) - static_cast<int>(narrowest)));
  return stored.is_signed() ? std::pair(-values / 2, values / 2 - 1)
                            : std::pair(Int128{0}, values - 1);
}

bool is_narrow(const Expr& operand) {
  if (!operand.type().is(TypeId::Int64)) return false;
  if (operand.is(Expr::Kind::Literal)) return operand.value().as_type(TypeId::Int32).has_value();
  if (!operand.is_call("cast")) return false;
  const Type& source = operand.operands()[0].type();
  return source.is(TypeId::Boolean) ||
         (source.is_integer() && range_of(source).second <= INT32_MAX);
}

Term cut_quotient(const Term& number, int64_t divisor) {
  return floor_quotient(number + choose(number < whole(0), whole(divisor - 1), whole(0)),
                        whole(divisor));
}

}  // namespace isoplan::frames
