#pragma once

#include <string_view>

namespace isoplan {

// Whether a version meets each clause of a range written as pip takes it: ">=0.1,<0.2", "~=1.4.2",
// "==1.*". Throws bad_version for text that it cannot read.
bool is_in_range(std::string_view version, std::string_view range);

}  // namespace isoplan
