#include "isoplan/io/text/spelling.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <span>

#include "isoplan/io/text/quick_numbers.h"
#include "isoplan/types/ascii.h"
#include "isoplan/types/format.h"
#include "isoplan/types/parse.h"

namespace isoplan {
namespace {

using namespace form;

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kNone = std::string_view::npos;

constexpr std::string_view kMinusSign = "\u2212";
constexpr std::string_view kNoBreakSpaces[] = {"\u00A0", "\u202F"};

constexpr std::string_view kBooleanWords[] = {"true", "false", "yes", "no"};
constexpr std::string_view kFloatWords[] = {"nan", "inf", "infinity"};
constexpr std::string_view kNullWords[] = {"na",   "n/a",  "#n/a", "#na", "<na>",
                                           "n.a.", "null", "none", "nat", "\\n"};

bool is_any_of(std::string_view text, std::span<const std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return word.size() == text.size() && (word[0] | 0x20) == (text[0] | 0x20) &&
           equal_ignoring_case(text, word);
  });
}

// Spreadsheets in many countries print a true minus sign, and no-break spaces between thousands.
std::string without_typography(std::string_view text, char group) {
  std::string ascii(text);
  if (text.starts_with(kMinusSign)) ascii.replace(0, kMinusSign.size(), "-");
  for (const std::string_view space : kNoBreakSpaces) {
    for (size_t at = 0; (at = ascii.find(space, at)) != kNone;)
      ascii.replace(at, space.size(), 1, group);
  }
  return ascii;
}

// Whether a float keeps all that these digits say.
bool fits_float(std::string_view whole, std::string_view fraction, double magnitude) {
  constexpr size_t kFloatDigits = 17;
  constexpr size_t kSafeWholeDigits = 11;
  fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  if (whole.size() > kSafeWholeDigits) {
    // Here rounding would reach cents or units. From 10^16, a float is not written out in full.
    return magnitude < 1e16 && format("{:.{}f}", magnitude, fraction.size()) ==
                                   format("{}{}{}", whole, fraction.empty() ? "" : ".", fraction);
  }
  if (magnitude >= 1) return whole.size() + fraction.size() <= kFloatDigits;
  return fraction.size() - std::min(fraction.find_first_not_of('0'), fraction.size()) <=
         kFloatDigits;
}

// kInteger and kFloat, for a number with a decimal point and no groups.
Forms plain_forms(std::string_view text) {
  const auto value = parse_float64(text);
  if (!value) return 0;
  const std::string_view body = text.substr(text.starts_with('-') || text.starts_with('+'));
  if (!is_digit(body[0]) && body[0] != '.') return kFloat;  // inf and nan
  const std::string_view whole = body.substr(0, body.find_first_not_of(kDigits));
  if (whole.size() > 1 && whole[0] == '0') return 0;
  const size_t exponent = body.find_first_of("eE");
  const bool underflows = *value == 0 && body.find_first_of("123456789") < exponent;
  if (std::isinf(*value) || underflows) return 0;
  if (exponent != kNone) return kFloat;
  const bool is_whole = whole.size() == body.size();
  if (is_whole && text[0] == '+') return 0;  // As telephone numbers start.
  const bool is_integer = is_whole && text != "-0" && parse_int64(text).has_value();
  const std::string_view fraction = body.substr(whole.size() + !is_whole);
  return (is_integer ? kInteger : 0) | (fits_float(whole, fraction, std::abs(*value)) ? kFloat : 0);
}

Forms number_forms(std::string_view text, Forms wanted) {
  struct Style {
    Forms of_integer;
    Forms of_float;
  };
  constexpr Style kStyles[] = {{kInteger, kFloat},
                               {kGroupedInteger, kGroupedFloat},
                               {0, kCommaFloat},
                               {kPointGroupedInteger, kPointGroupedFloat}};
  Forms forms = 0;
  std::string storage;
  std::optional<Forms> as_it_stands;
  for (const Style& style : kStyles) {
    if ((wanted & (style.of_integer | style.of_float)) == 0) continue;
    const auto plain = plain_number(text, style.of_float, storage);
    if (!plain) continue;
    const bool is_unchanged = plain->data() == text.data();
    if (is_unchanged && !as_it_stands) as_it_stands = plain_forms(text);
    const Forms own = is_unchanged ? *as_it_stands : plain_forms(*plain);
    forms |=
        ((own & kInteger) != 0 ? style.of_integer : 0) | ((own & kFloat) != 0 ? style.of_float : 0);
  }
  return forms;
}

Forms unit_forms(int64_t ticks, TimeUnit unit) {
  return (unit == TimeUnit::Micro ? kMicros : 0) |
         (convert_ticks(ticks, unit, TimeUnit::Nano) ? kNanos : 0);
}

Forms date_forms(std::string_view text, Forms wanted, const TimeFormat* date_format) {
  Forms forms = 0;
  for (const Forms each : {kFormatted, kYearFirst, kDayFirst, kMonthFirst}) {
    if ((wanted & each) == 0 || (each == kFormatted && date_format == nullptr)) continue;
    const auto moment = read_moment(text, each, date_format);
    if (!moment) continue;
    forms |= each | (moment->has_time ? 0 : kWholeDay) | (moment->value.utc ? kInstant : kLocal) |
             unit_forms(moment->value.ticks, moment->value.unit);
    if (each == kYearFirst) return forms | kDayFirst | kMonthFirst;
  }
  return forms;
}

}  // namespace

