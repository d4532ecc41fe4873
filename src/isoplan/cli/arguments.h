#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isoplan/io/options.h"
#include "isoplan/types/error.h"

namespace isoplan::cli {

// The words given for a reader's or writer's option; a flag has "true" or "false".
struct GivenOption {
  const FileOption* option;
  std::vector<std::string> words;
};

// A command line as typed. Each command takes some of these.
struct Arguments {
  std::string command;
  std::string reply;  // The text that --help or --version asked for; nothing else is then set.
  bool json = false;
  bool quiet = false;
  bool verbose = false;
  bool debug = false;
  bool no_color = false;
  std::vector<std::string> plugins;  // To activate first.

  std::string plan;                       // Its file; for `verify`, that of a plan to compare with.
  std::string record;                     // The protocol to verify.
  std::vector<std::string> files;         // The leftmost input, or the files to describe.
  std::vector<std::string> named_inputs;  // NAME=PATH
  std::vector<GivenOption> read_options;
  std::vector<std::string> input_options;  // NAME.OPTION=VALUE
  std::string schema_file;

  std::vector<std::string> outputs;  // PATH or NAME=PATH
  std::vector<GivenOption> write_options;
  std::string protocol;
  std::string dropped;
  std::string report;
  std::string lineage_form = "tree";
  bool overwrite = false;
  bool append = false;

  std::string engine = "native";
  std::string listed_engine;  // The only one for `engines` to show.
  std::string audit = "steps";
  std::vector<std::string> params;  // NAME=VALUE
  std::string params_file;
  std::string as_of;
  std::optional<int64_t> seed;
  size_t threads = 0;
  int64_t memory_limit = 0;
  std::optional<double> timeout;
  std::vector<std::string> correlation;  // KEY=ID
  bool no_optimize = false;
  std::vector<std::string> partition_key;
  std::optional<int64_t> chunk_size;
};

// Throws a usage error, leaving `command` and `json` set as far as they are known.
void parse_arguments(const std::vector<std::string>& words, Arguments& arguments);

inline constexpr std::string_view kUsageCode = "usage";
inline constexpr std::string_view kMismatchCode = "mismatch";
Error usage_error(std::string message, std::string suggestion);

}  // namespace isoplan::cli
