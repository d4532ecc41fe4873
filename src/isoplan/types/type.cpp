#include "isoplan/types/type.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "isoplan/types/error.h"
#include "isoplan/types/format.h"
#include "isoplan/types/limits.h"
#include "isoplan/types/parse.h"
#include "isoplan/types/schema.h"
#include "isoplan/types/suggest.h"

namespace isoplan {

namespace {

Error too_deep() {
  return plan_error({.code = "limit_exceeded",
                     .message = format("A type is nested more than {} deep", limits::kTypeDepth),
                     .suggestion = "flatten it"});
}

}  // namespace

struct Type::Details {
  std::string zone;
  std::vector<Field> children;
  size_t depth = 0;

  static std::shared_ptr<const Details> of(std::vector<Field> children) {
    size_t depth = 1;
    for (const Field& child : children) {
      if (child.type.details_) depth = std::max(depth, child.type.details_->depth + 1);
    }
    if (depth > limits::kTypeDepth) throw too_deep();
    return std::make_shared<const Details>(Details{"", std::move(children), depth});
  }
};

namespace {

// In the order of TypeId.
constexpr std::array<std::string_view, 22> kTypeNames = {
    "Null",   "Boolean",  "Int8",     "Int16",   "Int32",   "Int64",  "UInt8",  "UInt16",
    "UInt32", "UInt64",   "Float32",  "Float64", "Decimal", "String", "Binary", "Date",
    "Time",   "Datetime", "Duration", "List",    "Struct",  "Map"};
constexpr std::array<std::pair<std::string_view, TypeId>, 3> kAliases = {
    {{"Utf8", TypeId::String}, {"Str", TypeId::String}, {"Bool", TypeId::Boolean}}};

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

std::string typed(const Field& field) {
  return field.type.to_string() + (field.nullable ? "" : " not null");
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : text_(text), rest_(text) {}

  Type whole() {
    Type result = type(0);
    if (!strip_blanks(rest_).empty()) fail("nothing more");
    return result;
  }

 private:
  Type type(size_t depth) {
    if (depth > 2 * limits::kTypeDepth) throw too_deep();
    const TypeId id = type_id(word());
    const bool needs_arguments = id == TypeId::Decimal || Type(id).is_nested();
    if (needs_arguments) {
      expect('(');
    } else if (!Type(id).has_unit() || !take('(')) {
      return id;
    }
    Type result = arguments(id, depth + 1);
    expect(')');
    return result;
  }

  Type arguments(TypeId id, size_t depth) {
    switch (id) {
      case TypeId::Decimal: {
        const int precision = number();
        return Type::decimal(precision, take(',') ? number() : 0);
      }
      case TypeId::Time:
        return Type::time(unit());
      case TypeId::Duration:
        return Type::duration(unit());
      case TypeId::Datetime: {
        const TimeUnit ticks = unit();
        return Type::datetime(ticks, take(',') ? zone() : "");
      }
      case TypeId::List: {
        const Field item = field("item", depth);
        return Type::list(item.type, item.nullable);
      }
      case TypeId::Map: {
        const Type key = type(depth);
        expect(',');
        const Field value = field("value", depth);
        return Type::map(key, value.type, value.nullable);
      }
      default:
        return Type::structure(members(depth));
    }
  }

  std::vector<Field> members(size_t depth) {
    std::vector<Field> fields;
    if (strip_blanks(rest_).starts_with(')')) return fields;
    do {
      std::string name = take('"') ? quoted_name() : std::string(word());
      expect(':');
      fields.push_back(field(std::move(name), depth));
    } while (take(','));
    return fields;
  }

  Field field(std::string name, size_t depth) {
    Field result{std::move(name), type(depth)};
    const std::string_view before = rest_;
    result.nullable = !(equal_ignoring_case(word(), "not") && equal_ignoring_case(word(), "null"));
    if (result.nullable) rest_ = before;
    return result;
  }

  static TypeId type_id(std::string_view name) {
    for (size_t i = 0; i < kTypeNames.size(); ++i) {
      if (equal_ignoring_case(name, kTypeNames[i])) return static_cast<TypeId>(i);
    }
    for (const auto& [alias, id] : kAliases) {
      if (equal_ignoring_case(name, alias)) return id;
    }
    // The 64-bit types come first, so that "int" and "float" are pointed to them.
    std::vector<std::string> names = {"Int64", "Float64",  "String", "Boolean",
                                      "Date",  "Datetime", "Decimal"};
    names.insert(names.end(), kTypeNames.begin(), kTypeNames.end());
    const bool is_int = equal_ignoring_case(name, "int") || equal_ignoring_case(name, "integer");
    throw plan_error({.code = "unknown_type",
                      .message = format("Unknown type `{}`", name),
                      .suggestion = suggest(is_int ? "Int64" : name, names)});
  }

  TimeUnit unit() {
    const std::string_view name = word();
    for (const TimeUnit unit :
         {TimeUnit::Second, TimeUnit::Milli, TimeUnit::Micro, TimeUnit::Nano}) {
      if (name == unit_name(unit)) return unit;
    }
    fail("a unit: s, ms, us or ns");
  }

  int number() {
    const auto value = parse_int64(word());
    if (!value || *value > 1'000) fail("a number of digits");
    return static_cast<int>(*value);
  }

  std::string zone() {
    const std::string_view name = rest_.substr(0, rest_.find(')'));
    rest_.remove_prefix(name.size());
    return std::string(strip_blanks(name));
  }

  std::string quoted_name() {
    std::string name;
    for (;;) {
      const size_t end = rest_.find('"');
      if (end == std::string_view::npos) fail("a closing quote");
      name += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      if (!rest_.starts_with('"')) return name;
      name += '"';
      rest_.remove_prefix(1);
    }
  }

  std::string_view word() {
    rest_ = strip_blanks(rest_);
    const auto* end = std::find_if_not(rest_.begin(), rest_.end(), is_word_character);
    const std::string_view result = rest_.substr(0, end - rest_.begin());
    rest_.remove_prefix(result.size());
    return result;
  }

  bool take(char c) {
    rest_ = strip_blanks(rest_);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char c) {
    if (!take(c)) fail(format("`{}`", c));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw plan_error(
        {.code = "bad_type",
         .message =
             format("Cannot read the type `{}`: expected {}", text_.substr(0, 200), expected),
         .suggestion = "write types as in Decimal(12,2), Datetime(us, UTC) or List(Int64)"});
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::string_view unit_name(TimeUnit unit) {
  constexpr std::string_view kNames[] = {"s", "ms", "us", "ns"};
  return kNames[static_cast<int>(unit)];
}

Type Type::decimal(int precision, int scale) {
  if (precision < 1 || precision > kMaxDecimalDigits || scale < 0 || scale > precision) {
    throw plan_error(
        {.code = "bad_type",
         .message = format("There is no type Decimal({},{})", precision, scale),
         .suggestion = "a decimal has 1 to 38 digits, and at most that many after the point"});
  }
  Type type(TypeId::Decimal);
  type.precision_ = static_cast<int8_t>(precision);
  type.scale_ = static_cast<int8_t>(scale);
  return type;
}

Type Type::time(TimeUnit unit) {
  Type type(TypeId::Time);
  type.unit_ = unit;
  return type;
}

Type Type::datetime(TimeUnit unit, std::string zone) {
  Type type(TypeId::Datetime);
  type.unit_ = unit;
  if (!zone.empty()) type.details_ = std::make_shared<const Details>(Details{std::move(zone)});
  return type;
}

Type Type::duration(TimeUnit unit) {
  Type type(TypeId::Duration);
  type.unit_ = unit;
  return type;
}

Type Type::list(Type element, bool nullable) {
  Type type(TypeId::List);
  type.details_ = Details::of({{"item", std::move(element), nullable}});
  return type;
}

Type Type::structure(std::vector<Field> members) {
  Type type(TypeId::Struct);
  type.details_ = Details::of(Schema(std::move(members)).fields());
  return type;
}

Type Type::map(Type key, Type value, bool nullable) {
  Type type(TypeId::Map);
  const Type entry =
      structure({{"key", std::move(key), false}, {"value", std::move(value), nullable}});
  type.details_ = Details::of({{"entries", entry, false}});
  return type;
}

Type Type::parse(std::string_view text) { return TypeParser(text).whole(); }

const std::string& Type::zone() const {
  static const std::string none;
  return details_ ? details_->zone : none;
}

const std::vector<Field>& Type::children() const {
  static const std::vector<Field> none;
  return details_ ? details_->children : none;
}

const Type& Type::element() const { return children().at(0).type; }

std::string Type::to_string() const {
  std::string name(kTypeNames[static_cast<size_t>(id_)]);
  if (is(TypeId::Decimal)) return format("Decimal({},{})", int{precision_}, int{scale_});
  if (!zone().empty()) return format("Datetime({}, {})", unit_name(unit_), zone());
  if (has_unit() && unit_ != TimeUnit::Micro) return format("{}({})", name, unit_name(unit_));
  if (!is_nested()) return name;

  std::vector<std::string> parts;
  if (is(TypeId::Map)) {
    parts = {element().children()[0].type.to_string(), typed(element().children()[1])};
  } else if (is(TypeId::List)) {
    parts = {typed(children()[0])};
  } else {
    for (const Field& member : children()) {
      const bool is_word = !member.name.empty() &&
                           std::all_of(member.name.begin(), member.name.end(), is_word_character);
      parts.push_back((is_word ? member.name : quote(member.name, '"')) + ": " + typed(member));
    }
  }
  return format("{}({})", name, join(parts, ", "));
}

bool Type::operator==(const Type& other) const {
  return id_ == other.id_ && unit_ == other.unit_ && precision_ == other.precision_ &&
         scale_ == other.scale_ &&
         (details_ == other.details_ || (zone() == other.zone() && children() == other.children()));
}

}  // namespace isoplan
