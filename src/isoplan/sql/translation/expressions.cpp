#include "isoplan/sql/translation/expressions.h"

#include <algorithm>
#include <bit>

#include "isoplan/engine/faults.h"
#include "isoplan/engine/support.h"
#include "isoplan/expr/function.h"
#include "isoplan/native/kernels/kernel.h"
#include "isoplan/sql/functions/lowering.h"
#include "isoplan/types/format.h"

namespace isoplan::sql {
namespace {

// A longer operand gets a column, which also bounds how deeply the text nests.
constexpr size_t kLongestOperand = 600;

const Lowerings& lowerings() {
  static const Lowerings table = [] {
    Lowerings all;
    for (auto* add :
         {add_logic, add_numbers, add_random, add_text, add_time, add_time_text, add_nested})
      add(all);
    return all;
  }();
  return table;
}

// How many bits the size of an integer may have, as far as its types and literals tell.
int size_in_bits(const Expr& expr, int depth = 0) {
  constexpr int kUnknown = 64;
  constexpr int kFarEnough = 4;
  const Type& type = expr.type();
  if (type.is(TypeId::Boolean)) return 1;
  if (!type.is_integer()) return kUnknown;
  if (!type.is(TypeId::Int64) && !type.is(TypeId::UInt64)) return 32;
  if (expr.is(Expr::Kind::Literal) && expr.value().is<int64_t>()) {
    const int64_t value = expr.value().as_int();
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value))) + 1;
  }
  if (!expr.is(Expr::Kind::Call) || !type.is_signed() || depth == kFarEnough) return kUnknown;
  const auto of = [&](size_t operand) { return size_in_bits(expr.operands()[operand], depth + 1); };
  if (expr.is_call("cast") || expr.is_call("neg") || expr.is_call("abs")) return of(0);
  if (expr.is_call("add") || expr.is_call("sub")) return std::max(of(0), of(1)) + 1;
  if (expr.is_call("mul")) return of(0) + of(1);
  return expr.is_call("str.len_chars") || expr.is_call("dt.age_years") ? 32 : kUnknown;
}

bool needs_guard(const Expr& call) {
  const bool is_arithmetic = call.type().is(TypeId::Int64) && !call.is_call("cast");
  return can_fail(call) && !(is_arithmetic && size_in_bits(call) < 63);
}

bool passes_nulls_on(const Expr& call) {
  const Function::Nulls nulls = call.function().nulls;
  return nulls == Function::Nulls::Propagate || nulls == Function::Nulls::Adds;
}

// Beside a value of its own type, a whole number needs no cast to say what it is.
bool may_be_bare(const Expr& call, const Expr& operand) {
  constexpr std::string_view kFunctions[] = {"eq",  "ne",  "lt",  "le",       "gt", "ge",
                                             "add", "sub", "mul", "floordiv", "mod"};
  return operand.is(Expr::Kind::Literal) && operand.name().empty() &&
         operand.value().is<int64_t>() && operand.type().is_signed() &&
         operand.value() != Value(INT64_MIN) &&
         std::ranges::count(kFunctions, call.function().name) > 0 &&
         std::ranges::any_of(call.operands(), [&](const Expr& other) {
           return !other.is(Expr::Kind::Literal) && other.type() == operand.type();
         });
}

Sql twin_for(const Expr& call, const Sql& operand, const Twins& twins) {
  constexpr std::string_view kComparisons[] = {"eq", "ne", "lt", "le", "gt", "ge", "is_in"};
  const bool tests_nulls = call.is_call("is_null") || call.is_call("is_not_null");
  const std::map<Sql, Sql>& known = tests_nulls ? twins.nulls : twins.compared;
  const auto twin = known.find(operand);
  if (twin == known.end()) return operand;
  const bool compares_with_constant =
      std::ranges::count(kComparisons, call.function().name) > 0 && call.columns().size() == 1;
  return tests_nulls || compares_with_constant ? twin->second : operand;
}

std::optional<std::string_view> find_rule(const Scope& scope, std::string_view prefix,
                                          const Expr& call) {
  std::vector<Type> types;
  if (!call.operands().empty()) types.push_back(call.operands().front().type());
  if (call.is_call("cast")) types.push_back(call.type());
  return scope.find(std::string(prefix) + call.function().name, types);
}

Sql lower(Lowering& c) {
  const std::string& name = c.call.function().name;
  const Dialect& dialect = c.sql.dialect();
  if (const auto own = dialect.code.find(name); own != dialect.code.end()) {
    if (std::optional<Sql> text = own->second(c)) return std::move(*text);
  }
  if (const auto rule = find_rule(c.sql, "", c.call)) return c.fill(*rule);
  if (const auto code = lowerings().find(name); code != lowerings().end()) return code->second(c);
  throw unknown_function(dialect.name, name);
}

}  // namespace

