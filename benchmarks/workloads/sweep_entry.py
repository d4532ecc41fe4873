"""One verb or function, called alone, beside its Polars equivalent."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import polars as pl

import isoplan as ip
from benchmarks.workload import in_order
from benchmarks.workloads.sweep_columns import MAKERS
from isoplan import _core
from isoplan._expr import call

FUNCTIONS = {function["name"]: function for function in _core.functions()}

Query = Callable[..., pl.LazyFrame]


@dataclass(frozen=True)
class Entry:
    # As registered.
    name: str
    # What sets it apart from other entries of that name.
    case: str
    columns: list[str]
    plan: ip.Plan
    polars: Query
    # The columns of a second input, `other`, which is a tenth as long.
    other: tuple[str, ...] = ()
    comparable: Callable[[pl.DataFrame], pl.DataFrame] = in_order


def _in_polars(name: str, operands: tuple[Any, ...], options: dict[str, Any]) -> pl.Expr:
    first, *rest = (pl.col(*x.columns()) if isinstance(x, ip.Expr) else x for x in operands)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if FUNCTIONS[name]["spelling"] == "free":
            return getattr(pl, name)(first, *rest, **options)
        return attrgetter(name)(first)(*rest, **options)


def function(
    name: str,
    *operands: Any,
    polars: pl.Expr | None = None,
    case: str = "",
    order_by: str = "",
    **options: Any,
) -> Entry:
    """Without `polars`, that library has the same name and arguments."""
    ours = call(name, operands, options)
    if order_by:
        ours = ours.over(order_by=order_by)
    theirs = _in_polars(name, operands, options) if polars is None else polars
    columns = ours.columns() or ["i"]
    if FUNCTIONS[name]["kind"] == "aggregate":
        plan = ip.Plan().aggregate(result=ours)
    else:
        plan = ip.Plan().col_select([ours.alias("result")])
    return Entry(name, case, columns, plan, lambda data: data.select(result=theirs))


def _columns_in(argument: Any) -> Iterator[str]:
    if isinstance(argument, ip.Expr):
        yield from argument.columns()
    elif isinstance(argument, list):
        for item in argument:
            yield from _columns_in(item)
    elif isinstance(argument, str) and (argument in MAKERS or argument == "text"):
        yield argument


def verb(
    name: str,
    *arguments: Any,
    polars: pl.Expr | list[pl.Expr] | Query,
    case: str = "",
    carries: tuple[str, ...] = (),
    other: tuple[str, ...] = (),
    **options: Any,
) -> Entry:
    """The input has the columns that the arguments name, and those that the verb only `carries`.

    An expression as `polars` stands for `with_columns` of it.
    """
    plan = getattr(ip.Plan(), name)(*arguments, **options)
    columns = list(dict.fromkeys([*_columns_in([*arguments, *options.values()]), *carries]))
    query = polars if callable(polars) else partial(_with_columns, polars)
    return Entry(name, case, columns, plan, query, other)


def _with_columns(expressions: pl.Expr | list[pl.Expr], data: pl.LazyFrame) -> pl.LazyFrame:
    return data.with_columns(expressions)
