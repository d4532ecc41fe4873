"""The frame driver's operations on pandas' Arrow-backed columns. See src/isoplan/frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isoplan import _core
from isoplan._tables import TextLayout, to_pyarrow
from isoplan.engines._pandas_operations import OPERATIONS, array_of, comparable, group_ids
from isoplan.engines._pandas_sequences import lengths_of, lists_of

__all__ = ["LAYOUT", "NAME", "OPERATIONS", "STEPS", "VERSIONS", "describe", "load", "store"]

NAME = "pandas"
VERSIONS = {"pandas": pd.__version__, "pyarrow": pa.__version__}
LAYOUT = TextLayout.LARGE_OFFSETS.value

# A DataFrame would be rebuilt for each of the many working columns.
Frame = dict[str, Any]
Measures = list[list[str]]

_column = pd.arrays.ArrowExtensionArray


def _values(frame: Frame, name: str) -> Any:
    return array_of(frame[name].__arrow_array__())


def _rows(frame: Frame) -> int:
    return len(next(iter(frame.values())))


def _take(frame: Frame, rows: Any) -> Frame:
    """A negative row gives nulls."""
    if frame and len(rows) == _rows(frame) and np.array_equal(rows, np.arange(len(rows))):
        return frame
    places = pa.array(rows, pa.int64(), mask=rows < 0 if rows.min(initial=0) < 0 else None)
    return {name: _column(_values(frame, name).take(places)) for name in frame}


def _evaluate(frame: Frame, term: Any) -> Any:
    if not isinstance(term, tuple):
        return term
    if term[0] == "column":
        return _values(frame, term[1])
    if term[0] == "choose":
        return _choose(frame, *term[1:])
    if term[0] == "kernel":
        return OPERATIONS["kernel"](term[1], store({name: frame[name] for name in term[2]}))
    return OPERATIONS[term[0]](*(_evaluate(frame, part) for part in term[1:]))


def _choose(frame: Frame, condition: Any, chosen: Any, otherwise: Any) -> Any:
    holds = pc.coalesce(_evaluate(frame, condition), pa.scalar(value=False))
    others = _evaluate(frame, otherwise)
    if isinstance(others, pa.Array) and isinstance(holds, pa.BooleanArray) and not holds.true_count:
        return others
    return pc.if_else(holds, _evaluate(frame, chosen), others)


def _derive(frame: Frame, name: str, term: Any) -> Frame:
    values = _evaluate(frame, term)
    is_constant, rows = isinstance(values, pa.Scalar), _rows(frame)
    # Arrow cannot repeat a list for no rows.
    return frame | {name: _column(pa.repeat(values, rows or 1)[:rows] if is_constant else values)}


def _ids_of(frame: Frame, keys: list[str]) -> Any:
    return group_ids([_values(frame, key) for key in keys], _rows(frame))


def _order(keys: list[Any], descending: list[bool], nulls_last: list[bool]) -> Any:
    parts: list[Any] = []
    for key, down, last in zip(keys, descending, nulls_last, strict=True):
        direction = "descending" if down else "ascending"
        if key.null_count:
            parts.append((key.is_null(), "ascending" if last else "descending"))
        if pa.types.is_floating(key.type):
            parts.append((pc.is_nan(key), direction))
        parts.append((comparable(key), direction))
    table = pa.table({str(i): values for i, (values, _) in enumerate(parts)})
    order = pc.sort_indices(table, [(str(i), direction) for i, (_, direction) in enumerate(parts)])
    return order.to_numpy().astype(np.int64)


def _reduce(how: str, values: Any, ids: Any, groups: int) -> Any:
    if how == "len" or (how == "count" and not values.null_count):
        return pa.array(np.bincount(ids, minlength=groups))
    if how == "list":  # Of rows that are in the order of their groups.
        return lists_of(np.bincount(ids, minlength=groups), values)
    if how.startswith(("first", "last")):
        rows = np.arange(len(ids))
        if how.endswith("_value"):
            rows = rows[np.asarray(values.is_valid())]
        chosen = np.full(groups, -1)
        kept = rows[~pd.Index(ids[rows]).duplicated("first" if how[0] == "f" else "last")]
        chosen[ids[kept]] = kept
        return values.take(pa.array(chosen, mask=chosen < 0))
    if how == "n_unique" and groups == 1:
        return pa.array([len(pc.unique(comparable(values)).drop_null())])
    if how in {"count", "n_unique"}:
        counted = np.asarray(values.is_valid())
        if how == "n_unique":
            counted = counted & ~pd.Index(group_ids([pa.array(ids), values], len(ids))).duplicated()
        return pa.array(np.bincount(ids[counted], minlength=groups))
    if how == "sum" and values.type == pa.float64():
        return pa.array(np.bincount(ids, values.fill_null(0), groups), values.type)
    if len(ids) == 0:
        return pa.nulls(groups, values.type)
    function: Any = how.removeprefix("decimal_")
    table = pa.table({"id": ids, "x": values}).group_by("id", use_threads=False)
    found = table.aggregate([("x", function)])
    places = np.empty(groups, np.int64)
    places[found["id"].to_numpy()] = np.arange(groups)
    return array_of(found[f"x_{function}"]).cast(values.type).take(places)


def _group(frame: Frame, keys: list[str], measures: Measures) -> Frame:
    ids = _ids_of(frame, keys)
    highest = np.maximum.accumulate(ids if keys else ids[:0])
    firsts = np.flatnonzero(highest != np.append(-1, highest[:-1]))
    groups = len(firsts) if keys else 1
    return _take({key: frame[key] for key in keys}, firsts) | {
        name: _column(_reduce(how, _values(frame, column), ids, groups))
        for name, how, column in measures
    }


def _spread(frame: Frame, keys: list[str], measures: Measures) -> Frame:
    ((name, how, column),) = measures
    ids, values = _ids_of(frame, keys), _values(frame, column)
    if how == "position":
        return frame | {name: _column(pa.array(pd.Series(ids).groupby(ids, sort=False).cumcount()))}
    if how != "place":
        return frame | {name: _column(_reduce(how, values, ids, ids.max(initial=0) + 1).take(ids))}
    order = _order([pa.array(ids), values], [False, False], [True, True])
    places = np.empty(len(ids), np.int64)
    places[order] = np.arange(len(ids)) - np.searchsorted(ids[order], ids[order])
    return frame | {name: _column(pa.array(places))}


def _join(left: Frame, right: Frame, *how: Any) -> Frame:
    kind, keys, right_keys, nulls_equal = how
    both = [
        pa.concat_arrays([_values(left, a), _values(right, b)])
        for a, b in zip(keys, right_keys, strict=True)
    ]
    split, rows = _rows(left), _rows(left) + _rows(right)
    ids = group_ids(both, rows)
    for key in both:
        if key.null_count and not nulls_equal:
            ids = np.where(key.is_null(), -1 - np.arange(rows), ids)
    if kind in {"semi", "anti"}:
        matches = pd.Index(ids[:split]).isin(ids[split:])
        return _take(left, np.flatnonzero(matches == (kind == "semi")))
    lefts = pd.DataFrame({"id": ids[:split], "left": np.arange(split)})
    rights = pd.DataFrame({"id": ids[split:], "right": np.arange(rows - split)})
    merge: Any = {"full": "outer", "cross": "inner"}.get(kind, kind)
    pairs = lefts.merge(rights, how=merge, on="id")
    first, second = (pairs[side].fillna(-1).to_numpy(np.int64) for side in ("left", "right"))
    order = np.argsort(first * (rows + 1) + second, kind="stable")  # Quick if it is in order.
    return _take(left, first[order]) | _take(right, second[order])


def _explode(frame: Frame, name: str) -> Frame:
    lists = _values(frame, name)
    lengths = lengths_of(lists)
    rows = np.repeat(np.arange(len(lists)), np.maximum(lengths, 1))
    has_item = lengths[rows] > 0
    items = _take({name: _column(lists.flatten())}, np.where(has_item, has_item.cumsum() - 1, -1))
    return _take({key: column for key, column in frame.items() if key != name}, rows) | items


def _distinct(frame: Frame, keys: list[str], keep: Any) -> Frame:
    repeated = pd.Index(_ids_of(frame, keys)).duplicated(False if keep == "none" else keep)
    return _take(frame, np.flatnonzero(~repeated))


def _filter(frame: Frame, condition: str) -> Frame:
    mask = _values(frame, condition)
    if mask.true_count == len(mask):
        return frame
    return {name: _column(_values(frame, name).filter(mask)) for name in frame}


def _guard(frame: Frame, bad: str) -> Frame:
    if pc.any(_values(frame, bad)).as_py():
        raise ValueError(bad)
    return frame


def load(table: _core.Table) -> Frame:
    whole = to_pyarrow(table)
    return {name: _column(array_of(whole[name])) for name in whole.column_names}


def store(frame: Frame) -> pa.Table:
    return pa.table({name: _values(frame, name) for name in frame})


def describe(_frame: Frame) -> str:
    return "pandas runs each operation at once, and has no plan\n"


STEPS: dict[str, Callable[..., Frame]] = {
    "hold": lambda frame: frame,
    "need": lambda frame, _: frame,
    "derive": _derive,
    "number": lambda frame, name: frame | {name: _column(pa.array(np.arange(_rows(frame))))},
    "select": lambda frame, names, new: {b: frame[a] for a, b in zip(names, new, strict=True)},
    "drop": lambda frame, names: {name: frame[name] for name in frame if name not in names},
    "filter": _filter,
    "guard": _guard,
    "sort": lambda frame, keys, *order: _take(
        frame, _order([_values(frame, key) for key in keys], *order)
    ),
    "slice": lambda frame, start, rows: {
        name: column[start : start + rows] for name, column in frame.items()
    },
    "distinct": _distinct,
    "explode": _explode,
    "concat": lambda *frames: {
        name: _column(pa.concat_arrays([_values(frame, name) for frame in frames]))
        for name in frames[0]
    },
    "group": _group,
    "spread": _spread,
    "join": _join,
}
