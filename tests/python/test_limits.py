"""Extreme plans and data, under a cap on memory and time. docs/limits.md gives the limits."""

import datetime as dt
import functools
import json
import operator
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from capped import capped
from isoplan import Plan, col, lit, when

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

MANY = 10_000
SMALL = pa.table({"a": [1, 2, 3], "s": ["x", " y", "z"]})
FORMATS = ["csv", "jsonl", "parquet", "arrow"]
PLAN_COMMANDS = ["run", "validate", "explain", "lineage"]


def program(*words, code=0):
    done = subprocess.run([sys.executable, "-m", "isoplan", *words], capture_output=True)
    assert done.returncode == code, done.stderr[-2000:]
    return done


def refused(action, *arguments):
    with pytest.raises(ip.Error) as caught:
        action(*arguments)
    assert caught.value.code == "limit_exceeded", caught.value
    assert caught.value.suggestion
    assert len(str(caught.value)) < 1000


def through_everything(plan, data, expected, has_sql=True):
    """Each way to use a plan, and its protocol, works and agrees."""
    result, protocol = plan.process(data)
    assert result.to_pydict() == expected
    assert plan.process(data, audit="off")[0].equals(result)
    assert plan.validate(data).is_valid
    assert str(plan.explain(data))
    last = result.column_names[-1]
    assert last in str(plan.lineage(data))
    if has_sql:
        assert "SELECT" in plan.to_sql(data)
    else:
        refused(plan.to_sql, data)
    assert Plan.from_json(plan.to_json()).fingerprint() == protocol.fingerprint
    assert protocol.output_hash in protocol.summary()
    assert protocol.output_hash in protocol.to_html()
    assert protocol.output_hash in json.dumps(protocol.to_openlineage())

    plan.to_json("plan.json")
    pq.write_table(data, "data.parquet")
    program("run", "plan.json", "data.parquet", "-o", "out.arrow", "--protocol", "run.json")
    assert pa.ipc.open_file("out.arrow").read_all().to_pydict() == expected
    program("verify", "run.json")
    for command in PLAN_COMMANDS[1:]:
        assert program(command, "plan.json", "data.parquet").stdout


def repeat(times, change, start):
    return functools.reduce(change, range(times), start)


@capped(megabytes=400, seconds=30)
def test_an_expression_ten_thousand_deep_is_refused():
    for text in [
        "(" * MANY + "a" + ")" * MANY,
        "abs(" * MANY + "a" + ")" * MANY,
        "a + " * MANY + "a",
        "a ** " * MANY + "a",
        "NOT " * MANY + "a",
        "a" + "::Int64" * MANY,
        "[" * MANY + "]" * MANY,
        "{a: " * MANY + "1" + "}" * MANY,
        "a::" + "List(" * MANY + "Int8" + ")" * MANY,
        "CASE WHEN a = 1 THEN " * MANY + "a" + " END" * MANY,
        "sum(a) OVER (ORDER BY " * MANY + "a" + ")" * MANY,
    ]:
        refused(ip.expr, text)
    for change in [operator.add, lambda inner, i: when(col("a") == i).then(inner).otherwise(i)]:
        refused(repeat, MANY, change, col("a"))
    refused(repeat, MANY, lambda inner, _: inner + inner, col("a"))
    for nest in [lambda inner, _: [inner], lambda inner, _: {"a": inner}]:
        with pytest.raises(ip.Error, match="nested too deeply"):
            lit(repeat(MANY, nest, 1))

    step = {"verb": "derive", "args": {"x": "a + " * MANY + "a"}}
    document = {"format": "isoplan.plan", "version": 1, "steps": [step]}
    Path("plan.json").write_text(json.dumps(document))
    pq.write_table(SMALL, "data.parquet")
    for command in PLAN_COMMANDS:
        assert b"500 deep" in program(command, "plan.json", "data.parquet", code=3).stderr


@capped(megabytes=400, seconds=30)
def test_the_deepest_expressions_work():
    plan = Plan().derive(
        n=repeat(490, lambda inner, _: inner + 1, col("a")),
        t=repeat(490, lambda inner, _: inner.str.strip_chars(), col("s")),
        w=repeat(490, lambda inner, i: when(col("a") == i).then(-i).otherwise(inner), lit(0)),
        running=repeat(100, lambda inner, _: inner.cum_max(), col("a")),
    )
    added = {"n": [491, 492, 493], "t": list("xyz"), "w": [-1, -2, -3], "running": [1, 2, 3]}
    through_everything(plan, SMALL, SMALL.to_pydict() | added)


