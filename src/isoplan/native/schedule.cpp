#include "isoplan/native/schedule.h"

#include <algorithm>

#include "isoplan/expr/function.h"
#include "isoplan/ir/graph.h"

namespace isoplan::native {
namespace {

bool is_unkeyed_window_of(const ir::Node& node, bool (*test)(const ir::Window::Column&)) {
  const auto* window = node.as<ir::Window>();
  return window && window->partition_by.empty() && window->order_by.empty() &&
         std::all_of(window->columns.begin(), window->columns.end(), test);
}

bool changes_no_value(const ir::Node& node) {
  return node.as<ir::Select>() || node.as<ir::Observe>() || node.as<ir::Assert>();
}

bool keeps_every_row(const ir::Node& node) {
  return changes_no_value(node) || node.as<ir::Derive>() || is_whole_table_window(node) ||
         is_row_numbering(node);
}

bool streams(const ir::Node& node) {
  if (const auto* join = node.as<ir::Join>())
    return join->how != ir::Join::How::Right && join->how != ir::Join::How::Full;
  return keeps_every_row(node) || node.as<ir::Scan>() || node.as<ir::Filter>() ||
         node.as<ir::Explode>();
}

}  // namespace

bool is_whole_table_window(const ir::Node& node) {
  return is_unkeyed_window_of(node, [](const ir::Window::Column& column) {
    return column.frame.is_whole_partition() &&
           column.call.function().kind == Function::Kind::Aggregate;
  });
}

bool is_row_numbering(const ir::Node& node) {
  return is_unkeyed_window_of(
      node, [](const ir::Window::Column& column) { return column.call.is_call("row_number"); });
}

Schedule::Schedule(std::vector<ir::NodePtr> roots, bool inputs_are_in_memory)
    : roots_(std::move(roots)), order_(ir::inputs_first(roots_)) {
  facts_.reserve(order_.size());
  for (const ir::NodePtr& root : roots_) ++facts_[root.get()].users;
  for (const ir::NodePtr& node : order_) {
    for (const ir::NodePtr& input : node->inputs) ++facts_[input.get()].users;
  }
  find_taps();
  hold_sources_of_many_parts(inputs_are_in_memory ? 64 : 4);
  choose_held_nodes(inputs_are_in_memory);
}

void Schedule::find_taps() {
  is_tap_.resize(roots_.size());
  for (size_t output = roots_.size(); output-- > 0;) {
    Tap tap{output};
    const ir::Node* node = roots_[output].get();
    for (; node->as<ir::Filter>() || node->as<ir::Derive>() || changes_no_value(*node);
         node = node->input().get()) {
      if (facts_.at(node).users > 1 || !facts_.at(node).taps.empty()) break;
      tap.operators.insert(tap.operators.begin(), node);
    }
    Facts& shared = facts_.at(node);
    if (shared.users == 1 || !streams(*node)) continue;
    --shared.users;
    for (const ir::Node* op : tap.operators) facts_.at(op).is_in_tap = true;
    shared.taps.push_back(std::move(tap));
    is_tap_[output] = true;
  }
}

// Each part of a union is a pass over what it comes from, and a melt has a part for each column.
// The union holds as many rows in any case.
void Schedule::hold_sources_of_many_parts(size_t most_passes) {
  for (const ir::NodePtr& node : order_) {
    if (node->inputs.size() <= most_passes) continue;
    std::unordered_map<const ir::Node*, size_t> passes;
    for (const ir::NodePtr& part : node->inputs) {
      const ir::Node* source = part.get();
      while (facts_.at(source).users == 1 && keeps_every_row(*source))
        source = source->input().get();
      if (++passes[source] > most_passes) facts_.at(source).is_held = true;
    }
  }
}

void Schedule::choose_held_nodes(bool inputs_are_in_memory) {
  for (const ir::NodePtr& node : order_) {
    Facts& facts = facts_.at(node.get());
    if (node->inputs.empty()) {
      facts.is_view = facts.is_gapless = true;
      continue;
    }
    Facts& input = facts_.at(node->input().get());
    // These need each row's place, which past a filter makes workers take turns. Holding the rows
    // avoids that.
    const auto* observe = node->as<ir::Observe>();
    const bool needs_positions = (observe && observe->order_hash) || is_row_numbering(*node);
    if (needs_positions && !input.is_gapless && inputs_are_in_memory && !facts.is_in_tap)
      input.is_held = input.is_gapless = true;

    facts.is_view = input.is_view && changes_no_value(*node);
    facts.is_held |= !streams(*node) || (facts.users > 1 && !facts.is_view);
    // Each may need a first pass through all those before it, so their cost grows with the square.
    facts.statistics =
        (input.is_held ? 0 : input.statistics) + (is_whole_table_window(*node) ? 1 : 0);
    facts.is_held |=
        is_whole_table_window(*node) && facts.statistics > (inputs_are_in_memory ? 100U : 1'000U);
    facts.is_gapless = facts.is_held || (input.is_gapless && keeps_every_row(*node));
  }
  for (const ir::NodePtr& node : order_) {
    if (facts_.at(node.get()).is_held) held_.push_back(node.get());
  }
}

std::vector<const ir::Node*> Schedule::held_behind(std::span<const ir::NodePtr> nodes) const {
  std::vector<const ir::Node*> found;
  if (held_.empty()) return found;
  std::vector<const ir::Node*> pending;
  for (const ir::NodePtr& node : nodes) pending.push_back(node.get());
  while (!pending.empty()) {
    const ir::Node* node = pending.back();
    pending.pop_back();
    if (is_held(*node)) {
      found.push_back(node);
    } else {
      for (const ir::NodePtr& input : node->inputs) pending.push_back(input.get());
    }
  }
  return found;
}

Schema Schedule::needed(const ir::Node& node, size_t first) {
  if (!knows_needs_) find_needed_columns();
  const std::vector<bool>& needed = facts_.at(&node).needed;
  std::vector<Field> fields;
  for (size_t i = first; i < needed.size(); ++i) {
    if (needed[i]) fields.push_back(node.schema[i]);
  }
  return Schema(std::move(fields));
}

void Schedule::find_needed_columns() {
  knows_needs_ = true;
  for (const ir::NodePtr& node : order_) facts_.at(node.get()).needed.resize(node->schema.size());
  for (const ir::NodePtr& root : roots_)
    facts_.at(root.get()).needed.assign(root->schema.size(), true);
  for (size_t i = order_.size(); i-- > 0;) {
    for (size_t input = 0; input < order_[i]->inputs.size(); ++input)
      pass_needs_on(*order_[i], input);
  }
}

void Schedule::pass_needs_on(const ir::Node& node, size_t input) {
  const Schema& schema = node.inputs[input]->schema;
  std::vector<bool>& needed = facts_.at(node.inputs[input].get()).needed;
  if (std::find(needed.begin(), needed.end(), false) == needed.end()) return;
  for (const std::string& name : ir::columns_read(node, input)) needed[schema.index(name)] = true;
  if (node.as<ir::Aggregate>()) return;

  std::vector<bool> passed_on = facts_.at(&node).needed;
  if (const auto* derive = node.as<ir::Derive>()) {
    for (const NamedExpr& column : derive->columns)
      passed_on[node.schema.index(column.name)] = false;
  }
  const auto* select = node.as<ir::Select>();
  for (size_t i = 0; i < passed_on.size(); ++i) {
    if (!passed_on[i]) continue;
    if (const auto source = schema.find(select ? select->columns[i].source : node.schema[i].name))
      needed[*source] = true;
  }
}

}  // namespace isoplan::native
