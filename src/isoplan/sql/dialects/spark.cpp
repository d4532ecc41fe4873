// No rule here reads the session's time zone: timestamps are held without one.
#include "isoplan/expr/text/utf8.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// clang-format off
constexpr Rule kRules[] = {
    {"type Float32", "FLOAT"},
    {"type Float64", "DOUBLE"},
    {"type String", "STRING"},
    {"type Binary", "BINARY"},
    {"type timestamp", "TIMESTAMP_NTZ"},
    {"type List", "ARRAY<{0}>"},
    {"type Struct", "STRUCT<{*}>"},
    {"type member", "{0}: {1}"},
    {"literal Binary", "unhex({0})"},
    {"raise", "raise_error({0})"},
    // Spark moves no filter below a value that it thinks may vary.
    {"barrier", "if(spark_partition_id() < 0, NULL, {0})"},

    // Between a table's own types and the held ones. The cast takes a collation off.
    {"load String", "CAST({0} AS STRING)"},
    {"load Null", "CAST(NULL AS BOOLEAN)"},
    {"load Map", "map_entries({0})"},
    {"load Datetime(s)", "@micros({0}) div 1000000"},
    {"load Datetime(ms)", "@micros({0}) div 1000"},
    {"load zoned Datetime(s)", "unix_seconds({0})"},
    {"load zoned Datetime(ms)", "unix_millis({0})"},
    {"load zoned Datetime(us)", "@timestamp_of_micros(unix_micros({0}))"},
    {"load Duration(s)", "@interval_micros({0}) div 1000000"},
    {"load Duration(ms)", "@interval_micros({0}) div 1000"},
    {"load Duration(us)", "@interval_micros({0})"},
    {"store Map", "map_from_entries({0})"},
    {"store Datetime(s)", "@epoch() + INTERVAL '1' SECOND * {0}"},
    {"store Datetime(ms)", "@epoch() + INTERVAL '0.001' SECOND * {0}"},
    {"store zoned Datetime(s)", "timestamp_seconds({0})"},
    {"store zoned Datetime(ms)", "timestamp_millis({0})"},
    {"store zoned Datetime(us)", "timestamp_micros(@micros({0}))"},
    {"store Duration(s)", "INTERVAL '1' SECOND * {0}"},
    {"store Duration(ms)", "INTERVAL '0.001' SECOND * {0}"},
    {"store Duration(us)", "INTERVAL '0.000001' SECOND * {0}"},

    {"float", "CAST({0} AS DOUBLE)"},
    {"text", "CAST({0} AS STRING)"},
    {"wide", "CAST({0} AS DECIMAL(38, 0))"},
    // Its abs and its minus sign round a decimal to 34 digits.
    {"wide_abs", "CASE WHEN {0} < 0 THEN 0 - {0} ELSE {0} END"},
    {"quotient", "{0} div {1}"},
    // `div` gives 64 bits, and `/` keeps six of its 38 digits for a fraction.
    {"wide_quotient", "CASE WHEN abs(@float({0})) < 1e18 * abs(@float({1})) THEN @wide({0} div {1}) ELSE @wide(replace(@text(CAST((@wide({0}) - {0} % {1}) * 0.000001 / @wide({1}) AS DECIMAL(38, 6))), '.', '')) END"},
    // A cast from a float to a decimal keeps only the digits that are printed.
    {"wide_of_float", "CASE WHEN abs({0}) < 9e18 THEN @wide(@int({0})) WHEN abs({0}) < 2e19 THEN @wide(@int({0} / 1024)) * 1024 END"},
    // A product of 38 digits is rounded to six places.
    {"decimal_of_digits", "CASE WHEN {3} <= 6 THEN TRY_CAST(try_multiply(@wide({0}), {2}) AS {type}) ELSE TRY_CAST(@text({0}) || 'E-' || @text({3}) AS {type}) END"},
    {"safe neg Decimal", "CAST(@other_sign(@text({0})) AS {type})"},
    {"safe abs Decimal", "CAST(replace(@text({0}), '-', '') AS {type})"},
    {"other_sign", "replace('-' || {0}, '--', '')"},
    {"floor_mod", "pmod({0}, {1})"},
    {"shift_right", "shiftright({0}, {1})"},
    {"bit_xor", "{0} ^ {1}"},
    {"wrap", "@int(pmod({0} + 9223372036854775808, 18446744073709551616) - 9223372036854775808)"},
    {"key Map", "sort_array({0})"},
    {"least", "least({*}, NULL)"},
    {"greatest", "greatest({*}, NULL)"},

    {"add integer", "try_add({0}, {1})"},
    {"sub integer", "try_subtract({0}, {1})"},
    {"mul integer", "try_multiply({0}, {1})"},
    {"add UInt64", "@fit({0} + {1})"},
    {"sub UInt64", "@fit({0} - {1})"},
    {"mul UInt64", "@fit(try_multiply({0}, {1}))"},
    // Spark has no quotient for a divisor of zero, but it has that power.
    {"truediv", "coalesce(try_divide({0}, {1}), {0} * power({1}, -1))"},
    {"fmod", "coalesce(try_mod({0}, {1}), {0} * {1} * @float('NaN'))"},
    {"floor float", "CASE WHEN rint({0}) > {0} THEN rint({0}) - 1 ELSE rint({0}) END"},
    {"ceil float", "-@floor float(-{0})"},
    {"half_to_even", "rint({0})"},
    {"half_away_from_zero", "CASE WHEN abs({0} - rint({0})) = 0.5 THEN {0} + sign({0}) / 2 ELSE rint({0}) END"},
    {"pow float", "CASE WHEN ({0} = 1 AND {1} IS NOT NULL) OR ({0} = -1 AND abs({1}) = @float('Infinity')) THEN @float(1) ELSE power({0}, {1}) END"},
    {"ln", "@logarithm({0}, ln({0}))"},
    {"log2", "@logarithm({0}, CASE WHEN power(2, rint(log2({0}))) = {0} THEN rint(log2({0})) ELSE log2({0}) END)"},
    {"log10", "@logarithm({0}, log10({0}))"},
    {"logarithm", "CASE WHEN {0} = 0 THEN @float('-Infinity') WHEN {0} < 0 THEN @float('NaN') ELSE {1} END"},

    {"cast Float64 Float32", "CASE WHEN abs(CAST({0} AS FLOAT)) < @float('Infinity') OR abs({0}) >= @float('Infinity') THEN CAST({0} AS FLOAT) END"},
    {"cast float integer", "@fit(CASE WHEN {0} >= -9223372036854775808e0 AND {0} < 9223372036854775808e0 THEN @int({0}) END)"},
    {"cast float UInt64", "@fit(@wide_of_float(@float({0})))"},
    // Before Java 19, a cast does not always give the fewest digits. Spark's JSON library does.
    {"cast Float64 String", "@float_text(CASE WHEN abs({0}) < 1e-320 AND @float(@one_digit({0})) = {0} THEN @one_digit({0}) WHEN {0} IS NOT NULL THEN reflect('com.fasterxml.jackson.core.io.schubfach.DoubleToDecimal', 'toString', {0}) END)"},
    {"cast Float32 String", "@float_text(CASE WHEN abs({0}) < 1e-41 AND CAST(@one_digit({0}) AS FLOAT) = {0} THEN @one_digit({0}) WHEN {0} IS NOT NULL THEN reflect('com.fasterxml.jackson.core.io.schubfach.FloatToDecimal', 'toString', {0}) END)"},
    {"one_digit", "CASE WHEN {0} <> 0 THEN format_string('%.0E', {0}) END"},
    {"float_text", "CASE WHEN NOT contains({0}, 'E') THEN replace(lower({0}), 'inity', '') WHEN @int32(substring_index({0}, 'E', -1)) BETWEEN -4 AND 15 THEN regexp_replace(@text(CAST({0} AS DECIMAL(38, 21))), '([.][0-9]+?)0*$', '$1') ELSE regexp_replace({0}, '([.]0)?E.*', 'e') || format_string('%+03d', @int32(substring_index({0}, 'E', -1))) END"},
    {"cast Binary String", "try_validate_utf8(@text({0}))"},
    {"cast String Binary", "CAST({0} AS BINARY)"},
    {"cast String integer", "@fit(CASE WHEN @is_whole_text({0}, '[+-]?[0-9]+') THEN TRY_CAST({0} AS {type}) END)"},
    // Java also reads 1d and 0x1p3, and skips control characters. The first branch saves a search.
    {"cast String float", "CASE WHEN {0} >= '+' AND @last_byte({0}) BETWEEN X'30' AND X'39' AND NOT contains({0}, 'x') AND NOT contains({0}, 'X') THEN TRY_CAST({0} AS {type}) WHEN @is_whole_text({0}, '(?i)[+-]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)') THEN TRY_CAST({0} AS {type}) WHEN @is_whole_text({0}, '(?i)[+-]?nan') THEN CAST('NaN' AS {type}) END"},
    {"cast String Date", "CASE WHEN @is_whole_text({0}, '([+-][0-9]{4,6}|[0-9]{4})-[0-9]{2}-[0-9]{2}') THEN TRY_CAST({0} AS DATE) END"},
    {"quick cast String Decimal", "CASE WHEN @is_whole_text({0}, '-?[0-9]{1,38}([.][0-9]{0,' || @text({1}) || '})?') THEN TRY_CAST({0} AS {type}) END"},
    {"is_whole_text", R"(regexp_like({0}, '\\A\\s*+(?:' || {1} || ')\\s*\\z'))"},

    {"str.starts_with", "startswith({0}, {1})"},
    {"str.ends_with", "endswith({0}, {1})"},
    {"contains", "contains({0}, {1})"},
    // With a list of characters, trim is three times slower. Without, it knows only spaces.
    {"strip white_space", "@strip_rest(trim({0}), {1})"},
    {"strip_rest", "CASE WHEN {0} >= '!' AND {0} < '~' AND @last_byte({0}) BETWEEN X'21' AND X'7E' THEN {0} ELSE @strip({0}, {1}) END"},
    {"last_byte", "substring(CAST({0} AS BINARY), -1)"},
    {"str.split", R"(split({0}, regexp_replace({by}, '[^A-Za-z0-9]', '\\\\$0')))"},
    {"str.sha256", "sha2({0}, 256)"},
    // The classes hold the letters that have had another case only since Unicode 16.
    {"str.to_uppercase", R"(@upper_except({0}, '\\u019B\\u0264\\u1C8A\\uA7CD\\uA7CF\\uA7D3\\uA7D5\\uA7DB\\x{10D70}-\\x{10D85}\\x{16EBB}-\\x{16ED3}'))"},
    {"str.to_lowercase", R"(@lower_except({0}, '\\u1C89\\uA7CB\\uA7CC\\uA7CE\\uA7D2\\uA7D4\\uA7DA\\uA7DC\\x{10D50}-\\x{10D65}\\x{16EA0}-\\x{16EB8}'))"},
    {"upper_except", "CASE WHEN octet_length({0}) > length({0}) AND regexp_like({0}, '[' || {1} || ']') THEN array_join(transform(regexp_extract_all({0}, '[^' || {1} || ']+|.', 0), part -> if(regexp_like(part, '[' || {1} || ']'), part, upper(part))), '') ELSE upper({0}) END"},
    {"lower_except", "CASE WHEN octet_length({0}) > length({0}) AND regexp_like({0}, '[' || {1} || ']') THEN array_join(transform(regexp_extract_all({0}, '[^' || {1} || ']+|.', 0), part -> if(regexp_like(part, '[' || {1} || ']'), part, lower(part))), '') ELSE lower({0}) END"},
    {"regex_matches", "regexp_like({0}, {1})"},
    {"regex_count", "@int(regexp_count({0}, {1}))"},
    // Empty text also stands for a group that took no part, which a back-reference does not match.
    {"regex_extract", R"(coalesce(NULLIF(regexp_extract({0}, {1}, {2}), ''), CASE WHEN regexp_like({0}, '\\A(?>[\\s\\S]*?(?:' || {1} || '))' || repeat('\\1', {2})) THEN '' END))"},
    {"regex_replace", R"(regexp_replace({0}, '(?:' || {1} || ')(?<rest>[\\s\\S]*)', {2} || '$' || '{rest}'))"},
    {"regex_replace_all", "regexp_replace({0}, {1}, {2})"},
    // The groups of a number or a date hold no bar.
    {"regex_groups", "CASE WHEN regexp_like({0}, {1}) THEN split(regexp_replace({0}, {1}, replace(array_join({2}, '|'), 'g', '$')), '[|]') END"},
    {"regex_group", "@list_at({0}, {1})"},

    {"dt.year", "year({0})"},
    {"dt.iso_year", "extract(YEAROFWEEK FROM {0})"},
    {"dt.quarter", "quarter({0})"},
    {"dt.month", "month({0})"},
    {"dt.week", "weekofyear({0})"},
    {"dt.weekday", "weekday({0}) + 1"},
    {"dt.day", "day({0})"},
    {"dt.ordinal_day", "dayofyear({0})"},
    {"days", "@int(unix_date({0}))"},
    {"date_of_days", "date_from_unix_date(TRY_CAST({0} AS INTEGER))"},
    {"month_start", "CASE WHEN {0} BETWEEN -1000000 AND 1000000 AND {1} BETWEEN 1 AND 12 THEN make_date(@int32({0}), @int32({1}), 1) END"},
    {"epoch", "TIMESTAMP_NTZ '1970-01-01 00:00:00'"},
    {"micros", "@interval_micros({0} - @epoch())"},
    {"interval_micros", "{0} div INTERVAL '0.000001' SECOND"},
    {"timestamp_of_micros", "@epoch() + INTERVAL '0.000001' SECOND * {0}"},

    {"split_integers", "CAST(split({0}, ',') AS ARRAY<BIGINT>)"},
    {"make_list", "array({*})"},
    {"list.len", "@int(array_size({0}))"},
    {"list_at", "try_element_at({0}, {1})"},
    {"list_from_end", "try_element_at({0}, -{1})"},
    {"list_concat", "concat({0}, {1})"},
    {"list_count", "array_size(array_compact({0}))"},
    // array_distinct and collect_set compare floats by their bits.
    {"list_count_distinct", "@int(try_element_at(transform(array(sort_array(array_compact({0}))), sorted -> array_size(filter(sorted, (member, place) -> member IS DISTINCT FROM get(sorted, place - 1)))), 1))"},
    {"list_join", "array_join({0}, {1})"},
    {"list_map", "transform({0}, {1} -> {2})"},
    {"list_filter", "filter({0}, {1} -> {2})"},
    {"make_struct", "named_struct({*})"},
    {"make_member", "{2}, {1}"},

    // Three sums of 21 bits each cannot overflow, and are quicker than one of decimals.
    {"sum Int64", "@wide(sum(shiftright({0}, 42)){over}) * 4398046511104 + @wide(sum(shiftright({0}, 21) & 2097151){over}) * 2097152 + sum({0} & 2097151){over}"},
    {"mean integer", "@float(sum({0}){over}) / NULLIF(count({0}){over}, 0)"},
    {"mean Int64", "try_divide(@float(@sum Int64({0})), count({0}){over})"},
    {"first", "min_by({0}, {1}){over}"},
    {"last", "max_by({0}, {1}){over}"},
    {"first_present", "first_value({0}, TRUE){over}"},
    {"last_present", "last_value({0}, TRUE){over}"},
    {"sorted_list", "sort_array(collect_list({0}){over})"},
    {"moving n_unique", "@list_count_distinct(collect_list({0}){over})"},
    {"groups_unsign_zero", ""},
    {"no_order", "ORDER BY 1"},
    {"empty_frame", "ROWS BETWEEN 1073741824 FOLLOWING AND 1073741824 FOLLOWING"},
    {"explode_join", "LATERAL VIEW OUTER posexplode({0}) AS __place, __item"},
    {"explode_item", "__item"},
    {"explode_place", "__place"},
};
// clang-format on

