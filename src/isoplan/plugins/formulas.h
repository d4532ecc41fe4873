#pragma once

#include "isoplan/expr/function.h"
#include "isoplan/ir/rules/registry.h"

// Functions and optimizer rules written as expressions, in which a column stands for any operand.
// They are data, so no code of their author's runs with a plan.
namespace isoplan {

// formula_function("clinic.bmi", {operand("kg"), operand("m")}, expr("kg / m ** 2"))
Function formula_function(std::string name, std::vector<FunctionParam> operands, Expr body,
                          std::string doc = "");

// Replaces the pattern wherever its variables have these types. The author vouches that both sides
// give the same values; their types, and that no error is added, are checked here.
ir::OptimizerRule formula_rule(std::string name, const Schema& variables, const Expr& pattern,
                               const Expr& replacement);

}  // namespace isoplan
