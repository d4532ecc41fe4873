#pragma once

#include "isoplan/cli/arguments.h"
#include "isoplan/run/run.h"

// From the words of a command line to what a run takes. Faults in the words are usage errors.
namespace isoplan::cli {

Pipeline load_plan(const std::string& path);
Protocol load_protocol(const std::string& path);
Schema load_schema(const std::string& path);
bool is_schema_file(const std::string& path);
const EngineEntry& find_engine(const std::string& name, const Registry<EngineEntry>& engines);
// A file with the reading options that apply to all inputs, and the schema file.
SourcePtr open_file(const std::string& path, const Arguments& arguments);
// With a protocol, a file or options that are not given are those that it records.
Inputs bind_inputs(const Pipeline& pipeline, const Arguments& arguments,
                   const Protocol* recorded = nullptr);
Resources bind_resources(const Arguments& arguments);
RunOptions bind_options(const Pipeline& pipeline, const Arguments& arguments,
                        const Registry<EngineEntry>& engines);

}  // namespace isoplan::cli