// Java's look-behind steps over a whole code point only if the pattern holds one as it is.
std::string code_point(char32_t code) {
  if (code <= 0xFFFF) return format("\\x{{{:x}}}", uint32_t{code});
  std::string text;
  utf8::append(text, code);
  return text;
}

// Spark puts a setting in place of ${name}, even inside quotes.
std::string quote_text(std::string_view text) {
  std::string quoted = "'";
  for_each_character(text, [&](std::string_view bytes, char32_t code) {
    if (is_invisible(code) || (code == '{' && quoted.ends_with('$'))) {
      quoted += format("\\u{:04X}", uint32_t{code});
      return;
    }
    if (code == '\\' || code == '\'') quoted += '\\';
    quoted += bytes;
  });
  return quoted + "'";
}

// Where a result might need more than 38 digits, Spark rounds it to as few as this many places.
constexpr int kSafePlaces = 6;

Sql digits_at(Lowering& c, size_t operand, int scale) {
  const Type& type = c.type(operand);
  return shift_digits(c.sql, unscaled(c.sql, c[operand], type), scale - type.scale(), {});
}

std::optional<Sql> decimal_arithmetic(Lowering& c) {
  const Type& type = c.call.type();
  if (!type.is(TypeId::Decimal)) return std::nullopt;
  const bool is_product = c.call.is_call("mul");
  const std::string_view function = is_product              ? "try_multiply"
                                    : c.call.is_call("add") ? "try_add"
                                                            : "try_subtract";
  if (type.scale() <= kSafePlaces || type.precision() < kMaxDecimalDigits - 1)
    return c.fill(format("TRY_CAST({}({{0}}, {{1}}) AS {{type}})", function));
  const auto digits = [&](size_t side) {
    return digits_at(c, side, (is_product ? c.type(side) : type).scale());
  };
  return scaled(c.sql, c.sql.fill(format("{}({{0}}, {{1}})", function), {digits(0), digits(1)}),
                type);
}

