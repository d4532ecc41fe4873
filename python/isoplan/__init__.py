"""Write a data transformation once, and run it with evidence of every step."""

# First, so that the compiled module finds Arrow's libraries wherever pyarrow is installed.
import pyarrow as _pyarrow  # noqa: F401

from isoplan import _core, engines, plugins, rules, telemetry
from isoplan._core import CancellationToken
from isoplan._custom_step import CustomStep
from isoplan._documents import PLAN_SCHEMA
from isoplan._errors import (
    DataError,
    Diagnostic,
    Error,
    PlanError,
    QualityError,
    ResourceError,
    UnsupportedError,
)
from isoplan._expr import Expr, col, expr, lit, param, struct, when
from isoplan._functions import *  # noqa: F403
from isoplan._lineage import ColumnLineage, Lineage
from isoplan._pipe import Pipe
from isoplan._plan import Pipeline, Plan
from isoplan._previews import DryRunResult, DryRunStep, Explanation, ValidationResult
from isoplan._protocol import Protocol
from isoplan._runnable import WriteResult
from isoplan._schema import Field, Schema
from isoplan._tables import Source, frame_hash, order_hash, source
from isoplan._verify import Verification, verify

__version__ = _core.version()

# The free functions are left out, so that `from isoplan import *` does not replace `len`.
__all__ = [
    "PLAN_SCHEMA",
    "CancellationToken",
    "ColumnLineage",
    "CustomStep",
    "DataError",
    "Diagnostic",
    "DryRunResult",
    "DryRunStep",
    "Error",
    "Explanation",
    "Expr",
    "Field",
    "Lineage",
    "Pipe",
    "Pipeline",
    "Plan",
    "PlanError",
    "Protocol",
    "QualityError",
    "ResourceError",
    "Schema",
    "Source",
    "UnsupportedError",
    "ValidationResult",
    "Verification",
    "WriteResult",
    "col",
    "engines",
    "expr",
    "frame_hash",
    "lit",
    "order_hash",
    "param",
    "plugins",
    "rules",
    "source",
    "struct",
    "telemetry",
    "verify",
    "when",
]
