"""The frame driver's operations, as Polars' calls. Their meanings are in src/isoplan/frames."""

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import polars as pl

from isoplan import _core
from isoplan._tables import TextLayout

NAME = "polars"
VERSIONS = {"polars": pl.__version__}
LAYOUT = TextLayout.VIEWS.value

Frame = pl.LazyFrame
Measures = list[list[str]]

# Our optimizer has already moved the filters and limits that may pass a check.
_OPTIMIZATIONS = pl.QueryOptFlags(predicate_pushdown=False, simplify_expression=False)
_UTF8_IN_HEX = (
    r"\A([0-7].|(c[2-9a-f]|d.|e0[ab].|ed[89].|(e[1-9a-cef]|f0[9ab].|f[1-3][89ab].|f48.)[89ab].)"
    r"[89ab].)*\z"
)


def _series(cells: _core.Table) -> pl.Series:
    return pl.from_dataframe(cells, rechunk=False).to_series()


def _literal(cells: _core.Table) -> pl.Expr:
    series = _series(cells)
    if series.dtype.is_nested() or series.dtype.is_decimal():
        return pl.lit(series).first()
    return pl.lit(series[0], series.dtype)


def _cast(value: pl.Expr, kind: _core.Table) -> pl.Expr:
    return value.cast(_series(kind).dtype, strict=False)


def _varying(number: pl.Expr, beside: pl.Expr) -> pl.Expr:
    """Hides a constant. Polars would divide by way of its reciprocal, and take roots for powers."""
    return number * beside.eq_missing(beside).cast(pl.Float64)


