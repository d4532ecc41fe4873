#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "error_of.h"
#include "isoplan/expr/function.h"
#include "isoplan/expr/python_source.h"
#include "isoplan/types/limits.h"
#include "isoplan/types/sha256.h"

namespace isoplan {
namespace {

using Pair = std::pair<const char*, const char*>;

// Fingerprints are taken of these texts, so the right-hand sides must never change.
TEST(TextForm, PrintsOneCanonicalText) {
  const Pair cases[] = {
      {"a==1 and(b<>2 or not c)", "a = 1 AND (b != 2 OR NOT c)"},
      {"a and (b and c)", "a AND b AND c"},
      {"(a - b) - (c - d) * -2", "a - b - (c - d) * -2"},
      {"-2 ** 2 ** -x", "-(2 ** 2 ** -x)"},
      {"(-2) ** (a // b % c)", "(-2) ** (a // b % c)"},
      {"- - x + -(1)", "-(-x) + -(1)"},
      {"not a = b", "NOT (a = b)"},
      {"`end` || \"it\"\"s\" || 'it''s' -- why", "concat(\"end\", \"it\"\"s\", 'it''s')"},
      {"größe.\"a b\".c[0]", "element_at(\"größe\".\"a b\".c, 0)"},
      {"not x in (1, 2.50, null)", "x NOT IN (1, 2.5, NULL)"},
      {"x in (a, 1)", "x = a OR x = 1"},
      {"x not between 1 and 2 and y", "x NOT BETWEEN 1 AND 2 AND y"},
      {"x ilike 'a!%' escape '!'", "x ILIKE 'a!%' ESCAPE '!'"},
      {"x <=> y or x is not false", "x IS NOT DISTINCT FROM y OR x IS DISTINCT FROM FALSE"},
      {"case x when 1 then a else case when b then c else null end end",
       "CASE WHEN x = 1 THEN a WHEN b THEN c END"},
      {"try_cast(x::bigint as numeric(12, 2))", "TRY_CAST(CAST(x AS Int64) AS Decimal(12,2))"},
      {"cast(x as datetime(ns, Etc/GMT+5))", "CAST(x AS Datetime(ns, Etc/GMT+5))"},
      {"[date '2024-01-05', time '13:30', datetime '2024-01-05T01:00+01:00']",
       "[DATE '2024-01-05', TIME '13:30:00', TIMESTAMP '2024-01-05 00:00:00Z']"},
      {"{a: interval '36 hours', 'b': decimal '1.50', c: float 'NaN', d: x'FF', e: 1e16}",
       "{'a': INTERVAL 'P1DT12H', 'b': DECIMAL '1.50', 'c': FLOAT 'nan', 'd': X'ff', 'e': 1e+16}"},
      {"timestamp(ms) '2024-01-05' < date", "TIMESTAMP(ms) '2024-01-05 00:00:00' < date"},
      {"ROUND(x, 2, mode => 'half_to_even')", "round(x, decimals => 2)"},
      {"str.to_lowercase(ifnull(x, 'a'))", "lower(fill_null(x, value => 'a'))"},
      {"count(distinct x) / len()", "n_unique(x) / count(*)"},
      {":a(minimum => 0, default => 18) + :\"b c\"(secret => true, type => int)",
       ":a(default => 18, minimum => 0) + :\"b c\"(type => Int32, secret => TRUE)"},
      {"avg(x) over (partition by k order by t desc nulls first, u asc rows 2 preceding)",
       "mean(x) OVER (PARTITION BY k ORDER BY t DESC NULLS FIRST, u ROWS BETWEEN 2 PRECEDING AND "
       "CURRENT ROW)"},
      {"sum(x) over (order by t range unbounded preceding)", "sum(x) OVER (ORDER BY t)"},
  };
  for (const auto& [written, canonical] : cases) {
    EXPECT_EQ(expr(written).to_string(), canonical) << written;
    EXPECT_TRUE(expr(canonical).same_as(expr(written))) << written;
  }
}

TEST(TextForm, FollowsPrecedence) {
  const Expr a = col("a");
  const Expr b = col("b");
  EXPECT_TRUE(expr("a + b * 2 < 3 OR NOT a AND b").same_as((a + b * 2 < 3) || (!a && b)));
  EXPECT_TRUE(expr("a - b - 1").same_as((a - b) - 1));
  EXPECT_FALSE(expr("a - b - 1").same_as(a - (b - 1)));
  EXPECT_TRUE(expr("a ** b ** 2").same_as(call("pow", {a, call("pow", {b, 2})})));
  EXPECT_TRUE(expr("-9223372036854775808").same_as(lit(INT64_MIN)));
}

TEST(TextForm, OrderByEndsAnAggregatesFrame) {
  const WindowFrame running{.unit = WindowFrame::Unit::Range, .end = 0};
  EXPECT_EQ(expr("sum(x) OVER (ORDER BY t)").window().frame, running);
  EXPECT_TRUE(expr("lag(x) OVER (ORDER BY t)").window().frame.is_whole_partition());
  EXPECT_EQ(over(expr("sum(x)"), {.order_by = {{col("t")}}}).to_string(),
            "sum(x) OVER (ORDER BY t ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)");
}

TEST(TextForm, FaultsHaveAPosition) {
  const struct {
    const char* text;
    const char* code;
    int character;
    const char* words;
  } cases[] = {
      {"", "syntax_error", 1, "Expected a value"},
      {"é + ", "syntax_error", 5, "the end of the expression"},
      {"a & b", "syntax_error", 3, "AND"},
      {"a = 'x", "syntax_error", 5, "not closed"},
      {"1 < a < 2", "syntax_error", 7, "BETWEEN"},
      {"end - start", "syntax_error", 1, "double quotes"},
      {"2nd", "syntax_error", 1, "starts with a digit"},
      {"1 + 99999999999999999999", "syntax_error", 5, "DECIMAL"},
      {"d > DATE '2024-02-30'", "syntax_error", 5, "not a valid DATE"},
      {"d * INTERVAL '1 month'", "syntax_error", 5, "offset_by"},
      {"a; DROP TABLE t", "syntax_error", 2, "`;`"},
      {"{a: 1, a: 2}", "syntax_error", 8, "twice"},
      {"1 + lowr(x)", "unknown_function", 5, "`lower`"},
      {"round(x, decimal => 1)", "bad_argument", 1, "`decimals`"},
      {"abs(x, 1)", "bad_argument", 1, "2 arguments"},
      {"round(x, 1, decimals => 2)", "bad_argument", 1, "twice"},
      {":k(secret => true, default => 1)", "bad_parameter", 33, "secret"},
  };
  for (const auto& [text, code, character, words] : cases) {
    const Diagnostic fault = error_of([&] { expr(text); });
    EXPECT_EQ(fault.code, code) << text;
    EXPECT_TRUE(fault.position.starts_with("character " + std::to_string(character) + " "))
        << fault.position;
    EXPECT_NE(fault.to_string().find(words), std::string::npos) << fault.to_string();
  }
}

std::string repeated(std::string_view part, size_t times) {
  std::string text;
  for (size_t i = 0; i < times; ++i) text += part;
  return text;
}

TEST(TextForm, RefusesWhatIsPastTheLimits) {
  for (const char* opener :
       {"(", "-(", "NOT ", "[", "abs(", "CASE WHEN ", "1 + ", "a.", "a AND "}) {
    const std::string text = repeated(opener, limits::kExpressionNodes + 1) + "a";
    EXPECT_EQ(error_of([&] { expr(text); }).code, "limit_exceeded") << opener;
  }
}

TEST(Expr, RefusesToBeBuiltWithWhatItCouldNotSave) {
  const auto deepen = [] {
    Expr sum = col("a");
    for (int level = 0; level < 10'000; ++level) sum = sum + 1;
  };
  EXPECT_EQ(error_of(deepen).code, "limit_exceeded");
  Value nested;
  for (int level = 0; level < 1'000; ++level) nested = Value::List(1, nested);
  EXPECT_EQ(error_of([&] { lit(nested); }).code, "limit_exceeded");
  EXPECT_EQ(error_of([] { lit(Value::List{"a", "\xe9"}); }).code, "invalid_utf8");
  EXPECT_EQ(error_of([] { col("\xe9"); }).code, "invalid_utf8");
}

TEST(TextForm, ReadsBackWhatIsWithinTheLimits) {
  Expr deep = col("a");
  for (size_t depth = 1; depth < limits::kExpressionDepth; ++depth) deep = col("b") - deep;
  EXPECT_TRUE(expr(deep.to_string()).same_as(deep));
  EXPECT_EQ(error_of([&] { return -deep; }).code, "limit_exceeded");
  EXPECT_EQ(expr(repeated("a OR ", 5'000) + "a").args().size(), 5'001);
  const Expr long_list = expr("a IN (" + repeated("1, ", limits::kExpressionNodes) + "1)");
  EXPECT_EQ(long_list.args()[1].value().as_list().size(), limits::kExpressionNodes + 1);
}

// Trees of any registered functions, whether or not their types fit.
class RandomTrees {
 public:
  explicit RandomTrees(unsigned seed) : random_(seed) {}

  Expr tree(int depth) {
    switch (below(depth == 0 ? 3 : 12)) {
      case 0:
        return col(name());
      case 1:
        return value(2);
      case 2:
        return parameter();
      case 3:
        return window(depth - 1);
      default:
        return any_call(depth - 1);
    }
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string name() {
    return one_of({"a",     "x",    "date",   "End",    "null", "rows",    "a b",     "\"'`",
                   "é",     "1st",  "str",    "--",     "cast", "array",   "leading", "both",
                   "order", "a\nb", "filter", "escape", "desc", "interval"});
  }

  Value value(int depth) {
    if (depth > 0 && below(4) == 0) {
      if (below(2) == 0) return Value::Object{{name(), value(depth - 1)}};
      Value::List items(below(3));
      for (Value& item : items) item = value(depth - 1);
      return items;
    }
    return one_of<Value>({{},
                          true,
                          false,
                          0,
                          7,
                          -7,
                          INT64_MIN,
                          UINT64_MAX,
                          0.0,
                          -0.0,
                          -1.5,
                          1e300,
                          5e-324,
                          std::nan(""),
                          -HUGE_VAL,
                          Decimal{-150, 2},
                          Decimal{0, 5},
                          name(),
                          "",
                          Bytes{"\xff'"},
                          Date{-800'000},
                          Time{1},
                          Time{1'000, TimeUnit::Nano},
                          Datetime{-1},
                          Datetime{5, TimeUnit::Second, true},
                          Duration{-1},
                          Duration{0, TimeUnit::Milli}});
  }

  Type type() {
    return Type::parse(one_of({"Int8", "Decimal(12,2)", "Datetime(ns, +05:30)", "String",
                               "Struct(\"a)\": List(Date not null))"}));
  }

  Expr parameter() {
    ParamSpec spec{.name = name(), .secret = below(4) == 0};
    if (!spec.secret && below(2) == 0) spec.default_value = value(1);
    if (!spec.secret && below(4) == 0) spec.choices = {value(1), value(1)};
    if (below(4) == 0) spec.type = type();
    if (below(4) == 0) spec.minimum = value(0);
    if (below(4) == 0) spec.maximum = value(0);
    return param(spec);
  }

  Expr window(int depth) {
    WindowSpec spec;
    while (below(2) == 0) spec.partition_by.push_back(tree(depth));
    while (below(2) == 0) spec.order_by.push_back({tree(depth), {below(2) == 0, below(2) == 0}});
    spec.frame = {one_of({WindowFrame::Unit::Rows, WindowFrame::Unit::Range}),
                  below(2) == 0 ? Value() : value(0), below(2) == 0 ? Value(0) : value(0)};
    return over(tree(depth), spec);
  }

  Expr any_call(int depth) {
    // Half of the calls are of those that have a syntax of their own.
    const Function& function =
        below(2) == 0
            ? *all_[below(all_.size())]
            : functions().at(one_of({"and", "or", "not", "neg", "pow", "sub", "mul", "lt", "when",
                                     "is_in", "is_null", "is_between", "str.like", "eq_missing",
                                     "struct.field", "sum", "str.strip_chars"}));
    if (function.name == "cast") return cast(tree(depth), type(), below(2) == 0);
    if (function.name == "struct") return call("struct", {}, {{name(), tree(depth)}});
    std::vector<Expr> args;
    std::vector<NamedExpr> keywords;
    const bool has_variadic =
        std::any_of(function.params.begin(), function.params.end(),
                    [](const FunctionParam& p) { return p.role == FunctionParam::Role::Variadic; });
    for (const FunctionParam& p : function.params) {
      if (p.default_value && below(2) == 0) continue;
      if (p.role == FunctionParam::Role::Option) {
        keywords.push_back({p.name, below(8) == 0 ? parameter() : value(1)});
      } else if (!has_variadic) {
        keywords.push_back({p.name, tree(depth)});
      } else {
        do args.push_back(tree(depth));
        while (p.role == FunctionParam::Role::Variadic && below(2) == 0);
      }
    }
    return call(function.name, args, keywords);
  }

  std::mt19937 random_;
  std::vector<const Function*> all_ = functions().all();
};

TEST(TextForm, PrintingThenParsingGivesTheSameTree) {
  for (unsigned seed = 0; seed < 5'000; ++seed) {
    const Expr tree = RandomTrees(seed).tree(3);
    const std::string text = tree.to_string();
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + text);
    const Expr read = expr(text);
    ASSERT_TRUE(read.same_as(tree)) << read.to_string();
    ASSERT_EQ(read.hash(), tree.hash());
  }
}

TEST(TextForm, DamagedTextIsReadOrRefused) {
  std::mt19937 random(1);
  size_t refused = 0;
  for (unsigned seed = 0; seed < 2'000; ++seed) {
    std::string text = RandomTrees(seed).tree(2).to_string();
    text.erase(random() % text.size(), random() % 8);
    try {
      const Expr read = expr(text);
      ASSERT_TRUE(expr(read.to_string()).same_as(read)) << text;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::Plan) << text;
      ASSERT_FALSE(error.first().position.empty()) << text;
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(TextForm, HasADocumentAndAFingerprint) {
  const Expr condition = expr("age>=18");
  EXPECT_TRUE(Expr::from_json(condition.to_json()).same_as(condition));
  EXPECT_EQ(condition.fingerprint(),
            sha256_hex(R"({"format":"isoplan.expression","text":"age >= 18","version":1})"));
}

TEST(PythonSource, UsesPolarsSpelling) {
  const Pair cases[] = {
      {"a > 1 AND NOT b = 'x'", R"((col("a") > 1) & ~(col("b") == "x"))"},
      {"1 - (a + 2) * 3", R"(lit(1) - (col("a") + 2) * 3)"},
      {"lower(coalesce(a, 'b'))", R"(ip.coalesce(col("a"), lit("b")).str.to_lowercase())"},
      {"CASE WHEN a THEN 'x' END", R"(when(col("a")).then(lit("x")).otherwise(None))"},
      {"round(a / :n(default => 2), 1)", R"((col("a") / param("n", 2)).round(decimals=1))"},
      {"'\"\\\n\u202e'", R"(lit("\"\\\n\u202e"))"},
      {"t > TIME(ns) '01:00'", R"x(col("t") > ip.expr("TIME(ns) '01:00:00'"))x"},
  };
  for (const auto& [text, source] : cases) EXPECT_EQ(python_source(expr(text)), source);
}

}  // namespace
}  // namespace isoplan
