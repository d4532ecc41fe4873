#pragma once

#include <string>

#include "isoplan/audit/protocol.h"

// How the summary and the report put a protocol's parts into words.
namespace isoplan {

std::string signed_count(int64_t change);  // Empty for no change.
std::string duration_text(double seconds);
std::string pairs_text(const Value::Object& members, size_t longest_value = 200);
std::string to_iso_text(Datetime instant);
// Its losses and details.
std::vector<std::string> step_notes(const Protocol& protocol, const StepRecord& step);

}  // namespace isoplan