def _strip_blanks(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars(" \t\n\v\f\r")


def _parse_float(text: pl.Expr, kind: _core.Table) -> pl.Expr:
    # Stripping costs more than parsing, so only the texts that fail are stripped.
    number = _cast(text, kind)
    failed = pl.when(number.is_null()).then(text)
    return pl.coalesce(number, _cast(_strip_blanks(failed), kind))


def _with_point(digits: pl.Expr, kind: _core.Table) -> pl.Expr:
    scale = _series(kind).dtype.scale  # type: ignore[attr-defined]
    return _cast(digits * pl.lit(Decimal(f"1e-{scale}")), kind)


def _kernel(code: Callable[[Any], _core.Table], names: list[str], kind: _core.Table) -> pl.Expr:
    return pl.struct(names).map_batches(
        lambda batch: _series(code(batch.struct.unnest())), _series(kind).dtype, is_elementwise=True
    )


def _replacement(pieces: list[str | int]) -> str:
    return "".join(p.replace("$", "$$") if isinstance(p, str) else f"${{{p}}}" for p in pieces)


OPERATIONS: dict[str, Callable[..., pl.Expr]] = {
    **{
        name: getattr(operator, name)
        for name in ("add", "sub", "mul", "floordiv", "mod", "neg", "abs")
    },
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{
        name: getattr(pl.Expr, name)
        for name in ("is_null", "is_nan", "sqrt", "exp", "log", "floor", "ceil", "xor")
    },
    "column": pl.col,
    "literal": _literal,
    "cast": _cast,
    "wrap": lambda x, kind: x.cast(_series(kind).dtype, wrap_numerical=True),
    "kernel": _kernel,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "eq_nested": operator.eq,
    "choose": lambda condition, a, b: pl.when(condition).then(a).otherwise(b),
    "coalesce": pl.coalesce,
    "is_in": lambda x, items: x.is_in(_series(items).implode()),
    "lookup": lambda x, keys, found: x.replace_strict(_series(keys), _series(found), default=None),
    "pick": lambda items, place: pl.lit(_series(items)).gather(place),
    "count_up_to": lambda items, x: pl.lit(_series(items)).search_sorted(x, "right"),
    "float_bits": lambda x: x.reinterpret(dtype=pl.Int64),
    "truediv": lambda a, b: a / _varying(b, a),
    "pow": lambda a, b: a ** _varying(b, a),
    "round": lambda x, mode, places=0: x.round(places, mode),
    "decimal_add": lambda a, b, kind=None: a + b if kind is None else _cast(a + b, kind),
    "decimal_sub": lambda a, b, kind: _cast(a - b, kind),
    "decimal_mul": lambda a, b, kind: _cast(_cast(a, kind) * b, kind),
    "digits": lambda x: x.to_physical().cast(pl.Decimal(38, 0)),
    "with_point": _with_point,
    "strip_blanks": _strip_blanks,
    "parse_integer": lambda x, kind: _cast(x.cast(pl.Int128, strict=False), kind),
    "parse_float": _parse_float,
    "date_part": lambda days, part: getattr(days.cast(pl.Date).dt, part)().cast(pl.Int64),
    "str.len_chars": lambda x: x.str.len_chars().cast(pl.Int64),
    "str.len_bytes": lambda x: x.str.len_bytes().cast(pl.Int64),
    **{
        f"str.{name}": lambda x, *args, name=name: getattr(x.str, name)(*args)
        for name in (
            *(
                "to_lowercase",
                "to_uppercase",
                "strip_chars",
                "strip_chars_start",
                "strip_chars_end",
            ),
            *("pad_start", "pad_end", "split"),
            *("starts_with", "ends_with", "strip_prefix", "strip_suffix"),
        )
    },
    "is_ascii": lambda x: x.str.len_bytes() == x.str.len_chars(),
    "is_utf8": lambda x: x.bin.encode("hex").str.contains(_UTF8_IN_HEX),
    "translate": lambda x, old, new: x.str.replace_many(
        _series(old).to_list(), _series(new).to_list()
    ),
    "substring": lambda x, start, length: x.str.slice(start, length),
    "substring_each": lambda x, start, length: x.str.slice(start, length),
    "concat": pl.concat_str,
    "contains": lambda x, word: x.str.contains(word, literal=True),
    "matches": lambda x, pattern: x.str.contains(pattern),
    "count_matches": lambda x, pattern: x.str.count_matches(pattern).cast(pl.Int64),
    "extract": lambda x, pattern: x.str.extract(pattern),
    "groups": lambda x, pattern: x.str.extract_groups(pattern),
    "replace_first": lambda x, pattern, pieces: x.str.replace(pattern, _replacement(pieces)),
    "replace_all": lambda x, pattern, pieces: x.str.replace_all(pattern, _replacement(pieces)),
    "list": pl.list,
    "concat_lists": pl.concat_list,
    "list.len": lambda x: x.list.len().cast(pl.Int64),
    "item": lambda x, place: x.list.get(place, null_on_oob=True),
    "has_item": lambda x, item: x.list.contains(item),
    "join_items": lambda x, separator, skip: x.list.join(separator, ignore_nulls=skip),
    "struct": lambda *members: pl.struct(**{f"m{i}": member for i, member in enumerate(members)}),
    "member": lambda x, name: x.struct.field(name),
    "each_member": lambda x, name: x.list.eval(pl.element().struct.field(name)),
    "take": pl.Expr.gather,
    "positions": pl.int_ranges,
    "running_sum": pl.Expr.cum_sum,
    "running_max": pl.Expr.cum_max,
    "later_min": lambda x: x.cum_min(reverse=True),
}

_REDUCTIONS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    **{name: getattr(pl.Expr, name) for name in ("sum", "min", "max", "first", "last")},
    "list": lambda x: x,
    "decimal_sum": pl.Expr.sum,
    "len": lambda _: pl.len().cast(pl.Int64),
    "count": lambda x: x.count().cast(pl.Int64),
    "n_unique": lambda x: x.n_unique().cast(pl.Int64) - x.is_null().any().cast(pl.Int64),
    "first_value": lambda x: x.first(ignore_nulls=True),
    "last_value": lambda x: x.last(ignore_nulls=True),
    "place": lambda x: x.rank("ordinal").cast(pl.Int64) - 1,
}


def _build(term: Any) -> Any:
    return OPERATIONS[term[0]](*map(_build, term[1:])) if isinstance(term, tuple) else term


def _measures(measures: Measures) -> list[pl.Expr]:
    return [_REDUCTIONS[how](pl.col(column)).alias(name) for name, how, column in measures]


def _group(frame: Frame, keys: list[str], measures: Measures, *, ordered: bool = True) -> Frame:
    if not keys:
        return frame.select(_measures(measures))
    # Polars may show any of the equal keys, such as -0.0 for 0.0.
    schema = frame.collect_schema()
    vague = [key for key in keys if schema[key].is_float() or schema[key].is_nested()]
    by = [pl.col(key).alias(f"{key}_key" if key in vague else key) for key in keys]
    firsts = [pl.col(key).first() for key in vague]
    return frame.group_by(by, maintain_order=ordered).agg(*firsts, *_measures(measures))


