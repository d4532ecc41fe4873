#pragma once

#include "isoplan/run/telemetry.h"
#include "isoplan/types/registry.h"

// What plugins add to every run of the process.
namespace isoplan {

struct SinkEntry {
  std::string name;
  std::shared_ptr<TelemetrySink> sink;  // Runs on several threads may call it at once.
};
Registry<SinkEntry>& telemetry_sinks();

// A protocol names these among its versions, since a plan's fingerprint does not cover their code.
struct ActivePlugin {
  std::string name;
  std::string version;
  std::vector<std::string> provides;  // Such as "function clinic.bmi".
};
Registry<ActivePlugin>& active_plugins();

}  // namespace isoplan