// Adding the divisor to a remainder could round it.
std::optional<Sql> decimal_remainder(Lowering& c) {
  const Type& type = c.call.type();
  if (!type.is(TypeId::Decimal) || type.scale() <= kSafePlaces ||
      type.precision() < kMaxDecimalDigits)
    return std::nullopt;
  const Sql divisor = c.sql.share(c.sql.fill("NULLIF({0}, 0)", {digits_at(c, 1, type.scale())}));
  const Sql rest = c.sql.fill("{0} % {1}", {digits_at(c, 0, type.scale()), divisor});
  return scaled(
      c.sql,
      c.sql.fill("{0} + CASE WHEN sign({0}) = -sign({1}) THEN {1} ELSE 0 END", {rest, divisor}),
      type);
}

std::optional<Sql> divide_by_constant(Lowering& c) {
  const Expr& divisor = c.call.operands()[1];
  if (!divisor.is(Expr::Kind::Literal) || !divisor.name().empty() || !divisor.value().is_number() ||
      divisor.value().as_double() == 0)
    return std::nullopt;
  return c.fill("{0} / {1}");
}

}  // namespace

Dialect spark_dialect() {
  Dialect dialect{.name = "spark",
                  .code = {{"add", decimal_arithmetic},
                           {"sub", decimal_arithmetic},
                           {"mul", decimal_arithmetic},
                           {"mod", decimal_remainder},
                           {"truediv", divide_by_constant}},
                  .widened = {{TypeId::UInt8, TypeId::Int16},
                              {TypeId::UInt16, TypeId::Int32},
                              {TypeId::UInt32, TypeId::Int64},
                              {TypeId::UInt64, Type::decimal(20, 0)}},
                  .regex = {.code_point = code_point,
                            .text_start = "\\A",
                            .text_end = "\\z",
                            .group_mark = "$",
                            .escaped = "\\$0123456789",
                            // Java finds one inside a surrogate pair, and right after a match.
                            .before_empty = "(?![\\uDC00-\\uDFFF])(?>",
                            .after_empty = ")(?:(?!\\G)|\\A)"},
                  .name_quote = '`',
                  .placeholder = ":p",
                  .quote_text = quote_text,
                  .unquotable = "${",
                  .max_depth = 60,
                  .max_limit = 1'000'000,
                  .hashes_remotely = true};
  dialect.add(kRules);
  return dialect;
}

}  // namespace isoplan::sql
