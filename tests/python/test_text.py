"""Text functions against Python's str, on seeded random text around the kernels' window sizes."""

import hashlib
import random
import re
import sys
import unicodedata

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import col
from one_column import differences, evaluate

x = col("x")
# Python also counts the four separators from U+001C, which Unicode does not.
WHITE_SPACE = "".join(
    c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c <= "\x1f"
)
ALPHABETS = [
    "ab,",
    "aZ09-+ \t\n,",
    "a" + " " * 12,
    "aAéÉßΣσ'.ǅİŉ ",
    "a,é日😀𐐀\x00\x1f\u200b" + WHITE_SPACE,
]
rng = random.Random(7)
TEXTS = [
    "".join(rng.choices(alphabet, k=length))
    for alphabet in ALPHABETS
    for length in [*range(70), 127, 128, 129, 1000]
    for _ in range(12 if length < 8 else 3)
]


def window(text, offset, length):
    start = offset if offset >= 0 else len(text) + offset
    return text[max(start, 0) : max(start + length, 0)]


def part(text, separator, index):
    parts = text.split(separator)
    return parts[index] if -len(parts) <= index < len(parts) else None


def cases():
    yield x.str.to_lowercase(), str.lower
    yield x.str.to_uppercase(), str.upper
    yield x.str.len_chars(), len
    yield x.str.len_bytes(), lambda t: len(t.encode())
    yield x.str.sha256(), lambda t: hashlib.sha256(t.encode()).hexdigest()
    yield (
        x.str.normalize_whitespace(),
        lambda t: re.sub(f"[{WHITE_SPACE}]+", " ", t.strip(WHITE_SPACE)),
    )
    for chars in (None, "", "a", "é😀, "):
        stripped = WHITE_SPACE if chars is None else chars
        yield x.str.strip_chars(chars), lambda t, c=stripped: t.strip(c)
        yield x.str.strip_chars_start(chars), lambda t, c=stripped: t.lstrip(c)
        yield x.str.strip_chars_end(chars), lambda t, c=stripped: t.rstrip(c)
    for n in (0, 1, 5, 40):
        yield x.str.pad_start(n, "é"), lambda t, n=n: t.rjust(n, "é")
        yield x.str.pad_end(n), lambda t, n=n: t.ljust(n)
        yield x.str.zfill(n), lambda t, n=n: t.zfill(n)
        yield x.str.truncate(n + 1, "…"), lambda t, n=n: t if len(t) <= n + 1 else t[:n] + "…"
    for n in (-40, -3, 0, 3, 40):
        yield x.str.head(n), lambda t, n=n: t[:n]
        yield x.str.tail(n), lambda t, n=n: t[-n:] if n else ""
        yield x.str.slice(n), lambda t, n=n: t[n:]
    for needle in (",", "aa", "ab,", "é", " " * 33):
        yield x.str.split(needle), lambda t, s=needle: t.split(s)
        yield x.str.count_matches(needle, literal=True), lambda t, s=needle: t.count(s)
        yield x.str.replace(needle, "$1", literal=True), lambda t, s=needle: t.replace(s, "$1", 1)
        yield x.str.replace_all(needle, "ü", literal=True), lambda t, s=needle: t.replace(s, "ü")
        for index in (-2, -1, 0, 2):
            yield x.str.split_part(needle, index), lambda t, s=needle, i=index: part(t, s, i)
    for offset, length in [(0, 32), (2, 5), (30, 2), (30, 3), (-32, 32), (-5, 4), (-5, 9)]:
        yield x.str.slice(offset, length), lambda t, o=offset, n=length: window(t, o, n)
    yield x.str.replace_all("", "-", literal=True), lambda t: t.replace("", "-")
    yield ip.concat_str([x, x.str.head(2), x], separator="–"), lambda t: f"{t}–{t[:2]}–{t}"


@pytest.mark.parametrize(
    ("expression", "reference"),
    list(cases()),
    ids=lambda e: ascii(str(e))[:40] if isinstance(e, ip.Expr) else "",
)
def test_agrees_with_python(expression, reference):
    assert differences(expression, reference, TEXTS) == []


def test_case_of_texts_that_do_not_lie_end_to_end():
    assert differences(x.str.slice(1).str.to_uppercase(), lambda t: t[1:].upper(), TEXTS) == []


