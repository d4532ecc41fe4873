#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "isoplan/engine/engine.h"
#include "isoplan/sql/text/program.h"

// What the driver does with each table and query of a job's program.
namespace isoplan::sql {

// How bad values come to light.
enum class Faults {
  Raise,  // The database raises some error. That costs least, but says nothing exact.
  Count,  // Queries count them, and a Probe finds the first.
};

// Some columns of a query's result, in the rows where a flag is true.
struct View {
  Schema schema;
  std::vector<size_t> columns;
  std::optional<size_t> flag;
};

struct HashedView {
  std::string observation;
  View view;
  bool is_ordered = false;
  std::vector<std::string> approximate_columns;
};

// Makes the table for an input, or for what a custom step returns.
struct Feed {
  enum class Kind { Upload, Handle, Parquet };
  Kind kind = Kind::Upload;
  const ir::Node* node = nullptr;
  BlockId custom_input = 0;        // The Read that has a custom step's input.
  std::vector<HashedView> hashed;  // On the way in.
};

// Reads rows once: to hash the results of a run of steps, to keep the last of them, or both.
struct Read {
  std::vector<HashedView> hashed;
  std::optional<View> kept;
  std::optional<size_t> output;  // Without one, the kept rows are a custom step's.
};

// An error to raise, and the types of the values that it shows.
struct Fault {
  ErrorKind kind = ErrorKind::Data;
  Diagnostic diagnostic;
  std::vector<Type> shown;
  bool names_nulls = false;  // Else a null is no value to show.
};

// A query that has a row only if something is wrong: the number of the fault, the row's own
// number, and then the values that each fault shows.
struct Probe {
  std::vector<Fault> faults;
  bool is_on_demand = false;  // A Count runs it.
};

// One row: for each probe, a number that is 0 only if it would find nothing; then for each
// observation, its rows, its counts and its measures.
struct Count {
  std::vector<BlockId> probes;
  std::vector<const ir::Observe*> observations;
};

// One row with the members of JoinCounts.
struct CountJoin {
  int step = 0;
};

// An output that stays in the database, as a handle or a table.
struct Handover {
  size_t output = 0;
};

using Task = std::variant<Feed, Read, Probe, Count, CountJoin, Handover>;

struct Translation {
  std::map<BlockId, Task> tasks;
  bool can_raise = false;          // Whether Faults::Count would differ.
  std::vector<std::string> notes;  // What a script leaves undone.
};

struct TranslationOptions {
  Faults faults = Faults::Raise;
  bool keeps_order = false;       // Of every output that has one, not only after a sort or a slice.
  bool has_fixed_inputs = false;  // As in a Connection.
  std::vector<bool> stays_in_database;  // For each output.
};

// Adds the job's blocks to the program. To a script, each input is a table of its own name.
Translation translate(const Job& job, Program& program, const TranslationOptions& options);

}  // namespace isoplan::sql
