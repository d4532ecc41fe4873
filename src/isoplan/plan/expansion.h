#pragma once

#include <span>

#include "isoplan/plan/call_arguments.h"
#include "isoplan/plan/lower.h"

namespace isoplan {

// What a step takes, beyond its arguments.
struct StepContext {
  ir::Origin origin;
  // Its own branch, then its plan arguments, then the inputs that its rules name.
  std::span<const ir::NodePtr> inputs;
  const Environment& environment;
  const LowerOptions& options;
  bool may_read_data = false;
  size_t nesting = 0;  // How many custom steps it is inside.
};

// What a step gives, beyond its rows.
struct StepEffects {
  Value::Object notes;
  std::optional<Gate> gate;
  Tracked tracked;  // Starts as that of the step before.
  // Set if there are more columns, which only the data can tell. Their names start with this.
  std::optional<std::string> unknown_columns;
};

// What a verb's expansion works with: the step's arguments, its input, and the run.
class Expansion : public CallArguments {
 public:
  Expansion(const Step& step, const StepContext& context, StepEffects& effects);

  const StepContext& context() const { return context_; }
  StepEffects& effects() { return effects_; }
  const ir::Relation& input() const { return input_; }
  ir::Relation other(size_t index = 0) const;  // Of the further inputs.
  const Schema& schema() const { return input_.schema(); }
  const Type& type_of(std::string_view argument = "column") const;

  // Computes the column that `new_column` names, or else replaces `column`.
  ir::Relation write(const Expr& result) const;

  // The values of a one-column relation, which will name columns that start with the prefix.
  // Gives none, and marks those columns as unknown, where the data may not be read.
  Value::List discover_categories(const ir::Relation& distinct, std::string prefix);
  // Refuses more `categories` than a table can have columns, before each is worked on.
  void require_few_categories() const;

 private:
  const Step& step_;
  const StepContext& context_;
  StepEffects& effects_;
  ir::Relation input_;
};

ir::Relation expand(const Step& step, const StepContext& context, StepEffects& effects);

}  // namespace isoplan
