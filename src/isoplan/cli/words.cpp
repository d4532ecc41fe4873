#include "isoplan/cli/words.h"

#include <algorithm>

#include "isoplan/types/format.h"
#include "isoplan/types/parse.h"
#include "isoplan/types/suggest.h"

namespace isoplan::cli {

// The message leaves the word out, as it may be a secret.
std::pair<std::string, std::string> split_at(size_t equals, const std::string& word,
                                             std::string_view usage) {
  if (equals == std::string::npos) {
    throw usage_error(format("`{}` needs an = sign", usage.substr(0, usage.find(' '))),
                      format("write {}", usage));
  }
  return {word.substr(0, equals), word.substr(equals + 1)};
}

size_t index_of(const std::string& name, const std::vector<std::string>& names,
                std::string_view noun) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return found - names.begin();
  throw usage_error(format("There is no {} `{}`", noun, name), suggest(name, names));
}

// A word of the wrong kind stays text, which the reader or writer then refuses.
void add_word(Value& options, const FileOption& option, const std::string& word) {
  using Kind = FileOption::Kind;
  const Value* earlier = options.find(option.name);
  Value value = word;
  if (option.kind == Kind::Flag && parse_boolean(word)) {
    value = parse_boolean(word);
  } else if (option.kind == Kind::Count && parse_int64(word)) {
    value = parse_int64(word);
  } else if (option.kind == Kind::TextList) {
    Value::List words = earlier ? earlier->as_list() : Value::List();
    words.emplace_back(word);
    value = std::move(words);
  } else if (option.kind == Kind::Types) {
    const auto [column, type] = split_at(word.rfind('='), word, "--types COLUMN=TYPE");
    value = earlier ? *earlier : Value::Object();
    value.set(column, type);
  }
  options.set(option.name, std::move(value));
}

Value options_from(const std::vector<GivenOption>& given) {
  Value options = Value::Object();
  for (const auto& [option, words] : given) {
    for (const std::string& word : words) add_word(options, *option, word);
  }
  return options;
}

}  // namespace isoplan::cli
