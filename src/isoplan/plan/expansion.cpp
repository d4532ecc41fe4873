#include "isoplan/plan/expansion.h"

#include <algorithm>

#include "isoplan/types/format.h"
#include "isoplan/types/limits.h"

namespace isoplan {

Expansion::Expansion(const Step& step, const StepContext& context, StepEffects& effects)
    : CallArguments(step.verb->params, step.arguments, context.inputs.front()->schema,
                    context.environment),
      step_(step),
      context_(context),
      effects_(effects),
      input_(context.inputs.front(), context.origin, context.environment) {}

ir::Relation Expansion::other(size_t index) const {
  return {context_.inputs[index + 1], context_.origin, context_.environment};
}

const Type& Expansion::type_of(std::string_view argument) const {
  return schema().at(text(argument)).type;
}

ir::Relation Expansion::write(const Expr& result) const {
  const auto& params = step_.verb->params;
  const bool may_name = std::any_of(params.begin(), params.end(),
                                    [](const auto& param) { return param.name == "new_column"; });
  return input_.derive(text(may_name && has("new_column") ? "new_column" : "column"), result);
}

Value::List Expansion::discover_categories(const ir::Relation& distinct, std::string prefix) {
  if (!context_.may_read_data) {
    effects_.unknown_columns = std::move(prefix);
    return {};
  }
  constexpr int64_t kMost = 10'000;
  Value::List found = context_.options.discover(distinct.then(ir::Slice{0, kMost + 1}).node());
  if (std::ssize(found) > kMost) {
    const std::string& column = distinct.schema()[0].name;
    throw data_error(
        {.code = "limit_exceeded",
         .message = format("Column '{}' has more than {} different values to make columns of",
                           column, with_thousands(kMost)),
         .suggestion = "list those that matter in `categories`, or keep the data in long form",
         .column = column,
         .step = context_.origin.step,
         .verb = context_.origin.verb});
  }
  effects_.notes.emplace_back("categories", found);
  return found;
}

void Expansion::require_few_categories() const {
  if (!has("categories") || value("categories").as_list().size() <= limits::kColumns) return;
  throw plan_error({.code = "limit_exceeded",
                    .message = format("`categories` has more than {} values to make columns of",
                                      with_thousands(limits::kColumns)),
                    .suggestion = "list only those that matter, or keep the data in long form"});
}

ir::Relation expand(const Step& step, const StepContext& context, StepEffects& effects) {
  Expansion expansion(step, context, effects);
  return step.verb->expand(expansion);
}

}  // namespace isoplan
