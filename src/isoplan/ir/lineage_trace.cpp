#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "isoplan/ir/approximate.h"
#include "isoplan/ir/graph.h"
#include "isoplan/ir/lineage.h"

namespace isoplan {
namespace {

using namespace ir;

// Of several in one step, the last in this order names the result.
enum class Derivation {
  Direct,
  Renamed,
  Cast,
  Derived,
  Exploded,
  SetCombined,
  Windowed,
  Aggregated,
  Custom
};
constexpr std::array kDerivations = {"direct",   "renamed",    "cast",
                                     "derived",  "exploded",   "set_combined",
                                     "windowed", "aggregated", "derived"};

// Verbs whose purpose is lost in the operators that they expand to.
struct Purpose {
  std::string_view verb;
  std::string_view derivation;
  std::string_view dependency;
};
constexpr Purpose kPurposes[] = {{"rows_pivot", "reshaped", "pivot"},
                                 {"rows_melt", "reshaped"},
                                 {"flatten", "flattened"},
                                 {"check", "", "quality"},
                                 {"intersect", "", "set_membership"},
                                 {"except_", "", "set_membership"}};

Purpose purpose_of(const Origin& origin) {
  const auto* found =
      std::find_if(std::begin(kPurposes), std::end(kPurposes),
                   [&](const Purpose& purpose) { return purpose.verb == origin.verb; });
  return found == std::end(kPurposes) ? Purpose() : *found;
}

template <class T>
void merge(std::vector<T>& into, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::find(into.begin(), into.end(), item) == into.end()) into.push_back(item);
  }
}

// A column, part of the way through a step.
struct Trace {
  Expr in_step;
  Expr from_inputs;
  std::vector<size_t> sources;  // The fields that entered the step.
  std::vector<size_t> dependencies;
  Derivation derivation = Derivation::Direct;
};
using Traces = std::vector<std::shared_ptr<const Trace>>;

class Tracer {
 public:
  Lineage trace(std::span<const NodePtr> roots, std::span<const std::string> names) && {
    const std::vector<NodePtr> nodes = inputs_first(roots);
    std::unordered_set<const Node*> ends_a_step;
    std::unordered_map<const Node*, size_t> readers;
    for (const NodePtr& root : roots) {
      ends_a_step.insert(root.get());
      ++readers[root.get()];
    }
    for (const NodePtr& node : nodes) {
      for (const NodePtr& input : node->inputs) {
        ++readers[input.get()];
        if (input->origin.step != node->origin.step) ends_a_step.insert(input.get());
      }
    }
    for (const NodePtr& node : nodes) {
      node_ = node.get();
      Traces traces = std::visit([&](const auto& op) { return follow(op); }, node->op);
      if (node->origin.step > 0 && ends_a_step.contains(node_)) end_step(traces);
      traces_.emplace(node_, std::move(traces));
      // Keeping them all would take steps times columns.
      for (const NodePtr& input : node->inputs) {
        if (--readers[input.get()] == 0) traces_.erase(input.get());
      }
    }
    const auto approximations = find_approximations(roots);
    for (size_t i = 0; i < roots.size(); ++i) {
      const auto found = approximations.find(roots[i].get());
      add_output(names[i], roots[i],
                 found == approximations.end() ? Approximation() : found->second);
    }
    return std::move(lineage_);
  }

 private:
  const Traces& entering(size_t input = 0) const { return traces_.at(node_->inputs[input].get()); }
  const std::shared_ptr<const Trace>& entering(std::string_view name, size_t input = 0) const {
    return entering(input)[node_->inputs[input]->schema.index(name)];
  }

  std::shared_ptr<const Trace> settled(const isoplan::Field& column, Expr from_inputs,
                                       Lineage::Field field) {
    lineage_.fields.push_back(std::move(field));
    return std::make_shared<Trace>(
        Trace{Expr::bound_column(column), std::move(from_inputs), {lineage_.fields.size() - 1}});
  }

  void end_step(Traces& traces) {
    const std::string_view purpose = purpose_of(node_->origin).derivation;
    for (size_t i = 0; i < traces.size(); ++i) {
      const Trace& trace = *traces[i];
      const isoplan::Field& column = node_->schema[i];
      if (trace.derivation == Derivation::Direct && trace.in_step.name() == column.name) continue;
      const Derivation derivation = std::max(trace.derivation, Derivation::Renamed);
      traces[i] = settled(
          column, trace.from_inputs,
          {.step = node_->origin.step,
           .column = column.name,
           .derivation = std::string(
               purpose.empty() ? kDerivations.at(static_cast<size_t>(derivation)) : purpose),
           .formula = trace.in_step.to_string(),
           .sources = trace.sources,
           .dependencies = trace.dependencies,
           .is_exact = derivation != Derivation::Custom});
    }
  }

