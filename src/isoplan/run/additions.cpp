#include "isoplan/run/additions.h"

namespace isoplan {

Registry<SinkEntry>& telemetry_sinks() {
  static Registry<SinkEntry> registry("sink", [](Registry<SinkEntry>&) {});
  return registry;
}

Registry<ActivePlugin>& active_plugins() {
  static Registry<ActivePlugin> registry("plugin", [](Registry<ActivePlugin>&) {});
  return registry;
}

}  // namespace isoplan
