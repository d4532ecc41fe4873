#pragma once

#include <cstddef>

// Input past these is refused. docs/limits.md lists them.
namespace isoplan::limits {

inline constexpr size_t kPlanBytes = size_t{32} << 20;
inline constexpr size_t kJsonDepth = 128;
inline constexpr size_t kTypeDepth = 32;
inline constexpr size_t kExpressionDepth = 500;
inline constexpr size_t kExpressionNodes = 100'000;
inline constexpr size_t kSteps = 20'000;
inline constexpr size_t kColumns = 50'000;

}  // namespace isoplan::limits
