#pragma once

// The public C++ API. Tables are std::shared_ptr<arrow::Table>.

#include "isoplan/audit/frame_hash.h"
#include "isoplan/audit/openlineage.h"
#include "isoplan/audit/protocol.h"
#include "isoplan/audit/report.h"
#include "isoplan/columns/table_values.h"
#include "isoplan/expr/expr.h"
#include "isoplan/plan/custom_step.h"
#include "isoplan/plan/json_schema.h"
#include "isoplan/plan/pipeline.h"
#include "isoplan/plan/plan.h"
#include "isoplan/plan/rules.h"
#include "isoplan/run/run.h"
#include "isoplan/run/verify.h"
