#pragma once

#include <optional>
#include <unordered_map>

#include "isoplan/engine/kernel_table.h"
#include "isoplan/frames/sheet.h"

namespace isoplan::frames {

using MaybeTerm = std::optional<Term>;

// One scalar call in terms of column operations, which it adds to a sheet.
class Formula {
 public:
  Formula(Sheet& rows, const Expr& bound, std::vector<Term> operands)
      : sheet(rows), call(bound), operands_(std::move(operands)) {}

  // The result's column. Nothing if the whole call is left to its kernel.
  MaybeTerm write();

  const Term& operator[](size_t operand) const { return operands_[operand]; }
  const std::vector<Term>& operands() const { return operands_; }
  const Type& type(size_t operand) const { return call.operands()[operand].type(); }
  std::optional<int64_t> constant(size_t operand) const;

  // A column for a value that is used more than once, or that must not be a constant.
  Term let(const Term& term);
  // Marks the rows where this is true as bad values, which give null.
  void reject(const Term& condition);
  // For a result that is null for bad values: rejects its nulls that no operand explains.
  Term required(const Term& result);
  // Rejects a 64-bit result that is far from the same one computed in floats.
  void reject_wrapped(const Term& result, const Term& estimate);
  // Int64 arithmetic that rejects what overflows.
  Term checked_sum(const Term& a, const Term& b);
  Term checked_scaling(const Term& a, int64_t factor);
  // The sum of each number times its factor of up to 50 bits. Only the total must fit.
  Term checked_total(const std::vector<std::pair<Term, int64_t>>& parts);
  // The Int64 as a narrower integer or as ticks, rejecting what is out of range.
  Term narrowed(const Term& number, const Type& type);
  // Whether the library needs the native kernel for this case. If so, that is noted in `kernel`.
  bool leaves(KernelCase which);

  Sheet& sheet;
  const Expr& call;
  MaybeTerm bad;
  const KernelUse* kernel = nullptr;
  // With `kernel` and a result: the rows that are left to the kernel.
  MaybeTerm beyond;

 private:
  std::vector<Term> operands_;
  std::vector<Term> working_;
};

using FormulaTable = std::unordered_map<std::string, std::function<MaybeTerm(Formula&)>>;

void add_logic_formulas(FormulaTable& table);
void add_nested_formulas(FormulaTable& table);
void add_number_formulas(FormulaTable& table);
void add_random_formulas(FormulaTable& table);
void add_cast_formulas(FormulaTable& table);
void add_text_formulas(FormulaTable& table);
void add_pattern_formulas(FormulaTable& table);
void add_time_formulas(FormulaTable& table);
void add_time_text_formulas(FormulaTable& table);

// Functions that are the library's operation of the same name, on operands and then options.
void add_direct_formulas(FormulaTable& table, std::initializer_list<const char*> names);
// The least and greatest value of an integer type, or of a time's ticks.
std::pair<Int128, Int128> range_of(const Type& type);
// Whether an Int64 has at most 32 bits, so that a total or a product of two cannot overflow.
bool is_narrow(const Expr& operand);
// The Int64 quotient, rounded toward zero.
Term cut_quotient(const Term& number, int64_t divisor);

}  // namespace isoplan::frames
