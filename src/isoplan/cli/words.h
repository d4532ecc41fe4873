#pragma once

#include "isoplan/cli/arguments.h"

// Reading the words of options. Faults in them are usage errors.
namespace isoplan::cli {

// NAME=VALUE, given the place of its = sign and the form that it should have.
std::pair<std::string, std::string> split_at(size_t equals, const std::string& word,
                                             std::string_view usage);
size_t index_of(const std::string& name, const std::vector<std::string>& names,
                std::string_view noun);
void add_word(Value& options, const FileOption& option, const std::string& word);
Value options_from(const std::vector<GivenOption>& given);

template <class Read>
auto as_usage(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Plan) throw;
    throw usage_error(error.first().message, error.first().suggestion);
  }
}

template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace isoplan::cli
