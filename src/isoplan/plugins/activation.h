#pragma once

#include "isoplan/plugins/plugin.h"

// Plugins that are installed, and that do nothing until somebody asks for one by name.
namespace isoplan {

struct PluginOffer {
  PluginInfo info;
  std::string package;           // What installed it.
  std::function<Plugin()> load;  // The first of its code to run.
};

// Looks for plugins without loading any. The Python package adds one for entry points.
struct PluginFinder {
  std::string name;
  std::function<std::vector<PluginOffer>()> find;
};
Registry<PluginFinder>& plugin_finders();

struct PluginStatus : PluginInfo {
  std::string package;  // Empty for one that the program registered itself.
  std::string problem;  // Why it cannot be activated, if that shows without loading it.
  bool is_active = false;
  std::vector<std::string> provides;  // Known once it is active.

  Value to_value() const;
};
std::vector<PluginStatus> list_plugins();

// Takes a name, perhaps with versions that the plugin must have: "clinic", "clinic==1.2". All
// versions are checked before it is loaded. For an active plugin nothing more happens.
void activate_plugin(std::string_view request);

}  // namespace isoplan
