"""Column operations for the pandas engine: the kernels behind pandas' Arrow-backed columns."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isoplan import _core
from isoplan._tables import to_pyarrow
from isoplan.engines._pandas_sequences import SEQUENCES, lengths_of, numbers_in, translate

_BLANKS = " \t\n\v\f\r"
_WHITE_SPACE = (
    _BLANKS + "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(8192, 8203)))
)
_INTEGER = r"\A[+-]?0*[0-9]{1,20}\z"
_FLOAT = r"\A[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|(?i:inf|infinity|nan))\z"
_UTF8 = (
    r"\A([\x00-\x7f]|([\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|"
    r"([\xe1-\xec\xee\xef]|\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])"
    r"[\x80-\xbf])*\z"
)
_WIDE = pa.decimal128(38, 0)
_DATE_PARTS = {
    "week": pc.iso_week,
    "weekday": lambda days: pc.day_of_week(days, count_from_zero=False),
    "ordinal_day": pc.day_of_year,
    **{part: getattr(pc, part) for part in ("year", "iso_year", "quarter", "month", "day")},
}


def array_of(chunks: Any) -> Any:
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def comparable(values: Any) -> Any:
    """Flat values that are equal where these are: one zero, one NaN, and bytes for nested ones.

    The bytes are ranks, so that two values sort alike whatever else their column holds.
    """
    kind = values.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(values), np.nan, pc.add(values.cast(pa.float64()), 0.0))
    if not pa.types.is_nested(kind):
        return values
    is_struct = pa.types.is_struct(kind)
    parts = values.flatten() if is_struct else [values.flatten()]
    ranks = np.array([pc.rank(comparable(part), tiebreaker="dense") for part in parts], ">u8")
    lengths = np.full(len(values), len(parts)) if is_struct else lengths_of(values)
    ends = np.append(0, lengths.cumsum(dtype=np.int64)) * ranks.itemsize
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(ranks.T.tobytes())]
    return _where(values.is_valid(), pa.Array.from_buffers(pa.large_binary(), len(values), buffers))


def group_ids(keys: list[Any], rows: int) -> Any:
    """Numbers groups from 0, in order of first appearance."""
    ids = np.zeros(rows, np.int64)
    for place, key in enumerate(keys):
        column = pd.arrays.ArrowExtensionArray(comparable(key))
        codes, found = column.factorize(use_na_sentinel=False)
        ids = pd.factorize(ids * len(found) + codes)[0] if place else codes
    return ids


def _equal_nested(a: Any, b: Any) -> Any:
    both = comparable(pa.concat_arrays([a, b]))
    return pc.equal(both[: len(a)], both[len(a) :])


def _cells(cells: _core.Table) -> Any:
    return array_of(to_pyarrow(cells).column(0))


def _cast(values: Any, kind: _core.Table) -> Any:
    to = _cells(kind).type
    if pa.types.is_decimal(to) and pa.types.is_integer(values.type):
        values = values.cast(_WIDE)  # Arrow asks for room for any integer of the type.
    return pc.cast(values, to, safe=False)


def _if_floats(for_floats: Callable[..., Any], for_others: Callable[..., Any]) -> Any:
    return lambda a, b: (for_floats if pa.types.is_floating(a.type) else for_others)(a, b)


_equal = _if_floats(
    lambda a, b: pc.or_(pc.equal(a, b), pc.and_(pc.is_nan(a), pc.is_nan(b))), pc.equal
)
_less = _if_floats(
    lambda a, b: pc.or_(pc.less(a, b), pc.and_not(pc.is_nan(b), pc.is_nan(a))), pc.less
)


def _or_wide(function: Callable[..., Any]) -> Callable[..., Any]:
    """Arrow refuses what might pass 38 digits. Since it does not, it is told that there is one."""

    def compute(a: Any, b: Any) -> Any:
        if a.type != _WIDE:
            return function(a, b)
        return function(*(x.view(pa.decimal128(1, 0)) for x in _as_arrays(a, b))).view(_WIDE)

    return compute


def _as_arrays(*values: Any) -> list[Any]:
    rows = next(len(x) for x in values if isinstance(x, pa.Array))
    return [x if isinstance(x, pa.Array) else pa.repeat(x, rows) for x in values]


_add, _subtract, _multiply = map(_or_wide, (pc.add, pc.subtract, pc.multiply))


def _divide_wide(a: Any, b: Any) -> tuple[Any, Any]:
    """Arrow's own is wrong for some divisors past 2^32. Each low estimate here settles 47 bits."""
    rest, b = _as_arrays(a, b)
    inverse = pc.divide(1 - 2.0**-48, b.cast(pa.float64()))
    quotient = pa.scalar(0, _WIDE)
    for _ in range(3):
        step = pc.floor(pc.multiply(rest.cast(pa.float64()), inverse)).cast(_WIDE)
        quotient, rest = _add(quotient, step), _subtract(rest, _multiply(step, b))
    step = pc.greater_equal(rest, b).cast(pa.int8()).cast(_WIDE)
    return _add(quotient, step), _subtract(rest, _multiply(step, b))


