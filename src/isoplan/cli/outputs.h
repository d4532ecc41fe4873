#pragma once

#include "isoplan/cli/arguments.h"
#include "isoplan/run/run.h"

// The files that a command line has a run write.
namespace isoplan::cli {

std::map<std::string, Destination> bind_outputs(const Pipeline& pipeline,
                                                const Arguments& arguments);

// Refuses a --protocol or --report file that could not be written after the run, or that would
// replace another of its files.
void check_record_paths(const Arguments& arguments,
                        const std::map<std::string, Destination>& destinations);

}  // namespace isoplan::cli
