"""Python objects as the plain values that plans and tables hold."""

import dataclasses
import enum
import numbers
import os
import types
import uuid
from collections.abc import Iterator, Mapping, Set, ValuesView
from typing import Any

import pyarrow as pa

from isoplan._errors import PlanError

_MISPLACED_EXPRESSION = {
    "isoplan": (
        "An expression is given where only a plain value can go",
        "use `derive` to compute with expressions",
    ),
    "polars": ("This is a Polars expression", "build it with isoplan's own `col` and `lit`"),
}


def is_model(kind: object) -> bool:
    """Whether this is a pydantic model's class, without importing pydantic."""
    return isinstance(kind, type) and hasattr(kind, "model_construct")


def is_record(kind: object) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or is_model(kind))


def members_of(record: Any) -> dict[str, Any]:
    if is_model(type(record)):
        return dict(record)
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def plain(value: Any) -> Any:
    """The built-in equivalent of a value, or the value itself if it has none."""
    library = type(value).__module__.partition(".")[0]
    if library == "numpy":
        return _from_numpy(value)
    if library == "pandas" and type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ in ("Expr", "Then") and library in _MISPLACED_EXPRESSION:
        raise PlanError.of("bad_value", *_MISPLACED_EXPRESSION[library])
    match value:
        case enum.Enum():
            return value.value
        case uuid.UUID() | os.PathLike():
            return str(value)
        case types.FunctionType():
            raise PlanError.of(
                "bad_value",
                "A plan cannot hold a Python function",
                "write an expression with `col`, or `apply` a CustomStep",
            )
        case bool():
            return value
        case numbers.Integral():
            return int(value)
        case bytearray() | memoryview():
            return bytes(value)
        case pa.Scalar():
            return value.as_py()
        case pa.Array() | pa.ChunkedArray():
            return value.to_pylist()
        case Mapping() if not isinstance(value, dict):
            return dict(value)
        case set() | frozenset():
            # A set's own order changes from run to run, and the fingerprint would change with it.
            return sorted(value, key=repr)
        case range() | Iterator() | Set() | ValuesView():
            return list(value)
    if is_record(type(value)):
        return members_of(value)
    return value.to_list() if hasattr(value, "to_list") else value


def _from_numpy(value: Any) -> Any:
    if value.ndim:
        return list(value)
    if value.dtype.kind in "mM" and str(value) == "NaT":
        return None
    if value.dtype.kind in "mM" and not value.dtype.name.endswith("[D]"):
        return pa.scalar(value).as_py()  # `item` gives a bare count for nanoseconds.
    return value.item()
