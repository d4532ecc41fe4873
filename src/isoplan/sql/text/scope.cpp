#include "isoplan/sql/text/scope.h"

#include <algorithm>
#include <charconv>

#include "isoplan/expr/function.h"
#include "isoplan/types/decimal.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

constexpr size_t kNoPlace = std::string_view::npos;

// The first of the characters from `start` on that is outside quotes and brackets.
size_t find_outside(std::string_view text, std::string_view characters, size_t start = 0) {
  int depth = 0;
  for (size_t at = start; at < text.size(); ++at) {
    const char c = text[at];
    if (depth == 0 && characters.find(c) != kNoPlace) return at;
    if (c == '\'') at = std::min(text.find('\'', at + 1), text.size());
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
  }
  return kNoPlace;
}

// The next placeholder or rule that is outside quotes.
size_t find_place(std::string_view text, size_t start) {
  for (size_t at = text.find_first_of("{@'", start); at != kNoPlace;
       at = text.find_first_of("{@'", text.find('\'', at + 1) + 1)) {
    if (text[at] != '\'') return at;
  }
  return kNoPlace;
}

// Whether what stands between these two texts needs no parentheses.
bool is_delimited(std::string_view before, std::string_view after) {
  const auto any = [](std::initializer_list<std::string_view> words, auto test) {
    return std::any_of(words.begin(), words.end(), test);
  };
  return (before.empty() || any({"(", "[", ", ", "WHEN ", "THEN ", "ELSE ", "WHERE "},
                                [&](std::string_view word) { return before.ends_with(word); })) &&
         (after.empty() || any({")", "]", ",", " THEN", " WHEN", " ELSE", " END", " AS "},
                               [&](std::string_view word) { return after.starts_with(word); }));
}

size_t count_mentions(std::string_view text, size_t operand) {
  const std::string place = format("{{{}}}", operand);
  size_t count = 0;
  for (size_t at = find_place(text, 0); at != kNoPlace; at = find_place(text, at + 1))
    count += static_cast<size_t>(text.substr(at).starts_with(place));
  return count;
}

}  // namespace

Sql number(Int128 value) { return Value(Decimal{value, 0}).to_text(); }

Sql parenthesized(const Sql& sql) {
  const bool is_closed = !sql.starts_with('-') && find_outside(sql, " ") == kNoPlace;
  return is_closed ? sql : "(" + sql + ")";
}

Sql joined(const std::vector<Sql>& parts, std::string_view by) {
  std::vector<Sql> kept = parts;
  std::erase(kept, Sql());
  if (kept.size() == 1) return kept.front();
  // Parsers nest a long chain one level for each operand.
  constexpr size_t kLongestChain = 64;
  if (kept.size() > kLongestChain) {
    const auto middle = kept.begin() + std::ssize(kept) / 2;
    return joined({joined({kept.begin(), middle}, by), joined({middle, kept.end()}, by)}, by);
  }
  for (Sql& part : kept) part = parenthesized(part);
  return join(kept, format(" {} ", by));
}

Scope::Scope(Program& program, BlockId input, ir::Origin origin)
    : program_(program), input_(input), origin_(std::move(origin)) {}

Sql Scope::fill(std::string_view text, std::vector<Sql> operands, const Context& context) {
  for (size_t i = 0; i < operands.size() && !context.over; ++i) {
    if (count_mentions(text, i) > 1) operands[i] = share(std::move(operands[i]));
  }
  Sql filled;
  size_t done = 0;
  for (size_t at = find_place(text, 0); at != kNoPlace; at = find_place(text, done)) {
    filled += text.substr(done, at - done);
    const size_t name_end = text.find(text[at] == '@' ? '(' : '}', at);
    const std::string_view name = text.substr(at + 1, name_end - at - 1);
    done = name_end + 1;
    Sql value;
    size_t index = 0;
    if (text[at] == '@') {
      std::vector<Sql> arguments;
      while (text[done - 1] != ')') {
        const size_t start = text.find_first_not_of(' ', done);
        done = find_outside(text, ",)", start) + 1;
        arguments.push_back(fill(text.substr(start, done - 1 - start), operands, context));
      }
      value = apply(name, std::move(arguments), context);
    } else if (name == "*" || name == "over") {
      filled += name == "*" ? join(operands, ", ") : context.over.value_or("");
      continue;
    } else if (std::from_chars(name.data(), name.data() + name.size(), index).ec == std::errc()) {
      value = operands.at(index);
    } else {
      value = named_place(name, context);
    }
    filled += is_delimited(filled, text.substr(done)) ? value : parenthesized(value);
  }
  return filled.append(text.substr(done));
}

