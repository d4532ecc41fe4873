#include "isoplan/frames/expressions.h"

#include <algorithm>

#include "isoplan/expr/function.h"
#include "isoplan/frames/functions/formula.h"
#include "isoplan/frames/functions/nested.h"
#include "isoplan/frames/storage.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/types/format.h"

namespace isoplan::frames {
namespace {

// One call, on its native kernel, over columns of a sheet.
class KernelCall {
 public:
  KernelCall(Sheet& sheet, const Expr& call, const std::vector<Term>& operands,
             const std::optional<Term>& branch) {
    std::vector<Expr> args(call.args().begin(), call.args().end());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!args[i].is(Expr::Kind::Literal)) args[i] = read(sheet.add(operands[i]), args[i].type());
    }
    call_ = Expr::bound_call(call.function(), std::move(args), call.type(), true);
    if (!branch && !columns_.empty()) return;
    const Expr taken = read(sheet.add(branch.value_or(truth(true))), TypeId::Boolean);
    call_ =
        Expr::bound_call(functions().at("when"),
                         {taken, call_, Expr::bound_literal({}, call.type())}, call.type(), true);
  }

  void try_on(const Sheet& sheet) const {
    run(sheet.table(columns_, Schema(fields_), TextLayout::Offsets), TextLayout::Offsets);
  }

  Term as_term(TextLayout layout) const {
    Names read = columns_;
    std::sort(read.begin(), read.end());
    read.erase(std::unique(read.begin(), read.end()), read.end());
    const auto code = [self = *this, layout](const TablePtr& batch) {
      const TablePtr result =
          self.run(from_storage(*batch, self.columns_, Schema(self.fields_), layout), layout);
      const Schema schema({{"result", self.call_.type()}});
      return to_storage(*result, schema, schema.names(), layout);
    };
    return op("kernel", {{.code = code}, plain(read), cells({}, call_.type())});
  }

 private:
  Expr read(const Term& column, const Type& type) {
    columns_.push_back(column.name());
    return Expr::bound_column(fields_.emplace_back(Field{member_name(fields_.size()), type}));
  }

  TablePtr run(TablePtr operands, TextLayout layout) const {
    ir::NodePtr node = ir::make_node(ir::Scan{"operands", Schema(fields_)}, {}, {});
    node = ir::make_node(ir::Derive{{{"result", call_}}}, {node}, {});
    node = ir::make_node(ir::Select{{{"result", "result"}}}, {node}, {});
    const Job job{.outputs = {{node}},
                  .inputs = {{"operands", table_source(std::move(operands))}},
                  .resources = {.threads = 1},
                  .text_layout = layout};
    return native_engine()->execute(job).tables.front();
  }

  Names columns_;
  std::vector<Field> fields_;
  Expr call_;
};

}  // namespace

Names Rows::keys(const Names& names) {
  Names found;
  for (const std::string& name : names)
    found.push_back(key_of(sheet, column(name_of(name)), schema.at(name).type).name());
  return found;
}

bool Rows::differ_in(const Names& names) const {
  return unique && std::ranges::all_of(*unique, [&](const std::string& key) {
           return std::ranges::any_of(
               names, [&](const std::string& name) { return name_of(name) == key; });
         });
}

Term Evaluator::evaluate(const Expr& expr, std::string_view target) {
  target_ = target;
  return visit(expr, std::nullopt);
}

std::vector<Term> Evaluator::operands(const Expr& call, std::string_view target) {
  std::vector<Term> columns;
  for (const Expr& operand : call.operands())
    columns.push_back(rows_.sheet.add(evaluate(operand, target)));
  return columns;
}

