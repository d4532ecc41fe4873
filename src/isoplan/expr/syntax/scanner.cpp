#include "isoplan/expr/syntax/scanner.h"

#include <algorithm>

#include "isoplan/expr/text/utf8.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/format.h"

namespace isoplan::syntax {
namespace {

using Kind = Token::Kind;

bool is_letter(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || !utf8::is_ascii(c);
}

size_t symbol_length(std::string_view rest) {
  constexpr std::string_view kLong[] = {
      "<=>", "<=", ">=", "<>", "!=", "==", "=>", "||", "//", "**", "::", "!~"};
  for (const std::string_view symbol : kLong) {
    if (rest.starts_with(symbol)) return symbol.size();
  }
  return 1;
}

// At most about this many bytes from `start`, on one line and in whole characters.
std::string_view excerpt(std::string_view text, size_t start, size_t most) {
  size_t end = std::min({start + most, text.size(), text.find('\n', start)});
  while (end < text.size() && utf8::is_continuation(text[end])) ++end;
  return text.substr(start, end - start);
}

}  // namespace

Scanner::Scanner(std::string_view source) : source_(source) { scan(); }

bool Scanner::is(std::string_view spelling) const {
  return (is(Kind::Word) || is(Kind::Symbol)) && equal_ignoring_case(token_.text, spelling);
}

Scanner Scanner::after_one() const {
  Scanner ahead = *this;
  ahead.take();
  return ahead;
}

Token Scanner::take() {
  const Token taken = token_;
  taken_end_ = taken.start + taken.text.size();
  scan();
  return taken;
}

bool Scanner::take(std::string_view spelling) {
  if (!is(spelling)) return false;
  take();
  return true;
}

void Scanner::expect(std::string_view spelling) {
  if (!take(spelling)) expected(format("`{}`", spelling));
}

std::string Scanner::take_content() {
  const Token token = take();
  if (token.kind != Kind::QuotedName && token.kind != Kind::Text) return std::string(token.text);
  std::string content;
  for (size_t i = 1; i + 1 < token.text.size(); ++i) {
    content += token.text[i];
    if (token.text[i] == token.text[0]) ++i;
  }
  return content;
}

void Scanner::expected(std::string_view what, std::string suggestion) const {
  const std::string found =
      is(Kind::End) ? "the end of the expression" : format("`{}`", excerpt(token_.text, 0, 30));
  if (suggestion.empty()) {
    if (source_.find("\u00A0") != std::string_view::npos)
      suggestion = "it has a no-break space, which counts as part of a name: type plain spaces";
    else if (is("&") || is("|") || is("!") || is("~"))
      suggestion = "write AND, OR and NOT as words";
    else if (is("^"))
      suggestion = "write a power as a ** b";
    else
      suggestion = "text goes in 'single quotes', and a name with spaces in \"double quotes\"";
  }
  fail(token_.start, format("Expected {}, found {}", what, found), std::move(suggestion));
}

void Scanner::fail(size_t start, std::string message, std::string suggestion) const {
  throw plan_error({.code = "syntax_error",
                    .message = std::move(message),
                    .suggestion = std::move(suggestion),
                    .position = position(start)});
}

std::string Scanner::position(size_t start) const {
  const std::string_view shown = excerpt(source_, 0, 60);
  return format("character {} of `{}{}`", utf8::length(source_.substr(0, start)) + 1, shown,
                shown.size() < source_.size() ? "..." : "");
}

void Scanner::scan() {
  size_t start = taken_end_;
  for (;;) {
    start = std::min(source_.find_first_not_of(" \t\r\n", start), source_.size());
    if (at(start) != '-' || at(start + 1) != '-') break;
    start = std::min(source_.find('\n', start), source_.size());
  }
  const char first = at(start);
  Kind kind = Kind::End;
  size_t end = start;
  if (first == '\'' || first == '"' || first == '`') {
    kind = first == '\'' ? Kind::Text : Kind::QuotedName;
    end = quoted_end(start);
  } else if (is_digit(first) || (first == '.' && is_digit(at(start + 1)))) {
    kind = Kind::Number;
    end = number_end(start);
  } else if (is_letter(first)) {
    kind = Kind::Word;
    while (is_letter(at(end)) || is_digit(at(end))) ++end;
  } else if (start < source_.size()) {
    kind = Kind::Symbol;
    end += symbol_length(source_.substr(start));
  }
  token_ = {kind, source_.substr(start, end - start), start};
}

size_t Scanner::quoted_end(size_t start) const {
  const char mark = source_[start];
  for (size_t end = start + 1;; end += 2) {
    end = source_.find(mark, end);
    if (end == std::string_view::npos) {
      fail(start, "A quote is not closed",
           format("end it with {0}; inside it, write {0}{0}", mark));
    }
    if (at(end + 1) != mark) return end + 1;
  }
}

size_t Scanner::number_end(size_t start) const {
  size_t end = start;
  const auto skip_digits = [&] {
    while (is_digit(at(end))) ++end;
  };
  skip_digits();
  if (at(end) == '.') ++end;
  skip_digits();
  if ((at(end) | 0x20) == 'e') {
    const size_t digits = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
    if (is_digit(at(digits))) end = digits;
    skip_digits();
  }
  if (is_letter(at(end))) {
    fail(start, "A number runs into a name", "put a name that starts with a digit in \"quotes\"");
  }
  return end;
}

}  // namespace isoplan::syntax
