#include "isoplan/io/location.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <arrow/util/uri.h>

#include "isoplan/io/resolver.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

constexpr std::string_view kHidden = "***";
constexpr size_t kNone = std::string_view::npos;

// A password may hold any character unescaped, so all is hidden up to the last "@".
void hide_user_password(std::string& text) {
  const size_t scheme_end = text.find("://");
  const size_t at = text.rfind('@');
  if (scheme_end == kNone || at == kNone || at < scheme_end) return;
  const size_t user = scheme_end + 3;
  if (text[user] == '/') return;
  // A lone user name is often a token.
  const size_t colon = text.find(':', user);
  const size_t start = colon < at ? colon + 1 : user;
  text.replace(start, at - start, kHidden);
}

// Where a setting's value ends: at its closing quote or brace, or else at the next setting.
size_t value_end(std::string_view text, size_t start) {
  const char opening = text[start];
  if (opening == '\'' || opening == '"' || opening == '{') {
    const char closing = opening == '{' ? '}' : opening;
    for (size_t i = start + 1; i < text.size(); ++i) {
      const bool doubled = text[i] == closing && i + 1 < text.size() && text[i + 1] == closing;
      if (text[i] == '\\' || doubled) {
        ++i;
      } else if (text[i] == closing) {
        return i + 1;
      }
    }
    return text.size();
  }
  const size_t next_equals =
      text.find('=', std::min(text.find_first_of(" ;&", start), text.size()));
  return next_equals == kNone ? text.size() : text.find_last_of(" ;&", next_equals);
}

// A relative path may start with a partition's folder, such as date_key=5.
bool names_a_secret(std::string_view key, bool starts_text) {
  const std::string lower = ascii_lower(key);
  for (const std::string_view word :
       {"password", "passwd", "pwd", "secret", "token", "signature", "credential"}) {
    if (lower.ends_with(word)) return true;
  }
  return !starts_text && (lower.ends_with("key") || lower == "sig" || lower == "pass");
}

void hide_settings(std::string& text) {
  for (size_t equals = text.find('='); equals != kNone; equals = text.find('=', equals + 1)) {
    if (equals == 0) continue;
    const size_t key_end = text.find_last_not_of(' ', equals - 1) + 1;
    const size_t before = key_end == 0 ? kNone : text.find_last_of(" ;&?/", key_end - 1);
    const size_t key_start = before + 1;
    const std::string_view key = std::string_view(text).substr(key_start, key_end - key_start);
    const size_t start = text.find_first_not_of(' ', equals + 1);
    // After a slash it is a partition's folder, such as /date_key=5.
    const bool is_folder = before != kNone && text[before] == '/';
    if (is_folder || start == kNone || !names_a_secret(key, before == kNone)) continue;
    text.replace(start, value_end(text, start) - start, kHidden);
  }
}

Error remote_location(const std::string& uri) {
  return unsupported_error({.code = "remote_location",
                            .message = format("`{}` is not a local file", redact(uri)),
                            .suggestion =
                                "copy or mount it locally, pipe it through standard "
                                "input or output, or activate a plugin that resolves it"});
}

std::string path_of_file_uri(const std::string& uri) {
  if (!uri.starts_with("file:///")) throw remote_location(uri);
  return arrow::util::UriUnescape(uri.substr(7));
}

}  // namespace

std::string redact(std::string_view location) {
  std::string text(location);
  hide_settings(text);
  // Hiding a setting can take away the "@" that ends a password, so that comes from the original.
  std::string without_password(location);
  hide_user_password(without_password);
  if (without_password == location) return text;
  if (text != location) return text.substr(0, text.find("://") + 3).append(kHidden);
  return without_password;
}

Registry<Resolver>& resolvers() {
  static Registry<Resolver> registry("resolver", [](Registry<Resolver>& built_in) {
    built_in.add({"file", path_of_file_uri, path_of_file_uri});
  });
  return registry;
}

std::string local_path(const std::string& location, Access access) {
  if (location.find('\0') != kNone || location.empty()) {
    throw resource_error({.code = "bad_path",
                          .message = "A path is empty or holds a NUL character",
                          .suggestion = "give the path of a file"});
  }
  const size_t scheme_end = location.find("://");
  if (scheme_end == kNone || location.find('/') < scheme_end) return location;
  const Resolver* resolver = resolvers().find(ascii_lower(location.substr(0, scheme_end)));
  if (!resolver) throw remote_location(location);
  if (access == Access::Read) return resolver->to_read(location);
  if (resolver->to_write) return resolver->to_write(location);
  throw unsupported_error({.code = "read_only_location",
                           .message = format("`{}` can only be read", redact(location)),
                           .suggestion = "write to a local file"});
}

Error file_error(std::string_view action, std::string_view path, int number) {
  const auto [code, suggestion] = [&]() -> std::pair<const char*, const char*> {
    switch (number) {
      case ENOENT:
      case ENOTDIR:
        return {"file_not_found", "check the path, and that its folder exists"};
      case EEXIST:
        return {"file_exists", "choose another path, or set `overwrite` to replace it"};
      case EACCES:
      case EPERM:
      case EROFS:
        return {"permission_denied", "check the permissions of the file and its folder"};
      case ENOSPC:
      case EDQUOT:
      case EFBIG:
        return {"disk_full", "free some space, or write to another disk"};
      case EISDIR:
        return {"is_a_folder", "give the path of a file"};
      case EPIPE:
        return {"broken_pipe", "let the next program read to the end, or write to a file"};
      default:
        return {"io_error", "check the path and its disk, then run again"};
    }
  }();
  const std::string reason =
      number == EEXIST ? "It already exists" : std::generic_category().message(number);
  return resource_error({.code = code,
                         .message = format("Cannot {} `{}`: {}", action, redact(path), reason),
                         .suggestion = suggestion});
}

}  // namespace isoplan
