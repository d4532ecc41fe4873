"""The inputs of a preview, where a schema may stand in for a table."""

from collections.abc import Container, Mapping
from typing import Any

from isoplan import _core, _schema, _tables
from isoplan._annotations import is_row_class, is_type_name


def is_by_name(data: object, input_names: Container[str]) -> bool:
    """Tells a dict of inputs from a dict of column types."""
    if not isinstance(data, Mapping) or hasattr(data, "__arrow_c_schema__"):
        return False
    return any(
        hasattr(value, "__arrow_c_stream__") or (name in input_names and not _is_type(value))
        for name, value in data.items()
    )


def _is_type(value: object) -> bool:
    if isinstance(value, str):
        return is_type_name(value.removesuffix(" not null"))
    return isinstance(value, type) and not is_row_class(value)


def describe(data: Any, declared: _core.Schema | None) -> Any:
    """An input for a preview: a schema wherever one will do."""
    is_arrow_schema = hasattr(data, "__arrow_c_schema__") and not hasattr(
        data, "__arrow_c_stream__"
    )
    if is_arrow_schema or isinstance(data, (type, Mapping)):
        return _schema.to_core(data)
    return _tables.schema_without_reading(data) or _tables.kind_of(data).to_input(data, declared)
