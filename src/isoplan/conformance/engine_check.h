#pragma once

#include "isoplan/conformance/corpus.h"

// The corpus on an engine other than the native one.
namespace isoplan::conformance {

struct EngineReport {
  size_t passed = 0;
  std::vector<std::string> refused;  // Under a limit in the support table.
  std::vector<std::string> faults;
};

// With `batches`, for an engine whose every query is slow, cases run once each, and those that are
// one row-wise expression run side by side. A batch that fails is halved until a case does.
EngineReport check_engine(std::span<const Case> cases, const EnginePtr& engine,
                          bool batches = false);

}  // namespace isoplan::conformance
