#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "engines.h"
#include "isoplan/run/verify.h"
#include "runs.h"

namespace isoplan::python {
namespace {

class PythonSink final : public TelemetrySink {
 public:
  explicit PythonSink(nb::handle sink) : sink_(to_handle(nb::borrow(sink))) {}

  void on_event(const RunEvent& event) override {
    tell("Event", {event.name, event.run_id, event.time, event.attributes});
  }
  void on_metric(const Metric& metric) override {
    tell("Metric", {metric.name, metric.unit, metric.value, metric.labels});
  }
  void on_span(const Span& span) override {
    tell("Span", {span.name, span.start, span.end, span.ok, span.attributes});
  }

 private:
  void tell(const char* kind, const Value::List& members) const {
    const nb::gil_scoped_acquire gil;
    try {
      nb::module_::import_("isoplan.telemetry")
          .attr("_deliver")(object_of(sink_), kind, to_python(Value(members)));
    } catch (const nb::python_error& error) {
      // Ctrl-C is not the sink's fault, and must not be lost with its other failures.
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
      throw internal_error("A telemetry sink failed");
    }
  }

  Handle sink_;
};

// A bare path is read as the protocol recorded, and an input that is left out is the recorded file.
Inputs recorded_inputs(const Protocol& protocol, const nb::dict& given) {
  Inputs inputs = to_inputs(given);
  for (const TableRecord& record : protocol.inputs) {
    const nb::object key = nb::cast(record.name);
    if (!given.contains(key)) {
      inputs.emplace(record.name, input_as_recorded(protocol, record.name));
    } else if (const nb::object input = given[key];
               PyTuple_CheckExact(input.ptr()) && to_value(input[1]).as_object().empty()) {
      inputs.at(record.name) =
          input_as_recorded(protocol, record.name, nb::cast<std::string>(input[0]));
    }
  }
  return inputs;
}

Any run_verify(const Protocol& protocol, const nb::dict& data, const nb::dict& given,
               const std::optional<Pipeline>& plan) {
  const Inputs inputs = recorded_inputs(protocol, data);
  const RunOptions options = to_options(given);
  Verification verification = [&] {
    const nb::gil_scoped_release released;
    return verify(protocol, inputs, options, plan);
  }();
  return nb::make_tuple(to_python(verification.to_value()), std::move(verification.rerun));
}

}  // namespace

std::shared_ptr<TelemetrySink> to_telemetry_sink(nb::handle sink) {
  return std::make_shared<PythonSink>(sink);
}

void bind_evidence(nb::module_& module) {
  nb::class_<CancellationToken>(module, "CancellationToken",
                                "Lets another thread stop the runs that it is given to.")
      .def(nb::init<>())
      .def("cancel", &CancellationToken::cancel)
      .def_prop_ro("is_cancelled", &CancellationToken::is_cancelled);
  nb::class_<DroppedRows>(module, "DroppedRows")
      .def("index", [](const DroppedRows& self) { return Table{self.index()}; })
      .def("rows", [](const DroppedRows& self, int step) { return Table{self.rows(step)}; });
  module.def("verify", run_verify, nb::arg("protocol"), nb::arg("data"), nb::arg("options"),
             nb::arg("plan").none());
}

}  // namespace isoplan::python
