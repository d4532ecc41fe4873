#pragma once

#include <functional>
#include <string>

#include "isoplan/types/registry.h"

namespace isoplan {

// Turns the URIs of one scheme into local paths. It may be asked about one URI more than once.
struct Resolver {
  std::string name;  // The scheme, in lower case.
  // Gives a file, a folder or a glob, which it may fetch first.
  std::function<std::string(const std::string& uri)> to_read;
  // Gives the file's lasting place. Without it the scheme is read-only, so that no result is
  // written to a cache and lost.
  std::function<std::string(const std::string& uri)> to_write = {};
};

Registry<Resolver>& resolvers();

}  // namespace isoplan
