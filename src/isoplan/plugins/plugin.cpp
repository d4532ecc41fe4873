#include "isoplan/plugins/plugin.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "isoplan/plugins/version_range.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

// Held from the first check to the last addition, so that no check goes stale.
std::mutex registration;
std::atomic<bool> is_frozen = false;

[[noreturn]] void refuse(const char* code, std::string message, std::string suggestion) {
  throw plan_error(
      {.code = code, .message = std::move(message), .suggestion = std::move(suggestion)});
}

[[noreturn]] void refuse_taken(std::string_view what) {
  refuse("duplicate_entry", format("The {} is already registered", what),
         "a plugin cannot replace anything: rename the entry, or leave out the other plugin");
}

// A lower-case letter, then such letters, digits or the marks.
bool is_word(std::string_view text, std::string_view marks) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  return !text.empty() && is_letter(text.front()) && std::ranges::all_of(text, [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || marks.find(c) != std::string_view::npos;
  });
}

void require(bool holds, std::string_view entry, std::string_view fault, const char* suggestion) {
  if (!holds) refuse("bad_plugin", format("The {} {}", entry, fault), suggestion);
}

template <class Visit>
void for_each_kind(Plugin& plugin, const Visit& visit) {
  visit("engine", plugin.engines, engines());
  visit("format", plugin.formats, file_formats());
  visit("resolver", plugin.resolvers, resolvers());
  visit("function", plugin.functions, functions());
  visit("rule", plugin.rules, ir::optimizer_rules());
  visit("sink", plugin.sinks, telemetry_sinks());
}

// Checks entries against the registries and each other, and fills in what they may leave out.
class Admission {
 public:
  template <class Entry>
  void admit(std::string_view kind, Entry& entry, const Registry<Entry>& registry) {
    const std::string label = format("{} `{}`", kind, entry.name);
    if (registry.find(entry.name) || !labels_.insert(label).second) refuse_taken(label);
    require(is_word(entry.name, "_-+."), label, "has a name that cannot be used",
            "start with a letter, and use only lower-case letters, digits and _");
    require(complete(entry, label), label, "has no code", "give it its function or object");
  }

 private:
  static bool complete(const EngineEntry& engine, const std::string&) { return bool(engine.make); }
  static bool complete(const ir::OptimizerRule& rule, const std::string&) {
    return bool(rule.apply);
  }
  static bool complete(const SinkEntry& entry, const std::string&) { return bool(entry.sink); }
  static bool complete(const Resolver& resolver, const std::string&) {
    return bool(resolver.to_read);
  }

  // A family of its own keeps it clear of SQL's words, and of built-in functions yet to come.
  static bool complete(Function& function, const std::string& label) {
    const std::string_view name = function.name;
    const size_t dot = name.find('.');
    require(dot != std::string_view::npos && is_word(name.substr(0, dot), "_") &&
                is_word(name.substr(dot + 1), "_") && function.sql.empty(),
            label, "is not named as family.name alone", "name it like clinic.bmi");
    require(std::ranges::none_of(functions().all(),
                                 [&](const Function* other) {
                                   return other->spelling != Function::Spelling::Internal &&
                                          other->name.starts_with(name.substr(0, dot + 1));
                                 }),
            label, "is in a built-in family", "start it with the plugin's own name");
    require(!function.resolve, label, "has a type rule, which only an engine's kernel can serve",
            "define it by other functions, in `expand`");
    function.spelling = Function::Spelling::Internal;
    function.resolve = [](Call& call) -> Type {
      call.refuse(format("`{}` does not take these arguments", call.function().name),
                  "see its plugin's documentation");
    };
    return bool(function.expand);
  }

  bool complete(FileFormat& file_format, const std::string& label) {
    for (const std::string& extension : file_format.extensions) {
      require(extension.size() > 1 && extension[0] == '.' && extension == ascii_lower(extension) &&
                  compression_of_name(extension) == Compression::None,
              label, format("cannot have the extension `{}`", extension),
              "write it in lower case, with its dot, and without .gz or .zst");
      const std::string taken = format("extension `{}`", extension);
      if (format_of_name(extension) || !labels_.insert(taken).second) refuse_taken(taken);
    }
    if (!file_format.open_reader && !file_format.open_writer) return false;
    const auto one_way = [&](const char* missing) {
      return unsupported_error({.code = "unknown_format",
                                .message = format("The {} has no {}", label, missing),
                                .suggestion = "use another format, such as CSV or Parquet"});
    };
    if (!file_format.open_reader) {
      file_format.open_reader =
          [error = one_way("reader")](const ReadContext&) -> std::unique_ptr<FormatReader> {
        throw Error(error);
      };
    }
    if (!file_format.open_writer) {
      file_format.open_writer =
          [error = one_way("writer")](const WriteContext&) -> std::unique_ptr<FormatWriter> {
        throw Error(error);
      };
    }
    return true;
  }

  std::set<std::string> labels_;
};

}  // namespace

void check_plugin(const PluginInfo& info) {
  if (is_frozen) {
    refuse("plugins_frozen", format("The plugin `{}` came after plugins were frozen", info.name),
           "activate it before they are");
  }
  if (info.isoplan_versions.empty()) {
    refuse("plugin_version",
           format("The plugin `{}` does not say which versions of isoplan it is for", info.name),
           format("its author should require a range, such as isoplan~={}", version()));
  }
  if (!is_in_range(version(), info.isoplan_versions)) {
    refuse("plugin_version",
           format("The plugin `{}` {} is for isoplan {}, and this is {}", info.name, info.version,
                  info.isoplan_versions, version()),
           "install versions of the two that go together");
  }
}

void register_plugin(const PluginInfo& info, Plugin plugin) {
  const std::lock_guard lock(registration);
  check_plugin(info);
  if (active_plugins().find(info.name)) {
    refuse("duplicate_plugin", format("A plugin called `{}` is already active", info.name),
           "register each plugin once");
  }
  ActivePlugin record{info.name, info.version};
  Admission admission;
  try {
    for_each_kind(plugin, [&](const char* kind, auto& entries, const auto& registry) {
      for (auto& entry : entries) {
        admission.admit(kind, entry, registry);
        record.provides.push_back(format("{} {}", kind, entry.name));
      }
    });
  } catch (const Error& error) {
    throw error.within({.position = format("plugin {}", info.name)});
  }
  // First, so that a run which starts meanwhile and uses an entry also names the plugin.
  active_plugins().add(std::move(record));
  for_each_kind(plugin, [](const char*, auto& entries, auto& registry) {
    for (auto& entry : entries) registry.add(std::move(entry));
  });
}

void freeze_plugins() {
  const std::lock_guard lock(registration);
  is_frozen = true;
}

}  // namespace isoplan
