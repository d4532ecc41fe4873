#include <exception>
#include <utility>

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "engines.h"
#include "isoplan/run/run.h"

namespace isoplan::python {
namespace {

// A strong reference. The core calls Python only on the thread that called it.
thread_local PyObject* pending_cause = nullptr;

const char* class_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Plan:
      return "PlanError";
    case ErrorKind::Data:
      return "DataError";
    case ErrorKind::Quality:
      return "QualityError";
    case ErrorKind::Unsupported:
      return "UnsupportedError";
    case ErrorKind::Resource:
      return "ResourceError";
    case ErrorKind::Cancelled:
    case ErrorKind::Internal:
      break;
  }
  return "Error";
}

void raise_in_python(const Error& error) {
  PyObject* kept = std::exchange(pending_cause, nullptr);
  const nb::object cause = kept ? nb::steal(kept) : nb::none();
  const auto* failed = dynamic_cast<const FailedRun*>(&error);
  const nb::object protocol = failed ? nb::cast(Protocol(failed->protocol())) : nb::none();
  const nb::object exception =
      nb::module_::import_("isoplan._errors")
          .attr("from_core")(class_name(error.kind()), to_python(Value(error.what())),
                             to_python(error.diagnostics()), protocol, cause);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

}  // namespace

Any to_python(const std::vector<Diagnostic>& diagnostics) {
  nb::list all;
  for (const Diagnostic& diagnostic : diagnostics) all.append(to_python(diagnostic.to_value()));
  return all;
}

void keep_cause(const nb::python_error& error) {
  Py_XDECREF(std::exchange(pending_cause, error.value().inc_ref().ptr()));
}

void drop_cause() { Py_XDECREF(std::exchange(pending_cause, nullptr)); }

void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return;
  keep_cause(nb::python_error());
  throw Error(ErrorKind::Cancelled, {{.code = "cancelled", .message = "The run was interrupted"}});
}

void bind_errors(nb::module_& module) {
  module.def("describe", [](nb::handle diagnostics) {
    std::vector<Diagnostic> all;
    for (const nb::handle each : diagnostics) all.push_back(Diagnostic::from_value(to_value(each)));
    return std::string(Error(ErrorKind::Plan, std::move(all)).what());
  });
  module.def("suggest", [](const std::string& wrong, const std::vector<std::string>& known) {
    return suggest(wrong, known);
  });
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      try {
        raise_in_python(error);
      } catch (nb::python_error& failure) {
        failure.restore();
      }
    }
  });
}

}  // namespace isoplan::python
