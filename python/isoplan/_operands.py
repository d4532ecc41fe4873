"""The arguments of functions, as the core takes them."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from isoplan import _core

if TYPE_CHECKING:
    from isoplan._expr import Expr

Number: TypeAlias = int | float | Decimal
Scalar: TypeAlias = Number | str | bytes | dt.date | dt.time | dt.timedelta | None
Value: TypeAlias = Scalar | Sequence[Any] | Mapping[Any, Any]
IntoExpr: TypeAlias = "Expr | Value"
Key: TypeAlias = "str | Expr"
Rule: TypeAlias = "Mapping[str, Any] | Expr | str"
TypeLike: TypeAlias = object


class Suggesting:
    """Answers a method that it lacks, such as one of pandas', with the one that does that job."""

    __slots__ = ()

    if not TYPE_CHECKING:  # Or a type checker would accept any name.

        def __getattr__(self, name: str) -> NoReturn:
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            if not name.startswith("_"):
                known = [each for each in dir(type(self)) if not each.startswith("_")]
                message += "; " + _core.suggest(name, known)
            raise AttributeError(message)


class Node(Suggesting):
    """What an expression holds: the base of `Expr`, for the modules that `Expr` is built on."""

    __slots__ = ("_core",)
    _core: _core.Expr

    def _call(self, function: str, operands: Iterable[Any], options: Mapping[str, Any]) -> Expr:
        raise NotImplementedError


def unwrap(argument: Any) -> Any:
    return argument._core if isinstance(argument, Node) else argument


def column_or_value(argument: Any) -> _core.Expr:
    """Text names a column; any other plain value is a literal."""
    return (
        _core.Expr.col(argument) if isinstance(argument, str) else _core.Expr.lit(unwrap(argument))
    )


def spread(arguments: Iterable[Any]) -> list[Any]:
    """Lets several be given one by one or as a list."""
    return [item for argument in arguments for item in as_list(argument)]


def as_list(argument: Any) -> list[Any]:
    is_single = isinstance(argument, (str, bytes, Mapping)) or not isinstance(argument, Iterable)
    return [argument] if is_single else list(argument)


def columns_or_values(arguments: Iterable[Any]) -> list[_core.Expr]:
    return [column_or_value(argument) for argument in arguments]
