// PostgreSQL 15 and later. It has no cast or operator that gives null in place of an error, and it
// computes constants while it plans, even in a branch that no row takes. So each guard below is a
// CASE whose tests cannot fail, whichever of the operands are constants.
#include "isoplan/engine/support.h"
#include "isoplan/sql/dialects/posix_regex.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// clang-format off
constexpr Rule kRules[] = {
    {"type String", "TEXT"},
    {"type Binary", "BYTEA"},
    {"literal Binary", "decode({0}, 'hex')"},
    // The message is no Boolean, and the error quotes it.
    {"raise_where", "CASE WHEN CAST(CASE WHEN {0} THEN {1} END AS BOOLEAN) IS NULL THEN {2} END"},
    // The connection turns this message into the refusal of that name.
    {"refuse_where", "@raise_where({0}, 'isoplan refuses: ' || {1}, {2})"},

    // Between a table's own types and the held ones.
    {"load String", R"(CAST({0} AS TEXT) COLLATE "C")"},
    {"load Boolean", "CAST({0} AS {type})"},
    {"load Binary", "CAST({0} AS {type})"},
    {"load integer", "CAST({0} AS {type})"},
    {"load float", "CAST({0} AS {type})"},
    {"load Null", "CAST(NULL AS BOOLEAN)"},
    {"load Decimal", "CAST({0} AS {type})"},
    {"load List", "({0})[:]"},
    {"load Datetime(s)", "@floor_div(@micros({0}), 1000000)"},
    {"load Datetime(ms)", "@floor_div(@micros({0}), 1000)"},
    {"load zoned Datetime(s)", "@floor_div(@micros({0}), 1000000)"},
    {"load zoned Datetime(ms)", "@floor_div(@micros({0}), 1000)"},
    {"load zoned Datetime(us)", "timezone('UTC', {0})"},
    {"load Time(s)", "@epoch_micros({0}) / 1000000"},
    {"load Time(ms)", "@epoch_micros({0}) / 1000"},
    {"load Time(us)", "@epoch_micros({0})"},
    {"load Duration(s)", "@epoch_micros({0}) / 1000000"},
    {"load Duration(ms)", "@epoch_micros({0}) / 1000"},
    {"load Duration(us)", "@epoch_micros({0})"},
    {"store String", R"({0} COLLATE "default")"},
    {"store integer", "CAST({0} AS {type})"},
    {"store Decimal", "CAST({0} AS {type})"},
    {"store Datetime(s)", "@timestamp_of_micros({0} * 1000000)"},
    {"store Datetime(ms)", "@timestamp_of_micros({0} * 1000)"},
    {"store zoned Datetime(s)", "timezone('UTC', @timestamp_of_micros({0} * 1000000))"},
    {"store zoned Datetime(ms)", "timezone('UTC', @timestamp_of_micros({0} * 1000))"},
    {"store zoned Datetime(us)", "timezone('UTC', {0})"},
    {"store Time(s)", "TIME '00:00' + @interval({0} * 1000000)"},
    {"store Time(ms)", "TIME '00:00' + @interval({0} * 1000)"},
    {"store Time(us)", "TIME '00:00' + @interval({0})"},
    {"store Duration(s)", "@interval({0} * 1000000)"},
    {"store Duration(ms)", "@interval({0} * 1000)"},
    {"store Duration(us)", "@interval({0})"},
    // An interval is multiplied as a float, which holds each of these parts exactly.
    {"interval", "{0} / 3600000000 * INTERVAL '1 hour' + {0} % 3600000000 * INTERVAL '1 microsecond'"},

    {"key String", R"({0} COLLATE "C")"},
    // Unlike IS NOT DISTINCT FROM, these can be hashed.
    {"same_key", "ARRAY[CAST({0} AS {type})] = ARRAY[CAST({1} AS {type})]"},
    {"same_key List", "coalesce({0}, '{}') = coalesce({1}, '{}') AND ({0} IS NULL) = ({1} IS NULL)"},

    // Integers and decimals.
    {"float", "CAST({0} AS FLOAT8)"},
    {"text", "CAST({0} AS TEXT)"},
    {"wide", "CAST({0} AS NUMERIC)"},
    // A cast from a float keeps only 15 digits.
    {"wide_of_float", "@wide(@int(trunc({0} / 4294967296))) * 4294967296 + @int({0} - trunc({0} / 4294967296) * 4294967296)"},
    {"quotient", "{0} / {1}"},
    {"wide_quotient", "div({0}, {1})"},
    {"bit_xor", "{0} # {1}"},
    {"wrap", "@int(@floor_mod({0} + 9223372036854775808, 18446744073709551616) - 9223372036854775808)"},
    {"add Int64", "CASE WHEN abs(@float({0}) + {1}) < 9e18 OR @wide({0}) + {1} BETWEEN {least} AND {most} THEN @int({0}) + {1} END"},
    {"sub Int64", "CASE WHEN abs(@float({0}) - {1}) < 9e18 OR @wide({0}) - {1} BETWEEN {least} AND {most} THEN @int({0}) - {1} END"},
    {"mul Int64", "CASE WHEN abs(@float({0}) * {1}) < 9e18 OR @wide({0}) * {1} BETWEEN {least} AND {most} THEN @int({0}) * {1} END"},
    {"strict add Int64", "{0} + {1}"},
    {"strict sub Int64", "{0} - {1}"},
    {"strict mul Int64", "{0} * {1}"},
    {"strict add Decimal", "CAST({0} + {1} AS {type})"},
    {"strict sub Decimal", "CAST({0} - {1} AS {type})"},
    {"strict mul Decimal", "CAST({0} * {1} AS {type})"},
    {"safe add Decimal", "{0} + {1}"},
    {"safe sub Decimal", "{0} - {1}"},
    {"safe mul Decimal", "{0} * {1}"},
    {"checked_decimal", "CASE WHEN abs({0}) <= {most} THEN CAST({0} AS {type}) END"},

    // Floats, where PostgreSQL raises in place of an infinity or a zero. The tests scale their
    // operands by powers of two, which changes no digit.
    {"infinity", "@float('Infinity')"},
    {"add float", "CASE WHEN abs({0}) < 1e290 OR abs({1}) < 1e290 THEN {0} + {1} WHEN abs({0} / 2 + {1} / 2) < power(2, 1023) THEN {0} + {1} ELSE ({0} / 2 + {1} / 2) * @infinity() END"},
    {"sub float", "@add float({0}, -{1})"},
    {"mul float", "CASE WHEN @is_modest({0}) AND @is_modest({1}) OR @is_special({0}) OR @is_special({1}) THEN {0} * {1} "
                  "WHEN least(abs({0}), abs({1}), power(2, -500)) * power(2, 1000) * power(2, 75) * least(greatest(abs({0}), abs({1})), 1) <= 1 THEN sign({0}) * sign({1}) * 0 "
                  "WHEN greatest(abs({0}), abs({1}), power(2, 500)) * power(2, -1024) * greatest(least(abs({0}), abs({1})), 1) >= 1 THEN sign({0}) * sign({1}) * @infinity() "
                  "ELSE {0} * {1} END"},
    {"truediv", "CASE WHEN {1} = 0 THEN @over_zero({0}, {1}) WHEN @is_modest({0}) AND @is_modest({1}) OR @is_special({0}) OR @is_special({1}) THEN {0} / {1} "
                "WHEN least(abs({0}), power(2, -51)) * power(2, 1000) * power(2, 74) <= greatest(abs({1}), 1) / 2 AND abs({0}) < power(2, -51) THEN sign({0}) * sign({1}) * 0 "
                "WHEN least(abs({1}), 1) * power(2, 1023) <= greatest(abs({0}), power(2, -500)) / 2 THEN sign({0}) * sign({1}) * @infinity() "
                "ELSE {0} / {1} END"},
    {"is_modest", "abs({0}) BETWEEN 1e-150 AND 1e150"},
    {"is_special", "({0} = 0 OR abs({0}) >= @infinity())"},
    {"over_zero", "{0} * @sign_bit({1}) * @infinity()"},
    {"sign_bit", "CASE WHEN get_byte(float8send({0}), 0) < 128 THEN 1 ELSE -1 END"},
    // There is no remainder of floats, so this takes that of their digits.
    {"fmod", "CASE WHEN {0} IS NULL OR {1} IS NULL THEN NULL WHEN {1} = 0 OR @is_nan({1}) OR abs({0}) >= @infinity() THEN @float('NaN') WHEN abs({0}) < abs({1}) THEN {0} "
             "ELSE sign({0}) * @float(@digits({0}) * power(@wide(2), greatest(@exponent({0}) - @exponent({1}), 0)) % NULLIF(@digits({1}), 0)) * power(2, least(@exponent({1}), 971)) END"},
    {"bits", "@int(CAST('x' || encode(float8send(abs({0})), 'hex') AS BIT(64)))"},
    {"digits", "@bits({0}) - ((@exponent({0}) + 1074) << 52)"},
    {"exponent", "greatest(@bits({0}) >> 52, 1) - 1075"},
    {"half_to_even", "round({0})"},
    {"half_away_from_zero", "CASE WHEN abs({0} - trunc({0})) = 0.5 THEN trunc({0}) + sign({0}) ELSE round({0}) END"},
    {"sqrt", "CASE WHEN {0} < 0 THEN @float('NaN') ELSE sqrt({0}) END"},
    {"exp", "CASE WHEN {0} > 709.782712893384 THEN {0} * @infinity() WHEN {0} < -745.1332191019411 THEN 0 ELSE exp({0}) END"},
    {"ln", "CASE WHEN {0} < 0 THEN @float('NaN') WHEN {0} = 0 THEN -@infinity() ELSE ln({0}) END"},
    {"log10", "CASE WHEN {0} < 0 THEN @float('NaN') WHEN {0} = 0 THEN -@infinity() ELSE log10({0}) END"},
    {"log2", "@exact_log2({0}, @ln({0}) / ln(@float(2)))"},
    {"exact_log2", "CASE WHEN power(2, @clamp(round({1}), -1074, 1023)) = {0} THEN round({1}) ELSE {1} END"},
    {"pow float", "CASE WHEN {0} < 0 AND {0} > -@infinity() AND ({1} <> trunc({1}) OR @is_nan({1})) THEN @float('NaN') ELSE "
                  "CASE WHEN abs({1}) BETWEEN 1 AND 1e16 AND trunc({1}) = {1} AND trunc(trunc({1}) / 2) * 2 <> {1} THEN @sign_bit({0}) ELSE 1 END * @power_of_size(abs({0}), {1}, ln(NULLIF(abs({0}), 0)) * sign({1}) * @clamp(abs({1}), 1e-9, 1e99)) END"},
    {"power_of_size", "CASE WHEN {0} = 0 AND {1} < 0 THEN @infinity() WHEN @is_special({0}) OR @is_special({1}) THEN power({0}, {1}) WHEN abs({2}) < 709 THEN power({0}, {1}) WHEN {2} > 746 THEN @infinity() WHEN {2} < -746 THEN 0 "
                      "ELSE @square(power({0}, CASE WHEN {0} > 0 AND abs({2}) BETWEEN 709 AND 746 THEN {1} END / 2)) END"},
    {"square", "@mul float({0}, {0})"},

    // Casts.
    {"cast Float64 Float32", "CASE WHEN abs({0}) <= power(2, -150) THEN CAST({0} * 0 AS REAL) WHEN abs({0}) < power(2, 128) - power(2, 103) OR abs({0}) >= @infinity() THEN CAST({0} AS REAL) END"},
    {"cast float integer", "CASE WHEN trunc({0}) >= {least} AND trunc({0}) < {most} + 1.0 THEN CAST(trunc({0}) AS {type}) END"},
    {"cast float UInt64", "CAST(@wide_of_float(CASE WHEN {0} > -1 AND {0} < {most} + 1.0 THEN trunc({0}) END) AS {type})"},
    // PostgreSQL's own text is not the shortest where that lies halfway between two floats.
    {"cast Float64 String", "CASE WHEN abs({0}) < 1e15 THEN @with_point({0}, @text({0})) WHEN abs({0}) < 1e16 THEN @with_point({0}, @text(@wide(@text({0})))) WHEN abs({0}) < 1e41 THEN "
                            R"(regexp_replace(ltrim(CASE {0} WHEN @float(to_char({0}, '9.99999999999999EEEE')) THEN to_char({0}, '9.99999999999999EEEE') WHEN @float(to_char({0}, '9.999999999999999EEEE')) THEN to_char({0}, '9.999999999999999EEEE') ELSE @text({0}) END), '\.?0*e', 'e') )"
                            "ELSE replace(replace(@text({0}), 'Infinity', 'inf'), 'NaN', 'nan') END"},
    {"with_point", "{1} || CASE WHEN {0} = trunc({0}) THEN '.0' ELSE '' END"},
    {"cast Float32 String", "@cast Float64 String(@float(CASE WHEN abs({0}) NOT BETWEEN 1e7 AND 1e20 THEN @text({0}) WHEN CAST(to_char({0}, '9.99999EEEE') AS REAL) = {0} THEN to_char({0}, '9.99999EEEE') "
                            "WHEN CAST(to_char({0}, '9.999999EEEE') AS REAL) = {0} THEN to_char({0}, '9.999999EEEE') WHEN CAST(to_char({0}, '9.9999999EEEE') AS REAL) = {0} THEN to_char({0}, '9.9999999EEEE') ELSE @text({0}) END))"},
    {"cast String Binary", "convert_to({0}, 'UTF8')"},
    {"cast Binary String", "CASE WHEN encode({0}, 'hex') ~ '^(?:[0-7].|(?:c[2-9a-f]|d.|e0[ab].|ed[89].|(?:e[1-9abcef]|f0[9ab].|f[1-3][89ab].|f48.)[89ab].)[89ab].)*$' THEN convert_from({0}, 'UTF8') END"},
    {"cast String integer", R"(@fit(CASE WHEN {0} ~ '^[\t-\r ]*[+-]?0*[0-9]{1,20}[\t-\r ]*$' THEN @wide({0}) END))"},
    {"cast String float", R"(CASE WHEN {0} COLLATE "C" ~* '^[\t-\r ]*[+-]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|inf|infinity)[\t-\r ]*$' THEN CAST({0} AS {type}) WHEN {0} COLLATE "C" ~* '^[\t-\r ]*[+-]?nan[\t-\r ]*$' THEN CAST('NaN' AS {type}) )"
                          R"(ELSE @float_of_text({0}, CASE WHEN {0} !~ '^[\t-\r ]*[+-]?[0-9]{1,30}(?:\.[0-9]{0,30})?[\t-\r ]*$' AND {0} ~ '^[\t-\r ]*[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?[\t-\r ]*$' THEN @wide(regexp_replace({0}, '([eE][+-]?)0*[1-9][0-9]{4,}', '\19999')) END) END)"},
    // From a text and its number. The halfway points to zero and to infinity depend on the type.
    {"float_of_text", "CASE WHEN abs({1}) * power(@wide(2), @by_width(150, 1075)) <= 1 THEN CAST(CASE WHEN strpos(ltrim({0}, @blanks()), '-') = 1 THEN '-0' ELSE '0' END AS {type}) "
                      "WHEN abs({1}) < power(@wide(2), @by_width(128, 1024)) - power(@wide(2), @by_width(103, 970)) THEN CAST({1} AS {type}) ELSE CAST(sign({1}) * @infinity() AS {type}) END"},
    {"by_width", "CASE WHEN CAST(16777217 AS {type}) = 16777216 THEN {0} ELSE {1} END"},
    {"float_of_wide", "CASE WHEN abs({0}) * power(@wide(2), 1075) <= 1 THEN 0 WHEN abs({0}) < power(@wide(2), 1024) - power(@wide(2), 970) THEN @float({0}) ELSE @float(sign({0})) * @infinity() END"},
    {"quick cast String Decimal", R"(CASE WHEN {0} ~ ('^-?[0-9]{1,38}(?:\.[0-9]{0,' || {1} || '})?$') THEN CASE WHEN abs(@wide({0})) <= {most} THEN CAST({0} AS {type}) END END)"},
    {"quick cast String Date", "CASE WHEN {0} ~ '^[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)$' THEN CAST({0} AS DATE) END"},
    {"cast Date timestamp", "CASE WHEN @days({0}) BETWEEN -106751991 AND 106751991 THEN CAST({0} AS TIMESTAMP) END"},

    // Text. The collation "C" changes the case of ASCII letters only, and quickly.
    {"str.to_uppercase", R"(CASE WHEN octet_length({0}) = length({0}) THEN upper({0} COLLATE "C") ELSE upper(@for_icu({0})) COLLATE "C" END)"},
    {"str.to_lowercase", R"(CASE WHEN octet_length({0}) = length({0}) THEN lower({0} COLLATE "C") ELSE lower(@for_icu({0})) COLLATE "C" END)"},
    // The letters that have gained a case since Unicode 15, and since Unicode 10, each behind a
    // constant test of whether the server differs.
    {"for_icu", R"(@refuse_where(upper('ɤ' COLLATE "und-x-icu") <> 'ɤ' AND {0} ~ '[\u019B\u0264\u1C89\u1C8A\uA7CB-\uA7DC\U00010D50-\U00010D85\U00016EA0-\U00016ED3]' OR )"
                R"(upper('ꟁ' COLLATE "und-x-icu") = 'ꟁ' AND {0} ~ '[\u0282\u10D0-\u10FF\u1C90-\u1CBF\u1D8E\u2C2F\u2C5F\uA794\uA7B8-\uA7F6\U00010570-\U000105BC\U00016E40-\U00016E7F]', 'the case of recent letters under another version of Unicode', {0}) COLLATE "und-x-icu")"},
    {"str.split", "CASE WHEN {0} = '' THEN ARRAY[''] ELSE string_to_array({0}, {by}) END"},
    {"str.sha256", "encode(sha256(convert_to({0}, 'UTF8')), 'hex')"},
    {"str.sha256 Binary", "encode(sha256({0}), 'hex')"},
    {"contains", "strpos({0}, {1}) > 0"},
    {"strip", "btrim({0}, {1})"},
    {"strip white_space", "btrim({0}, CASE WHEN octet_length({0}) = length({0}) THEN @blanks() ELSE {1} END)"},
    {"blanks", R"(E' \t\n\x0b\f\r')"},
    {"strip_start", "ltrim({0}, {1})"},
    {"strip_end", "rtrim({0}, {1})"},
    {"regex_matches", "{0} ~ {1}"},
    {"regex_count", "@int(regexp_count({0}, {1}))"},
    {"regex_extract", "regexp_substr({0}, {1}, 1, 1, '', {2})"},
    {"regex_replace", "regexp_replace({0}, {1}, {2})"},
    {"regex_replace_all", "regexp_replace({0}, {1}, {2}, 'g')"},
    // PostgreSQL also takes an empty match directly after another. So matches are first put between
    // noncharacters, which show where that happened.
    {"regex_replace_all empty", R"(@refuse_where({0} ~ '[\uFDD0-\uFDD2]', 'an empty match in text with U+FDD0 to U+FDD2', regexp_replace(regexp_replace({0}, {1}, chr(64976) || '\&' || chr(64977) || {2} || chr(64978), 'g'), '\uFDD2\uFDD0\uFDD1[^\uFDD2]*\uFDD2|\uFDD0[^\uFDD1]*\uFDD1|\uFDD2', '', 'g')))"},
    {"regex_groups", R"(regexp_match({0} COLLATE "C", {1}))"},
    {"regex_group", "({0})[{1}]"},

    // Dates. PostgreSQL has no year 0, and raises before 4713 BC.
    {"dt.year", "@int32(extract(YEAR FROM {0})) + CASE WHEN {0} < DATE '0001-01-01' THEN 1 ELSE 0 END"},
    {"dt.iso_year", "@int32(extract(ISOYEAR FROM {0})) + CASE WHEN {0} < DATE '0001-01-01' THEN 1 ELSE 0 END"},
    {"date_of_days", "CASE WHEN {0} BETWEEN -2147483648 AND 2147483647 THEN DATE '1970-01-01' + @int32({0}) END"},
    {"month_start", "make_date(CASE WHEN {0} BETWEEN 1 AND 1000000 THEN @int32({0}) WHEN {0} BETWEEN -1000000 AND 0 THEN @int32({0} - 1) END, CASE WHEN {1} BETWEEN 1 AND 12 THEN @int32({1}) END, 1)"},
    // The epoch of the last timestamp is rounded, but that of an interval is exact.
    {"micros", "@epoch_micros({0} - '1970-01-01 00:00+00')"},
    {"epoch_micros", "@int(extract(EPOCH FROM {0}) * 1000000)"},
    {"timestamp_of_micros", "TIMESTAMP '1970-01-01' + {0} / 86400000000 * INTERVAL '1 day' + {0} % 86400000000 * INTERVAL '1 microsecond'"},

    // Lists.
    {"split_integers", "CAST(string_to_array({0}, ',') AS BIGINT[])"},
    {"list_at", "({0})[{1}]"},
    {"list_count", "CASE WHEN {0} IS NOT NULL THEN (SELECT count(item) FROM unnest({0}) AS item) END"},
    {"list_join", "array_to_string({0}, {1})"},
    {"list_map", "(SELECT ARRAY(SELECT {2} FROM unnest({0}) AS {1}) WHERE {0} IS NOT NULL)"},
    {"list_filter", "CASE WHEN {0} IS NOT NULL THEN ARRAY(SELECT {1} FROM unnest({0}) AS {1} WHERE {2}) END"},
    {"let", "(SELECT {2} FROM (SELECT {0} AS {1} OFFSET 0) AS bound)"},
    {"explode_join", R"(LEFT JOIN unnest({0}) WITH ORDINALITY AS items("Item", "Place") ON TRUE)"},
    {"explode_item", R"("Item")"},
    {"explode_place", R"("Place")"},

    // Aggregates. Numerics do not overflow, as sums and squares of floats would.
    {"sum float", "sum(@wide(@text({0}))){over}"},
    {"after sum float", "@float_of_wide({0})"},
    {"mean float", "avg(@wide(@text({0}))){over}"},
    {"after mean float", "@float_of_wide({0})"},
    {"var_pop", "var_pop(@wide(@text({0}))){over}"},
    {"after var_pop", "@float_of_wide({0})"},
    {"corr", "@float(round(@comoment(@paired({0}, {1}), @paired({1}, {0})) / NULLIF(sqrt(@comoment(@paired({0}, {1}), @paired({0}, {1})) * @comoment(@paired({1}, {0}), @paired({1}, {0}))), 0), 300))"},
    {"comoment", "count({0}){over} * sum({0} * {1}){over} - sum({0}){over} * sum({1}){over}"},
    {"paired", "CASE WHEN {1} IS NOT NULL THEN @wide(@text({0})) END"},
    {"min Binary", R"(decode(min(encode({0}, 'hex') COLLATE "C"){over}, 'hex'))"},
    {"max Binary", R"(decode(max(encode({0}, 'hex') COLLATE "C"){over}, 'hex'))"},
    {"any_value", "min({0})"},
    // The least pair of a place and a value, both as text.
    {"first", "CAST((min(@placed({0}, {1})){over})[2] AS {type})"},
    {"last", "CAST((max(@placed({0}, {1})){over})[2] AS {type})"},
    {"placed", R"(CASE WHEN {1} IS NOT NULL THEN ARRAY[lpad(to_hex({1}), 16, '0'), @text({0})] COLLATE "C" END)"},
    {"sorted_list", "array_agg({0}){over}"},
    {"after sorted_list", "ARRAY(SELECT item FROM unnest({0}) AS item ORDER BY item)"},
    {"moving n_unique", "array_agg(@text({0})){over}"},
    {"moving n_unique float", "array_agg({0}){over}"},
    {"after moving n_unique", "(SELECT count(DISTINCT item) FROM unnest({0}) AS item)"},
};

