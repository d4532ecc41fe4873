#pragma once

// Unlike <cctype>, these ignore the locale and take any byte.
namespace isoplan {

constexpr bool is_digit(char c) { return '0' <= c && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || ('\t' <= c && c <= '\r'); }

}  // namespace isoplan
