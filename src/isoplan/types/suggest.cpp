#include "isoplan/types/suggest.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "isoplan/types/format.h"

namespace isoplan {
namespace {

// Case and word separators are the usual slips, so they count for nothing.
std::string essence(std::string_view name) {
  std::string text = ascii_lower(name.substr(0, 64));
  std::erase_if(text, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return text;
}

// What Polars, pandas, SQL and other tools call things that go by another name here.
constexpr std::pair<std::string_view, std::string_view> kFamiliarNames[] = {
    {"with_columns assign mutate", "derive"},
    {"group_by agg summarize", "aggregate"},
    {"where query", "rows_filter"},
    {"merge", "join"},
    {"concat vstack", "union"},
    {"sort_values order_by", "rows_sort"},
    {"distinct drop_duplicates", "rows_unique"},
    {"dropna", "rows_drop_nulls"},
    {"fillna", "col_fill_null"},
    {"fillna", "fill_null"},
    {"astype", "col_cast"},
    {"astype", "cast"},
    {"limit", "rows_head"},
    {"unpivot", "rows_melt"},
    {"run collect execute", "process"},
    {"isna", "is_null"},
    {"notna notnull", "is_not_null"},
    {"nvl", "coalesce"},
    {"regexp_extract regex_extract", "str.extract"},
    {"regexp_replace regex_replace", "str.replace_all"},
    {"date_diff", "datediff"},
    {"outer", "full"},
    {"because", "reason"},
    {"delimiter", "separator"},
    {"dtypes schema_overrides", "types"},
    {"na_values null_values", "null_tokens"},
    {"skip_rows", "skip_lines"},
    {"doctor", "engines"},
};

bool is_familiar_name(const std::string& word, std::string_view ours) {
  for (auto [theirs, name] : kFamiliarNames) {
    while (name == ours && !theirs.empty()) {
      const size_t end = std::min(theirs.find(' '), theirs.size());
      if (essence(theirs.substr(0, end)) == word) return true;
      theirs.remove_prefix(std::min(end + 1, theirs.size()));
    }
  }
  return false;
}

// Insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(before, previous);
    std::swap(previous, current);
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      current[j] = std::min({substitution, previous[j] + 1, current[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], before[j - 2] + 1);
      }
    }
  }
  return current.back();
}

}  // namespace

std::string suggest(std::string_view wrong, std::span<const std::string> candidates) {
  const std::string target = essence(wrong);
  const size_t tolerance = (target.size() + 1) / 3;
  const std::string* nearest = nullptr;
  size_t least = tolerance + 2;
  for (const std::string& candidate : candidates) {
    const std::string name = essence(candidate);
    size_t distance = is_familiar_name(target, candidate) ? 0 : edit_distance(target, name);
    if (distance > tolerance) {
      const bool is_part = target.size() >= 3 && name.find(target) != std::string::npos;
      distance = is_part ? tolerance + 1 : SIZE_MAX;
    }
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest) return format("did you mean `{}`?", *nearest);
  if (candidates.empty()) return "there are none to choose from";

  constexpr size_t kListed = 12;
  const std::string listed = join(candidates.first(std::min(kListed, candidates.size())), "`, `");
  return format("choose from `{}`{}", listed, candidates.size() > kListed ? ", ..." : "");
}

}  // namespace isoplan
