"""Grouping, joins, sorts and windows on small tables of every type, against plain Python."""

import datetime as dt
import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, col
from relational_model import (
    ORDERED,
    POOLS,
    aggregates,
    assert_same,
    compare_rows,
    group_rows,
    identity,
    random_resources,
    random_table,
    sort_rows,
    variance,
)

AGGREGATES = aggregates()


@pytest.fixture(params=range(30))
def rng(request):
    return random.Random(request.param)


@pytest.fixture
def table(rng):
    return random_table(rng, rng.choice([0, 1, 40, 90, 150]))


def run(plan, data, rng):
    return plan.process(data, **random_resources(rng))[0]


def random_order(rng, columns):
    return [(column, rng.random() < 0.5, rng.random() < 0.5) for column in columns]


def window(expr, partition, order, **frame):
    columns, descending, nulls_last = ([key[i] for key in order] for i in range(3))
    return expr.over(
        partition, order_by=columns, descending=descending, nulls_last=nulls_last, **frame
    )


def by_row(rows, partition, order, value_at):
    """Calls value_at(sorted partition, place) for each row."""
    results = [None] * len(rows)
    for group in group_rows(rows, partition):
        ordered = sort_rows(group, order)
        for place, row in enumerate(ordered):
            results[row["id"]] = value_at(ordered, place)
    return results


def test_aggregates(rng, table):
    keys = rng.sample(list(POOLS), rng.choice([0, 1, 1, 2, 3]))
    calls = {text: ip.expr(text) for text in AGGREGATES}
    result = run(Plan().aggregate(keys, **calls), table, rng).to_pydict()
    groups = group_rows(table.to_pylist(), keys) if keys else [table.to_pylist()]
    for key in keys:
        assert_same(result[key], [group[0][key] for group in groups], key)
    for text, aggregate in AGGREGATES.items():
        assert_same(result[text], [aggregate(group) for group in groups], text)


@pytest.mark.parametrize("keep", ["first", "last", "none"])
def test_distinct(rng, table, keep):
    keys = rng.sample(list(POOLS), rng.randint(1, 3))
    groups = group_rows(table.to_pylist(), keys)
    kept = [g[-1 if keep == "last" else 0]["id"] for g in groups if keep != "none" or len(g) == 1]
    assert run(Plan().rows_unique(keys, keep=keep), table, rng)["id"].to_pylist() == sorted(kept)


def test_distinct_values(rng, table):
    keys = rng.sample(list(POOLS), rng.randint(1, 6))
    result = run(Plan().rows_unique(), table.select(keys), rng).to_pylist()
    assert_same(result, [g[0] for g in group_rows(table.select(keys).to_pylist(), keys)])


@pytest.mark.parametrize("limit", [None, 0, 3, 200])
def test_sort(rng, limit):
    table = random_table(rng, rng.choice([0, 30, 2500]))
    columns, nulls_last = rng.sample(ORDERED, rng.randint(1, 4)), rng.random() < 0.5
    order = [(column, rng.random() < 0.5, nulls_last) for column in columns]
    plan = Plan().rows_sort(columns, descending=[key[1] for key in order], nulls_last=nulls_last)
    if limit is not None:
        plan = plan.rows_head(limit)
    result, _ = plan.process(table, audit="off", optimize=True, **random_resources(rng))
    expected = sort_rows(table.select(["id", *columns]).to_pylist(), order)[:limit]
    assert result["id"].to_pylist() == [row["id"] for row in expected]
    for column in ("text", "items"):
        values = table[column].to_pylist()
        assert result[column].to_pylist() == [values[row["id"]] for row in expected]


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize("smaller", ["left", "right"])
def test_join(rng, table, how, smaller):
    other = random_table(rng, rng.choice([0, 3, 25]))
    if smaller == "left":
        table, other = other, table
    keys, nulls_equal = rng.sample(list(POOLS), rng.randint(1, 2)), rng.random() < 0.5
    plan = Plan("left").join("right", keys, how, nulls_equal=nulls_equal)
    audit = rng.choice(["off", "steps"])
    result, protocol = plan.process(
        {"left": table, "right": other}, audit=audit, **random_resources(rng)
    )
    result = result.to_pydict()

    def key_of(row):
        values = [row[key] for key in keys]
        return identity(values) if nulls_equal or None not in values else object()

    right_keys = [key_of(row) for row in other.to_pylist()]
    partners = [
        [j for j, right_key in enumerate(right_keys) if right_key == key]
        for key in map(key_of, table.to_pylist())
    ]
    if audit != "off":
        left_matched, right_matched = sum(map(bool, partners)), len(set().union(*partners))
        counts = protocol.steps[-1]["join"]
        assert counts["left_matched"] == len(table) - counts["left_unmatched"] == left_matched
        assert counts["right_matched"] == len(other) - counts["right_unmatched"] == right_matched
    if how in ("semi", "anti"):
        assert result["id"] == [i for i, js in enumerate(partners) if bool(js) == (how == "semi")]
        return
    alone = [None] if how in ("left", "full") else []
    pairs = [(i, j) for i, js in enumerate(partners) for j in js or alone]
    if how in ("right", "full"):
        pairs += [(None, j) for j in sorted(set(range(len(other))) - {j for _, j in pairs})]
    assert list(zip(result["id"], result["id_right"], strict=True)) == pairs
    for column in POOLS.keys() - keys:
        values = other[column].to_pylist()
        expected = [None if j is None else values[j] for _, j in pairs]
        assert_same(result[f"{column}_right"], expected, column)


