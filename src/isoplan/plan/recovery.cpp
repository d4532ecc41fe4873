#include "isoplan/plan/recovery.h"

#include <algorithm>
#include <map>

#include "isoplan/plan/graph.h"

namespace isoplan {
namespace {

using Kind = VerbParam::Kind;

// Enough for one round each of wrong names, taken names and wrong types, and one to spare.
constexpr int kRepairs = 4;

// Edits columns by name, keeping their order.
class SchemaEdit {
 public:
  explicit SchemaEdit(const Schema& schema) : schema_(schema) {}

  void set(const std::string& name, Type type) { changes_[name] = std::move(type); }
  void remove(const std::string& name) { changes_[name] = std::nullopt; }

  Schema result() const {
    std::vector<Field> fields;
    for (const Field& field : schema_) {
      const auto change = changes_.find(field.name);
      if (change == changes_.end()) {
        fields.push_back(field);
      } else if (change->second) {
        fields.push_back({field.name, *change->second});
      }
    }
    for (const auto& [name, type] : changes_) {
      if (type && !schema_.find(name)) fields.push_back({name, *type});
    }
    return Schema(std::move(fields));
  }

 private:
  const Schema& schema_;
  std::map<std::string, std::optional<Type>> changes_;
};

void for_each_name(const Step& step, Kind first, Kind last,
                   FunctionRef<void(const std::string&)> visit) {
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    const Kind kind = step.verb->params[i].kind;
    const auto* value = std::get_if<Value>(&step.arguments[i]);
    if (kind < first || kind > last || !value || value->is_null()) continue;
    for (const std::string& name : value->as_strings()) visit(name);
  }
}

bool is_untyped(const Schema& schema, const std::string& name) {
  const auto index = schema.find(name);
  return index && schema[*index].type.is(TypeId::Null);
}

bool reads_untyped_column(const Step& step, const Schema& schema) {
  bool found = false;
  const auto test = [&](const std::string& name) { found = found || is_untyped(schema, name); };
  for_each_name(step, Kind::Column, Kind::Columns, test);
  for_each_expression(step, [&](const Expr& expression) {
    for (const std::string& name : expression.columns()) test(name);
  });
  return found;
}

// The schema with which the step would not have had these faults.
Schema repair(const Schema& schema, const std::vector<Diagnostic>& faults) {
  SchemaEdit edit(schema);
  for (const Diagnostic& fault : faults) {
    if (!fault.column) continue;
    if (fault.code == "duplicate_column") {
      edit.remove(*fault.column);
    } else if (fault.code == "unknown_column" || schema.find(*fault.column)) {
      edit.set(*fault.column, TypeId::Null);
    }
  }
  return edit.result();
}

// Whether the step would have no fault if that column of its input had that type.
bool takes(const Step& step, StepContext context, const Field& field) {
  std::vector<ir::NodePtr> inputs(context.inputs.begin(), context.inputs.end());
  SchemaEdit edit(context.inputs.front()->schema);
  edit.set(field.name, field.type);
  inputs.front() = stand_in(edit.result());
  context.inputs = inputs;
  try {
    StepEffects effects;
    expand(step, context, effects);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Takes out the columns that a repair made up. What the step did to a misspelled column is put down
// to the one that was probably meant.
Schema without_repairs(const Schema& output, const Schema& input,
                       const std::vector<Diagnostic>& faults,
                       FunctionRef<bool(const Field&)> step_takes) {
  constexpr std::string_view kLead = "did you mean `";
  SchemaEdit edit(output);
  for (const Diagnostic& fault : faults) {
    if (!fault.column || !output.find(*fault.column)) continue;
    const Type& type = output.at(*fault.column).type;
    const auto index = input.find(*fault.column);
    // A step that only reads the column, or gives the type that it takes, leaves the wrong type for
    // later steps to meet. Otherwise the step or the type was a mistake, and there is no telling
    // which.
    if (index && fault.code == "wrong_type" && input[*index].type != type) {
      const bool keeps_type = type.is(TypeId::Null) || step_takes({*fault.column, type});
      edit.set(*fault.column, keeps_type ? input[*index].type : TypeId::Null);
    }
    if (index || fault.code != "unknown_column") continue;
    edit.remove(*fault.column);
    if (!fault.suggestion.starts_with(kLead) || type.is(TypeId::Null)) continue;
    const std::string meant =
        fault.suggestion.substr(kLead.size(), fault.suggestion.rfind('`') - kLead.size());
    if (output.find(meant)) edit.set(meant, type);
  }
  return edit.result();
}

// For a step that no repair gets through: its input, with what it names as results untyped.
Schema guess_output(const Step& step, const Schema& input) {
  SchemaEdit edit(input);
  bool names_results = false;
  const auto add = [&](const std::string& name) {
    edit.set(name, TypeId::Null);
    names_results = true;
  };
  if (!step.verb->reshapes) for_each_name(step, Kind::NewColumn, Kind::Names, add);
  for (size_t i = 0; i < step.arguments.size(); ++i) {
    if (step.verb->params[i].kind != Kind::NamedExpressions) continue;
    for (const auto& item : std::get<std::vector<NamedExpr>>(step.arguments[i])) add(item.name);
  }
  if (!names_results) {
    for_each_name(step, Kind::Column, Kind::EachColumn, [&](const std::string& name) {
      if (input.find(name)) add(name);
    });
  }
  return edit.result();
}

}  // namespace

ir::NodePtr stand_in(Schema schema) {
  return ir::make_node(ir::Scan{.input = "unknown", .schema = std::move(schema)}, {}, {});
}

bool Recovery::is_consequence(const Diagnostic& fault, const Step& step, const StepContext& context,
                              bool in_doubt, bool is_open) const {
  const Schema& schema = context.inputs.front()->schema;
  if (fault.code == "duplicate_column") return false;
  if (fault.code == "unknown_column" && fault.column) {
    const auto may_be_made = [&](const auto& prefix) { return fault.column->starts_with(prefix); };
    return (in_doubt && perhaps_kept_.contains(*fault.column)) ||
           (is_open &&
            std::any_of(unknown_prefixes_.begin(), unknown_prefixes_.end(), may_be_made));
  }
  // With columns missing from one side, tables cannot be compared as wholes.
  if (in_doubt && (fault.code == "schema_mismatch" || fault.code == "unexpected_column"))
    return true;
  if (fault.column && schema.find(*fault.column) && !is_untyped(schema, *fault.column))
    return false;

  bool uses_faulty_param = false;
  for_each_expression(step, [&](const Expr& expression) {
    uses_faulty_param = uses_faulty_param || expression.contains([&](const Expr& node) {
      return node.is(Expr::Kind::Param) && faulty_params_.contains(node.name());
    });
  });
  return uses_faulty_param || (in_doubt && reads_untyped_column(step, schema));
}

Recovery::Outcome Recovery::recover(const Step& step, const StepContext& context,
                                    std::vector<Diagnostic> faults, bool in_doubt, bool is_open) {
  const Schema& input = context.inputs.front()->schema;
  std::vector<ir::NodePtr> inputs(context.inputs.begin(), context.inputs.end());
  StepContext retry = context;
  retry.inputs = inputs;
  retry.may_read_data = false;

  Outcome outcome;
  std::vector<Diagnostic> repaired;
  std::set<std::string> reported;
  for (int round = 0; round < kRepairs; ++round) {
    for (const Diagnostic& fault : faults) {
      const bool misses_removed =
          fault.code == "unknown_column" && round > 0 && fault.column && input.find(*fault.column);
      if (misses_removed || is_consequence(fault, step, retry, in_doubt || round > 0, is_open))
        continue;
      if (reported.insert(fault.message).second) outcome.faults.push_back(fault);
    }
    Schema schema = repair(inputs.front()->schema, faults);
    if (schema == inputs.front()->schema) break;
    inputs.front() = stand_in(std::move(schema));
    repaired.insert(repaired.end(), faults.begin(), faults.end());
    try {
      StepEffects effects;
      const Schema output = expand(step, retry, effects).schema();
      // A column that may well exist stays, so that the steps after it find it too.
      const auto step_takes = [&](const Field& field) { return takes(step, retry, field); };
      outcome.schema =
          outcome.faults.empty() ? output : without_repairs(output, input, repaired, step_takes);
      for (const Field& field : input) {
        if (!outcome.faults.empty() && !output.find(field.name)) perhaps_kept_.insert(field.name);
      }
      outcome.has_unknown_columns = effects.unknown_columns.has_value();
      if (effects.unknown_columns) expect_unknown_columns(*effects.unknown_columns);
      return outcome;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Plan) throw;
      faults = error.diagnostics();
    }
  }
  outcome.schema = guess_output(step, input);
  outcome.has_unknown_columns = step.verb->reshapes;
  if (step.verb->reshapes) expect_unknown_columns("");
  return outcome;
}

}  // namespace isoplan
