#include "isoplan/expr/time/time_zone.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "isoplan/expr/time/zone_file.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/error.h"
#include "isoplan/types/suggest.h"

namespace isoplan {
namespace {

constexpr size_t kMaxFileBytes = 1 << 16;

// The start of a file in the zone folder; empty if there is none.
std::string read_zone_folder(const std::string& name) {
  const char* folder = std::getenv("TZDIR");
  const std::string path = std::string(folder ? folder : "/usr/share/zoneinfo") + "/" + name;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) return {};
  std::string bytes(kMaxFileBytes, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  return bytes;
}

// IANA's names start with a capital. That leaves out "localtime", which differs between machines,
// and having no dots they stay inside the folder.
bool is_iana_name(std::string_view name) {
  const auto is_capital = [](char c) { return 'A' <= c && c <= 'Z'; };
  return !name.empty() && is_capital(name[0]) && std::ranges::all_of(name, [&](char c) {
    return is_capital(c) || ('a' <= c && c <= 'z') || is_digit(c) || c == '/' || c == '_' ||
           c == '-' || c == '+';
  });
}

// "+05:30", "+0530" or "+05".
std::optional<int32_t> fixed_offset(std::string name) {
  if (name == "UTC") return 0;
  if (name.size() == 6 && name[3] == ':') name.erase(3, 1);
  if (name.size() == 3) name += "00";
  if (name.size() != 5 || (name[0] != '+' && name[0] != '-')) return std::nullopt;
  if (!std::all_of(name.begin() + 1, name.end(), is_digit)) return std::nullopt;
  const int clock = std::stoi(name);
  if (std::abs(clock) >= 2'400 || std::abs(clock) % 100 >= 60) return std::nullopt;
  return clock / 100 * 3'600 + clock % 100 * 60;
}

std::string remedy(const std::string& name) {
  const std::string table = read_zone_folder("zone.tab");
  if (table.empty()) return "install the system's tzdata package, or set TZDIR to a zone folder";
  std::vector<std::string> names;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = table.find_first_of("\t\n", start);
    std::string cell = table.substr(start, end - start);
    if (is_iana_name(cell) && cell.find('/') != std::string::npos) names.push_back(std::move(cell));
  }
  const std::string nearest = suggest(name, names);
  return nearest.ends_with('?') ? nearest
                                : "use an IANA name such as Europe/Paris, UTC, or an offset such "
                                  "as +05:30";
}

TimeZone load(const std::string& name) {
  if (const auto offset = fixed_offset(name)) return {*offset, {}, false};
  if (is_iana_name(name)) {
    if (auto zone = parse_zone_file(read_zone_folder(name))) return std::move(*zone);
  }
  throw plan_error({.code = "unknown_time_zone",
                    .message = "Unknown time zone `" + name + "`",
                    .suggestion = remedy(name)});
}

}  // namespace

const std::string& zone_data_version() {
  static const std::string version = [] {
    constexpr std::string_view kLead = "# version ";
    const std::string source = read_zone_folder("tzdata.zi");
    const std::string line = source.substr(0, source.find('\n'));
    return line.starts_with(kLead) ? line.substr(kLead.size()) : "";
  }();
  return version;
}

const TimeZone& TimeZone::named(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, TimeZone> loaded;
  const std::lock_guard lock(mutex);
  const auto found = loaded.find(name);
  return found != loaded.end() ? found->second : loaded.emplace(name, load(name)).first->second;
}

TimeZone::TimeZone(int32_t first_offset, const std::vector<Change>& changes, bool repeats)
    : offsets_{first_offset} {
  for (const Change& change : changes) {
    instants_.add(change.instant);
    local_starts_.add(change.instant + std::min(offsets_.back(), change.offset));
    local_ends_.add(change.instant + std::max(offsets_.back(), change.offset));
    offsets_.push_back(change.offset);
  }
  for (Starts* starts : {&instants_, &local_starts_, &local_ends_}) starts->make_index();
  // A year short of the end, where the list stops but the zone does not.
  if (repeats) repeats_after_ = changes.back().instant - int64_t{366} * 86'400;
}

void TimeZone::Starts::make_index() {
  uint32_t found = 0;
  for (int64_t time = kFirstIndexed; time <= kLastIndexed; time += int64_t{1} << kSpanBits) {
    while (starts_[found + 1] <= time) ++found;
    index_.push_back(found);
  }
}

}  // namespace isoplan