@pytest.mark.parametrize("never_null", [None, "x", "y"])
def test_joining_leaves_out_nulls_and_their_separators(never_null):
    seeded = random.Random(2)
    columns = {
        name: [None if name != never_null and seeded.random() < 0.4 else t for t in TEXTS]
        for name in "xyz"
    }
    joined = evaluate(ip.concat_str("x", "y", "z", separator=", ", ignore_nulls=True), **columns)
    rows = zip(*columns.values(), strict=True)
    assert joined == [", ".join(text for text in row if text is not None) for row in rows]


def test_strips_short_codes():
    codes = [text for text in TEXTS if len(text) <= 16 and text.isascii() and text.isprintable()]
    for last in ("\ta", " a" + " " * 15, "\u00a0a"):
        assert differences(x.str.strip_chars(), str.strip, [*codes, last, " b "]) == []


@pytest.mark.parametrize("texts", [TEXTS, TEXTS[::-1]], ids=["ASCII first", "ASCII last"])
def test_slices_by_columns(texts):
    seeded = random.Random(1)
    offsets = [seeded.randint(-len(text) - 2, len(text) + 2) for text in texts]
    lengths = [seeded.randint(0, len(text) + 2) for text in texts]
    sliced = x.str.slice(col("offset"), col("length"))
    assert differences(sliced, window, texts, offset=offsets, length=lengths) == []


@pytest.mark.parametrize(
    ("method", "reference"),
    [
        (lambda y: x.str.starts_with(y), str.startswith),
        (lambda y: x.str.ends_with(y), str.endswith),
        (lambda y: x.str.strip_prefix(y), str.removeprefix),
        (lambda y: x.str.strip_suffix(y), str.removesuffix),
        (lambda y: x.str.contains(y, literal=True), str.__contains__),
    ],
)
def test_finds_another_column(method, reference):
    seeded = random.Random(2)

    def piece(text):
        cut = seeded.randint(0, len(text))
        return seeded.choice([text[:cut], text[cut:], text[cut : cut + 3], text[:cut] + "b"])

    assert differences(method(col("y")), reference, TEXTS, y=[piece(t) for t in TEXTS]) == []


def test_case_of_every_character():
    # Python's version of Unicode may differ from ours, so both must know the character.
    known = [
        chr(c)
        for c in range(sys.maxunicode)
        if unicodedata.category(chr(c)) not in ("Cn", "Cs", "Co")
    ]
    ours = evaluate(
        x.str.contains(r"^[\pL\pM\pN\pP\pS\pZ\pC]+$"), x=[c + c.upper() + c.lower() for c in known]
    )
    shared = [c for c, is_known in zip(known, ours, strict=True) if is_known]
    assert len(shared) > 144_000
    assert differences(x.str.to_uppercase(), str.upper, shared) == []
    # Whether a sigma is final depends on each kind of neighbour.
    around_sigma = [f"{c} {c}Σ a{c}Σ aΣ{c} aΣ{c}a" for c in shared]
    assert differences(x.str.to_lowercase(), str.lower, around_sigma) == []


@pytest.mark.parametrize("pattern", ["a", "a|a", "(?:a*?)*a"])
def test_runaway_growth_is_refused(pattern):
    with pytest.raises(ip.ResourceError, match="MiB"):
        evaluate(x.str.replace_all(pattern, "b" * 100_000), x=["a" * 100_000])


def test_bytes_that_are_not_utf8_stay_within_bounds():
    seeded = random.Random(3)
    raw = [bytes(seeded.choices(b"a ,\x80\xb5\xc3\xce\xe2\xf0\xff", k=n % 40)) for n in range(4000)]
    damaged = pa.array(raw).view(pa.string())
    shorter = [x.str.strip_chars(), x.str.strip_chars("é"), x.str.slice(-3, 2), x.str.head(35)]
    shorter += [x.str.replace_all(r"\B\w{2,}\W|[^a]*?,|", ""), x.str.extract(r"(.*).\s|", 0)]
    longer = [x.str.to_uppercase(), x.str.to_lowercase(), x.str.normalize_whitespace()]
    for growth, expressions in ((0, shorter), (3, longer)):
        for expression in expressions:
            sizes = evaluate(expression.str.len_bytes(), x=damaged)
            limits = [len(text) + growth * (len(text) + 3) for text in raw]
            assert all(0 <= size <= limit for size, limit in zip(sizes, limits, strict=True))