Term Evaluator::visit(const Expr& expr, const Branch& branch) {
  if (expr.is(Expr::Kind::Column)) return column(rows_.name_of(expr.name()));
  if (expr.is(Expr::Kind::Literal)) return literal(expr.value(), expr.type());

  auto& computed = by_branch_[branch ? branch->name() : ""];
  if (const auto found = computed.find(expr); found != computed.end()) return found->second;
  if (expr.is_call("when")) return computed[expr] = visit_when(expr, branch);
  std::vector<Term> operands;
  for (const Expr& operand : expr.operands()) operands.push_back(visit(operand, branch));
  return computed[expr] = compute(expr, operands, branch);
}

// Every branch is computed for every row. Only errors depend on the branch that a row takes.
Term Evaluator::visit_when(const Expr& call, const Branch& branch) {
  const auto parts = call.operands();
  Sheet& sheet = rows_.sheet;
  const bool is_guarded = std::any_of(parts.begin() + 1, parts.end(), may_raise);
  std::vector<Term> terms;
  Branch undecided = branch;
  for (size_t i = 0; i < parts.size(); ++i) {
    Branch own = undecided;
    if (is_guarded && i % 2 == 1) {
      const Term open = undecided.value_or(truth(true));
      own = sheet.add(open && is_true(terms.back()));
      undecided = sheet.add(open && !*own);
    }
    terms.push_back(visit(parts[i], may_raise(parts[i]) ? own : std::nullopt));
  }
  Term result = terms.back();
  for (size_t i = terms.size() - 1; i >= 2; i -= 2)
    result = sheet.add(choose(terms[i - 2], terms[i - 1], result));
  return result;
}

Term Evaluator::compute(const Expr& call, const std::vector<Term>& operands, const Branch& branch) {
  Sheet& sheet = rows_.sheet;
  Formula formula(sheet, call, operands);
  const MaybeTerm result = formula.write();
  if (const KernelUse* use = formula.kernel)
    sheet.pass().kernels.insert(format("{}: {}", use->calls, use->reason));
  if (!result) return use_kernel(call, operands, branch);

  if (formula.bad && can_fail(call)) {
    sheet.reject(branch ? *branch && *formula.bad : *formula.bad, [&](Sheet row) {
      try {
        KernelCall(row, call, operands, std::nullopt).try_on(row);
      } catch (const Error& error) {
        return locate(error, call, row);
      }
      return internal_error(format("`{}` rejected a good value", call.function().name));
    });
  }
  if (!formula.beyond) return *result;
  std::vector<Term> rest = operands;
  rest[0] = sheet.add(only(*formula.beyond, operands[0], call.operands()[0].type()));
  return sheet.add(choose(*formula.beyond, use_kernel(call, rest, branch), *result));
}

Term Evaluator::use_kernel(const Expr& call, const std::vector<Term>& operands,
                           const Branch& branch) {
  Sheet& sheet = rows_.sheet;
  Pass& pass = sheet.pass();
  const KernelCall kernel(sheet, call, operands, can_fail(call) ? branch : std::nullopt);
  if (pass.mode == Pass::Mode::Careful) {
    sheet.hold();
    try {
      kernel.try_on(sheet);
    } catch (const Error& error) {
      if (!error.first().row) throw;
      Sheet row = sheet;
      row.slice(error.first().row.value_or(0), std::nullopt);
      throw locate(error, call, row);
    }
  }
  const Term result = sheet.add(kernel.as_term(pass.library.layout()));
  // A lazy library would skip a call whose result nothing reads, and its error with it.
  if (pass.mode == Pass::Mode::Quick && can_fail(call)) sheet.apply("need", {plain(result.name())});
  return result;
}

Error Evaluator::locate(const Error& error, const Expr& call, const Sheet& row) const {
  Diagnostic fault = error.first();
  const Names columns = call.columns();
  fault.row.reset();
  fault.step.reset();
  fault.column.reset();
  if (!columns.empty() || !target_.empty())
    fault.column = columns.empty() ? target_ : columns.front();
  return Error(error.kind(), {std::move(fault)}).within(row.place());
}

}  // namespace isoplan::frames
