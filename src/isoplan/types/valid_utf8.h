#pragma once

#include <string>
#include <string_view>

// For the texts of plans and protocols. Files of data go through Arrow's quicker check.
namespace isoplan {

bool is_valid_utf8(std::string_view text);
// With U+FFFD in place of each byte that is part of no character.
std::string as_valid_utf8(std::string_view text);

}  // namespace isoplan
