#pragma once

#include <unordered_map>

#include "isoplan/frames/sheet.h"

namespace isoplan::frames {

// A node's rows: a sheet, and its name for each column of the schema.
struct Rows {
  Sheet sheet;
  Schema schema;
  Names columns;
  std::set<std::string> complete;  // Columns that are known to have no nulls.
  std::optional<Names> unique;     // Columns that are known to tell any two rows apart.
  std::optional<Term> wanted;      // The condition of filters that wait for a later one.

  const std::string& name_of(std::string_view name) const { return columns[schema.index(name)]; }
  // Columns to group or join by, which stand for these.
  Names keys(const Names& names);
  bool differ_in(const Names& names) const;
};

// Computes bound scalar expressions as columns of a sheet. Each call gets a column of its own, so
// a formula that uses an operand several times does not compute it again.
class Evaluator {
 public:
  explicit Evaluator(Rows& rows) : rows_(rows) {}

  // A column or a literal. Errors name `target` if the expression reads no column.
  Term evaluate(const Expr& expr, std::string_view target = "");
  std::vector<Term> operands(const Expr& call, std::string_view target);

 private:
  // The rows of a `when` branch, as a Boolean column; absent for all rows.
  using Branch = std::optional<Term>;

  Term visit(const Expr& expr, const Branch& branch);
  Term visit_when(const Expr& call, const Branch& branch);
  Term compute(const Expr& call, const std::vector<Term>& operands, const Branch& branch);
  Term use_kernel(const Expr& call, const std::vector<Term>& operands, const Branch& branch);
  Error locate(const Error& error, const Expr& call, const Sheet& row) const;

  Rows& rows_;
  std::string target_;
  std::unordered_map<std::string, std::unordered_map<Expr, Term, ExprHash, ExprSame>> by_branch_;
};

}  // namespace isoplan::frames
