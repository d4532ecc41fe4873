#include "bindings.h"
#include "engines.h"

NB_MODULE(_core, module) {
  using namespace isoplan::python;
  // A plan in a global variable can hold a function of the same module until the process ends.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_tables(module);
  bind_plans(module);
  bind_protocols(module);
  bind_engines(module);
  bind_runs(module);
  bind_evidence(module);
  bind_lineage(module);
  bind_registries(module);
  bind_corpus(module);
  bind_plugins(module);
}
