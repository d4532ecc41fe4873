#pragma once

#include <unordered_map>

#include "isoplan/expr/expr.h"
#include "isoplan/types/error.h"

// The inside of an expression, for this layer only.
namespace isoplan {

// A window apart from its expressions, which are the node's children.
struct WindowShape {
  size_t partition_keys = 0;
  std::vector<SortOrder> orders;
  WindowFrame frame;
  bool operator==(const WindowShape&) const = default;
};

struct Expr::Node {
  Kind kind = Kind::Literal;
  bool bound = false;
  bool nullable = true;
  Type type;
  std::string name;
  Value value;
  const Function* function = nullptr;
  std::vector<Expr> args;
  std::shared_ptr<const ParamSpec> param;
  std::shared_ptr<const WindowShape> window;

  // Set by make_expr.
  size_t hash = 0;
  size_t depth = 1;
  // As written out, where a bound subtree counts as one node.
  size_t written_depth = 1;
  size_t written_size = 1;
};

// Measures the node, and refuses one past the limits.
Expr make_expr(Expr::Node&& node);
Error invalid_text_error();
Error too_deep_error();
Error value_too_deep_error();
Error too_large_error();

// Whether a walk over a tree could meet this subtree twice.
inline bool may_be_shared(const Expr& expr) {
  return expr.node().use_count() > 1 && !expr.node()->args.empty();
}

// Remembers a result for each shared subtree, so that a walk visits it once.
template <class Result>
class NodeMemo {
 public:
  template <class Compute>
  Result get(const Expr& expr, const Compute& compute) {
    if (!may_be_shared(expr)) return compute();
    if (const auto found = results_.find(expr.node()); found != results_.end()) {
      return found->second;
    }
    Result result = compute();
    results_.emplace(expr.node(), result);
    return result;
  }

 private:
  std::unordered_map<std::shared_ptr<const Expr::Node>, Result> results_;
};

}  // namespace isoplan