def _floor_divide(a: Any, b: Any) -> Any:
    if a.type == _WIDE:
        return _divide_wide(a, b)[0]
    if isinstance(a, pa.Array) and isinstance(b, pa.Scalar) and (b.as_py() or 0) > 0:
        # NumPy divides by a constant in vector registers.
        numbers = numbers_in(a, 1, np.uint8)[: (a.offset + len(a)) * a.type.byte_width]
        quotients = numbers.view(a.type.to_pandas_dtype()) // b.as_py()
        buffers = [a.buffers()[0], pa.py_buffer(quotients)]
        return pa.Array.from_buffers(a.type, len(a), buffers, offset=a.offset)
    cut = pc.divide(a, b)
    if pa.types.is_unsigned_integer(a.type):
        return cut
    inexact = pc.not_equal(pc.multiply(cut, b), a)
    negative = pc.xor(pc.less(a, pa.scalar(0, a.type)), pc.less(b, pa.scalar(0, b.type)))
    return pc.subtract(cut, pc.and_(inexact, negative).cast(cut.type))


def _modulo(a: Any, b: Any) -> Any:
    return _divide_wide(a, b)[1] if a.type == _WIDE else pc.call_function("modulo", [a, b])


def _on_decimals(function: Callable[..., Any]) -> Callable[..., Any]:
    def compute(a: Any, b: Any, kind: _core.Table | None = None) -> Any:
        if kind is not None:
            return _cast(function(a, b), kind)
        return function(a.cast(pa.decimal256(38, a.type.scale)), b).cast(a.type)

    return compute


def _round(values: Any, mode: str, places: int = 0) -> Any:
    return pc.round(
        values, places, "half_to_even" if mode == "half_to_even" else "half_towards_infinity"
    )


def _index_in(values: Any, items: _core.Table) -> Any:
    return pc.index_in(comparable(values), comparable(_cells(items)))


def _where(condition: Any, values: Any) -> Any:
    return pc.if_else(condition, values, pa.scalar(None, values.type))


def _parse_integer(text: Any, kind: _core.Table) -> Any:
    wide = _where(pc.match_substring_regex(text, _INTEGER), text).cast(_WIDE)
    number = _cast(wide, kind)
    return _where(pc.equal(number.cast(wide.type), wide), number)


def _parse_float(text: Any, kind: _core.Table) -> Any:
    # The cast is quick, but raises for any bad text, and takes "nan(1)".
    with contextlib.suppress(pa.ArrowInvalid):
        numbers = _cast(text, kind)
        if not pc.any(pc.is_nan(numbers)).as_py():
            return numbers
    bare = pc.ascii_trim(text, _BLANKS)
    return _cast(_where(pc.match_substring_regex(bare, _FLOAT), bare), kind)


