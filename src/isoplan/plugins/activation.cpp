#include "isoplan/plugins/activation.h"

#include <algorithm>

#include "isoplan/plugins/version_range.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

std::vector<PluginOffer> all_offers() {
  std::vector<PluginOffer> offers;
  for (const PluginFinder* finder : plugin_finders().all()) {
    for (PluginOffer& offer : finder->find()) offers.push_back(std::move(offer));
  }
  return offers;
}

const PluginOffer& offer_named(const std::string& name, const std::vector<PluginOffer>& offers) {
  const PluginOffer* found = nullptr;
  std::vector<std::string> names;
  for (const PluginOffer& offer : offers) {
    names.push_back(offer.info.name);
    if (offer.info.name != name) continue;
    if (found) {
      throw plan_error({.code = "duplicate_plugin",
                        .message = format("Both {} and {} have a plugin called `{}`",
                                          found->package, offer.package, name),
                        .suggestion = "uninstall one of them"});
    }
    found = &offer;
  }
  if (found) return *found;
  const char* remedy = plugin_finders().all().empty()
                           ? "this program has only the plugins that are linked into it; one "
                             "from Python needs `python -m isoplan`"
                           : "install its package";
  throw plan_error({.code = "unknown_plugin",
                    .message = format("No plugin called `{}` is installed", name),
                    .suggestion = names.empty() ? remedy : suggest(name, names)});
}

void check_pin(const std::string& name, const std::string& version, std::string_view pin) {
  if (pin.empty() || is_in_range(version, pin)) return;
  throw plan_error({.code = "plugin_version",
                    .message = format("The plugin `{}` has version {}, but {} was asked for", name,
                                      version, pin),
                    .suggestion = "install that version"});
}

}  // namespace

Registry<PluginFinder>& plugin_finders() {
  static Registry<PluginFinder> registry("finder", [](Registry<PluginFinder>&) {});
  return registry;
}

Value PluginStatus::to_value() const {
  return Value::Object{
      {"name", name},        {"version", version}, {"isoplan_versions", isoplan_versions},
      {"package", package},  {"problem", problem}, {"is_active", is_active},
      {"provides", provides}};
}

std::vector<PluginStatus> list_plugins() {
  std::vector<PluginStatus> listed;
  const std::vector<PluginOffer> offers = all_offers();
  for (const PluginOffer& offer : offers) {
    PluginStatus& status = listed.emplace_back(PluginStatus{offer.info, offer.package});
    try {
      check_plugin(offer_named(status.name, offers).info);
    } catch (const Error& error) {
      status.problem = error.first().message;
    }
  }
  for (const ActivePlugin* active : active_plugins().all()) {
    auto status = std::ranges::find_if(listed, [&](const PluginStatus& other) {
      return other.name == active->name && other.version == active->version;
    });
    if (status == listed.end())
      status = listed.insert(status, {PluginInfo{active->name, active->version}});
    status->problem.clear();
    status->is_active = true;
    status->provides = active->provides;
  }
  std::ranges::sort(listed, {}, &PluginStatus::name);
  return listed;
}

void activate_plugin(std::string_view request) {
  const std::string name(request.substr(0, request.find_first_of("<>=!~ ")));
  const std::string_view pin = request.substr(name.size());
  if (const ActivePlugin* active = active_plugins().find(name))
    return check_pin(name, active->version, pin);

  const std::vector<PluginOffer> offers = all_offers();
  const PluginOffer& offer = offer_named(name, offers);
  check_pin(name, offer.info.version, pin);
  check_plugin(offer.info);
  // No lock is held while it loads, since its code may wait for other threads.
  Plugin loaded = offer.load();
  try {
    register_plugin(offer.info, std::move(loaded));
  } catch (const Error& error) {
    // Another thread got there first.
    if (error.first().code != "duplicate_plugin") throw;
  }
}

}  // namespace isoplan