ROUND_OF_STEPS = [
    lambda plan: plan.math_add("a", 1),
    lambda plan: plan.str_strip("s"),
    lambda plan: plan.rows_filter(col("a") > 0),
    lambda plan: plan.col_rename("s", "t"),
    lambda plan: plan.col_rename("t", "s"),
    lambda plan: plan.rows_sort("a"),
    lambda plan: plan.rows_unique(["a"]),
    lambda plan: plan.derive(top=col("a").max()),
    lambda plan: plan.rows_head(5),
    lambda plan: plan.check(ip.rules.not_null("a")),
]


@capped(megabytes=800, seconds=60)
def test_ten_thousand_steps():
    plan = repeat(MANY, lambda plan, i: ROUND_OF_STEPS[i % 10](plan), Plan())
    through_everything(plan, SMALL, {"a": [1001, 1002, 1003], "s": list("xyz"), "top": [1003] * 3})
    refused(lambda: (plan + plan).math_abs("a"))


STEPS_OF_ONE_KIND = {
    "sums": (lambda plan, _: plan.math_add("a", 1), [10_001, 10_002, 10_003]),
    "filters": (lambda plan, i: plan.rows_filter(col("a") != i + 2), [1]),
    "statistics": (lambda plan, _: plan.derive(a=col("a") - col("a").min()), [0, 1, 2]),
    "joins": (lambda plan, _: plan.join(Plan(), on="a", how="semi"), [1, 2, 3]),
}


@pytest.mark.long
@pytest.mark.parametrize("kind", STEPS_OF_ONE_KIND)
@capped(megabytes=1500, seconds=240)
def test_ten_thousand_steps_of_one_kind(kind):
    step, expected = STEPS_OF_ONE_KIND[kind]
    through_everything(repeat(MANY, step, Plan()), SMALL.select(["a"]), {"a": expected})


NAMES = [f"c{i}" for i in range(MANY)]


def wide(change=lambda i: [i, 1]):
    return {name: change(i) for i, name in enumerate(NAMES)}