// These raise only for a result beyond the range of floats.
constexpr Rule kHastyRules[] = {
    {"add float", "{0} + {1}"},
    {"sub float", "{0} - {1}"},
    {"mul float", "{0} * {1}"},
    {"truediv", "CASE WHEN {1} = 0 THEN @over_zero({0}, {1}) ELSE {0} / {1} END"},
    {"cast String float", R"(CASE WHEN {0} COLLATE "C" ~* '^[\t-\r ]*[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)[\t-\r ]*$' THEN CAST({0} AS {type}) END)"},
    // PostgreSQL also reads 0x1F and nan(1).
    {"strict cast String float", "CAST(translate({0}, 'xX(', '###') AS {type})"},
    {"sum float", "sum({0}){over}"},
    {"after sum float", "{0}"},
    {"mean float", "avg({0}){over}"},
    {"after mean float", "{0}"},
    {"var_pop", "var_pop({0}){over}"},
    {"after var_pop", "{0}"},
    {"corr", "corr({0}, {1}){over}"},
};

constexpr Misfit kMisfits[] = {
    {"Date", "NOT isfinite({0})", kOddTime},
    {"Datetime", "NOT isfinite({0}) OR {0} > '294247-01-10 04:00:54.775807+00'", kOddTime},
    {"Time", "{0} = TIME '24:00'", kOddTime},
    {"Duration", "date_trunc('month', {0}) <> INTERVAL '0' OR extract(EPOCH FROM {0}) NOT BETWEEN -9223372036854.775808 AND 9223372036854.775807", kOddTime},
    {"Decimal", "NOT (abs({0}) <= {most} AND {0} = round({0}, scale({most})))", "a numeric that its Decimal cannot hold"},
    {"List", "array_ndims({0}) > 1", "a list of lists"},
};
// clang-format on

