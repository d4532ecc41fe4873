#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "isoplan/ir/node.h"

namespace isoplan::native {

// A window over the whole table: its values are computed by a first pass, and are then constants.
bool is_whole_table_window(const ir::Node& node);
// A window that only numbers all the rows.
bool is_row_numbering(const ir::Node& node);

// An output that branches off another's pipeline through row-wise operators. It is computed along
// the way, so that the node they share need not be held.
struct Tap {
  size_t output;
  std::vector<const ir::Node*> operators;
};

// Decides which nodes are held in memory as whole tables. All others stream: they are compiled into
// the pipeline of whatever reads them.
class Schedule {
 public:
  Schedule(std::vector<ir::NodePtr> roots, bool inputs_are_in_memory);

  // Inputs first.
  const std::vector<const ir::Node*>& held() const { return held_; }
  bool is_held(const ir::Node& node) const { return !held_.empty() && facts_.at(&node).is_held; }
  // The held nodes that computing these reads, some perhaps twice.
  std::vector<const ir::Node*> held_behind(std::span<const ir::NodePtr> nodes) const;
  bool is_tap(size_t output) const { return is_tap_[output]; }
  std::span<const Tap> taps_at(const ir::Node& node) const { return facts_.at(&node).taps; }
  // The columns of the node, from this one on, that its users read.
  Schema needed(const ir::Node& node, size_t first = 0);

 private:
  struct Facts {
    size_t users = 0;
    size_t statistics = 0;  // Whole-table windows since the last held node.
    bool is_held = false;
    bool is_in_tap = false;
    bool is_view = false;     // As cheap to read again as to keep.
    bool is_gapless = false;  // Streams with the row numbers of its feed.
    std::vector<bool> needed;
    std::vector<Tap> taps;
  };

  void find_taps();
  void hold_sources_of_many_parts(size_t most_passes);
  void choose_held_nodes(bool inputs_are_in_memory);
  void find_needed_columns();
  void pass_needs_on(const ir::Node& node, size_t input);

  std::vector<ir::NodePtr> roots_;
  std::vector<ir::NodePtr> order_;
  std::unordered_map<const ir::Node*, Facts> facts_;
  std::vector<const ir::Node*> held_;
  std::vector<bool> is_tap_;
  bool knows_needs_ = false;
};

}  // namespace isoplan::native