  bool is_short(const Expr& formula) {
    constexpr size_t kLongest = 300;
    const auto [known, is_new] = is_short_.try_emplace(formula.node());
    if (is_new) known->second = formula.to_string().size() <= kLongest;
    return known->second;
  }

  std::shared_ptr<Trace> compute(const Expr& expr, Derivation derivation) {
    auto trace = std::make_shared<Trace>(Trace{.derivation = derivation});
    for (const std::string& name : expr.columns()) absorb(*trace, *entering(name));
    const auto inlined = [&](Expr Trace::* formula) {
      return expr.substitute([&](const Expr& part) -> std::optional<Expr> {
        if (!part.is(Expr::Kind::Column)) return std::nullopt;
        const Expr& earlier = (*entering(part.name())).*formula;
        return is_short(earlier) ? earlier : part;
      });
    };
    trace->in_step = inlined(&Trace::in_step);
    trace->from_inputs = inlined(&Trace::from_inputs);
    return trace;
  }

  static void absorb(Trace& trace, const Trace& other) {
    merge(trace.sources, other.sources);
    merge(trace.dependencies, other.dependencies);
    trace.derivation = std::max(trace.derivation, other.derivation);
  }

  // A column whose making no expression spells out.
  std::shared_ptr<Trace> opaque(size_t column, Derivation derivation) const {
    const Expr itself = Expr::bound_column(node_->schema[column]);
    return std::make_shared<Trace>(
        Trace{.in_step = itself, .from_inputs = itself, .derivation = derivation});
  }

  // Records that these columns of the inputs have a say, and gives the dependencies that follow.
  std::vector<size_t> depend(std::string_view kind, const std::vector<std::string>& left,
                             const std::vector<std::string>& right = {}) {
    Trace all;
    for (const std::string& name : left) absorb(all, *entering(name));
    for (const std::string& name : right) absorb(all, *entering(name, 1));
    if (all.sources.empty()) return all.dependencies;
    const std::string_view purpose = purpose_of(node_->origin).dependency;
    auto& known = lineage_.dependencies;
    if (known.empty() || known.back().step != node_->origin.step || known.back().kind != purpose) {
      known.push_back({node_->origin.step, std::string(purpose.empty() ? kind : purpose)});
    }
    merge(known.back().fields, all.sources);
    merge(all.dependencies, {known.size() - 1});
    return all.dependencies;
  }

  Traces shape_rows(std::string_view kind) {
    row_dependencies_[node_] = depend(kind, columns_read(*node_));
    return entering();
  }

  Traces follow(const Scan& scan) {
    Traces traces;
    for (const isoplan::Field& column : scan.schema) {
      traces.push_back(
          settled(column, Expr::bound_column(column),
                  {.input = scan.input, .column = column.name, .derivation = "direct"}));
    }
    return traces;
  }

  Traces follow(const Select& select) {
    Traces traces;
    for (const auto& column : select.columns) traces.push_back(entering(column.source));
    return traces;
  }

  Traces follow(const Derive& derive) {
    Traces traces = entering();
    traces.resize(node_->schema.size());
    for (const auto& [name, expr] : derive.columns) {
      const bool is_cast = expr.is_call("cast") && expr.operands()[0].is(Expr::Kind::Column);
      std::shared_ptr<const Trace> trace =
          expr.is(Expr::Kind::Column)
              ? entering(expr.name())
              : compute(expr, is_cast ? Derivation::Cast : Derivation::Derived);
      // A contract's widening is part of reading the input.
      if (node_->origin.step > 0) traces[node_->schema.index(name)] = std::move(trace);
    }
    return traces;
  }

  Traces follow(const Aggregate& aggregate) {
    row_dependencies_[node_] = depend("grouping", aggregate.keys);
    Traces traces;
    for (const std::string& key : aggregate.keys) traces.push_back(entering(key));
    for (const NamedExpr& column : aggregate.aggregates)
      traces.push_back(compute(column.expr, Derivation::Aggregated));
    return traces;
  }