constexpr int64_t kFirstDay = -2'440'588;
constexpr Calendar kCalendar{kFirstDay, 2'145'042'905, kFirstDay * 86'400'000'000, INT64_MAX,
                             "a date before 4713 BC or after 5874897"};

std::string code_point(char32_t code) {
  return code <= 0xFFFF ? format("\\u{:04x}", uint32_t{code}) : format("\\U{:08x}", uint32_t{code});
}

// An escape string means the same whatever standard_conforming_strings is.
std::string quote_text(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw refusal("postgres", "text with U+0000");
  const std::string quoted = quote(text, '\'');
  std::string escaped;
  for_each_character(quoted, [&](std::string_view bytes, char32_t code) {
    escaped += is_invisible(code) ? code_point(code) : code == '\\' ? "\\\\" : std::string(bytes);
  });
  return escaped == quoted ? quoted : "E" + escaped;
}

std::optional<Sql> divide_by_constant(Lowering& c) {
  const Expr& divisor = c.call.operands()[1];
  if (!divisor.is(Expr::Kind::Literal) || !divisor.name().empty() ||
      divisor.value().as_double() == 0)
    return std::nullopt;
  return c.fill("{0} / {1}");
}

}  // namespace

Dialect postgres_dialect() {
  Dialect dialect{
      .name = "postgres",
      .widened = {{TypeId::Int8, TypeId::Int16},
                  {TypeId::UInt8, TypeId::Int16},
                  {TypeId::UInt16, TypeId::Int32},
                  {TypeId::UInt32, TypeId::Int64},
                  {TypeId::UInt64, Type::decimal(20, 0)}},
      .misfits = kMisfits,
      .calendar = kCalendar,
      .regex = {.code_point = code_point,
                .text_start = "^",
                .text_end = "$",
                .group_mark = "\\",
                .whole_match = "\\&",
                .escaped = "\\",
                .most_repeats = 255,
                .write_choices = posix_regex_text},
      .quote_text = quote_text,
      // A bare 0 needs a cast, which hides from the planner that workers may share rows.
      .fence = "OFFSET '0'",
      .has_handles = false,
      .longest_name = 63};
  dialect.add(kRules);
  Dialect hasty = dialect;
  hasty.add(kHastyRules);
  hasty.code["truediv"] = divide_by_constant;
  dialect.hasty = std::make_shared<Dialect>(std::move(hasty));
  return dialect;
}

}  // namespace isoplan::sql
