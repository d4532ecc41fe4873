"""Random patterns against Python's re, by marks, by an automaton and through RE2."""

import os
import random
import re
import subprocess
import sys
from functools import partial

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import col
from one_column import differences, evaluate

x = col("x")
SETS = [
    "a",
    "b",
    "é",
    "ab",
    "1",
    " ",
    ".",
    r"\d",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    "[ab]",
    "[^a]",
    "[a-é]",
    "[^é1]",
    "日",
    "K",
]
ANCHORS = ["^", "$", r"\b", "(?m:^)", "(?m:$)"]
COUNTS = ["*", "+", "?", "{2}", "{1,2}", "{2,}", "*?", "+?", "??", "{1,3}?"]
rng = random.Random(3)
TEXTS = [
    "".join(rng.choices(alphabet, k=length))
    for alphabet in ("ab", "ab1 \nk", "aé日1 É😀\u212a")
    for length in (0, 1, 2, 3, 4, 6, 9, 13, 35)
    for _ in range(4)
]


def random_pattern(rng, depth=2):
    """A pattern, and whether it can match nothing. Engines differ on repeats of such a one."""
    branches = []
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        items = []
        for _ in range(rng.randint(1, 3)):
            if rng.random() < 0.12:
                items.append((rng.choice(ANCHORS), True))
                continue
            item, empty = rng.choice(SETS), False
            if depth > 0 and rng.random() < 0.3:
                inner, empty = random_pattern(rng, depth - 1)
                item = rng.choice(["(", "(", "(?:", "(?i:", "(?s:"]) + inner + ")"
            if not empty and rng.random() < 0.45:
                # Unbounded repeats of groups can take re exponential time.
                nested = any(mark in item for mark in "*+,|?") and item.startswith("(")
                count = rng.choice(["?", "{2}", "??"] if nested else COUNTS)
                item, empty = item + count, count[0] in "*?" and item != "ab"
            items.append((item, empty))
        branches.append(("".join(item for item, _ in items), all(empty for _, empty in items)))
    return "|".join(text for text, _ in branches), any(empty for _, empty in branches)


def matches(compiled, text):
    """As finditer, except that an empty match cannot touch the match before."""
    position, previous_end = 0, None
    while position <= len(text) and (match := compiled.search(text, position)):
        if match.end() != previous_end:
            yield match
        previous_end = match.end()
        position = match.end() + (match.start() == match.end())


def replace(text, found, group):
    parts, copied = [], 0
    for match in found:
        parts.append(f"{text[copied : match.start()]}<{match[group] or ''}\\{match[0]}>")
        copied = match.end()
    return "".join(parts) + text[copied:]


def check(pattern, group, texts):
    compiled = re.compile(re.sub(r"(?<!m:)\$", r"\\Z", pattern))
    value = f"<${{{group}}}\\$0>"
    found = {text: list(matches(compiled, text)) for text in texts}.items()
    for expression, expected in [
        (x.str.contains(pattern), {t: bool(m) for t, m in found}),
        (x.str.count_matches(pattern), {t: len(m) for t, m in found}),
        (x.str.extract(pattern, group), {t: m[0][group] if m else None for t, m in found}),
        (x.str.replace(pattern, value), {t: replace(t, m[:1], group) for t, m in found}),
        (x.str.replace_all(pattern, value), {t: replace(t, m, group) for t, m in found}),
    ]:
        for some in ([*texts, None], [text for text in texts if text.isascii()]):
            assert differences(expression, expected.get, some) == [], str(expression)


