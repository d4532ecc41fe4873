#pragma once

#include <span>
#include <string>
#include <vector>

#include "isoplan/run/run.h"

// The cases that every engine must pass, as docs/corpus.md describes them.
namespace isoplan::conformance {

// The column that a case's `expr` is derived into.
inline constexpr const char* kResultColumn = "expr_result";

struct Case {
  std::string file;
  std::string name;
  Value content;

  // Each throws if the case is badly written; `pipeline` also if its plan is.
  Pipeline pipeline() const;
  std::map<std::string, TablePtr> inputs() const;
  std::map<std::string, TablePtr> expected_outputs() const;
  RunOptions options() const;
};

// Of a file, or of each JSON file in a folder.
std::vector<Case> load_cases(const std::string& path);

// Runs every variant of the case, and describes the first fault: file, case, variant and
// difference.
std::optional<std::string> check_case(const Case& test, const EnginePtr& engine);

enum class Depth {
  Full,           // Every variant.
  AgainstNative,  // Audited, with the native engine's evidence; unaudited; and on empty input.
  Once,
};
struct Verdict {
  std::optional<std::string> fault;
  bool is_refusal = false;  // The fault is a limit in the support table.
};
Verdict judge_case(const Case& test, const EnginePtr& engine, Depth depth);

// A line for each registered verb or function that has no case or no doc.
std::vector<std::string> find_gaps(std::span<const Case> cases);

}  // namespace isoplan::conformance
