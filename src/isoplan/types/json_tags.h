#pragma once

#include <optional>
#include <string>

#include "isoplan/types/value.h"

namespace isoplan {

// The tag of a value that JSON lacks, whose content is Value::to_text; empty for any other.
std::string_view json_tag(const Value& value);
std::string escape_key(const std::string& key);
// The value that an object stands for. Its members are decoded already.
Value decode_object(Value::Object members);
// The same for the outermost object, less the key "$schema", which is there only for editors.
Value decode_document(Value::Object members);

}  // namespace isoplan