# Alternatives that match none of the texts, and send a pattern another way.
ENDINGS = {
    "marks": "",
    "automaton": "".join(f"|{n}#{n}" for n in range(250)),
    "RE2": "|(?:#*)*#",
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("way", ENDINGS)
def test_random_patterns(seed, way):
    rng = random.Random(f"{seed} {way}")
    for _ in range(80 if way == "marks" else 20):
        pattern = random_pattern(rng)[0] + ENDINGS[way]
        texts = [t for t in TEXTS if t.isascii() or way != "RE2" or r"\b" not in pattern]
        check(pattern, rng.randint(0, re.compile(pattern).groups), texts)


def test_an_automaton_with_too_many_states_gives_way():
    rng = random.Random(6)
    pattern = "c[ab]{24}a" + ENDINGS["automaton"]
    texts = ["".join(rng.choices("abc", [40, 40, 1], k=200)) for _ in range(3_000)]
    search = re.compile("c[ab]{24}a").search
    assert differences(x.str.contains(pattern), lambda text: bool(search(text)), texts) == []


def long_texts():
    """Runs that cross words, blocks and batches of marks, at every alignment of wide characters."""
    rng = random.Random(5)
    pieces = ["a", "é", "日", "😀", " ", "ab", "a1,", "\n", "K"]
    sizes = [1, 1, 2, 5, 30, 64, 200]
    texts = [
        "".join(rng.choice(some) * rng.choice(sizes) for _ in range(count))
        for some in (pieces, [piece for piece in pieces if piece.isascii()])
        for count in (*range(12), 40, 400)
    ]
    return texts + ["1" * shift + unit * 9_000 + "," for shift in range(3) for unit in "a日"]


@pytest.mark.parametrize(
    "pattern",
    [
        r"(\w+)[, ]?",
        r"^1*([a日]+),$",
        r"^(?:(\w),? ?)*",
        r"((?:ab|a1,)+)(?:é|\n)?",
        r"(?:(a|é)+ *)+?K?",
        r"^(1*)(?:[^ a]|ab|a1)*(?:a|$)",
        r"(?s)^(.*?)K",
        r"\b(\S{2,70})\b",
        r"(?m:^)(.{0,3}?)[é日 ]",
        r"^(\w{0,3})\b",
        r"^(a*)$",
        r"^(?:a|é)(.)|^ +",
        "(" + "ab" * 17 + ")",
    ],
)
def test_long_texts(pattern):
    check(pattern, 1, long_texts())
    check(pattern, 1, long_texts()[:12])


@pytest.mark.parametrize("literal", ["ab" * 17, "a1,", "é日"])
def test_literals_in_long_texts(literal):
    check(literal, 0, long_texts())


@pytest.mark.parametrize("chars", ["a", "é", r"\s", r"\W", "[^a]", "(?i:k)", "[日😀]", "(?s:.)"])
@pytest.mark.parametrize("count", ["", "+"])
def test_patterns_of_one_class(chars, count):
    compiled = re.compile(chars + count)
    for texts in (TEXTS * 20, long_texts(), ["", ""]):
        counted = x.str.count_matches(compiled.pattern)
        assert differences(counted, lambda text: len(compiled.findall(text)), texts) == []
        for value in ("", "_"):
            replaced = x.str.replace_all(compiled.pattern, value)
            assert differences(replaced, partial(compiled.sub, value), texts) == []


def test_text_too_long_for_its_marks_goes_to_re2():
    pattern = "(b)" + "[ac]{0,1000}" * 4
    texts = ["bac", "a" * 600_000 + "bc", None, "x" * 600_000]
    assert evaluate(x.str.extract(pattern, 0), x=texts) == ["bac", "bc", None, None]


def test_bytes_that_are_not_utf8_hide_no_match():
    raw = [b"\xff\xffab", b"\x80ab", b"caf\xe9 ab", b"\xff", b"a\xffb", b"ab"]
    damaged = pa.array(raw).view(pa.string())
    assert evaluate(x.str.count_matches("ab"), x=damaged) == [text.count(b"ab") for text in raw]


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_lower_levels_of_vector_instructions(level):
    program = r"""
import test_regex
test_regex.test_random_patterns(0, "marks")
test_regex.test_long_texts(r"^(\w{0,3})\b")
test_regex.test_patterns_of_one_class(r"\W", "+")
"""
    path = os.pathsep.join(sys.path)
    settings = os.environ | {"ISOPLAN_CPU": level, "PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", program], env=settings, check=True)


def test_like_agrees_with_its_translation():
    rng = random.Random(4)
    for _ in range(150):
        pattern = "".join(rng.choices("%%_ab.é", k=rng.randint(0, 4)))
        translated = re.escape(pattern).replace("%", ".*").replace("_", ".")
        fits = re.compile(translated, re.DOTALL).fullmatch
        assert differences(x.str.like(pattern), lambda t, fits=fits: bool(fits(t)), TEXTS) == []


@pytest.mark.parametrize("pattern", ["(a+)+b", "(a|aa)+b", "(a*)*b", "(?:a|é)*b", "a*a*a*a*a*b"])
def test_patterns_that_explode_when_backtracking_finish(pattern):
    texts = ["b" + "a" * 200_000, "a" * 200_000 + "b", "ab", None]
    assert evaluate(x.str.contains("^" + pattern + "$"), x=texts)[1:] == [True, True, None]
    assert evaluate(x.str.contains("a" + pattern), x=texts) == [False, True, "*" in pattern, None]


def test_word_edges_are_refused_rather_than_taken_as_ascii():
    intricate = x.str.contains(r"(?:x*)*\bb")
    assert evaluate(intricate, x=["ab", "a b"]) == [False, True]
    with pytest.raises(ip.UnsupportedError, match="outside ASCII"):
        evaluate(intricate, x=["éb"])
