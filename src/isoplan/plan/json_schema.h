#pragma once

#include <string>

namespace isoplan {

// A JSON Schema (draft 7) of plan files, with the registered verbs and rules. It takes every file
// of our format that loads, but does not look into expressions, type names or references.
std::string plan_json_schema();

}  // namespace isoplan