@capped(megabytes=800, seconds=60)
def test_ten_thousand_columns():
    plan = (
        Plan()
        .derive(**{name: col(name) + 1 for name in NAMES})
        .rows_unique()
        .rows_sort("c2")
        .derive(total=ip.sum_horizontal(*NAMES))
    )
    expected = wide(lambda i: [2, i + 1]) | {"total": [2 * MANY, MANY * (MANY + 1) // 2]}
    through_everything(plan, pa.table(wide()), expected)


@pytest.mark.long
@capped(megabytes=1500, seconds=240)
def test_a_step_for_each_of_ten_thousand_columns():
    data = pa.table(wide())
    through_everything(Plan().math_add(NAMES, 1), data, wide(lambda i: [i + 1, 2]), has_sql=False)
    refused(Plan().math_add(NAMES, 1).dry_run(data).to_dict)
    refused(Plan().col_cast(NAMES, "Int32").process, data)


@pytest.mark.parametrize("kind", FORMATS)
@capped(megabytes=800, seconds=30)
def test_ten_thousand_columns_in_a_file(kind):
    Plan().process(pa.table(wide()), output=f"wide.{kind}")
    assert Plan().process(f"wide.{kind}")[0].to_pydict() == wide()
    melted, _ = Plan().rows_melt(["c0"]).process(f"wide.{kind}")
    assert melted["value"].to_pylist() == [cell for i in range(1, MANY) for cell in (i, 1)]


@capped(megabytes=500, seconds=30)
def test_too_many_columns_are_refused():
    names = [f"c{i}" for i in range(50_001)]
    Path("wide.csv").write_text(",".join(names) + "\n" + ",".join("1" * len(names)))
    Path("wide.jsonl").write_text(json.dumps(dict.fromkeys(names, 1)))
    for data in ["wide.csv", "wide.jsonl", pa.table(dict.fromkeys(names, pa.array([1])))]:
        with pytest.raises(ip.Error, match=r"50,?000"):
            Plan().process(data)


@capped(megabytes=1500, seconds=30)
def test_a_million_categories_are_refused():
    numbers = pa.array(range(1_000_000))
    data = pa.table({"i": numbers, "k": numbers.cast(pa.string()), "v": numbers})
    pq.write_table(data, "data.parquet")
    for plan in [Plan().rows_pivot("i", "k", "v"), Plan().map_onehot("k")]:
        for action in [plan.process, plan.lineage, plan.to_sql]:
            refused(action, data)
        # These two read no data, so they leave the columns open.
        assert plan.validate(data).is_valid
        assert str(plan.explain(data))
    plan.to_json("plan.json")
    assert b"10,000" in program("run", "plan.json", "data.parquet", code=4).stderr
    listed = data["k"].to_pylist()
    refused(lambda: Plan().rows_pivot("i", "k", "v", categories=listed).process(data))
    refused(lambda: Plan().map_onehot("k", categories=listed).process(data))


@pytest.mark.long
@capped(megabytes=1500, seconds=120)
def test_ten_thousand_categories():
    data = pa.table({"i": [7] * MANY, "k": NAMES, "v": range(MANY)})
    through_everything(Plan().rows_pivot("i", "k", "v"), data, {"i": [7]} | wide(lambda i: [i]))


@pytest.mark.long
@pytest.mark.parametrize("kind", FORMATS)
@capped(megabytes=2000, seconds=120)
def test_a_cell_of_a_hundred_megabytes(kind):
    part, times = 'é, "and"\n', 10_000_000
    cells = pc.binary_repeat(pa.array(["a", part, "b"]), pa.array([1, times, 1]))
    data = pa.table({"n": [3, 2, 1], "s": cells})
    written, protocol = Plan().process(data, output=f"big.{kind}")
    assert written.rows == 3
    assert program("hash", f"big.{kind}").stdout.startswith(protocol.output_hash.encode())

    plan = Plan().str_upper("s").rows_sort("s").rows_unique(["s"])
    plan = plan.derive(size=col("s").str.len_chars(), ands=col("s").str.count_matches(r"A\wD"))
    result, protocol = plan.col_drop("s").process(f"big.{kind}")
    assert result.to_pydict() == {"n": [3, 1, 2], "size": [1, 1, 9 * times], "ands": [0, 0, times]}
    assert len(protocol.to_html()) < 100_000
    with pytest.raises(ip.DataError) as caught:
        Plan().rows_filter(col("n") == 2).col_cast("s", "Int64").process(f"big.{kind}")
    assert len(str(caught.value)) < 1000


@pytest.mark.long
@pytest.mark.parametrize("start", ['s\n"', "s\n", '{"s": "', ""])
@capped(megabytes=2000, seconds=120)
def test_a_record_without_an_end_is_refused(start):
    name = "endless.jsonl.gz" if "{" in start else "endless.csv.gz"
    with pa.output_stream(name) as file:
        file.write(start.encode())
    member = pa.compress(b"x" * (1 << 24), "gzip", asbytes=True)
    with Path(name).open("ab") as file:
        file.write(member * 1000)
    with pytest.raises(ip.DataError, match="MiB"):
        Plan().process(name)


ROWS, CELL = 2_200, 1 << 20


def gigabytes():
    """2.3 GB of text in one column, whose chunks share their memory."""
    chunk = pa.array([f"{i:03}".ljust(CELL, "x") for i in range(100)])
    return pa.table({"n": range(ROWS), "s": pa.chunked_array([chunk] * (ROWS // 100))})


def starts(table):
    return [cell.as_buffer()[:4].to_pybytes().decode() for cell in table["s"]]


@pytest.mark.long
@pytest.mark.parametrize("step", ["change", "filter", "sort", "join", "dictionary"])
@capped(megabytes=6000, seconds=240)
def test_over_two_gigabytes_of_text_in_memory(step):
    data, expected = gigabytes(), [f"{i % 100:03}x" for i in range(ROWS)]
    plan = Plan().rows_filter(col("n") % 1000 != 1)
    kept = [start for i, start in enumerate(expected) if i % 1000 != 1]
    if step == "change":
        plan, kept = Plan().str_upper("s"), [start.upper() for start in expected]
    elif step == "sort":
        plan, kept = Plan().rows_sort("s"), sorted(expected)
    elif step == "join":
        # The input's first hundred rows, each many times.
        plan = Plan().derive(n=col("n") % 100).col_drop("s").join(Plan().rows_head(100), on="n")
        kept = expected
    elif step == "dictionary":
        codes = pa.array([i % 100 for i in range(ROWS)], pa.int32())
        data = data.set_column(1, "s", pa.DictionaryArray.from_arrays(codes, data["s"].chunk(0)))
    result, _ = plan.process(data)
    result.validate(full=True)
    assert starts(result) == kept
    assert sum(cell.as_buffer().size for cell in result["s"]) == len(kept) * CELL


@pytest.mark.long
@pytest.mark.parametrize("name", ["t.csv.zst", "t.jsonl.zst", "t.parquet", "t.arrow"])
@capped(megabytes=6000, seconds=240)
def test_over_two_gigabytes_of_text_in_a_file(name):
    data = gigabytes()
    Plan().process(data, output=name, output_options={"compression": "zstd"})
    assert program("hash", name).stdout.startswith(ip.frame_hash(data).encode())
    sizes, _ = Plan().aggregate(size=col("s").str.len_bytes().sum()).process(name)
    assert sizes.to_pylist() == [{"size": ROWS * CELL}]


@pytest.mark.long
@capped(megabytes=6000, seconds=240)
def test_over_two_gigabytes_of_text_in_one_row_group():
    pq.write_table(gigabytes(), "t.parquet", use_dictionary=False, write_batch_size=8)
    assert pq.read_metadata("t.parquet").num_row_groups == 1
    assert ip.frame_hash("t.parquet") == ip.frame_hash(gigabytes())


@capped(megabytes=400, seconds=30)
def test_a_closed_pipe_ends_each_command_quietly():
    Plan().math_add("a", 1).to_json("plan.json")
    pq.write_table(SMALL, "data.parquet")
    commands = [[command, "plan.json"] for command in PLAN_COMMANDS] + [["schema"], ["hash"]]
    for words in [
        *commands,
        ["run", "plan.json", "--output-format", "parquet"],
        ["hash", "--json"],
    ]:
        done = into_closed_pipe("-m", "isoplan", *words, "data.parquet")
        assert (done.returncode, done.stderr) == (141, b""), words
    done = into_closed_pipe(
        "-c", "import isoplan; isoplan.Plan().process('data.parquet', output='-')"
    )
    assert done.returncode == 1
    assert b"ResourceError" in done.stderr


def into_closed_pipe(*words):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        return subprocess.run([sys.executable, *words], stdout=pipe, stderr=subprocess.PIPE)


TEXT_SAMPLES = ["t.csv", "t.csv.gz", "t.jsonl", "t.jsonl.zst"]
TYPED_SAMPLES = ["t.parquet", "plain.parquet", "t.arrow", "zstd.arrow", "views.arrows"]


def of_many_types():
    rows = range(12)
    return pa.table(
        {
            "n": [i or None for i in rows],
            "s": [f"text {i % 3}" for i in rows],
            "m": pa.array(rows, pa.decimal128(20, 0)),
            "t": pa.array(rows, pa.timestamp("ms", "Europe/Paris")),
            "l": [[str(i)] * (i % 3) for i in rows],
            "r": [{"b": i % 2 == 0, "d": dt.date(2024, 1, 1 + i)} for i in rows],
        }
    )


def save_sample(name):
    table = of_many_types()
    if name == "plain.parquet":
        pq.write_table(table, name, compression="none", store_schema=False, row_group_size=8)
    elif name == "views.arrows":
        encoded = table["s"].dictionary_encode()
        table = table.append_column("e", encoded).append_column("v", table["s"].cast("string_view"))
        with pa.ipc.new_stream(name, table.schema) as writer:
            writer.write_table(table, 8)
    else:
        options = {"compression": "zstd"} if name == "zstd.arrow" else {}
        plan = Plan().col_drop(["l", "r"]) if "csv" in name else Plan()
        plan.process(table, output=name, output_options=options)


def damaged(whole, stride):
    """Cut short at each place, and with each place holding a size that is absurd."""
    sizes = [b"\xff\xff\xff\x7f", b"\xfe\xff\xff\xff\x07", b"\x00\x00", b"\xff" * 8, b"\x7e"]
    for at in range(0, len(whole), stride):
        yield whole[:at]
        yield from (whole[:at] + size + whole[at + len(size) :] for size in sizes)


@pytest.mark.parametrize("stride", [61, pytest.param(3, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", [*TEXT_SAMPLES, *TYPED_SAMPLES])
# Arrow believes some sizes in a Parquet file, and takes that much before it finds the fault.
@capped(megabytes=4000, seconds=120)
def test_a_damaged_file_gives_a_sound_table_or_names_the_file(name, stride):
    save_sample(name)
    path, errors = Path(name), 0
    for content in damaged(path.read_bytes(), stride):
        path.write_bytes(content)
        try:
            Plan().process(name)[0].validate(full=True)
        except ip.Error as error:
            assert name in str(error), content
            errors += 1
    assert errors > 0


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
@capped(megabytes=400, seconds=30)
def test_each_command_reports_a_file_cut_short(name):
    save_sample(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-9])
    Plan().to_json("plan.json")
    for words in [*([command, "plan.json"] for command in PLAN_COMMANDS), ["schema"], ["hash"]]:
        assert name.encode() in program(*words, name, code=4).stderr
