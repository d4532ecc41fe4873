#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <nlohmann/json.hpp>

#include "isoplan/types/error.h"
#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/json_tags.h"
#include "isoplan/types/limits.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

// Lets the builder see how far the parser has read, which the parser tells only on a syntax error.
struct TrackedIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** furthest;

  reference operator*() const { return *at; }
  TrackedIterator& operator++() {
    *furthest = ++at;
    return *this;
  }
  bool operator==(const TrackedIterator& other) const { return at == other.at; }
};

// Python's bare words become numbers of the same length, spelled as Python never would.
constexpr std::pair<std::string_view, std::string_view> kBareWords[] = {{"NaN", "0E0"},
                                                                        {"Infinity", "0E000000"}};

std::string hide_bare_words(std::string_view text) {
  std::string result(text);
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (in_string && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      for (const auto& [word, number] : kBareWords) {
        if (text.substr(i).starts_with(word)) result.replace(i, word.size(), number);
      }
    }
  }
  return result;
}

// Receives the parser's events.
class ValueBuilder {
 public:
  explicit ValueBuilder(bool python_dialect) : python_dialect_(python_dialect) {}

  Value result() && { return std::move(result_); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  bool binary(nlohmann::json::binary_t&) { return false; }

  bool number_float(double value, const std::string& text) {
    if (python_dialect_ && text == kBareWords[0].second) return add(double{NAN});
    if (python_dialect_ && text.ends_with(kBareWords[1].second))
      return add(std::copysign(HUGE_VAL, value));
    // A whole number past 64 bits keeps its digits.
    const auto whole =
        text.find_first_of(".eE") == std::string::npos ? parse_decimal(text) : std::nullopt;
    return add(whole ? Value(*whole) : Value(value));
  }

  bool start_array(size_t) { return open(false); }
  bool start_object(size_t) { return open(true); }

  bool key(std::string& name) {
    if (!open_.back().keys.insert(name).second) {
      throw plan_error({.code = "duplicate_key",
                        .message = format("The key `{}` appears twice", name),
                        .suggestion = "keep one of them"});
    }
    open_.back().members.emplace_back(std::move(name), Value());
    return true;
  }

  bool end_array() { return add(close().items); }
  bool end_object() {
    Value::Object members = close().members;
    if (python_dialect_) return add(std::move(members));
    return add((open_.empty() ? decode_document : decode_object)(std::move(members)));
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) {
    // The library's text also has its own position, and quotes the input.
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read"));
    const size_t dash = reason.find(" - ");
    throw plan_error({.code = "bad_json",
                      .message = format("Not valid JSON: {}", dash == std::string_view::npos
                                                                  ? "a number is too large"
                                                                  : reason.substr(dash + 3)),
                      .suggestion = "look for a missing or extra comma, quote or bracket there"});
  }

 private:
  struct Container {
    bool is_object;
    Value::List items;
    Value::Object members;
    std::unordered_set<std::string> keys;
  };

  bool open(bool is_object) {
    if (open_.size() == limits::kJsonDepth) {
      throw plan_error({.code = "limit_exceeded",
                        .message = format("JSON is nested more than {} deep", limits::kJsonDepth),
                        .suggestion = "flatten it"});
    }
    open_.push_back({is_object});
    return true;
  }

  Container close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().is_object) {
      open_.back().members.back().second = std::move(value);
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  bool python_dialect_;
  std::vector<Container> open_;
  Value result_;
};

std::string position_after(std::string_view read) {
  if (!read.empty()) read.remove_suffix(1);
  return format("line {}, column {}", 1 + std::count(read.begin(), read.end(), '\n'),
                read.size() - read.rfind('\n'));
}

}  // namespace

Value parse_json(std::string_view text, const JsonOptions& options) {
  if (text.size() > options.max_bytes) {
    throw plan_error({.code = "limit_exceeded",
                      .message = format("The JSON text has {} bytes, and the limit is {}",
                                        text.size(), options.max_bytes),
                      .suggestion = "keep large lookups in a table, and join to it"});
  }
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
    throw plan_error({.code = "bad_json",
                      .message = "Not valid JSON: it is empty",
                      .suggestion = "check that the file was saved whole"});
  }
  const std::string hidden = options.python_dialect ? hide_bare_words(text) : "";
  if (options.python_dialect) text = hidden;

  const char* furthest = text.data();
  ValueBuilder builder(options.python_dialect);
  try {
    nlohmann::json::sax_parse(TrackedIterator{furthest, &furthest},
                              TrackedIterator{furthest + text.size(), &furthest}, &builder);
  } catch (const Error& error) {
    throw error.within({.position = position_after(text.substr(0, furthest - text.data()))});
  }
  return std::move(builder).result();
}

}  // namespace isoplan
