#pragma once

#include <string>
#include <vector>

#include "isoplan/expr/function.h"
#include "isoplan/io/file_format.h"
#include "isoplan/io/resolver.h"
#include "isoplan/ir/rules/registry.h"
#include "isoplan/run/additions.h"
#include "isoplan/run/run.h"

namespace isoplan {

// What can be known of a plugin without running any of its code.
struct PluginInfo {
  std::string name;
  std::string version;
  std::string isoplan_versions;  // Those it works with, such as ">=0.1,<0.2".
};

// Entries for the registries that hold the built-in ones.
struct Plugin {
  std::vector<EngineEntry> engines;
  std::vector<FileFormat> formats;  // A reader, a writer or both.
  std::vector<Resolver> resolvers;
  // Each has a name such as "clinic.bmi" and only an expansion, so that every engine can run it.
  std::vector<Function> functions;
  std::vector<ir::OptimizerRule> rules;
  std::vector<SinkEntry> sinks;
};

// Registers all of it until the process ends, or throws and registers none. Other threads may be
// running plans meanwhile.
void register_plugin(const PluginInfo& info, Plugin plugin);

// Throws if the plugin cannot be registered whatever it holds: it is for another version of
// isoplan, or plugins are frozen.
void check_plugin(const PluginInfo& info);

// Refuses every later plugin.
void freeze_plugins();

}  // namespace isoplan