def _trim(side: str) -> Callable[..., Any]:
    def trim(text: Any, characters: str | None) -> Any:
        given = _WHITE_SPACE if characters is None else characters
        if isinstance(text, pa.Array) and numbers_in(text, 2, np.int8).min(initial=0) == 0:
            return getattr(pc, f"ascii_{side}")(text, given.encode("ascii", "ignore"))
        return getattr(pc, f"utf8_{side}")(text, given)

    return trim


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(pc, name) for name in ("abs", "sqrt", "exp", "floor", "ceil", "take")},
    **SEQUENCES,
    **{name: getattr(pc, name) for name in ("is_null", "is_nan", "coalesce")},
    "column": lambda name: name,
    "literal": lambda cells: _cells(cells)[0],
    "kernel": lambda code, table: _cells(code(table)),
    "cast": _cast,
    "wrap": _cast,
    "and": pc.and_kleene,
    "or": pc.or_kleene,
    "not": pc.invert,
    "eq": _equal,
    "eq_nested": _equal_nested,
    "ne": lambda a, b: pc.invert(_equal(a, b)),
    "lt": _less,
    "gt": lambda a, b: _less(b, a),
    "le": lambda a, b: pc.invert(_less(b, a)),
    "ge": lambda a, b: pc.invert(_less(a, b)),
    "is_in": lambda x, items: _where(x.is_valid(), _index_in(x, items).is_valid()),
    "lookup": lambda x, keys, found: _cells(found).take(_index_in(x, keys)),
    "pick": lambda items, places: _cells(items).take(places),
    "count_up_to": lambda items, x: pc.call_function(
        "search_sorted", [_cells(items), pc.add(x, 1)]
    ).cast(pa.int64()),
    "add": _add,
    "sub": _subtract,
    "mul": _multiply,
    "truediv": pc.divide,
    "floordiv": _floor_divide,
    "mod": _modulo,
    "float_mod": _modulo,
    "xor": pc.bit_wise_xor,
    "neg": pc.negate,
    "pow": pc.power,
    "log": pc.ln,
    "round": _round,
    "decimal_add": _on_decimals(pc.add),
    "decimal_sub": _on_decimals(pc.subtract),
    "decimal_mul": _on_decimals(pc.multiply),
    "digits": lambda x: x.view(_WIDE),
    "with_point": lambda x, kind: x.view(_cells(kind).type),
    "strip_blanks": lambda x: pc.ascii_trim(x, _BLANKS),
    "parse_integer": _parse_integer,
    "parse_float": _parse_float,
    "date_part": lambda days, part: _DATE_PARTS[part](days.cast(pa.date32())),
    "str.len_chars": pc.utf8_length,
    "str.len_bytes": pc.binary_length,
    "str.to_lowercase": pc.ascii_lower,
    "str.to_uppercase": pc.ascii_upper,
    "str.strip_chars": _trim("trim"),
    "str.strip_chars_start": _trim("ltrim"),
    "str.strip_chars_end": _trim("rtrim"),
    "str.pad_start": pc.utf8_lpad,
    "str.pad_end": pc.utf8_rpad,
    "str.split": pc.split_pattern,
    "str.starts_with": pc.starts_with,
    "str.ends_with": pc.ends_with,
    "str.strip_prefix": lambda x, prefix: pc.if_else(
        pc.starts_with(x, prefix), pc.utf8_slice_codeunits(x, len(prefix)), x
    ),
    "str.strip_suffix": lambda x, suffix: pc.if_else(
        pc.ends_with(x, suffix), pc.utf8_slice_codeunits(x, 0, -len(suffix) or None), x
    ),
    "is_ascii": pc.string_is_ascii,
    "is_utf8": lambda x: pc.match_substring_regex(x, _UTF8),
    "translate": lambda x, old, new: translate(x, _cells(old), _cells(new)),
    "struct": lambda *parts: pc.make_struct(
        *parts, field_names=[f"m{i}" for i in range(len(parts))]
    ),
    "member": pc.struct_field,
    "running_sum": pc.cumulative_sum,
    "running_max": pc.cumulative_max,
    "later_min": lambda x: pc.cumulative_min(x[::-1])[::-1],
}
