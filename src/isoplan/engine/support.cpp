#include "isoplan/engine/support.h"

#include <algorithm>

#include "isoplan/engine/kernel_table.h"
#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"
#include "isoplan/types/format.h"

namespace isoplan {
namespace {

const EngineLimit* find_limit(std::string_view engine, std::string_view feature) {
  for (const EngineLimit& limit : engine_limits()) {
    if (limit.engine == engine && limit.feature == feature) return &limit;
  }
  return nullptr;
}

void check_feature(std::string_view engine, std::string_view feature) {
  if (find_limit(engine, feature)) throw refusal(engine, feature);
}

void check_type(std::string_view engine, const Type& type) {
  const std::string text = type.to_string();
  const std::string family = text.substr(0, text.find('('));
  check_feature(engine, family);
  if (type.has_unit()) check_feature(engine, format("{}({})", family, unit_name(type.unit())));
  if (type.is(TypeId::List)) {
    if (type.element().is(TypeId::List)) check_feature(engine, "a list of lists");
    check_type(engine, type.element());
  }
  if (!type.is(TypeId::Struct) && !type.is(TypeId::Map)) return;
  for (const Field& member : (type.is(TypeId::Map) ? type.element() : type).children())
    check_type(engine, member.type);
}

void check_node(std::string_view engine, const ir::Node& node) {
  check_feature(engine, ir::operator_name(node.op));
  // Any other column's type came from an earlier node or from an expression.
  if (node.as<ir::Scan>() || node.as<ir::Custom>()) {
    for (const Field& field : node.schema) {
      try {
        check_type(engine, field.type);
      } catch (const Error& error) {
        throw error.within({.column = field.name});
      }
    }
  }
  ir::for_each_expr(node.op, [&](const Expr& expr) {
    expr.contains([&](const Expr& part) {
      if (part.is(Expr::Kind::Call)) check_feature(engine, part.function().name);
      if (part.is_bound() && !part.is(Expr::Kind::Column)) check_type(engine, part.type());
      return false;
    });
  });
}

}  // namespace

Error refusal(std::string_view engine, std::string_view feature) {
  const EngineLimit* limit = find_limit(engine, feature);
  if (!limit && std::ranges::count(known_engines(), engine) == 0) {
    return unsupported_error({.code = std::string(kRefusalCode),
                              .message = format("The {} engine refuses {}", engine, feature),
                              .suggestion = "run the plan on the native engine"});
  }
  if (!limit) {
    return internal_error(
        format("The {} engine refused {}, which the support table does not list", engine, feature));
  }
  std::vector<std::string> able;
  for (const std::string_view other : known_engines()) {
    if (!find_limit(other, feature)) able.emplace_back(other);
  }
  return unsupported_error(
      {.code = std::string(kRefusalCode),
       .message = format("The {} engine does not support {}: {}", engine, feature, limit->reason),
       .suggestion = "use an engine that does: " + join(able, ", ")});
}

void check_support(std::string_view engine, std::span<const ir::NodePtr> roots) {
  for (const ir::NodePtr& node : ir::inputs_first(roots)) {
    try {
      check_node(engine, *node);
    } catch (const Error& error) {
      if (node->origin.step == 0) throw;
      throw error.within({.step = node->origin.step, .verb = node->origin.verb});
    }
  }
}

std::string support_matrix() {
  std::string text = "| Feature |";
  std::string rule = "|---|";
  for (const std::string_view engine : known_engines()) {
    text += format(" {} |", engine);
    rule += "---|";
  }
  text += "\n" + rule + "\n";
  std::vector<std::string_view> shown;
  std::string reasons = "\n| Engine | Refuses | Because |\n|---|---|---|\n";
  for (const auto& [owner, feature, reason] : engine_limits()) {
    reasons += format("| {} | {} | {} |\n", owner, feature, reason);
    if (std::find(shown.begin(), shown.end(), feature) != shown.end()) continue;
    shown.push_back(feature);
    text += format("| {} |", feature);
    for (const std::string_view engine : known_engines())
      text += find_limit(engine, feature) ? " no |" : " yes |";
    text += '\n';
  }
  return text + reasons + kernel_section();
}

}  // namespace isoplan
