"""Operations of the pandas engine on lists, and on texts as lists of characters."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ZERO = pa.scalar(0)
_NOTHING = pa.scalar("", pa.large_string())


def numbers_in(array: Any, place: int, kind: Any) -> Any:
    """One of an array's buffers, whole."""
    return np.frombuffer(array.buffers()[place] or b"", kind)


def lists_of(lengths: Any, items: Any, like: Any = None) -> Any:
    """Lists that take the items in turn, and are null where `like` is."""
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
    kind: Any = pa.ListArray if len(items) < 2**31 else pa.LargeListArray
    return kind.from_arrays(offsets, items, mask=None if like is None else like.is_null())


def lengths_of(lists: Any) -> Any:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _positions(starts: Any, stops: Any) -> Any:
    lengths = np.asarray(stops) - np.asarray(starts)
    shifts = np.repeat(np.asarray(starts) - lengths.cumsum() + lengths, lengths)
    return lists_of(lengths, pa.array(np.arange(len(shifts)) + shifts))


def _concat_lists(*lists: Any) -> Any:
    lengths = [lengths_of(each) for each in lists]
    owners = np.concatenate([np.repeat(np.arange(len(each)), each) for each in lengths])
    items = pa.concat_arrays([each.flatten() for each in lists]).take(owners.argsort(stable=True))
    joined = lists_of(sum(lengths), items)
    for each in lists:
        joined = pc.if_else(each.is_valid(), joined, None) if each.null_count else joined
    return joined


def _join_items(lists: Any, separator: Any, skips_nulls: bool) -> Any:
    if skips_nulls:
        items = lists.flatten()
        owners = np.repeat(np.arange(len(lists)), lengths_of(lists))[np.asarray(items.is_valid())]
        lists = lists_of(np.bincount(owners, minlength=len(lists)), items.drop_null(), lists)
    return pc.binary_join(lists, separator)


def _characters(text: Any) -> tuple[Any, Any]:
    """The characters of all rows, which are not copied, and where each row's begin among them."""
    bounds = numbers_in(text, 1, np.int64)[text.offset :][: len(text) + 1]
    body = numbers_in(text, 2, np.uint8)[bounds[0] : bounds[-1]]
    starts = np.append(bounds[0] + np.flatnonzero(body & 0xC0 != 0x80), bounds[-1])
    buffers = [None, pa.py_buffer(starts.data), text.buffers()[2]]
    return pa.Array.from_buffers(text.type, len(starts) - 1, buffers), starts.searchsorted(bounds)


def _substring_each(text: Any, start: Any, length: Any) -> Any:
    characters, bounds = _characters(text)
    first = np.minimum(pc.add(bounds[:-1], pc.coalesce(start, _ZERO)), bounds[1:])
    last = np.minimum(pc.add(first, pc.coalesce(length, _ZERO)), bounds[1:])
    kept = lists_of(last - first, characters.take(_positions(first, last).values), text)
    return pc.binary_join(kept, _NOTHING)


def translate(text: Any, old: Any, new: Any) -> Any:
    characters, bounds = _characters(text)
    changed = pc.coalesce(new.take(pc.index_in(characters, old)), characters)
    return pc.binary_join(lists_of(np.diff(bounds), changed, text), _NOTHING)


def _replace_all(text: Any, pattern: str, pieces: list[str | int]) -> Any:
    parts = (p.replace("\\", "\\\\") if isinstance(p, str) else f"\\{p}" for p in pieces)
    return pc.replace_substring_regex(text, pattern, "".join(parts))


# Arrow's own kernels for the next two search pieces of the text, where anchors match anew.
def _replace_first(text: Any, pattern: str, pieces: list[str | int]) -> Any:
    found = pc.extract_regex(text, rf"\A(?P<head>(?s:.*?)){pattern}(?P<tail>(?s:.*))").flatten()
    middle = (pa.scalar(p, text.type) if isinstance(p, str) else found[p] for p in pieces)
    return pc.coalesce(_concat(found[0], *middle, found[-1]), text)


def _count_matches(text: Any, pattern: str) -> Any:
    return pc.subtract(*(pc.binary_length(_replace_all(text, pattern, [by])) for by in (".", "")))


def _extract(text: Any, pattern: str) -> Any:
    found = pc.struct_field(pc.extract_regex(text, pattern), 0)
    if not pc.any(pc.equal(found, _NOTHING)).as_py():
        return found
    # Only the span tells an empty group from one that took no part.
    spans = pc.extract_regex_span(text, pattern)  # type: ignore[attr-defined]
    return pc.if_else(pc.struct_field(spans, 0).is_valid(), found, None)


def _concat(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, _NOTHING)


SEQUENCES: dict[str, Callable[..., Any]] = {
    "substring": lambda x, start, length: pc.utf8_slice_codeunits(x, start, start + length),
    "substring_each": _substring_each,
    "concat": _concat,
    "contains": pc.match_substring,
    "matches": pc.match_substring_regex,
    "count_matches": _count_matches,
    "extract": _extract,
    "groups": pc.extract_regex,
    "replace_first": _replace_first,
    "replace_all": _replace_all,
    "list": lambda *items: _concat_lists(*(lists_of(np.ones(len(x), int), x) for x in items)),
    "concat_lists": _concat_lists,
    "list.len": lambda x: pc.list_value_length(x).cast(pa.int64()),
    "item": lambda x, place: x.values.take(pc.add(x.offsets[:-1].cast(pa.int64()), place)),
    "has_item": lambda x, item: pc.call_function("list_contains", [x, item]),
    "join_items": _join_items,
    "each_member": lambda x, name: lists_of(lengths_of(x), pc.struct_field(x.flatten(), name), x),
    "positions": _positions,
}
