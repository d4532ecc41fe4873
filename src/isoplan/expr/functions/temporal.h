#pragma once

#include <string>
#include <vector>

#include "isoplan/expr/functions/families.h"

// What the files of the temporal family share.
namespace isoplan {

void declare_time_text_functions(Registry<Function>& registry);

std::vector<std::string> time_unit_names();  // The default first.
TimeUnit time_unit_named(const Value& name);
std::string known_zone(const std::string& name);  // Throws unknown_time_zone.

// The same kind of time in another unit. A date becomes a datetime.
Type with_unit(const Type& type, TimeUnit unit);

// Casts the first operand in seconds or milliseconds to microseconds. Returns its type.
Type widen_time_unit(Call& call);

}  // namespace isoplan
