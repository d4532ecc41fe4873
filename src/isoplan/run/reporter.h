#pragma once

#include "isoplan/run/telemetry.h"
#include "isoplan/types/function_ref.h"

namespace isoplan {

// Tells a run's sinks what happens. With no sinks it does nothing.
class Reporter {
 public:
  Reporter(TelemetrySinks sinks, Protocol& protocol)
      : sinks_(std::move(sinks)), protocol_(protocol) {}

  void started();
  void compiled(double seconds);
  void restarted(std::string_view reason);
  void finished();

 private:
  void event(std::string name, Value::Object attributes = {});
  void tell(FunctionRef<void(TelemetrySink&)> say);

  TelemetrySinks sinks_;
  Protocol& protocol_;
  double compile_seconds_ = 0;
  int restarts_ = 0;
  bool has_failed_sink_ = false;
};

}  // namespace isoplan
