// Plugins whose parts are those of an isoplan.plugins.Plugin.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "engines.h"
#include "isoplan/plugins/activation.h"
#include "isoplan/plugins/formulas.h"
#include "isoplan/plugins/table_format.h"
#include "runs.h"

namespace isoplan::python {
namespace {

// A plugin's Python function, which any thread may call.
class Hook {
 public:
  Hook(nb::handle function, std::string owner)
      : function_(to_handle(nb::borrow(function))), owner_(std::move(owner)) {}

  template <class Use>
  auto call(const Use& use) const {
    const nb::gil_scoped_acquire gil;
    try {
      return use(object_of(function_));
    } catch (const nb::python_error& error) {
      throw error_from(error, "plugin_failed", owner_);
    }
  }

 private:
  Handle function_;
  std::string owner_;
};

std::string text_of(nb::handle object) { return to_value(object).as_string(); }

FileFormat to_format(const std::string& name, nb::handle parts) {
  DecodeTable decode;
  EncodeTable encode;
  if (!parts[1].is_none()) {
    decode = [hook = Hook(parts[1], "The " + name + " reader")](std::string_view bytes) {
      return hook.call([&](nb::handle read) {
        return import_table(read(nb::bytes(bytes.data(), bytes.size())));
      });
    };
  }
  if (!parts[2].is_none()) {
    encode = [hook = Hook(parts[2], "The " + name + " writer")](const TablePtr& table) {
      return hook.call([&](nb::handle write) {
        const nb::bytes bytes(write(Table{table}));
        return std::string(bytes.c_str(), bytes.size());
      });
    };
  }
  return table_format(name, to_value(parts[0]).as_strings(), decode, encode);
}

Resolver to_resolver(const std::string& scheme, nb::handle parts) {
  const auto convert = [&](nb::handle function) -> decltype(Resolver::to_read) {
    if (function.is_none()) return {};
    return [hook = Hook(function, "The " + scheme + " resolver")](const std::string& uri) {
      return hook.call([&](nb::handle resolve) { return text_of(resolve(uri)); });
    };
  };
  return {scheme, convert(parts[0]), convert(parts[1])};
}

// Each operand is [name] or [name, default].
Function to_function(const std::string& name, nb::handle parts) {
  std::vector<FunctionParam> operands;
  for (const nb::handle each : parts[0]) {
    FunctionParam& param = operands.emplace_back(operand(text_of(each[0])));
    if (nb::len(each) > 1) param.default_value = to_value(each[1]);
  }
  return formula_function(name, std::move(operands), nb::cast<Expr>(parts[1]), text_of(parts[2]));
}

Plugin to_plugin(nb::handle described) {
  Plugin plugin;
  const auto fill = [&](const char* kind, auto& entries, const auto& convert) {
    for (const auto [name, parts] : nb::cast<nb::dict>(described[kind]))
      entries.push_back(convert(text_of(name), parts));
  };
  fill("engines", plugin.engines, [](const std::string& name, nb::handle parts) {
    return to_engine_entry(name, parts[0], parts[1]);
  });
  fill("formats", plugin.formats, to_format);
  fill("resolvers", plugin.resolvers, to_resolver);
  fill("functions", plugin.functions, to_function);
  fill("rules", plugin.rules, [](const std::string& name, nb::handle parts) {
    return formula_rule(name, nb::cast<Schema>(parts[0]), nb::cast<Expr>(parts[1]),
                        nb::cast<Expr>(parts[2]));
  });
  fill("sinks", plugin.sinks, [](const std::string& name, nb::handle sink) {
    return SinkEntry{name, to_telemetry_sink(sink)};
  });
  return plugin;
}

// Each is (name, version, versions of isoplan, package, a function that loads it).
std::vector<PluginOffer> to_offers(nb::handle found) {
  std::vector<PluginOffer> offers;
  for (const nb::handle each : found) {
    const std::string name = text_of(each[0]);
    offers.push_back({{name, text_of(each[1]), text_of(each[2])},
                      text_of(each[3]),
                      [hook = Hook(each[4], "Loading the plugin `" + name + "`")] {
                        return hook.call([](nb::handle load) { return to_plugin(load()); });
                      }});
  }
  return offers;
}

}  // namespace

void bind_plugins(nb::module_& module) {
  module.def("add_plugin_finder", [](const std::string& name, nb::handle find) {
    if (plugin_finders().find(name)) return;
    plugin_finders().add({name, [hook = Hook(find, "Looking for plugins")] {
                            return hook.call([](nb::handle list) { return to_offers(list()); });
                          }});
  });
  module.def("list_plugins", [] {
    nb::list listed;
    for (const PluginStatus& status : list_plugins()) listed.append(to_python(status.to_value()));
    return Any(listed);
  });
  module.def("activate_plugin", [](nb::handle request) { activate_plugin(text_of(request)); });
  module.def("register_plugin", [](const std::string& name, const std::string& version,
                                   const std::string& range, nb::handle described) {
    register_plugin({name, version, range}, to_plugin(described));
  });
  module.def("freeze_plugins", freeze_plugins);
}

}  // namespace isoplan::python