Sql Scope::named_place(std::string_view name, const Context& context) {
  if (name == "type") return type_name(context.type.value());
  if (name == "most" && context.type.value().is(TypeId::Decimal)) {
    const Type& type = context.type.value();
    return Value(Decimal{kPowersOfTen[type.precision()] - 1, type.scale()}).to_text();
  }
  if (name == "least" || name == "most") {
    const Type type = context.type.value().is_integer() ? context.type.value() : TypeId::Int64;
    const int width = static_cast<int>(type.id()) -
                      static_cast<int>(type.is_signed() ? TypeId::Int8 : TypeId::UInt8);
    const Int128 count = Int128{1} << (8 << width);
    const Int128 least = type.is_signed() ? -count / 2 : 0;
    return number(name == "least" ? least : least + count - 1);
  }
  const Value& option = context.call->option(name);
  return option.is<int64_t>() ? number(option.as_int()) : literal(option, option.natural_type());
}

Sql Scope::apply(std::string_view key, std::vector<Sql> operands, const Context& context) {
  const auto text = dialect().rule(key);
  if (!text) throw internal_error(format("The {} dialect has no rule `{}`", dialect().name, key));
  return fill(*text, std::move(operands), context);
}

std::optional<std::string_view> Scope::find(std::string_view name,
                                            const std::vector<Type>& types) const {
  std::vector<std::string> keys{std::string(name)};
  for (const Type& type : types) {
    std::vector<std::string> longer;
    for (const std::string& key : keys) {
      for (const std::string& tag : type_tags(type)) longer.push_back(key + " " + tag);
    }
    keys = std::move(longer);
  }
  keys.emplace_back(name);
  for (const std::string& key : keys) {
    if (const auto own = dialect().rules.find(key); own != dialect().rules.end())
      return own->second;
  }
  for (const std::string& key : keys) {
    if (const auto text = dialect().rule(key)) return text;
  }
  return std::nullopt;
}

Sql Scope::apply_for(std::string_view name, const Type& type, std::vector<Sql> operands) {
  const auto text = find(name, {type});
  return text ? fill(*text, std::move(operands), {type}) : apply(name, {});
}

Sql Scope::share(Sql value, std::string_view like) {
  constexpr size_t kShortConstant = 64;
  if (is_atom(value)) return value;
  if (!lambdas_.empty()) {
    lambdas_.back().push_back({new_variable(), std::move(value)});
    return lambdas_.back().back().column;
  }
  if (value.size() <= kShortConstant && Program::columns_in(value).empty()) return value;
  return compute(std::move(value), like);
}

// It would hide a column of the same name, but none starts like this.
Sql Scope::new_variable() { return format("__item{}", ++variables_); }

Sql Scope::compute(Sql value, std::string_view like) {
  const auto [entry, is_new] = shared_.try_emplace(value);
  if (!is_new) return entry->second;

  size_t layer = 0;
  for (const size_t column : Program::columns_in(value)) {
    if (const auto found = layer_of_column_.find(column); found != layer_of_column_.end())
      layer = std::max(layer, found->second + 1);
  }
  if (layer == layers_.size()) layers_.emplace_back();
  entry->second = program_.column(like);
  layer_of_column_[Program::columns_in(entry->second).front()] = layer;
  layers_[layer].push_back({entry->second, std::move(value)});
  return entry->second;
}

Sql Scope::for_items(std::string_view key, Sql list, FunctionRef<Sql(const Sql&)> body) {
  const Sql item = new_variable();
  lambdas_.emplace_back();
  Sql value = body(item);
  std::vector<Item> shared = std::move(lambdas_.back());
  lambdas_.pop_back();
  // These rules name each operand but the variable once, so they share nothing.
  for (; !shared.empty(); shared.pop_back())
    value = apply("let", {shared.back().value, shared.back().column, std::move(value)});
  return apply(key, {std::move(list), item, std::move(value)});
}

// An engine moves a filter toward the scan by writing out each column that it reads, which would
// undo all sharing.
BlockId Scope::finish_where(const Sql& condition) {
  const bool repeats = program_.would_repeat(condition);
  return finish(
      {.clauses = "WHERE " + (repeats ? apply("filter_in_place", {condition}) : condition)});
}

BlockId Scope::finish(Block block) {
  for (std::vector<Item>& items : std::exchange(layers_, {})) {
    input_ = program_.add({.inputs = {input_}, .items = std::move(items), .origin = origin_});
  }
  shared_.clear();
  layer_of_column_.clear();
  block.inputs.insert(block.inputs.begin(), input_);
  block.origin = origin_;
  return input_ = program_.add(std::move(block));
}

}  // namespace isoplan::sql