def _spread(frame: Frame, keys: list[str], measures: Measures) -> Frame:
    ((name, how, _),) = measures
    if how != "position":
        (measure,) = _measures(measures)
        return frame.with_columns(measure.over(keys) if keys else measure)
    # Numbering costs time for each group, so the rows that are alone are numbered as one.
    shared = pl.col(name)
    by = [pl.when(shared).then(key) for key in keys]
    numbers = pl.int_range(pl.len(), dtype=pl.Int64).over(shared, *by)
    frame = frame.with_columns((pl.len().over(keys) > 1).alias(name))
    return frame.with_columns(pl.when(shared).then(numbers).otherwise(0).alias(name))


def _join(left: Frame, right: Frame, *how: Any, ordered: bool = True) -> Frame:
    kind, keys, right_keys, nulls_equal = how
    if kind == "cross":
        return left.join(right, how=kind, maintain_order="left_right")
    return left.join(
        right,
        how=kind,
        left_on=keys,
        right_on=right_keys,
        nulls_equal=nulls_equal,
        coalesce=False,
        maintain_order="left_right" if ordered else "none",
    )


def _guard(frame: Frame, bad: str) -> Frame:
    # The cast fails for -1, and so ends the query.
    return frame.filter((-pl.col(bad).fill_null(value=False).cast(pl.Int8)).cast(pl.UInt8) == 0)


def _adopt(frame: Frame, names: list[str], new_names: list[str]) -> Frame:
    """A caller's query, with its columns as the driver stores them."""
    schema = frame.collect_schema()
    places = {name: place for place, name in enumerate(schema)}
    columns = {
        new: pl.nth(places[name]).to_physical()
        if schema[name].is_temporal()
        else pl.nth(places[name])
        for name, new in zip(names, new_names, strict=True)
    }
    return frame.select(**columns) if columns else frame.select(filler=pl.nth(0).is_null())


def can_adopt(data: object) -> bool:
    """Whether this is a query whose types need no conversion. Any other is collected first."""
    if not isinstance(data, pl.LazyFrame):
        return False
    plain = (pl.String, pl.Binary, pl.Boolean)
    kinds = data.collect_schema().dtypes()
    return bool(kinds) and all(
        (kind in plain or kind.is_numeric() or kind.is_temporal())
        and kind not in (pl.Int128, pl.UInt128, pl.Float16)
        for kind in kinds
    )


def _collect(frame: Frame) -> pl.DataFrame:
    try:
        return frame.collect(optimizations=_OPTIMIZATIONS)
    except pl.exceptions.PanicException as error:  # Not an Exception, so it would read as Ctrl-C.
        raise RuntimeError(str(error)) from error


def store(frame: Frame) -> object:
    # The frame's own stream would copy each column into one piece.
    return _collect(frame).to_arrow(compat_level=pl.CompatLevel.newest())


def load(table: _core.Table) -> Frame:
    return pl.from_dataframe(table, rechunk=False).lazy()


def describe(frame: Frame) -> str:
    return frame.explain(optimizations=_OPTIMIZATIONS) + "\n"


STEPS: dict[str, Callable[..., Frame]] = {
    "adopt": _adopt,
    "hold": lambda frame: _collect(frame).lazy(),
    "derive": lambda frame, name, term: frame.with_columns(_build(term).alias(name)),
    "number": lambda frame, name: frame.with_row_index(name).cast({name: pl.Int64}),
    "select": lambda frame, names, new: frame.select(**dict(zip(new, names, strict=True))),
    "drop": Frame.drop,
    "filter": lambda frame, name: frame.filter(name),
    "guard": _guard,
    "need": lambda frame, name: frame.filter(pl.col(name).is_null().cast(pl.Int8) >= 0),
    "sort": lambda frame, keys, descending, nulls_last: frame.sort(
        keys, descending=descending, nulls_last=nulls_last, maintain_order=True
    ),
    "slice": Frame.slice,
    "distinct": lambda frame, keys, keep: frame.unique(keys, keep=keep, maintain_order=True),
    "explode": lambda frame, name: frame.explode(name, empty_as_null=True),
    "concat": lambda *frames: pl.concat(frames),
    "group": _group,
    "spread": _spread,
    "join": _join,
    "group_unordered": partial(_group, ordered=False),
    "join_unordered": partial(_join, ordered=False),
}
