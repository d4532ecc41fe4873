#include "isoplan/expr/bind.h"
#include "isoplan/expr/functions/families.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

using Nulls = Function::Nulls;
using OptionType = FunctionParam::OptionType;
using Spelling = Function::Spelling;

Expr over_rows(Expr body, Value start, Value end) {
  return over(std::move(body), {.frame = {.start = std::move(start), .end = std::move(end)}});
}

int64_t at_least(const Call& call, std::string_view option, int64_t least) {
  const int64_t number = call.option(option).as_int();
  if (number < least) {
    call.refuse(format("`{}` is too small", option), format("use {} or more", least));
  }
  return number;
}

Type shift_type(Call& call) {
  const Expr fill = call.args().back();
  if (fill.value().is_null()) return call.type(0);
  const std::vector<Expr> both = {call[0], fill};
  const std::optional<Type> type = common_type(both);
  if (!type.has_value()) {
    call.refuse(format("`fill_value` is {}, which does not go with {}", fill.value().kind_name(),
                       call.type(0).to_string()),
                "give a value of the column's type");
  }
  call.cast(0, *type);
  call.set_nullable(call[0].nullable());
  return *type;
}

void add(Registry<Function>& registry, Function function, Nulls nulls = Nulls::Custom) {
  function.kind = Function::Kind::Window;
  function.nulls = nulls;
  registry.add(std::move(function));
}

// These have no operand: they place a row by the window's order keys.
void declare_positions(Registry<Function>& registry) {
  const auto position = [&](Function function) {
    function.spelling = Spelling::Free;
    add(registry, std::move(function), Nulls::Never);
  };
  position({.name = "row_number",
            .doc = "The row's place in the window's order, from 1.",
            .resolve = returns(TypeId::Int64),
            .ordered = true});
  position({.name = "min_rank",
            .doc = "SQL's `rank()`: one more than the number of rows with earlier order keys.",
            .resolve = returns(TypeId::Int64)});
  position({.name = "dense_rank",
            .doc = "The rank of the row's order keys, from 1, without gaps after ties.",
            .resolve = returns(TypeId::Int64)});
  position({.name = "percent_rank",
            .doc = "The share of the other rows that have earlier order keys; 0 for a lone row.",
            .resolve = returns(TypeId::Float64)});
  position({.name = "ntile",
            .doc = "Cuts the rows, in order, into `n` buckets numbered from 1. Sizes differ by at "
                   "most one, and the larger buckets come first.",
            .params = {option("n", OptionType::Integer)},
            .resolve =
                [](Call& call) {
                  at_least(call, "n", 1);
                  return TypeId::Int64;
                },
            .ordered = true});
}

void declare_rank(Registry<Function>& registry) {
  add(registry,
      {.name = "rank",
       .doc = "The value's rank, from 1; `method` says what ties get. A null gives null. In the "
              "text form, `rank()` with no operand is `min_rank()`.",
       .params = {operand("x", accepts::kOrdered, Value()),
                  choice("method", {"average", "min", "max", "dense", "ordinal"}),
                  option("descending", OptionType::Boolean, false)},
       .resolve =
           [](Call& call) {
             call.set_nullable(call[0].nullable());
             return call.option("method").as_string() == "average" ? TypeId::Float64
                                                                   : TypeId::Int64;
           },
       .expand = [](Call& c) -> std::optional<Expr> {
         if (c[0].is(Expr::Kind::Literal) && c.type(0).is(TypeId::Null)) {
           return call("min_rank", {});
         }
         return std::nullopt;
       },
       .ordered = true});
}

void declare_shifts(Registry<Function>& registry) {
  const FunctionParam distance = option("n", OptionType::Integer, 1);
  const std::vector<FunctionParam> params = {operand("x"), distance,
                                             option("fill_value", OptionType::Any, Value())};
  add(registry, {.name = "shift",
                 .sql = {"shift", "lag"},
                 .doc = "The value `n` rows earlier, or later if `n` is negative. Where there is "
                        "no such row it is `fill_value`.",
                 .params = params,
                 .resolve = shift_type,
                 .ordered = true});
  add(registry, {.name = "lead",
                 .sql = {"lead"},
                 .doc = "The value `n` rows later: `shift` by `-n`.",
                 .params = params,
                 .expand =
                     [](Call& c) {
                       return call("shift", {c[0], -at_least(c, "n", -INT64_MAX), c.args().back()});
                     },
                 .spelling = Spelling::Internal,
                 .ordered = true});
  add(registry, {.name = "diff",
                 .doc = "The value less the one `n` rows earlier.",
                 .params = {operand("x"), distance},
                 .expand = [](Call& c) { return c[0] - call("shift", c.args()); },
                 .ordered = true});
}

