#pragma once

#include <optional>
#include <string_view>

#include "isoplan/expr/time/time_zone.h"

namespace isoplan {

// Reads the TZif format, version 2 or later, with the rule for the future at its end. Gives nothing
// for other bytes, or for a zone that counts leap seconds.
std::optional<TimeZone> parse_zone_file(std::string_view bytes);

// The release of this machine's zone data, such as "2025b". Empty if its folder does not say.
const std::string& zone_data_version();

}  // namespace isoplan
