#pragma once

#include "bindings.h"
#include "isoplan/engine/engine.h"

namespace isoplan {
struct EngineEntry;
}

namespace isoplan::python {

// An engine as Python holds it.
struct EngineRef {
  EnginePtr engine;
};
// An input that an engine already holds.
struct HandleRef {
  SourcePtr source;
};

// A Python object as a handle, which any thread may release; and back.
Handle to_handle(nb::object object);
const nb::object& object_of(const Handle& handle);

// The error for a Python exception. One of isoplan's keeps its kind and diagnostics, an interrupt
// cancels the run, and any other is the culprit's failure, with that code.
Error error_from(const nb::python_error& error, std::string_view code, std::string_view culprit);
Error engine_error(const nb::python_error& error, std::string_view engine);

// `make` gives an isoplan.engines.Engine, and `installed`, unless it is None, a dict of versions.
EngineEntry to_engine_entry(const std::string& name, nb::handle make, nb::handle installed);

void bind_engines(nb::module_& module);
void bind_sql(nb::module_& module);
void bind_frames(nb::module_& module);
void bind_plugins(nb::module_& module);
// Lets go of the exception that keep_cause kept.
void drop_cause();

}  // namespace isoplan::python
