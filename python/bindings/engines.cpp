#include "engines.h"

#include <nanobind/stl/string.h>

#include "isoplan/engine/handle_source.h"
#include "isoplan/engine/support.h"
#include "isoplan/run/run.h"
#include "isoplan/sql/connection.h"
#include "isoplan/types/format.h"

namespace isoplan::python {
namespace {

// Calls a function of isoplan.engines with one that an engine's author gave.
template <typename Convert>
auto ask(const char* helper, const Handle& function, const std::string& name, Convert convert) {
  const nb::gil_scoped_acquire gil;
  try {
    return convert(nb::module_::import_("isoplan.engines").attr(helper)(object_of(function)));
  } catch (const nb::python_error& error) {
    throw engine_error(error, name);
  }
}

struct PythonFactory {
  std::string name;
  Handle make;

  EnginePtr operator()() const {
    return ask("_make", make, name,
               [](nb::handle made) { return nb::cast<EngineRef>(made).engine; });
  }
};

}  // namespace

Handle to_handle(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            // A registry outlives the interpreter.
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

const nb::object& object_of(const Handle& handle) {
  return *static_cast<const nb::object*>(handle.get());
}

Error error_from(const nb::python_error& error, std::string_view code, std::string_view culprit) {
  if (!error.matches(PyExc_Exception)) {
    keep_cause(error);
    return {ErrorKind::Cancelled, {{.code = "cancelled", .message = "The run was interrupted"}}};
  }
  constexpr std::pair<const char*, ErrorKind> kOurs[] = {
      {"PlanError", ErrorKind::Plan},
      {"DataError", ErrorKind::Data},
      {"UnsupportedError", ErrorKind::Unsupported},
      {"ResourceError", ErrorKind::Resource}};
  for (const auto& [name, kind] : kOurs) {
    if (!error.matches(nb::module_::import_("isoplan._errors").attr(name))) continue;
    std::vector<Diagnostic> diagnostics;
    for (const nb::handle each : error.value().attr("diagnostics"))
      diagnostics.push_back(Diagnostic::from_value(to_value(each.attr("_to_core")())));
    return {kind, std::move(diagnostics)};
  }
  keep_cause(error);
  // Its words may quote a cell, so they go where no protocol keeps them.
  return resource_error({.code = std::string(code),
                         .message = format("{} raised {}", culprit,
                                           nb::cast<std::string>(error.type().attr("__name__"))),
                         .suggestion = "see the exception that caused this one",
                         .value = nb::str(error.value()).c_str()});
}

Error engine_error(const nb::python_error& error, std::string_view engine) {
  return error_from(error, sql::kEngineFailed, format("The {} engine", engine));
}

EngineEntry to_engine_entry(const std::string& name, nb::handle make, nb::handle installed) {
  EngineEntry entry{name, PythonFactory{name, to_handle(nb::borrow(make))}};
  if (installed.is_none()) return entry;
  entry.installed = [name, function = to_handle(nb::borrow(installed))] {
    return ask("_versions", function, name,
               [](nb::handle found) { return to_value(found).as_object(); });
  };
  return entry;
}

void bind_engines(nb::module_& module) {
  nb::class_<EngineRef>(module, "Engine").def("name", [](const EngineRef& self) {
    return self.engine->name();
  });
  nb::class_<HandleRef>(module, "Handle")
      .def("__init__",
           [](HandleRef* self, nb::object object, const Schema& schema, nb::handle description) {
             new (self) HandleRef{std::make_shared<HandleSource>(to_handle(std::move(object)),
                                                                 schema, to_value(description))};
           });
  module.def("register_engine", [](const std::string& name, nb::handle make, nb::handle installed) {
    if (!engines().find(name)) engines().add(to_engine_entry(name, make, installed));
  });
  module.def("engine_factory", [](const std::string& name) -> Any {
    const EngineEntry* entry = engines().find(name);
    const auto* factory = entry ? entry->make.target<PythonFactory>() : nullptr;
    return factory ? object_of(factory->make) : nb::none();
  });
  module.def("support_matrix", support_matrix);
  module.def("refuse", [](const std::string& engine, const std::string& feature) {
    throw refusal(engine, feature);
  });
  bind_sql(module);
  bind_frames(module);
}

}  // namespace isoplan::python
