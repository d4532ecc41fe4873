// A data frame library that a Python module stands for.
#include <nanobind/stl/string.h>

#include "engines.h"
#include "isoplan/engine/handle_source.h"
#include "isoplan/frames/library.h"
#include "isoplan/frames/storage.h"

namespace isoplan::python {
namespace {

class PythonLibrary final : public frames::Library {
 public:
  explicit PythonLibrary(const nb::object& adapter)
      : adapter_(to_handle(adapter)),
        name_(nb::cast<std::string>(adapter.attr("NAME"))),
        versions_(to_value(adapter.attr("VERSIONS")).as_object()),
        layout_(static_cast<TextLayout>(nb::cast<int>(adapter.attr("LAYOUT")))) {}

  std::string name() const override { return name_; }
  Value::Object versions() const override { return versions_; }
  TextLayout layout() const override { return layout_; }

  bool knows(const std::string& op) const override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<nb::dict>(attribute("OPERATIONS")).contains(op.c_str()) ||
           nb::cast<nb::dict>(attribute("STEPS")).contains(op.c_str());
  }

  Handle load(const TablePtr& table) override {
    return guarded([&] { return to_handle(attribute("load")(Table{table})); });
  }

  Handle apply(const char* operation, std::span<const Handle> frames,
               std::span<const frames::Term> arguments) override {
    return guarded([&] {
      nb::list all;
      for (const Handle& frame : frames) all.append(object_of(frame));
      for (const frames::Term& argument : arguments) all.append(convert(argument));
      return to_handle(attribute("STEPS")[operation](*all));
    });
  }

  TablePtr store(const Handle& frame) override {
    return guarded([&] { return import_table(attribute("store")(object_of(frame))); });
  }

  std::string describe(const Handle& frame) override {
    return guarded([&] { return nb::cast<std::string>(attribute("describe")(object_of(frame))); });
  }

  void forget_failure() override {
    const nb::gil_scoped_acquire gil;
    drop_cause();
  }

 private:
  nb::object attribute(const char* name) const { return object_of(adapter_).attr(name); }

  template <class Call>
  std::invoke_result_t<Call> guarded(Call call) const {
    const nb::gil_scoped_acquire gil;
    try {
      return call();
    } catch (const nb::python_error& error) {
      throw engine_error(error, name_);
    }
  }

  // An operation is a tuple of its name and arguments.
  nb::object convert(const frames::Term& term) const {
    if (term.is_column) return nb::cast(Table{frames::stored_cells(term, layout_)});
    if (term.code) {
      return nb::cpp_function([code = term.code](nb::handle batch) {
        const TablePtr table = import_table(batch);
        const nb::gil_scoped_release released;
        return Table{code(table)};
      });
    }
    if (term.op.empty()) return to_python(term.value);
    nb::list parts;
    parts.append(term.op);
    for (const frames::Term& arg : term.args) parts.append(convert(arg));
    return nb::tuple(parts);
  }

  Handle adapter_;
  std::string name_;
  Value::Object versions_;
  TextLayout layout_;
};

}  // namespace

void bind_frames(nb::module_& module) {
  module.def("frame_engine", [](const nb::object& adapter) {
    return EngineRef{frames::frame_engine(std::make_shared<PythonLibrary>(adapter))};
  });
  module.def("ordered_handle", [](nb::object frame, const Schema& schema) {
    return HandleRef{
        std::make_shared<HandleSource>(to_handle(std::move(frame)), schema, Value(), true)};
  });
}

}  // namespace isoplan::python
