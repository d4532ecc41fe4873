#pragma once

// What a plugin needs beside isoplan.h: the registries, the IR, the corpus and the command line.

#include "isoplan/cli/cli.h"
#include "isoplan/conformance/engine_check.h"
#include "isoplan/engine/support.h"
#include "isoplan/expr/bind.h"
#include "isoplan/ir/graph.h"
#include "isoplan/isoplan.h"
#include "isoplan/native/native_engine.h"
#include "isoplan/plugins/activation.h"
#include "isoplan/plugins/formulas.h"
#include "isoplan/plugins/table_format.h"
