#include "isoplan/engine/kernel_table.h"

#include <algorithm>

#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using enum KernelCase;

constexpr std::string_view kWordEdge = "a pattern with `\\b`, in the rows that are not ASCII";
constexpr std::string_view kLargePattern = "a pattern as large as `\\w{80}`";

constexpr KernelUse kUses[] = {
    {"polars", Sha256, "`str.sha256`", "it has no such hash"},
    {"polars", WordEdge, kWordEdge, "its word edges follow its own version of Unicode"},
    {"polars", LargePattern, kLargePattern, "it limits the size of a compiled pattern"},
    {"polars", EmptyRepeat, "the matches of a pattern that repeats what may be empty, as `(a*)+`",
     "it ends such a repeat at another place"},

    {"pandas", Sha256, "`str.sha256`", "it has no such hash"},
    {"pandas", WordEdge, kWordEdge, "its word edges know only ASCII letters"},
    {"pandas", LargePattern, kLargePattern, "it limits the size of a compiled pattern"},
    {"pandas", SoughtColumn, "`str.contains` of text from a column",
     "it searches all rows for one text"},
};

}  // namespace

std::span<const KernelUse> kernel_uses() { return kUses; }

const KernelUse* find_kernel_use(std::string_view engine, KernelCase which) {
  const bool is_other = std::ranges::count(kUses, engine, &KernelUse::engine) == 0;
  for (const KernelUse& use : kUses) {
    if ((is_other || use.engine == engine) && use.which == which) return &use;
  }
  return nullptr;
}

std::string kernel_section() {
  std::string text =
      "\n## Calls on native kernels\n\n"
      "These run inside the library's query, as vectorized functions. `explain` names each with "
      "its step.\n\n| Engine | Calls | Because |\n|---|---|---|\n";
  for (const KernelUse& use : kUses)
    text += format("| {} | {} | {} |\n", use.engine, use.calls, use.reason);
  return text;
}

}  // namespace isoplan
