"""Files as other programs write and read them."""

import datetime as dt
import gzip
import hashlib
import json
import os
import random
import re
import subprocess
import sys

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from isoplan import Plan, col

NAMES = ["t.csv", "t.tsv.gz", "t.csv.zst", "t.jsonl", "t.parquet", "t.arrow"]


def read(path, **options):
    return Plan().process(ip.source(path, **options))[0]


def write(table, path, **options):
    return Plan().process(table, output=path, output_options=options)[0]


def people(rows):
    chance = random.Random(rows)
    labels = ["", "a,b", 'say "x"', "two\nlines", "é", "a longer label", "a longer label too", None]
    return pa.table(
        {
            "id": pa.array(range(rows)),
            "name": [f"person {chance.random()}" for _ in range(rows)],
            "label": chance.choices(labels, k=rows),
            "kg": [chance.choice([None, chance.gauss(0, 1e3), 70.5]) for _ in range(rows)],
            "born": [dt.date.fromordinal(chance.randrange(690_000, 740_000)) for _ in range(rows)],
        }
    )


def test_csv_spectrum(public_data):
    files = sorted(public_data.glob("csv-spectrum/csvs/*.csv"))
    assert len(files) == 11
    for path in files:
        answer = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text())
        assert read(path, guess_types=False).to_pylist() == answer, path.name
        expected = ip.frame_hash(pa.Table.from_pylist(answer))
        assert ip.frame_hash(ip.source(path, guess_types=False)) == expected, path.name


def test_parquet_testing(public_data):
    vectors = json.loads((public_data.parent / "reference/frame_hash_vectors.json").read_text())
    assert len([name for name in vectors if name.endswith(".parquet")]) == 26
    for name, hashes in vectors.items():
        path = public_data.parent / name
        assert (ip.frame_hash(path), ip.order_hash(path)) == (hashes["hash"], hashes["order"]), name
        if path.suffix == ".parquet":
            # By repr, since NaN differs from itself.
            assert repr(read(path).to_pydict()) == repr(pq.read_table(path).to_pydict()), name


def test_parquet_testing_answers_in_csv(public_data):
    answers = sorted(public_data.glob("parquet-testing/*_expect.csv"))
    assert len(answers) == 3
    for answer in answers:
        table = read(answer.with_name(answer.name.replace("_expect.csv", ".parquet")))
        names = read(answer).column_names
        types = table.rename_columns(names).schema
        assert read(answer, types=types).columns == table.columns, answer.name


@pytest.mark.parametrize("name", NAMES)
def test_a_large_table_reads_back_here_and_elsewhere(name, tmp_path):
    table, path = people(30_000), tmp_path / name
    write(table, path, **({"row_group_rows": 7_000} if name == "t.parquet" else {}))
    assert read(path).equals(table)
    if name == "t.arrow":
        assert pa.ipc.open_file(path).read_all().equals(table)
    else:
        options = "" if "sv" not in name else ", allow_quoted_nulls = false"
        reader = "read_csv" if options else {"t.jsonl": "read_json"}.get(name, "read_parquet")
        assert duckdb.sql(f"from {reader}('{path}'{options})").to_arrow_table().equals(table)


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_parquet_statistics_describe_each_row_group(compression, tmp_path):
    table, path = people(2_500), tmp_path / "t.parquet"
    write(table, path, row_group_rows=1_000, compression=compression)
    assert pl.read_parquet(path).equals(pl.DataFrame(table))
    footer = pq.read_metadata(path)
    assert footer.num_row_groups == 3
    for group in range(3):
        for index, column in enumerate(table.slice(group * 1_000, 1_000).columns):
            stored = footer.row_group(group).column(index).statistics
            assert {"min": stored.min, "max": stored.max} == pc.min_max(column).as_py()
            assert stored.null_count == column.null_count


@pytest.mark.parametrize("distinct", [1, 2, 3, 256, 257, 4_095, 5_000])
def test_parquet_dictionaries_of_any_size(distinct, tmp_path):
    chance, path = random.Random(distinct), tmp_path / "t.parquet"
    # The middle page has only nulls.
    codes = chance.choices([None, *range(-1, distinct - 1)], k=50_003)
    numbers = pa.array([*codes[:30_000], *[None] * 40_000, *codes[30_000:]])
    texts = pa.array([None if n is None else f"{n}" * (n % 4) for n in numbers.to_pylist()])
    table = pa.table({"n": numbers, "f": numbers.cast("float64"), "s": texts})
    write(table, path)
    assert pq.read_table(path).equals(table)
    assert pl.read_parquet(path).equals(pl.DataFrame(table))
    assert duckdb.read_parquet(str(path)).to_arrow_table().equals(table)


def test_one_huge_row_group_and_an_arrow_stream(tmp_path):
    numbers = pa.array(range(300_000))
    table = pa.table({"n": numbers, "s": pc.bit_wise_and(numbers, 3).cast(pa.string())})
    pq.write_table(table, tmp_path / "t.parquet")
    with pa.ipc.new_stream(tmp_path / "stream", table.schema) as writer:
        writer.write_table(table)
    assert read(tmp_path / "t.parquet").equals(table)
    assert read(tmp_path / "stream").equals(table)