Diagnostic at_step(Diagnostic diagnostic, const ir::Origin& origin) {
  if (origin.step > 0) diagnostic.step = origin.step;
  diagnostic.verb = origin.verb;
  return diagnostic;
}

Sql raise_where(Scope& scope, const Sql& condition, const Diagnostic& message, const Sql& value,
                const Type& type) {
  return scope.apply("raise_where",
                     {condition, scope.text("isoplan: " + message.to_string()), value}, {type});
}

ExpressionWriter::ExpressionWriter(Scope& scope, const Schema& schema,
                                   const std::vector<Sql>& columns, Faults faults, Sql alive,
                                   const ir::Origin& origin)
    : scope_(scope),
      schema_(schema),
      columns_(columns),
      faults_(faults),
      alive_(std::move(alive)),
      origin_(origin) {}

Sql ExpressionWriter::write(const Expr& expr, std::string_view target) {
  target_ = target;
  survey(expr);
  const size_t first_site = sites_.size();
  return conclude(term(expr, !alive_.empty()), expr.type(), first_site);
}

Sql ExpressionWriter::checked(const Sql& value, const Type& type, const Sql& condition, Site site) {
  const size_t first_site = sites_.size();
  return conclude({value, add_site(std::move(site), condition)}, type, first_site);
}

Sql ExpressionWriter::conclude(Term term, const Type& type, size_t first_site) {
  if (term.trouble.condition.empty()) return std::move(term.value);
  term.trouble.condition = joined({alive_, term.trouble.condition}, "AND");
  if (faults_ == Faults::Count) {
    troubles_.push_back(std::move(term.trouble));
    return std::move(term.value);
  }
  Diagnostic message = sites_[std::min(first_site, sites_.size() - 1)].fault.diagnostic;
  if (sites_.size() != first_site + 1)
    message = {
        .message = "A value is bad or out of range", .step = message.step, .verb = message.verb};
  return raise_where(scope_, term.trouble.condition, message, term.value, type);
}

bool ExpressionWriter::survey(const Expr& expr) {
  if (!expr.is(Expr::Kind::Call)) return false;
  Survey& found = surveys_[expr];
  if (found.uses++ > 0) return found.may_raise;
  found.may_raise = can_fail(expr);
  for (const Expr& operand : expr.operands()) found.may_raise |= survey(operand);
  return found.may_raise;
}

ExpressionWriter::Term ExpressionWriter::term(const Expr& expr, bool is_guarded) {
  if (expr.is(Expr::Kind::Column)) return {columns_[schema_.index(expr.name())]};
  if (expr.is(Expr::Kind::Literal))
    return {scope_.literal(expr.value(), expr.type(), !expr.name().empty())};
  const Survey& surveyed = surveys_.at(expr);
  is_guarded &= surveyed.may_raise;
  auto& terms = terms_[static_cast<int>(is_guarded)];
  if (const auto known = terms.find(expr); known != terms.end()) return known->second;

  Term result = call_term(expr, is_guarded);
  for (Sql* text : {&result.value, &result.trouble.condition, &result.trouble.site}) {
    if (surveyed.uses > 1 || text->size() > kLongestOperand) *text = scope_.share(std::move(*text));
  }
  return terms[expr] = std::move(result);
}

std::vector<ExpressionWriter::Term> ExpressionWriter::operand_terms(const Expr& call,
                                                                    bool is_guarded) {
  std::vector<Term> terms;
  for (const Expr& operand : call.operands()) {
    const bool is_branch = call.is_call("when") && !terms.empty();
    terms.push_back(may_be_bare(call, operand) ? Term{number(operand.value().as_int())}
                                               : term(operand, is_guarded || is_branch));
    if (twins_) terms.back().value = twin_for(call, terms.back().value, *twins_);
  }
  return terms;
}

