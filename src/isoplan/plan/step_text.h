#pragma once

#include <string>
#include <string_view>

#include "isoplan/types/value.h"

// A step's stored arguments for people to read: nearer to how they were written than their JSON is.
namespace isoplan {

std::string argument_text(const Value& value);
std::string arguments_text(std::string_view verb, const Value& arguments, size_t longest_value);

}  // namespace isoplan
