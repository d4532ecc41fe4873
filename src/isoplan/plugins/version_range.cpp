#include "isoplan/plugins/version_range.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "isoplan/types/error.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

Error bad_version(std::string_view text) {
  return plan_error({.code = "bad_version",
                     .message = format("Cannot read `{}` as a version or a range of them", text),
                     .suggestion = "write a version as 1.2.0, and a range as >=1.2,<2 or ==1.2.*"});
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

struct Version {
  explicit Version(std::string_view whole) {
    std::string_view text = whole.substr(0, whole.find('+'));
    const auto number = [&] {
      uint64_t value = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc()) throw bad_version(whole);
      text.remove_prefix(end - text.data());
      return value;
    };
    constexpr std::pair<const char*, int> kStages[] = {
        {".dev", -4}, {"a", -3}, {"b", -2}, {"rc", -1}, {".post", 1}};
    do {
      release.push_back(number());
      for (const auto& [mark, rank] : kStages) {
        if (stage.first == 0 && take(text, mark)) stage = {rank, number()};
      }
    } while (stage.first == 0 && take(text, "."));
    if (!text.empty()) throw bad_version(whole);
  }

  // Of the first numbers alone. One that is left out is 0.
  std::strong_ordering compare_release(const Version& other, size_t numbers) const {
    const auto at = [](const Version& of, size_t i) {
      return i < of.release.size() ? of.release[i] : 0;
    };
    for (size_t i = 0; i < numbers; ++i) {
      if (at(*this, i) != at(other, i)) return at(*this, i) <=> at(other, i);
    }
    return std::strong_ordering::equal;
  }

  std::vector<uint64_t> release;
  std::pair<int, uint64_t> stage;  // Below 0 before the release, and above it after.
};

bool meets(const Version& version, std::string_view clause) {
  const std::string_view sign = clause.substr(0, clause.find_first_not_of("<>=!~"));
  std::string_view text = clause.substr(sign.size());
  const bool is_prefix = (sign == "==" || sign == "!=") && text.ends_with(".*");
  if (is_prefix) text.remove_suffix(2);
  const Version bound(text);
  const size_t numbers = bound.release.size();
  if (is_prefix) return std::is_eq(version.compare_release(bound, numbers)) == (sign == "==");

  const auto release = version.compare_release(bound, std::max(numbers, version.release.size()));
  const auto order = std::is_eq(release) ? version.stage <=> bound.stage : release;
  // "<2" is meant to keep out 2.0rc1 too, and ">2" to keep out 2.post1.
  const auto strict = bound.stage.first == 0 ? release : order;
  if (sign == "==") return std::is_eq(order);
  if (sign == "!=") return std::is_neq(order);
  if (sign == "<=") return std::is_lteq(order);
  if (sign == ">=") return std::is_gteq(order);
  if (sign == "<") return std::is_lt(strict);
  if (sign == ">") return std::is_gt(strict);
  if (sign != "~=" || numbers < 2) throw bad_version(clause);
  return std::is_gteq(order) && std::is_eq(version.compare_release(bound, numbers - 1));
}

}  // namespace

bool is_in_range(std::string_view version, std::string_view range) {
  const Version parsed(version);
  std::string clauses(range);
  std::erase(clauses, ' ');
  bool meets_all = true;
  for (size_t start = 0; start < clauses.size();) {
    const size_t end = std::min(clauses.find(',', start), clauses.size());
    meets_all &= meets(parsed, std::string_view(clauses).substr(start, end - start));
    start = end + 1;
  }
  return meets_all;
}

}  // namespace isoplan
