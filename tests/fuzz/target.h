#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "isoplan/types/error.h"
#include "isoplan/types/schema.h"

// Each target takes any bytes, and throws only if a parser breaks one of its promises.
namespace isoplan::fuzz {

void csv(std::string_view input);
void date_format(std::string_view input);
void document(std::string_view input);
void expression(std::string_view input);
void regex(std::string_view input);

inline void require(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("Broken promise: " + promise);
}

// What the action gives, or nothing if it refuses its input as it should.
template <class Action>
auto unless_refused(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error& error) {
    require(error.kind() != ErrorKind::Internal, std::string("no internal error: ") + error.what());
    require(!error.first().code.empty() && !error.first().message.empty(), "an error says why");
    return std::nullopt;
  }
}

// Removes the first line from the input, and gives it.
inline std::string take_line(std::string_view& input) {
  std::string line(input.substr(0, input.find('\n')));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

// Columns of most types, with names short enough for a fuzzer to guess.
inline const Schema& sample_schema() {
  static const Schema schema = Schema::from_json(R"json({
    "a": "Int64", "b": "Int8", "c": "Boolean", "d": "Date", "e": "Duration", "f": "Float64",
    "g": "String not null", "h": "Time", "i": "UInt64", "k": "Decimal(10,2)", "l": "List(Int64)",
    "m": "Map(String, Int64)", "n": "Null", "r": "Struct(a: Int64, b: String)", "s": "String",
    "t": "Datetime", "v": "Float32", "x": "String", "y": "Binary", "z": "Datetime(ns, UTC)"})json");
  return schema;
}

}  // namespace isoplan::fuzz
