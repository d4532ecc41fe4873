#pragma once

#include <span>
#include <string>
#include <string_view>

// The calls that a data frame library cannot express exactly, and so runs as a vectorized function
// on their native kernel. The engines, `explain`, `isoplan engines` and the docs read this table.
namespace isoplan {

enum class KernelCase { Sha256, WordEdge, LargePattern, EmptyRepeat, SoughtColumn };

struct KernelUse {
  std::string_view engine;
  KernelCase which;
  std::string_view calls;
  std::string_view reason;  // Follows a colon.
};

std::span<const KernelUse> kernel_uses();
// Null if the engine runs the case on its own operators. A plugin's library runs none of them.
const KernelUse* find_kernel_use(std::string_view engine, KernelCase which);
// As a section in Markdown.
std::string kernel_section();

}  // namespace isoplan