def test_explode(rng, table):
    result = run(Plan().rows_explode("items"), table, rng)
    expected = [(r["id"], item) for r in table.to_pylist() for item in r["items"] or [None]]
    assert [(row["id"], row["items"]) for row in result.to_pylist()] == expected


def check_framed_aggregates(rng, table, order, frame, rows_in_frame):
    partition = rng.sample(list(POOLS), rng.choice([0, 1, 1]))
    texts = rng.sample(list(AGGREGATES), 40)
    calls = {text: window(ip.expr(text), partition, order, **frame) for text in texts}
    result = run(Plan().derive(**calls), table, rng)
    frames = by_row(table.to_pylist(), partition, order, rows_in_frame)
    for text in texts:
        expected = [AGGREGATES[text](rows) for rows in frames]
        assert_same(result[text].to_pylist(), expected, (text, partition, order, frame))


def random_bounds(rng, distances):
    start, end = sorted(rng.choices(distances, k=2))
    return (None if rng.random() < 0.25 else start, None if rng.random() < 0.25 else end)


def test_rows_frames(rng):
    order = random_order(rng, rng.sample(ORDERED, rng.randint(0, 2)))
    start, end = random_bounds(rng, [-100, -5, -2, -1, 0, 0, 1, 4])

    def rows_in_frame(rows, place):
        low = 0 if start is None else max(place + start, 0)
        return rows[low : None if end is None else max(place + end + 1, 0)]

    check_framed_aggregates(
        rng, random_table(rng, 50), order, {"rows": (start, end)}, rows_in_frame
    )


DISTANCES = {
    "small": [-3, -1.5, 0, 0.5, 2],
    "huge": [-(2**63) + 1, -1, 0, 2**62],
    "unsigned": [-(2**63) + 1, -1, 0, 1],
    "odd": [-2, -0.5, 0, 1.0],
    "money": [Decimal("-0.105"), Decimal("-0.05"), 0, 3],
    "wide": [-(2**63) + 1, 0, 1],
    "day": [dt.timedelta(n) for n in (-5, -1, 0, 4)],
    "moment": [dt.timedelta(minutes=n) for n in (-600, -60, 0, 90)],
    "text": [0],
}


def test_range_frames(rng):
    key = rng.choice(list(DISTANCES))
    order = random_order(rng, [key])
    start, end = random_bounds(rng, DISTANCES[key])
    compare = compare_rows(order)

    def moved(row, distance):
        value = row[key]
        if value is None or not distance:
            return row
        if key == "wide":
            value = int(value)
        return {key: value - distance if order[0][1] else value + distance}

    def rows_in_frame(rows, place):
        return [
            row
            for row in rows
            if (start is None or compare(row, moved(rows[place], start)) >= 0)
            and (end is None or compare(row, moved(rows[place], end)) <= 0)
        ]

    check_framed_aggregates(
        rng, random_table(rng, 50), order, {"range": (start, end)}, rows_in_frame
    )


