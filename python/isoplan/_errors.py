"""The exceptions, and the findings that they carry."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from isoplan import _core

if TYPE_CHECKING:
    from isoplan._protocol import Protocol


@dataclass(frozen=True)
class Diagnostic:
    """One finding. Steps count from 1 and rows from 0; `value` is the offending cell, as text."""

    code: str
    message: str
    suggestion: str = ""
    step: int | None = None
    verb: str = ""
    column: str | None = None
    row: int | None = None
    value: str | None = None
    position: str = ""
    severity: str = "error"

    @property
    def operation(self) -> str:
        """The verb, under the name that a protocol's steps use."""
        return self.verb

    def _to_core(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __str__(self) -> str:
        return _core.describe([self._to_core()])


class Error(Exception):
    """The base of isoplan's exceptions.

    `diagnostics` holds every finding, and the other attributes are those of the first.
    `protocol` is the record of the run, if one had started.
    """

    def __init__(
        self, text: str, diagnostics: Sequence[Diagnostic] = (), protocol: Protocol | None = None
    ) -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics) or [Diagnostic("error", text)]
        self.protocol = protocol
        first = self.diagnostics[0]
        self.code = first.code
        self.step = first.step
        self.column = first.column
        self.row = first.row
        self.value = first.value
        self.suggestion = first.suggestion

    @classmethod
    def of(cls, code: str, message: str, suggestion: str, **place: Any) -> Self:
        """An error with one diagnostic."""
        return cls._of_all([Diagnostic(code, message, suggestion, **place)])

    @classmethod
    def _of_all(cls, diagnostics: Sequence[Diagnostic]) -> Self:
        return cls(_core.describe([found._to_core() for found in diagnostics]), diagnostics)


class PlanError(Error):
    """The plan or an argument is wrong. No data was touched."""


class DataError(Error):
    """A value in the data stopped the run."""


class QualityError(Error):
    """A `check` failed. The protocol has the evidence."""


class UnsupportedError(Error):
    """The engine or file format cannot give the defined result."""


class ResourceError(Error):
    """A file could not be read or written, or memory would run out."""


def from_core(
    kind: str,
    text: str,
    diagnostics: Sequence[Mapping[str, Any]],
    record: _core.Protocol | None,
    cause: BaseException | None,
) -> BaseException:
    """The exception for an error from C++, given the Python exception behind it, if any."""
    from isoplan._protocol import Protocol  # noqa: PLC0415 (it imports this module)

    protocol = Protocol._of(record) if record is not None else None
    found = [Diagnostic(**members) for members in diagnostics]
    if cause is not None and (found[0].code == "cancelled" or not isinstance(cause, Exception)):
        vars(cause)["protocol"] = protocol
        return cause
    error: Error = globals()[kind](text, found, protocol)
    if error.code in ("custom_step_failed", "engine_failed", "plugin_failed"):
        error.__cause__ = cause
    return error
