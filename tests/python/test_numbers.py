"""Numbers against Python's integers, fractions and decimals, on seeded random columns."""

import datetime
import decimal
import math
import operator
import random
import struct
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, col, lit, param, when
from one_column import differences, evaluate, evaluate_array

ROWS = 6000
X, Y = col("x"), col("y")


def integers(rng, bits):
    return [rng.choice([-1, 1]) * rng.getrandbits(rng.randint(0, bits)) for _ in range(ROWS)]


def floats(rng, exponents):
    return [rng.uniform(-1, 1) * 2.0 ** rng.randint(-exponents, exponents) for _ in range(ROWS)]


def decimals(rng, digits, scale):
    values = [
        rng.choice([-1, 1]) * rng.randrange(10 ** rng.randint(1, digits)) for _ in range(ROWS)
    ]
    return [Decimal(f"{value}e-{scale}") for value in values]


@pytest.mark.parametrize("bits", [4, 31, 51, 63])
def test_integer_division(bits):
    rng = random.Random(bits)
    x, y = integers(rng, bits), integers(rng, bits)
    for divisors in (y, [b or 1 for b in y]):
        assert not differences(X // Y, lambda a, b: a // b if b else None, x, y=divisors)
        assert not differences(X % Y, lambda a, b: a % b if b else None, x, y=divisors)


@pytest.mark.parametrize("apply", [operator.add, operator.sub, operator.mul])
def test_overflow_is_found_at_its_row(apply):
    rng = random.Random(1)
    pairs = list(
        zip(
            *(
                [rng.getrandbits(64) - 2**63 >> rng.choice([0, 31]) for _ in range(ROWS)]
                for _ in "xy"
            ),
            strict=True,
        )
    )
    good = [pair for pair in pairs if -(2**63) <= apply(*pair) < 2**63]
    x, y = map(list, zip(*good, strict=True))
    assert not differences(apply(X, Y), apply, x, y=y)
    for a, b in sorted(set(pairs) - set(good))[:20]:
        with pytest.raises(ip.DataError) as raised:
            evaluate(apply(X, Y), x=[*x, a], y=[*y, b])
        assert raised.value.row == len(good)


def test_float_division():
    rng = random.Random(2)
    x, y = floats(rng, 70), floats(rng, 70)
    assert not differences(X % Y, operator.mod, x, y=y)
    x, y = floats(rng, 15), floats(rng, 15)
    assert not differences(X % Y, operator.mod, x, y=y)
    assert not differences(X // Y, lambda a, b: Fraction(a) // Fraction(b), x, y=y)


def test_integers_compare_with_floats_exactly():
    rng = random.Random(3)
    x = integers(rng, 63)
    y = [float(a + rng.randint(-2, 2)) for a in x]
    for compare in (operator.lt, operator.eq, operator.ge):
        assert not differences(compare(X, Y), compare, x, y=y)


@pytest.mark.parametrize(("digits", "places"), [(6, 2), (20, 12), (38, 0), (38, 30)])
def test_exact_division(digits, places):
    rng = random.Random(digits)
    pairs = zip(decimals(rng, digits, 3), decimals(rng, digits, 5), strict=True)
    quotients = {(a, b): round(Fraction(a) / Fraction(b), places) for a, b in pairs if b}
    fitting = {pair: q for pair, q in quotients.items() if abs(q) < 10 ** (38 - places)}
    x = pa.array([a for a, _ in fitting], pa.decimal128(digits, 3))
    y = pa.array([b for _, b in fitting], pa.decimal128(digits, 5))
    assert [Fraction(q) for q in evaluate(X.div(Y, places), x=x, y=y)] == list(fitting.values())


@pytest.mark.parametrize("digits", [6, 15, 36])
@pytest.mark.parametrize("places", [-3, 0, 4])
def test_decimal_rounding(digits, places):
    x = decimals(random.Random(places), digits, 5)
    assert not differences(X.floor(), math.floor, x)
    assert not differences(X.ceil(), math.ceil, x)
    assert not differences(X.round(places), lambda a: round(Fraction(a), places), x)


def test_floats_become_decimals_by_their_shortest_text():
    rng = random.Random(4)
    x = [round(value, rng.randint(0, 17)) for value in floats(rng, 50)]
    assert not differences(X.cast("Decimal(38,2)"), lambda a: round(Fraction(repr(a)), 2), x)


def test_floats_survive_text():
    rng = random.Random(5)
    x = [*floats(rng, 900), *(round(value, rng.randint(0, 9)) for value in floats(rng, 25))]
    assert not differences(X.cast("String"), repr, x)
    assert not differences(X.cast("Float64"), float, [repr(value) for value in x])


@pytest.mark.parametrize("bits", [3, 26, 27, 53, 54, 63])
def test_integers_become_text(bits):
    rng = random.Random(bits)
    x = [rng.getrandbits(rng.randint(1, bits)) for _ in range(ROWS)] + [0]
    x += [power + step for power in (10**8, 10**16) if power < 2**bits for step in (-1, 0, 1)]
    assert not differences(X.cast("String"), str, x)
    assert not differences(X.cast("String"), str, [*x, *(-n for n in x), -(2**bits)])


def test_floats_of_every_usual_size_become_text():
    rng = random.Random(6)
    x = [rng.uniform(-1, 1) * 10 ** rng.randint(-4, 13) for _ in range(ROWS)]
    x += [0.0, -0.0, 0.01, 1e11, 1e-4, 0.99995, 1 - 2**-53, 1.000000001, math.inf, math.nan]
    for values in (x, [round(value % 1e6, 3) for value in x[:ROWS]]):
        assert not differences(X.cast("String"), repr, values)


@pytest.mark.parametrize("scale", [0, 2, 8, 9])
def test_decimals_become_text(scale):
    rng = random.Random(scale)
    units = [rng.randint(-(10**digits), 10**digits) for digits in range(25) for _ in range(50)]
    x = [Decimal(n).scaleb(-scale) for n in [*units, 0, 2**51 - 1, 2**51, -(2**51)]]
    assert not differences(X.cast("String"), lambda value: f"{value:f}", x)


@pytest.mark.parametrize("bits", [20, 31, 32, 62, 63, 64])
def test_decimals_on_both_sides_of_64_bits(bits):
    sizes = [0, 1, 3, 2**bits - 1, 2**bits, 2**bits + 1]
    pairs = [(s * a, t * b) for a in sizes for b in sizes for s in (1, -1) for t in (1, -1)]
    for operation in operator.add, operator.sub, operator.mul, operator.lt, operator.eq:
        fitting = [pair for pair in pairs if abs(operation(*pair)) < 10**38]
        x, y = (pa.array(side, pa.decimal128(38, 0)) for side in zip(*fitting, strict=True))
        plan = Plan().derive(z=operation(X, Y))
        for morsel_rows in 1, None:
            result, _ = plan.process(pa.table({"x": x, "y": y}), morsel_rows=morsel_rows)
            assert result["z"].to_pylist() == [operation(*pair) for pair in fitting]


def test_texts_near_a_tie_become_the_nearest_float():
    rng = random.Random(7)
    ties = [
        Decimal(2 * rng.randrange(2**52, 2**53) + 1) / 2 ** rng.randint(0, 3) for _ in range(ROWS)
    ]
    x = [str(tie + rng.choice([-1, 0, 0, 1]) * Decimal("0.001")) for tie in ties]
    assert not differences(X.cast("Float64"), float, [*x, *map(str, ties)])


def test_text_order():
    rng = random.Random(8)
    x, y = (
        ["a" * rng.randrange(20) + rng.choice(["", "\0", "b", "é"]) for _ in range(ROWS)]
        for _ in "xy"
    )
    for compare in (operator.lt, operator.eq):
        assert not differences(compare(X, Y), compare, x, y=y)
    for word in ("", "aaé", "a" * 8, "a" * 9):
        assert not differences(col("x") != word, word.__ne__, x)


def positive(rng):
    any_size = [
        struct.unpack("d", struct.pack("Q", rng.randrange(1, 2047 << 52)))[0] for _ in range(500)
    ]
    return [*any_size, *(1 + value for value in floats(rng, 40) if abs(value) < 1)][:2000]


@pytest.mark.parametrize(
    ("expression", "exact", "inputs"),
    [
        (X.log(), Decimal.ln, positive),
        (X.log10(), Decimal.log10, positive),
        (X.exp(), Decimal.exp, lambda rng: [rng.uniform(-700, 700) for _ in range(2000)]),
        (X**2.5, lambda a: a ** Decimal("2.5"), lambda rng: map(abs, floats(rng, 300)[:1000])),
        (X**-90.0, lambda a: a**-90, lambda rng: [rng.uniform(0.1, 30) for _ in range(1000)]),
    ],
)
def test_elementary_functions_are_within_the_last_bit(expression, exact, inputs):
    x = list(inputs(random.Random(6)))
    with decimal.localcontext(prec=40):
        errors = [
            abs(Decimal(ours) - exact(Decimal(a))) / Decimal(math.ulp(ours))
            for a, ours in zip(x, evaluate(expression, x=x), strict=True)
        ]
    assert max(errors) < 0.6


def test_powers_that_are_floats_are_exact():
    pairs = [(a, n) for a in range(-40, 41) for n in range(60) if float(a**n) == a**n]
    x, y = ([float(value) for value in column] for column in zip(*pairs, strict=True))
    assert not differences(X**Y, lambda a, n: int(a) ** int(n), x, y=y)


@pytest.mark.parametrize("keys", [1, 6, 7, 300, 20_000])
@pytest.mark.parametrize(
    "spell", [int, lambda n: (n >> 12) - 9, float, str, "a long shared prefix {}".format, Decimal]
)
def test_lookups(keys, spell):
    rng = random.Random(keys)
    mapping = {spell(rng.randrange(2 * keys) << 12): place for place in range(keys)}
    x = [None, *(spell(rng.randrange(2 * keys) << 12) for _ in range(ROWS))]
    assert not differences(X.replace_strict(mapping, default=-1), lambda a: mapping.get(a, -1), x)
    assert evaluate(X.is_in(list(mapping)), x=x) == [None, *(a in mapping for a in x[1:])]


def test_random_columns_are_uniform_and_independent():
    plan = Plan().derive(a=ip.rand(), b=ip.rand(), id=ip.uuid())
    table, _ = plan.process(pa.table({"x": range(ROWS)}), seed=1)
    pairs = zip(table["a"].to_pylist(), table["b"].to_pylist(), strict=True)
    cells = [int(a * 4) * 4 + int(b * 4) for a, b in pairs]
    assert all(300 < cells.count(cell) < 450 for cell in range(16))
    assert len(set(table["id"].to_pylist())) == ROWS


def test_a_sum_of_many_columns_stays_shallow():
    columns = {f"c{i}": [i, None] for i in range(2000)}
    assert evaluate_array(ip.sum_horizontal(*columns), **columns).to_pylist() == [1999000, None]


@pytest.mark.parametrize(
    "text",
    [
        "-x ** 2 + (-x) ** -2 - (1 - x) / 3 // 2 % 5",
        "NOT (x > 1 OR x IS NULL) AND x NOT IN (1, 2) AND 1 < x",
        "CASE WHEN x BETWEEN 1 AND 2 THEN 'x' WHEN x <=> 3 THEN 'y' END || '\"\\\n'",
        "coalesce(x, 'x', [1], {a: X'ff22'}, FLOAT 'nan', DECIMAL '1.50', NULL)",
        "greatest(DATE '2024-01-05', TIMESTAMP '2024-01-05 01:02:03.5Z', TIME '01:02')",
        "x - INTERVAL '-PT1S' + INTERVAL 'P2D'",
        "x > TIMESTAMP(ns) '2024-01-05' OR x > DATE '0000-01-01'",
        "replace_strict(x, [[1, 'a']], default => 'b')",
        "TRY_CAST(:p(type => Int8, choices => [1]) AS String)",
        "(sum(x) / count(*)) OVER (PARTITION BY k, 'k' ROWS 2 PRECEDING)",
        "sum(x) OVER (ORDER BY t DESC, u NULLS FIRST)",
        "struct(x, y => 1).y + substr(x, 1) + alias(x, 'z')",
        " + ".join(["x"] * 400),
    ],
)
def test_python_source_builds_the_same_tree(text):
    plan = Plan().derive(result=ip.expr(text))
    names = {"datetime": datetime, "ip": ip, "col": col, "lit": lit, "param": param, "when": when}
    exec(plan.to_python(), names)
    assert names["plan"].to_json() == plan.to_json()


def test_struct_members_are_named_by_column_alias_or_keyword():
    made = ip.struct("x", (X + 1).alias("y"), z=X * 3)
    assert evaluate(made, x=[1]) == [{"x": 1, "y": 2, "z": 3}]
