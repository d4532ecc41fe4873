#pragma once

#include <string>
#include <string_view>

#include "isoplan/types/error.h"

namespace isoplan {

// A URI or connection string with its passwords, tokens and signatures replaced by "***".
std::string redact(std::string_view location);

enum class Access { Read, Write };
// The path that a path or URI stands for. Throws remote_location if no resolver has its scheme.
std::string local_path(const std::string& location, Access access = Access::Read);

// The error for a failed system call, with `action` such as "read" and `number` from errno.
Error file_error(std::string_view action, std::string_view path, int number);

}  // namespace isoplan