def test_old_timestamps_keep_distant_dates(tmp_path):
    table = pa.table({"until": [dt.datetime(2024, 1, 5, 1, 2, 3, 4), dt.datetime(9999, 12, 31)]})
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path).equals(table)


def test_a_value_a_million_rows_in_widens_its_column(tmp_path):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 1_000_000 + b"1.5,007\n", 1))
    result, protocol = Plan().rows_filter(col("a") > 1).process(path)
    assert result.to_pylist() == [{"a": 1.5, "b": "007"}]
    assert hashlib.sha256(path.read_bytes()).hexdigest() in protocol.to_json()


def test_an_ambiguous_column_explains_itself(tmp_path):
    (tmp_path / "t.csv").write_text("born\n01/02/2000\n")
    with pytest.raises(ip.PlanError, match="date_format"):
        Plan().dt_age_years("born").process(tmp_path / "t.csv")


def test_a_failed_step_names_the_line(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n1,"x\ny"\n\nz,w\n')
    with pytest.raises(ip.DataError, match="line 5"):
        Plan().col_cast("a", "Int64").process(tmp_path / "t.csv")


def test_filters_reach_partitions_and_row_groups(tmp_path):
    table = pa.table({"n": range(400), "site": ["a b", "c/d"] * 200})
    pq.write_to_dataset(table, tmp_path, ["site"], row_group_size=50, use_threads=False)
    plan = Plan().rows_filter((col("site") == "a b") & (col("n") >= 390))
    expected = {"n": [390, 392, 394, 396, 398], "site": ["a b"] * 5}
    assert plan.process(tmp_path)[0].to_pydict() == expected
    next(tmp_path.glob("site=c*/*.parquet")).write_bytes(b"damaged, but never needed")
    assert plan.process(tmp_path, audit="off")[0].to_pydict() == expected
    assert re.search(r"row.groups.skipped\W+3", str(plan.explain(tmp_path, audit="off")))
    with pytest.raises(ip.DataError, match="site=c"):
        plan.process(tmp_path)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.jsonl.zst", "t.parquet", "t.arrow"])
def test_a_file_cut_short_is_reported(name, tmp_path):
    path = tmp_path / name
    write(people(200), path)
    whole = path.read_bytes()
    for size in (5, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(ip.DataError, match=name) as caught:
            read(path)
        assert caught.value.code == "corrupt_file"


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_gives_a_table_or_our_error(name, tmp_path):
    path, chance = tmp_path / name, random.Random(name)
    write(people(20), path)
    whole, errors = path.read_bytes(), 0
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            read(path).validate(full=True)
        except ip.Error:
            errors += 1
    assert errors > 0


@pytest.mark.parametrize("save", [pq.write_table, pa.feather.write_feather])
def test_stored_text_must_be_utf8(save, tmp_path):
    save(pa.table({"s": pa.array([b"\xe9"]).view(pa.string())}), tmp_path / "t")
    with pytest.raises(ip.DataError, match="UTF-8"):
        read(tmp_path / "t")


@pytest.mark.parametrize("name", NAMES)
def test_a_run_may_overwrite_its_input(name, tmp_path):
    table, path = people(20_000), tmp_path / name
    write(table, path)
    before = hashlib.sha256(path.read_bytes()).hexdigest()
    _, protocol = Plan().rows_filter(col("id") >= 5).process(path, output=path, overwrite=True)
    assert read(path).equals(table.slice(5))
    assert before in protocol.to_json()
    assert hashlib.sha256(path.read_bytes()).hexdigest() in protocol.to_json()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no nameless files")
def test_a_kill_leaves_only_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    # The kernel kills a process that writes past its limit.
    program = """
import resource, signal, pyarrow as pa, isoplan
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
isoplan.Plan().process(pa.table({"n": range(100_000)}), output="t.csv", overwrite=True)
"""
    assert subprocess.run([sys.executable, "-B", "-c", program], cwd=tmp_path).returncode < 0
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"t.csv": "old"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_file_name_that_is_not_utf8_leaves_the_protocol_readable(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text("a\n1\n")
    result, protocol = Plan().process(tmp_path)
    assert result.to_pydict() == {"a": [1]}
    assert "caf\ufffd.csv" in protocol.to_json()
    assert ip.verify(ip.Protocol.from_json(protocol.to_json()), tmp_path).ok
    assert protocol.input_hash in protocol.summary()
    assert protocol.input_hash in protocol.to_html()
    with pytest.raises(ip.DataError, match="line 2"):
        Plan().derive(b="str.to_date(a::String)").process(tmp_path)


def test_standard_input_is_read_twice_if_need_be():
    program = "import isoplan; isoplan.Plan().process('-', output='-')"
    rows = b"a\n" + b"1\n" * 400_000 + b"2.5\n"
    done = subprocess.run([sys.executable, "-c", program], input=rows, capture_output=True)
    assert done.stdout == rows.replace(b"1\n", b"1.0\n"), done.stderr