void declare_fill(Registry<Function>& registry, bool forward) {
  add(registry,
      {.name = forward ? "forward_fill" : "backward_fill",
       .doc = format("Replaces a null with the nearest {} value, from at most `limit` rows away.",
                     forward ? "earlier" : "later"),
       .params = {operand("x"), option("limit", OptionType::Integer, Value())},
       .expand =
           [forward](Call& c) {
             Value reach;
             if (!c.option("limit").is_null()) reach = at_least(c, "limit", 0) * (forward ? -1 : 1);
             return forward ? over_rows(call("last", {c[0], true}), reach, 0)
                            : over_rows(call("first", {c[0], true}), 0, reach);
           },
       .ordered = true});
}

void declare_cumulative(Registry<Function>& registry, const std::string& aggregate,
                        std::string doc) {
  const Function& base = registry.at(aggregate);
  const bool keeps_nulls = base.nulls != Nulls::Never;
  add(registry,
      {.name = "cum_" + aggregate,
       .doc = std::move(doc),
       .params = {base.params.front(), option("reverse", OptionType::Boolean, false)},
       .expand =
           [aggregate, keeps_nulls](Call& c) {
             const Expr body = call(aggregate, {c[0]});
             Expr running = c.option("reverse").as_bool() ? over_rows(body, 0, nullptr)
                                                          : over_rows(body, nullptr, 0);
             if (!keeps_nulls || !c[0].nullable()) return running;
             return when({{call("is_not_null", {c[0]}), running}});
           },
       .approximate = base.approximate,
       .ordered = true},
      base.nulls);
}

// Parameters are in Polars' order: a quantile's own come before the window's, and `ddof` after.
void declare_rolling(Registry<Function>& registry, const std::string& aggregate) {
  const Function& base = registry.at(aggregate);
  std::vector<FunctionParam> params = base.params;
  const bool leading = aggregate == "quantile";
  params.insert(
      leading ? params.end() : params.begin() + 1,
      {option("window_size", OptionType::Integer, leading ? std::optional<Value>(2) : std::nullopt),
       option("min_samples", OptionType::Integer, Value()),
       option("center", OptionType::Boolean, false)});
  const auto expand = [&base](Call& c) {
    const int64_t size = at_least(c, "window_size", 1);
    const int64_t needed = c.option("min_samples").is_null() ? size : at_least(c, "min_samples", 0);
    if (needed > size) {
      c.refuse("`min_samples` is more than `window_size`, so every result would be null",
               "lower `min_samples`");
    }
    std::vector<Expr> args = {c[0]};
    for (size_t i = 1; i < base.params.size(); ++i)
      args.emplace_back(c.option(base.params[i].name));
    const int64_t ahead = c.option("center").as_bool() ? (size - 1) / 2 : 0;
    Expr moving = over_rows(call(base.name, args), ahead + 1 - size, ahead);
    if (needed <= 1) return moving;
    return when({{over_rows(call("count", {c[0]}), ahead + 1 - size, ahead) >= needed, moving}});
  };
  add(registry,
      {.name = "rolling_" + aggregate,
       .doc = format("The `{}` of the `window_size` rows that end at this one, or with `center` "
                     "lie around it. Null with fewer than `min_samples` values (by default, all).",
                     aggregate),
       .params = std::move(params),
       .expand = expand,
       .approximate = base.approximate,
       .ordered = true});
}

}  // namespace

// Builds on the aggregates, which must be declared first.
void declare_window_functions(Registry<Function>& registry) {
  declare_positions(registry);
  declare_rank(registry);
  declare_shifts(registry);
  declare_fill(registry, true);
  declare_fill(registry, false);
  declare_cumulative(registry, "sum", "The running total. A null gives null, and it carries on.");
  declare_cumulative(registry, "min", "The least value so far. A null gives null.");
  declare_cumulative(registry, "max", "The greatest value so far. A null gives null.");
  declare_cumulative(registry, "count", "The number of values so far that are not null.");
  for (const char* aggregate : {"sum", "mean", "min", "max", "std", "var", "median", "quantile"}) {
    declare_rolling(registry, aggregate);
  }
}

}  // namespace isoplan
