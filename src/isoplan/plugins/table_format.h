#pragma once

#include "isoplan/io/file_format.h"

namespace isoplan {

using DecodeTable = std::function<TablePtr(std::string_view bytes)>;
using EncodeTable = std::function<std::string(const TablePtr& table)>;

// A format whose code turns a whole file into a table, or back; either may be left out. Both are
// called on the thread that started the run.
FileFormat table_format(std::string name, std::vector<std::string> extensions, DecodeTable decode,
                        EncodeTable encode);

}  // namespace isoplan