Forms forms_of(std::string_view text, Forms wanted, const TimeFormat* date_format) {
  text = strip_blanks(text);
  if (text.empty()) return 0;
  const bool starts_with_word =
      static_cast<unsigned char>(text[0]) > '9' && !text.starts_with(kMinusSign);
  if (starts_with_word && text.size() <= 8) {
    if (is_any_of(text, kBooleanWords)) {
      return wanted & (text == "NO" ? kBoolean | kNorway : kBoolean);
    }
    if (!is_any_of(text, kFloatWords)) return 0;
  }
  Forms forms = 0;
  if ((wanted & kNumbers) != 0 && (!starts_with_word || text.size() <= 8)) {
    forms |= number_forms(text, wanted);
  }
  if ((wanted & kDates) != 0 && (forms == 0 || date_format != nullptr)) {
    forms |= date_forms(text, wanted, date_format);
  }
  // 12:30 might be a score, or minutes and seconds.
  if ((wanted & kClock) != 0 && forms == 0 && !starts_with_word &&
      text.find(':') != text.rfind(':')) {
    if (const auto time = read_clock(text)) forms = kClock | unit_forms(time->ticks, time->unit);
  }
  return forms & wanted;
}

bool is_usual_null(std::string_view text) {
  return text.size() <= 4 && is_any_of(text, kNullWords);
}

Lookalikes::Lookalikes() {
  const auto admit = [&](std::span<const std::string_view> words, bool is_long) {
    for (const std::string_view word : words) {
      for (const int first : {std::tolower(word[0]), std::toupper(word[0])}) {
        seconds_[is_long][first] |= 1U << (word[1] & 31);
      }
    }
  };
  for (const bool is_long : {false, true}) {
    std::fill_n(seconds_[is_long].begin(), '9' + 1, ~0U);
    seconds_[is_long][static_cast<uint8_t>(kMinusSign[0])] = ~0U;
    admit(kBooleanWords, is_long);
    admit(kFloatWords, is_long);
    admit(kNullWords, is_long);
  }
  admit(kMonthNames, true);
}

bool Lookalikes::includes(Text text) const {
  double number = 0;
  if (quick::decimal_float(text, '.', number)) return true;
  const std::string_view bare = strip_blanks(text.view());
  return bare.empty() || is_usual_null(bare) || forms_of(bare, kAll) != 0;
}

std::optional<bool> read_boolean(std::string_view text) {
  constexpr std::string_view kTrue[] = {"true", "yes", "t", "y", "on", "1"};
  constexpr std::string_view kFalse[] = {"false", "no", "f", "n", "off", "0"};
  if (is_any_of(text, kTrue)) return true;
  if (is_any_of(text, kFalse)) return false;
  return std::nullopt;
}

std::optional<Moment> read_moment(std::string_view text, Forms form,
                                  const TimeFormat* date_format) {
  if (form == kFormatted) return read_moment(text, *date_format);
  if (form == kDayFirst) return read_moment(text, DateOrder::DayFirst);
  return read_moment(text, form == kMonthFirst ? DateOrder::MonthFirst : DateOrder::YearFirst);
}

std::optional<std::string_view> plain_number(std::string_view text, Forms form,
                                             std::string& storage) {
  const char decimal = (form & kWithComma) != 0 ? ',' : '.';
  const char group = decimal == ',' ? '.' : ',';
  std::string ascii;
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c >= 0x80; })) {
    text = ascii = without_typography(text, group);
  }
  const size_t first_group = text.find(group);
  if (first_group == kNone && text.find(',') == kNone && ascii.empty()) return text;
  if (first_group != kNone) {
    const size_t start = text.starts_with('-') || text.starts_with('+');
    const size_t end = std::min(text.find(decimal), text.size());
    if ((form & (kInteger | kFloat | kCommaFloat)) != 0 || first_group - start - 1 >= 3 ||
        text[start] == '0' || first_group > end || (end - first_group) % 4 != 0) {
      return std::nullopt;
    }
    for (size_t i = first_group; i < text.size(); ++i) {
      const bool is_due = i < end && (i - first_group) % 4 == 0;
      if (is_due ? text[i] != group : i != end && !is_digit(text[i])) return std::nullopt;
    }
  }
  storage.clear();
  for (const char c : text) {
    if (c != group) storage += c == decimal ? '.' : c;
  }
  return storage;
}

std::optional<int64_t> convert_ticks(int64_t ticks, TimeUnit from, TimeUnit to) {
  if (from == to) return ticks;
  if (from > to) {
    const int64_t factor = ticks_per_second(from) / ticks_per_second(to);
    return ticks % factor == 0 ? std::optional(ticks / factor) : std::nullopt;
  }
  const int64_t factor = ticks_per_second(to) / ticks_per_second(from);
  return __builtin_mul_overflow(ticks, factor, &ticks) ? std::nullopt : std::optional(ticks);
}

}  // namespace isoplan
