#include <algorithm>

#include "isoplan/types/display.h"
#include "isoplan/types/error.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/suggest.h"

namespace isoplan {

void require_known_keys(const Value& object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, member] : object.as_object()) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    throw plan_error(
        {.code = "unknown_key",
         .message = format("Unknown key `{}`", key),
         .suggestion = suggest(key, std::vector<std::string>(known.begin(), known.end()))});
  }
}

Value new_document(std::string_view kind) {
  return Value::Object{{"format", format("isoplan.{}", kind)}, {"version", kFormatVersion}};
}

void require_document(const Value& document, std::string_view kind) {
  const Value expected = new_document(kind);
  const Value* name = document.find("format");
  const Value* version = document.find("version");
  const auto* text = name ? name->get_if<std::string>() : nullptr;
  if (text && *name != expected.at("format") && text->starts_with("isoplan.")) {
    throw plan_error(
        {.code = "wrong_format",
         .message = format("This is not an isoplan {}, but an {}", kind, shortened(*text, 40)),
         .suggestion = format("give the {} in its place", kind),
         .position = "format"});
  }
  if (!name || *name != expected.at("format") || !version || !version->is<int64_t>() ||
      version->as_int() < 1) {
    const bool is_named = name && *name == expected.at("format");
    throw plan_error(
        {.code = "wrong_format",
         .message = is_named ? "`version` must be a whole number from 1, with no quotes or point"
                             : format("This is not an isoplan {}", kind),
         .suggestion = format(R"(one starts with {{"format": "isoplan.{}", "version": {})", kind,
                              kFormatVersion),
         .position = is_named ? "version" : "format"});
  }
  if (version->as_int() > kFormatVersion) {
    throw plan_error(
        {.code = "newer_version",
         .message = format("This {} has format version {}, and this release reads up to {}", kind,
                           version->as_int(), kFormatVersion),
         .suggestion = "upgrade isoplan",
         .position = "version"});
  }
}

}  // namespace isoplan