def test_positions_and_shifts(rng, table):
    partition = rng.sample(list(POOLS), rng.randint(0, 2))
    order = random_order(rng, rng.sample(ORDERED, rng.randint(0, 2)))
    compare, tiles, n = compare_rows(order), rng.choice([1, 4, 500]), rng.choice([-3, 0, 1, 2])
    shifted = rng.choice(list(POOLS))

    def before(rows, i):
        return sum(compare(row, rows[i]) < 0 for row in rows)

    def tile(rows, i):
        sizes = [len(rows) // tiles + (t < len(rows) % tiles) for t in range(tiles)]
        return [t + 1 for t, size in enumerate(sizes) for _ in range(size)][i]

    def shift(column, fill):
        return lambda rows, i: rows[i - n][column] if 0 <= i - n < len(rows) else fill

    models = {
        "row_number()": lambda rows, i: i + 1,
        "rank()": lambda rows, i: before(rows, i) + 1,
        "dense_rank()": lambda rows, i: 1 + sum(compare(*rows[j : j + 2]) != 0 for j in range(i)),
        "percent_rank()": lambda rows, i: before(rows, i) / max(len(rows) - 1, 1),
        f"ntile({tiles})": tile,
        f"shift({shifted}, {n})": shift(shifted, None),
        f"lead(text, {-n}, 'none')": shift("text", "none"),
    }
    calls = {text: window(ip.expr(text), partition, order) for text in models}
    result = run(Plan().derive(**calls), table, rng)
    for text, model in models.items():
        expected = by_row(table.to_pylist(), partition, order, model)
        assert_same(result[text].to_pylist(), expected, text)


@pytest.mark.parametrize("method", ["average", "min", "max", "dense", "ordinal"])
def test_rank(rng, table, method):
    partition, column = rng.sample(list(POOLS), rng.randint(0, 1)), rng.choice(ORDERED)
    order, descending = random_order(rng, rng.sample(ORDERED, 1)), rng.random() < 0.5
    compare = compare_rows([(column, descending, True)])

    def model(rows, i):
        if rows[i][column] is None:
            return None
        signs = [compare(row, rows[i]) for row in rows]
        earlier = [row[column] for row, sign in zip(rows, signs, strict=True) if sign < 0]
        return {
            "average": len(earlier) + (signs.count(0) + 1) / 2,
            "min": len(earlier) + 1,
            "max": len(earlier) + signs.count(0),
            "dense": len(set(map(identity, earlier))) + 1,
            "ordinal": len(earlier) + signs[: i + 1].count(0),
        }[method]

    call = window(col(column).rank(method, descending=descending), partition, order)
    result = run(Plan().derive(rank=call), table, rng)
    assert result["rank"].to_pylist() == by_row(table.to_pylist(), partition, order, model)


def test_float_totals_have_the_same_bits_in_any_order(rng):
    def number():
        exponent = rng.choice([-1070, -600, -100, -40, -23, -21, 0, 39, 41, 103, 500])
        return math.ldexp(rng.uniform(-1, 1), exponent)

    rows = [{"k": rng.randrange(40), "x": number(), "y": number()} for _ in range(300)]
    texts = ["sum(x)", "mean(x)", "var(x)", "std(x)", "corr(x, y)"]
    calls = {text: ip.expr(text) for text in texts}
    for plan in (Plan().aggregate(**calls), Plan().aggregate("k", **calls).rows_sort("k")):
        hashes = set()
        for _ in range(4):
            rng.shuffle(rows)
            hashes.add(ip.frame_hash(run(plan, pa.Table.from_pylist(rows), rng)))
        assert len(hashes) == 1


def test_everyday_float_sums_are_correctly_rounded(rng):
    values = [rng.uniform(-1, 1) * 10 ** rng.randint(-3, 11) for _ in range(500)]
    table = pa.table({"k": [0] * len(values), "x": values})
    for keys in ([], ["k"]):
        result = run(Plan().aggregate(keys, total=col("x").sum()), table, rng)
        assert result["total"].to_pylist() == [math.fsum(values)]


def test_variance_keeps_its_digits_beside_a_large_mean(rng):
    center = rng.choice([1e9, 2.0**40, -1e15, 1e150])
    values = [center + rng.randrange(-40, 40) * math.ulp(center) for _ in range(60)]
    plan = Plan().derive(whole=col("x").var(), moving=col("x").rolling_var(20))
    result = run(plan, pa.table({"x": values}), rng).to_pydict()
    assert result["whole"][0] == pytest.approx(variance(values), rel=1e-14, abs=0)
    expected = [variance(values[end - 20 : end]) for end in range(20, 61)]
    assert result["moving"][19:] == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(("validate", "side"), [("m:1", "right"), ("1:m", "left")])
def test_a_failed_join_validation_shows_the_key(validate, side):
    tables = dict.fromkeys(["left", "right"], pa.table({"k": ["a", "b"]}))
    tables[side] = pa.table({"k": [None, None, "a", "twice", "twice"]})
    with pytest.raises(ip.DataError) as caught:
        Plan("left").join("right", "k", validate=validate).process(tables)
    assert caught.value.diagnostics[0].value == "twice"
    assert "twice" not in caught.value.protocol.to_json()