  Traces follow(const Window& window) {
    WindowSpec spec;
    std::vector<std::string> order;
    const auto column_of = [&](const std::string& name) {
      return Expr::bound_column(node_->schema.at(name));
    };
    for (const std::string& key : window.partition_by) spec.partition_by.push_back(column_of(key));
    for (const OrderKey& key : window.order_by)
      spec.order_by.push_back({column_of(order.emplace_back(key.column)), key.order});
    std::vector<size_t> dependencies = depend("window_partition", window.partition_by);
    merge(dependencies, depend("window_ordering", order));

    Traces traces = entering();
    for (const Window::Column& column : window.columns) {
      auto trace = compute(column.call, Derivation::Windowed);
      spec.frame = column.frame;
      const auto windowed = compute(over(column.call, spec), Derivation::Windowed);
      trace->in_step = windowed->in_step;
      trace->from_inputs = windowed->from_inputs;
      merge(trace->dependencies, dependencies);
      traces.push_back(std::move(trace));
    }
    return traces;
  }

  Traces follow(const Join& join) {
    row_dependencies_[node_] = depend("join", join.left_keys, join.right_keys);
    Traces traces = entering();
    if (node_->schema.size() > traces.size())
      traces.insert(traces.end(), entering(1).begin(), entering(1).end());
    return traces;
  }

  Traces follow(const Union&) {
    Traces traces;
    for (size_t column = 0; column < node_->schema.size(); ++column) {
      const auto is_same = [&](const NodePtr& input) {
        return traces_.at(input.get())[column] == entering()[column];
      };
      auto trace = opaque(column, Derivation::SetCombined);
      for (size_t input = 0; input < node_->inputs.size(); ++input)
        absorb(*trace, *entering(input)[column]);
      traces.push_back(std::all_of(node_->inputs.begin(), node_->inputs.end(), is_same)
                           ? entering()[column]
                           : trace);
    }
    return traces;
  }

  Traces follow(const Explode& explode) {
    Traces traces = shape_rows("explode");
    traces[node_->schema.index(explode.column)] = compute(
        Expr::bound_column(node_->input()->schema.at(explode.column)), Derivation::Exploded);
    return traces;
  }

  Traces follow(const Custom&) {
    Trace everything;
    for (const auto& trace : entering()) absorb(everything, *trace);
    shape_rows("custom");
    Traces traces;
    for (size_t column = 0; column < node_->schema.size(); ++column) {
      auto trace = opaque(column, Derivation::Custom);
      absorb(*trace, everything);
      traces.push_back(std::move(trace));
    }
    return traces;
  }

  Traces follow(const Filter&) { return shape_rows("filter"); }
  Traces follow(const Sort&) { return shape_rows("ordering"); }
  Traces follow(const Slice&) { return entering(); }
  Traces follow(const Distinct& distinct) {
    return shape_rows(distinct.keys.size() == node_->schema.size() ? "distinct" : "deduplication");
  }
  Traces follow(const Assert&) { return shape_rows("quality"); }
  Traces follow(const Observe&) { return shape_rows("quality"); }

  void add_output(const std::string& name, const NodePtr& root,
                  const Approximation& approximation) {
    Lineage::Output output{.name = name, .approximate_rows = approximation.rows};
    for (const NodePtr& node : inputs_first({&root, 1})) {
      if (const auto* scan = node->as<Scan>()) merge(output.inputs, {scan->input});
      const std::vector<size_t>& own = row_dependencies_[node.get()];
      output.dependencies.insert(output.dependencies.end(), own.begin(), own.end());
    }
    std::sort(output.dependencies.begin(), output.dependencies.end());
    output.dependencies.erase(std::unique(output.dependencies.begin(), output.dependencies.end()),
                              output.dependencies.end());
    const std::unordered_set<std::string_view> approximate(approximation.columns.begin(),
                                                           approximation.columns.end());
    for (const isoplan::Field& column : root->schema) {
      const Trace& trace = *traces_.at(root.get())[output.columns.size()];
      output.columns.push_back({column.name, column.type.to_string(), trace.sources.front(),
                                trace.from_inputs.to_string(), approximate.contains(column.name)});
    }
    lineage_.outputs.push_back(std::move(output));
  }

  Lineage lineage_;
  const Node* node_ = nullptr;
  std::unordered_map<const Node*, Traces> traces_;
  std::unordered_map<const Node*, std::vector<size_t>> row_dependencies_;
  std::unordered_map<std::shared_ptr<const Expr::Node>, bool> is_short_;
};

}  // namespace

Lineage trace_lineage(std::span<const ir::NodePtr> roots, std::span<const std::string> names) {
  return Tracer().trace(roots, names);
}

}  // namespace isoplan
