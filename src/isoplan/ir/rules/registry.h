#pragma once

#include <functional>

#include "isoplan/ir/rules/rules.h"
#include "isoplan/types/registry.h"

namespace isoplan::ir {

// A rewrite that keeps the promises of `optimize`. Each pass applies them in the order declared.
struct OptimizerRule {
  std::string name;
  std::function<rules::Roots(const rules::Roots&, rules::Context&)> apply;
};

Registry<OptimizerRule>& optimizer_rules();

}  // namespace isoplan::ir