ExpressionWriter::Term ExpressionWriter::call_term(const Expr& call, bool is_guarded) {
  std::vector<Term> terms = operand_terms(call, is_guarded);
  std::vector<Trouble> troubles;
  if (call.is_call("when")) {
    troubles.push_back(branch_trouble(terms));
  } else {
    for (const Term& operand : terms) troubles.push_back(operand.trouble);
  }
  Lowering c{scope_, call};
  for (Term& operand : terms) c.operands.push_back(std::move(operand.value));
  if (passes_nulls_on(call) && std::ranges::any_of(call.operands(), [](const Expr& operand) {
        return operand.type().is(TypeId::Null) ||
               (operand.is(Expr::Kind::Literal) && operand.value().is_null());
      })) {
    return {scope_.null(call.type()), first_of(std::move(troubles))};
  }

  const bool is_checked = needs_guard(call);
  const bool is_safe = !is_checked && (!is_lenient(call.function(), call.args()) ||
                                       (call.function().is_safe && call.function().is_safe(call)));
  const bool may_raise_here = is_checked && faults_ == Faults::Raise && !is_guarded;
  can_raise_ |= is_checked;
  if (is_safe || may_raise_here) {
    if (const auto rule = find_rule(scope_, is_safe ? "safe " : "strict ", call))
      return {c.fill(*rule), first_of(std::move(troubles))};
  }

  // Besides being shown, an operand must stay out of any form that turns errors into nulls.
  if (!is_safe) {
    for (Sql& operand : c.operands) operand = scope_.share(std::move(operand));
  }
  const std::vector<Sql> operands = c.operands;
  Sql value = lower(c);
  if (!c.refused.empty()) {
    const Error error = refusal(scope_.dialect().name, c.limit);
    troubles.push_back(add_site({{error.kind(), error.first()}}, c.refused));
  }
  if (is_checked && c.bad.empty()) {
    value = scope_.share(std::move(value));
    std::vector<Sql> conditions{scope_.apply("is_null", {value})};
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!call.operands()[i].is(Expr::Kind::Literal))
        conditions.push_back(scope_.apply("is_not_null", {operands[i]}));
    }
    c.bad = join(conditions, " AND ");
  }
  if (is_checked) troubles.push_back(add_site(site_of(call, operands), c.bad));
  return {std::move(value), first_of(std::move(troubles))};
}

// Each condition counts for the rows that reach it, and each result for the rows that take it.
Trouble ExpressionWriter::branch_trouble(std::vector<Term>& operands) {
  size_t end = operands.size();
  while (end > 0 && operands[end - 1].trouble.condition.empty()) --end;
  if (end <= 1) return operands.front().trouble;
  Sql any = "CASE";
  Sql which = "CASE";
  const auto add = [&](const Sql& test, const Sql& condition, const Sql& site) {
    any += format(" WHEN {} THEN {}", test, condition.empty() ? "FALSE" : condition);
    which += format(" WHEN {} THEN {}", test, site.empty() ? "-1" : site);
  };
  for (size_t i = 0; i < end; ++i) {
    const Trouble& own = operands[i].trouble;
    if (i % 2 == 1) {
      operands[i - 1].value = scope_.share(std::move(operands[i - 1].value));
      add(operands[i - 1].value, own.condition, own.site);
    } else if (!own.condition.empty()) {
      add(scope_.share(own.condition), "TRUE", own.site);
    }
  }
  return {any + " END", faults_ == Faults::Count ? which + " END" : ""};
}

// The same words, column and values as on the native engine.
Site ExpressionWriter::site_of(const Expr& call, const std::vector<Sql>& operands) const {
  Site site{{.diagnostic = native::kernel_table().at(call.function().name)(call).failure}};
  if (const std::vector<std::string> columns = call.columns(); !columns.empty()) {
    site.fault.diagnostic.column = columns.front();
  } else if (!target_.empty()) {
    site.fault.diagnostic.column = target_;
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const Expr& operand = call.operands()[i];
    if (operand.is(Expr::Kind::Literal) && (operands.size() > 1 || !operand.name().empty()))
      continue;
    site.fault.shown.push_back(operand.type());
    site.shown.push_back(operands[i]);
  }
  return site;
}

Trouble ExpressionWriter::add_site(Site site, const Sql& condition) {
  can_raise_ = true;
  if (!site.fault.diagnostic.step)
    site.fault.diagnostic = at_step(std::move(site.fault.diagnostic), origin_);
  sites_.push_back(std::move(site));
  return {condition, faults_ == Faults::Count ? number(sites_.size() - 1) : ""};
}

Trouble ExpressionWriter::first_of(std::vector<Trouble> troubles) {
  std::vector<Sql> conditions;
  Sql which = "CASE";
  std::erase_if(troubles, [](const Trouble& trouble) { return trouble.condition.empty(); });
  if (troubles.size() <= 1) return troubles.empty() ? Trouble() : troubles.front();
  for (Trouble& trouble : troubles) {
    if (faults_ == Faults::Count) trouble.condition = scope_.share(std::move(trouble.condition));
    conditions.push_back(trouble.condition);
    which += format(" WHEN {} THEN {}", trouble.condition, trouble.site);
  }
  return {joined(conditions, "OR"), faults_ == Faults::Count ? which + " END" : ""};
}

}  // namespace isoplan::sql
